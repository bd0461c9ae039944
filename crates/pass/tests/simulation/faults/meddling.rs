//! What people, clients and other controllers do around a cluster.

use etcd_operator_api::{cluster::AppliedRestore, restore::Staged};
use etcd_operator_etcd::Alarm;
use etcd_operator_planner::model::{RestoreRequest, Role};

use crate::model::{World, cluster_id};

const DEFAULT_QUOTA: u64 = 2 << 30;
const BACKUP_REVISION: i64 = 5;

#[derive(Clone, Copy, Debug)]
enum Fault {
    DeleteLedger,
    DeleteServices,
    UnlabelPod,
    UseUpQuota,
    Restore,
    RepeatRestore,
    WithdrawRestore,
    Consent,
    /// The database file grows with free pages.
    Bloat,
    BloatToTheQuota,
    /// It grows with data.
    Fill,
    BackUp,
}

/// The common one is here twice.
const FAULTS: [Fault; 13] = [
    Fault::DeleteLedger,
    Fault::DeleteServices,
    Fault::UnlabelPod,
    Fault::UseUpQuota,
    Fault::Restore,
    Fault::Restore,
    Fault::RepeatRestore,
    Fault::WithdrawRestore,
    Fault::Consent,
    Fault::Bloat,
    Fault::BloatToTheQuota,
    Fault::Fill,
    Fault::BackUp,
];

impl World {
    pub(super) fn meddle(&mut self) {
        let fault = self.pick(&FAULTS);
        self.tell(format_args!("FAULT {fault:?}"));
        match (fault, self.served) {
            (Fault::DeleteLedger, _) => self.delete_ledger(),
            (Fault::DeleteServices, _) => self.fixtures.retain(|_, _| self.random.bool()),
            (Fault::UnlabelPod, _) => {
                if let Some(pod) = self.pods.values_mut().next() {
                    pod.state.marked = false;
                    pod.state.role = Role::Standby;
                }
            }
            (Fault::UseUpQuota, _) => self.refuses_pods = true,
            (Fault::Restore, _) => self.restore(None),
            (Fault::RepeatRestore, _) => {
                if let Some(applied) = self.applied_restores.first() {
                    self.restore(Some(applied.clone()));
                }
            }
            (Fault::WithdrawRestore, _) => self.restores.clear(),
            (Fault::BackUp, _) => {
                let names = self.pod_names();
                self.being_backed_up.extend(self.random.choice(names));
            }
            (Fault::Consent, Some(history)) => self.consent(cluster_id(history)),
            (Fault::Bloat, Some(_)) => self.bloat(),
            (Fault::BloatToTheQuota, Some(history)) => {
                self.bloat();
                self.histories[history].raise(Alarm::NoSpace);
            }
            (Fault::Fill, Some(history)) => {
                self.histories[history].live_bytes = DEFAULT_QUOTA;
                self.histories[history].raise(Alarm::NoSpace);
            }
            // The others need a cluster that has served.
            (_, None) => {}
        }
    }

    /// With no copy anywhere, no operator could know what it was.
    pub(super) fn delete_ledger(&mut self) {
        let mut pvcs = self.pvcs.values();
        if pvcs.any(|pvc| pvc.state.ledger_copy == self.ledger && !pvc.state.terminating) {
            self.ledger = None;
        }
    }

    fn bloat(&mut self) {
        for name in self.pod_names() {
            if let Some(data) = self.volume(&name) {
                data.free_bytes = DEFAULT_QUOTA;
            }
        }
    }

    /// A staged restore appears. With a fingerprint, it is a copy of an earlier one.
    pub fn restore(&mut self, fingerprint: Option<String>) {
        let uid = self.uid().to_string();
        let staged = Staged {
            run: uid.clone(),
            revision: BACKUP_REVISION,
            ..Staged::default()
        };
        let restore = AppliedRestore {
            name: uid.clone(),
            fingerprint: fingerprint.unwrap_or(uid.clone()),
            uid,
            revision: BACKUP_REVISION,
        };
        self.restores.push(RestoreRequest { restore, staged });
    }
}
