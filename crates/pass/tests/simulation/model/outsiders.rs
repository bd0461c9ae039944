//! An etcd that a chart runs, whose Pods and PVCs the operator does not see.

use std::sync::Arc;

use etcd_operator_api::cluster::{TakeOverPolicy, TakeOverStage};
use etcd_operator_etcd::Peer;
use etcd_operator_planner::model::{Call, CrashCause, Role, Run};

use super::{Data, History, World, crashed};

const PREFIX: &str = "old-";
/// kubelet's, in seconds.
const BACK_OFF: i64 = 60;
/// The client Service of the chart.
pub const OLD_SERVICE: &str = "http://old:2379";
/// Of a learner that a person adds, and that never starts.
pub const STRANGER: &str = "http://stranger:2380";

pub fn is_outsider(name: &str) -> bool {
    name.starts_with(PREFIX)
}

pub fn client_url(member: &str) -> String {
    format!("http://{member}:2379")
}

impl World {
    /// Starts the chart's members, and has the spec name them.
    pub fn run_outsiders(&mut self) {
        self.adds_itself_again = self.random.bool();
        let count = self.pick(&[1, 3, 3, 3, 5]);
        let mut history = History {
            revision: 1,
            minor: self.desired.version.unwrap().minor,
            ..History::default()
        };
        for node in 0..count {
            let name = format!("{PREFIX}{node}");
            let peer = Peer {
                id: self.uid(),
                peer_url: format!("http://{name}:2380"),
                name,
                is_learner: false,
            };
            self.start_foreign(&peer, node, true);
            let pod = self.pod_mut(&peer.name);
            pod.state.original = None;
            pod.state.role = Role::Voter;
            history.peers.push(peer);
        }
        self.histories.push(history);
        self.served = Some(0);
        self.edit_spec(|spec| {
            spec.storage = None;
            spec.take_over = Some(TakeOverPolicy {
                endpoints: vec![OLD_SERVICE.into()],
                ..TakeOverPolicy::default()
            });
        });
        self.tick(1);
    }

    /// The user's word that the votes may move.
    pub fn finish_take_over(&mut self) {
        self.edit_spec(|spec| spec.take_over.as_mut().unwrap().stage = Some(TakeOverStage::Finish));
    }

    pub fn outsiders(&self) -> Vec<String> {
        let names = self.pods.keys().filter(|name| is_outsider(name));
        names.cloned().collect()
    }

    /// The operator cannot know that of a Pod which is not its own.
    pub fn is_an_outsider_stopping(&self) -> bool {
        let mut pods = self.pods.iter();
        pods.any(|(name, pod)| is_outsider(name) && pod.state.terminating)
    }

    /// The Pod that a call reaches, by a member's name or by an outside URL.
    pub fn reached_by(&self, via: &str) -> Option<String> {
        if !via.contains("://") {
            return Some(via.to_owned());
        }
        let is_reached = |name: &String| match via {
            OLD_SERVICE => is_outsider(name) && self.pods[name].state.ready,
            _ => via == client_url(name),
        };
        self.pods.keys().find(|name| is_reached(name)).cloned()
    }

    /// A StatefulSet makes a stopped Pod again, on the same volume.
    pub(super) fn advance_outsider(&mut self, name: &str) {
        let pod = self.pods.get_mut(name).unwrap();
        let node = &self.nodes[pod.node.unwrap()];
        if pod.state.terminating && node.reports() {
            pod.state.terminating = false;
            pod.run = Run::Starting;
            self.moved = true;
        } else if !node.is_off && pod.run != Run::Running {
            let run = self.start_outsider(name);
            self.moved |= self.pods[name].run != run;
            let pod = self.pod_mut(name);
            pod.run = run;
            pod.is_published = false;
        }
    }

    /// A chart's script takes a removed member for a new one.
    fn start_outsider(&mut self, name: &str) -> Run {
        if self.histories[0].lists(self.data(name).unwrap().id) {
            return Run::Running;
        }
        let peer_url = self.pods[name].member.peer_url.clone();
        let is_due = self.adds_itself_again && self.clock >= self.added_again_at + BACK_OFF;
        let is_cut_off = self.is_hidden(&self.pods[name]);
        if !is_due || is_cut_off || !self.call_anyone(&Call::AddVoter { peer_url }) {
            return crashed(CrashCause::Unknown);
        }
        self.added_again_at = self.clock;
        self.milestones.push("AddedItselfAgain");
        let history = &self.histories[0];
        *self.volume(name) = Some(Data {
            id: history.peers.last().unwrap().id,
            storage_minor: history.minor,
            ..Data::default()
        });
        Run::Running
    }

    /// What etcdctl does with the URL of a Service.
    pub fn call_anyone(&mut self, call: &Call) -> bool {
        let names: Vec<String> = self.pods.keys().cloned().collect();
        names.iter().any(|via| self.call(via, call, None))
    }

    /// The user scales away those that etcd no longer lists, and in the end all.
    pub fn scale_outsiders_away(&mut self) {
        let record = self
            .ledger
            .as_ref()
            .and_then(|ledger| ledger.header.take_over.as_ref());
        let is_finished = record.is_some_and(|record| record.is_finished);
        for name in self.outsiders() {
            let id = self.data(&name).unwrap().id;
            if is_finished {
                // Its stop hook.
                self.call_anyone(&Call::Remove(id));
            }
            if !self.histories[0].lists(id) {
                self.tell(format_args!("the user scales {name} away"));
                self.pods.remove(&name);
                self.pvcs.remove(&name);
                self.moved = true;
            }
        }
    }

    /// The user removes the member that status names, and stops it.
    pub fn remove_stranger(&mut self, message: &str) {
        let mut peers = self.histories[0].peers.iter();
        if let Some(peer) = peers.find(|peer| message.contains(&peer.peer_url)).cloned()
            && self.call_anyone(&Call::Remove(peer.id))
        {
            self.pods.remove(&peer.name);
            self.pvcs.remove(&peer.name);
        }
    }

    /// The garbage collector, once the EtcdCluster has gone.
    pub fn collect_garbage(&mut self) {
        self.pods.retain(|name, _| is_outsider(name));
        self.pvcs.retain(|name, _| is_outsider(name));
    }

    /// The outside history has no token until the ledger gives it one.
    pub(super) fn name_outside_history(&mut self) {
        let header = self
            .ledger
            .as_ref()
            .map(|ledger| Arc::clone(&ledger.header));
        if let Some(header) = header
            && let Some(history) = &header.history
            && header.ongoing_take_over().is_some()
        {
            self.histories[0].token = history.token.clone();
        }
    }
}
