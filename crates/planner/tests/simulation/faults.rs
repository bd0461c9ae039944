//! What users and fate do to a cluster.

use etcd_operator_api::{
    cluster::{AppliedRestore, EtcdClusterSpec, FailoverPolicy, QuorumRecovery, RecoveryPolicy},
    names::RECOVER_QUORUM_ANNOTATION,
    restore::Staged,
};
use etcd_operator_etcd::Alarm;
use etcd_operator_planner::model::{CrashCause, RebuildRequest, RestoreRequest, Role, Run};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::ResourceExt;
use serde_json::json;

use crate::{
    act::MISSING_PATCH,
    kubernetes::crashed,
    legacy,
    world::{World, cluster_id},
};

const VERSIONS: [&str; 6] = ["3.4.23", "3.5.16", "3.5.37", "3.6.18", "3.6.18", "3.7.5"];

impl World {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn spec(&mut self, change: impl FnOnce(&mut EtcdClusterSpec)) {
        self.edit(|cluster| change(&mut cluster.spec));
    }

    pub fn create_cluster(&mut self) {
        let versions = if self.is_legacy {
            legacy::VERSIONS
        } else {
            VERSIONS
        };
        let (size, version) = (self.pick(&[1, 2, 3, 3, 3, 3, 3, 5]), self.pick(&versions));
        let (is_ephemeral, is_automatic) = (self.chance(15), self.chance(30));
        let policy = Some(if is_automatic {
            RecoveryPolicy::Automatic
        } else {
            RecoveryPolicy::Manual
        });
        let tls = self.chance(10).then(Default::default);
        let after = Some(self.pick(&["60s", "5m"]).to_owned());
        self.spec(|spec| {
            (spec.size, spec.version) = (size, Some(version.into()));
            spec.storage.get_or_insert_default().ephemeral = Some(is_ephemeral);
            spec.tls = tls;
            spec.quorum_recovery = Some(QuorumRecovery {
                policy,
                after: after.clone(),
            });
            spec.failover = Some(FailoverPolicy { after });
        });
    }

    pub fn strike(&mut self) {
        self.moved = true;
        match self.random.u32(..100) {
            0..30 => self.edit_spec(),
            30..62 => self.hurt_member(),
            62..82 => self.hurt_node(),
            _ => self.meddle(),
        }
    }

    fn edit_spec(&mut self) {
        let mark = self.uid().to_string();
        let (size, learners, version) = (
            self.pick(&[0, 1, 2, 3, 3, 4, 5]),
            self.pick(&[0, 1, 2]),
            self.pick(&VERSIONS),
        );
        let claim = json!({"storageClassName": self.pick(&["standard", "fixed"]), "resources": {"requests": {"storage": self.pick(&["10Gi", "20Gi"])}}});
        let kind = self.random.u32(..14);
        self.spec(|spec| match kind {
            0..3 => spec.size = size,
            3 | 4 => spec.version = Some(version.into()),
            5 => spec.pod.get_or_insert_default().labels = Some([("mark".into(), mark)].into()),
            6 => {
                spec.version = spec
                    .version
                    .as_ref()
                    .map(|now| format!("{}.{MISSING_PATCH}", &now[..3]))
            }
            7 => {
                spec.etcd.get_or_insert_default().extra_args =
                    Some([("nonsense".into(), mark)].into())
            }
            8 => {
                spec.pod.get_or_insert_default().node_selector = Some([("no".into(), mark)].into())
            }
            9 => spec.learners = Some(learners),
            10 => {
                spec.storage = None;
                spec.pod
                    .get_or_insert_default()
                    .persistent_volume_claim_spec = serde_json::from_value(claim).unwrap();
            }
            11 => spec
                .pod
                .iter_mut()
                .for_each(|pod| pod.persistent_volume_claim_spec = None),
            12 if spec.tls.is_some() => spec.tls = None,
            12 => spec.tls = Some(Default::default()),
            _ => spec.paused = Some(spec.paused != Some(true)),
        });
    }

    fn hurt_member(&mut self) {
        let names: Vec<_> = self.pods.keys().cloned().collect();
        let Some(name) = &self.random.choice(names) else {
            return;
        };
        let kind = self.pick(&[
            "delete",
            "delete",
            "evict",
            "kill",
            "fail",
            "wipe",
            "wipe",
            "damage",
            "lose claim",
            "delete claim",
            "slow",
            "diverge",
            "remove by hand",
            "rebuild",
        ]);
        self.tell(format_args!("FAULT {kind} {name}"));
        let (delay, has_claim) = (self.random.i64(5..900), self.claims.contains_key(name));
        let pod = self.pods.get_mut(name).unwrap();
        match kind {
            "delete" => pod.state.terminating = true,
            "evict" => _ = self.evict(name),
            "kill" => self.stop_container(name, crashed(CrashCause::Unknown)),
            "fail" if pod.node.is_some() => (pod.run, pod.empty_dir) = (Run::Finished, None),
            "slow" => pod.slow_until = self.clock + delay,
            "wipe" | "damage" => {
                self.stop_container(name, Run::Starting);
                let volume = self.volume(name).unwrap();
                volume.iter_mut().for_each(|data| data.damaged = true);
                volume.take_if(|_| kind == "wipe");
            }
            "lose claim" | "delete claim" if has_claim => {
                pod.state.terminating |= kind == "lose claim";
                self.claim_state(name).terminating = true;
            }
            "diverge" => self.diverge(name),
            "remove by hand" => self.remove_by_hand(name),
            "rebuild" => {
                let node = self
                    .random
                    .bool()
                    .then(|| format!("node{}", self.random.usize(..6)));
                let uid = self.uid().to_string();
                self.rebuilds.push(RebuildRequest {
                    uid,
                    member: name.clone(),
                    node,
                });
                self.ever_rebuilt.insert(name.clone());
            }
            _ => {}
        }
    }

    fn diverge(&mut self, name: &str) {
        let Some(data) = self.volume(name).unwrap() else {
            return;
        };
        data.differs = true;
        let history = data.history;
        if self.random.bool() && self.served == Some(history) {
            self.raise(history, Alarm::Corrupt);
        }
    }

    fn remove_by_hand(&mut self, name: &str) {
        let Some((history, id)) = self.data(name).map(|data| (data.history, data.id)) else {
            return;
        };
        let via = self
            .running(history)
            .map(|(name, ..)| name.clone())
            .find(|other| other != name);
        if let Some(via) = via.filter(|_| self.served == Some(history)) {
            self.call(&via, &etcd_operator_planner::model::Call::Remove(id));
        }
    }

    fn hurt_node(&mut self) {
        let kind = self.pick(&[
            "off", "off", "all off", "hide", "hide", "hide two", "drain", "lose", "lose", "mend",
        ]);
        let (node, next) = self.pick(&[(0, 1), (1, 2), (2, 0), (0, 2), (3, 4)]);
        self.tell(format_args!("FAULT {kind} node{node}"));
        match kind {
            "off" => self.power_off(node),
            "all off" => (0..self.nodes.len()).for_each(|node| self.power_off(node)),
            "hide" => self.nodes[node].hidden = true,
            "hide two" => (self.nodes[node].hidden, self.nodes[next].hidden) = (true, true),
            "drain" => {
                self.nodes[node].cordoned = true;
                let there = self
                    .pods
                    .iter()
                    .filter(|(_, pod)| pod.node == Some(node))
                    .map(|(name, _)| name.clone());
                there
                    .collect::<Vec<_>>()
                    .iter()
                    .for_each(|name| _ = self.evict(name));
            }
            "lose" if self.nodes.iter().filter(|node| node.gone_for_good).count() < 3 => {
                self.power_off(node);
                (
                    self.nodes[node].gone_for_good,
                    self.nodes[node].out_of_service,
                ) = (true, self.random.bool());
            }
            _ => self.mend_nodes(),
        }
    }

    fn meddle(&mut self) {
        let kind = self.pick(&[
            "delete ledger",
            "delete fixtures",
            "unlabel",
            "quota",
            "restore",
            "restore",
            "repeat restore",
            "withdraw restore",
            "consent",
            "bloat",
            "no space",
            "fill",
            "back up",
        ]);
        self.tell(format_args!("FAULT {kind}"));
        let names: Vec<_> = self.pods.keys().cloned().collect();
        match (kind, self.served) {
            // With no copy anywhere, no operator could know what it was.
            ("delete ledger", _)
                if self.claims.values().any(|claim| {
                    claim.state.ledger_copy == self.ledger && !claim.state.terminating
                }) =>
            {
                self.ledger = None
            }
            ("delete fixtures", _) => self.fixtures.retain(|_, _| self.random.bool()),
            ("unlabel", _) => self
                .pods
                .values_mut()
                .take(1)
                .for_each(|it| (it.state.marked, it.state.role) = (false, Role::Standby)),
            ("quota", _) => self.refuses_pods = true,
            ("restore", _) => self.restore(None),
            ("repeat restore", _) if let Some(applied) = self.applied_restores.first().cloned() => {
                self.restore(Some(applied))
            }
            ("withdraw restore", _) => self.restores.clear(),
            ("consent", Some(history)) => self.consent(cluster_id(history)),
            ("back up", _) => self.backed_up.extend(self.random.choice(names)),
            ("bloat" | "no space", Some(history)) => {
                for name in &names {
                    self.volume(name)
                        .unwrap()
                        .iter_mut()
                        .for_each(|data| data.free_bytes = 2 << 30);
                }
                if kind == "no space" {
                    self.raise(history, Alarm::NoSpace);
                }
            }
            ("fill", Some(history)) => {
                self.histories[history].live_bytes = 2 << 30;
                self.raise(history, Alarm::NoSpace);
            }
            _ => {}
        }
    }

    pub fn restore(&mut self, fingerprint: Option<String>) {
        let uid = self.uid().to_string();
        let staged = Staged {
            run: uid.clone(),
            revision: 5,
            ..Staged::default()
        };
        let restore = AppliedRestore {
            name: uid.clone(),
            fingerprint: fingerprint.unwrap_or(uid.clone()),
            uid,
            revision: 5,
        };
        self.restores.push(RestoreRequest { restore, staged });
    }

    pub fn consent(&mut self, id: u64) {
        self.edit(|cluster| {
            drop(
                cluster
                    .annotations_mut()
                    .insert(RECOVER_QUORUM_ANNOTATION.into(), format!("{id:x}")),
            )
        });
    }

    pub fn raise_quota(&mut self) {
        self.spec(|spec| {
            spec.etcd.get_or_insert_default().quota_backend_bytes = Some(Quantity("4Gi".into()))
        });
    }

    fn mend_nodes(&mut self) {
        for node in &mut self.nodes {
            (node.off, node.hidden, node.cordoned) = (node.gone_for_good, false, false);
        }
    }

    /// Ends every fault that can end, and takes back every bad edit.
    pub fn relent(&mut self) {
        self.tell(format_args!("RELENT"));
        self.mend_nodes();
        self.refuses_pods = false;
        self.backed_up.clear();
        self.spec(|spec| {
            spec.paused = None;
            spec.size = if spec.size == 0 { 3 } else { spec.size };
            spec.version = spec
                .version
                .as_ref()
                .map(|version| version.replace(&MISSING_PATCH.to_string(), "40"));
            spec.learners
                .take_if(|_| spec.version.as_deref() < Some("3.6"));
            spec.etcd.iter_mut().for_each(|etcd| etcd.extra_args = None);
            spec.pod.iter_mut().for_each(|pod| pod.node_selector = None);
        });
    }
}
