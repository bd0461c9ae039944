//! Faults of one member: its Pod, its process and its disk.

use etcd_operator_api::{EtcdMemberRebuild, Reference, rebuild::EtcdMemberRebuildSpec};
use etcd_operator_etcd::Alarm;
use etcd_operator_planner::model::{Call, CrashCause, Run};

use crate::model::{World, crashed};

#[derive(Clone, Copy, Debug)]
enum Fault {
    DeletePod,
    Evict,
    Kill,
    /// kubelet ends the Pod for good, as under disk pressure.
    Fail,
    Wipe,
    Damage,
    DeletePodAndPvc,
    DeletePvc,
    Slow,
    Diverge,
    RemoveByHand,
    Rebuild,
}

/// The common ones are here twice.
const FAULTS: [Fault; 14] = [
    Fault::DeletePod,
    Fault::DeletePod,
    Fault::Evict,
    Fault::Kill,
    Fault::Fail,
    Fault::Wipe,
    Fault::Wipe,
    Fault::Damage,
    Fault::DeletePodAndPvc,
    Fault::DeletePvc,
    Fault::Slow,
    Fault::Diverge,
    Fault::RemoveByHand,
    Fault::Rebuild,
];

impl World {
    pub(super) fn hurt_member(&mut self) {
        let names = self.pod_names();
        let Some(name) = &self.random.choice(names) else {
            return;
        };
        let fault = self.pick(&FAULTS);
        self.tell(format_args!("FAULT {fault:?} {name}"));
        let slow_until = self.clock + self.random.i64(5..900);
        let has_pvc = self.pvc_of(name).is_some();
        match fault {
            Fault::DeletePod => self.pod_mut(name).state.terminating = true,
            Fault::Evict => {
                self.evict(name);
            }
            Fault::Kill => self.stop_container(name, crashed(CrashCause::Unknown)),
            Fault::Fail => {
                let pod = self.pod_mut(name);
                if pod.node.is_some() {
                    pod.run = Run::Finished;
                    pod.empty_dir = None;
                }
            }
            Fault::Slow => self.pod_mut(name).slow_until = slow_until,
            Fault::Wipe => {
                self.stop_container(name, Run::Starting);
                *self.volume(name) = None;
            }
            Fault::Damage => {
                self.stop_container(name, Run::Starting);
                if let Some(data) = self.volume(name) {
                    data.is_damaged = true;
                }
            }
            Fault::DeletePodAndPvc | Fault::DeletePvc if !has_pvc => {}
            Fault::DeletePodAndPvc => {
                self.pod_mut(name).state.terminating = true;
                self.pvc_mut(name).state.terminating = true;
            }
            Fault::DeletePvc => self.pvc_mut(name).state.terminating = true,
            Fault::Diverge => self.diverge(name),
            Fault::RemoveByHand => self.remove_by_hand(name),
            Fault::Rebuild => self.request_rebuild(name),
        }
    }

    fn diverge(&mut self, name: &str) {
        let Some(data) = self.volume(name) else {
            return;
        };
        data.differs = true;
        let history = data.history;
        let does_etcd_notice = self.random.bool();
        if does_etcd_notice && self.served == Some(history) {
            self.histories[history].raise(Alarm::Corrupt);
        }
    }

    fn remove_by_hand(&mut self, name: &str) {
        let Some(data) = self.data(name).cloned() else {
            return;
        };
        let other = self
            .running(data.history)
            .find(|process| process.name != name);
        if let Some(via) = other.map(|process| process.name.clone())
            && self.served == Some(data.history)
        {
            self.call(&via, &Call::Remove(data.id), None);
        }
    }

    fn request_rebuild(&mut self, name: &str) {
        let mut spec = EtcdMemberRebuildSpec {
            etcd_cluster: Reference {
                name: self.desired.name.clone(),
            },
            member_name: name.to_owned(),
            node_name: None,
        };
        if self.random.bool() {
            // One of these does not exist.
            spec.node_name = Some(format!("node{}", self.random.usize(..6)));
        }
        let uid = self.uid().to_string();
        let mut rebuild = EtcdMemberRebuild::new(&uid, spec);
        rebuild.metadata.uid = Some(uid);
        self.rebuilds.push(rebuild);
        self.ever_rebuilt.insert(name.to_owned());
    }
}
