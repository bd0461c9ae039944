//! What people, machines and clouds do to a backup.

use std::time::Duration;

use etcd_operator_api::EtcdBackup;
use etcd_operator_backup::Stop;
use etcd_operator_store::Whose;
use jiff::SignedDuration;
use serde_json::json;

use crate::{
    restore::{self, Purpose},
    schedule::Schedule,
    world::{Backup, Weather},
};

/// The others count a replica dead after this, and it has stopped trusting its Lease a little earlier.
const LEASE_EXPIRY: Duration = Duration::from_secs(13);

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Kill,
    /// At the replica's next few writes, whichever they are.
    KillAfterWrite,
    Freeze,
    Handover,
    Weather(Weather),
    Compact,
    RestoreInPlace,
    Recover,
    /// A cluster in the other namespace, restored from the path, with a copy of the EtcdBackup.
    Clone,
    /// The same manifests again, after a disaster.
    Recreate,
    RecreateClusterOnly,
    RecreateBackupOnly,
    SecondWriter,
    SingleSnapshot,
    ToggleSuspend,
    RunNow,
    LoseStatus,
    DeleteLineage,
    /// An EtcdRestore that names the backup begins or ends its staging.
    ToggleStaging,
}

const MIX: [(Fault, usize); 26] = [
    (Fault::Kill, 2),
    (Fault::KillAfterWrite, 8),
    (Fault::Freeze, 5),
    (Fault::Handover, 2),
    (Fault::Weather(Weather::StoreDown), 2),
    (Fault::Weather(Weather::StoreFlaky), 6),
    (Fault::Weather(Weather::StoreRejectsSegments), 1),
    (Fault::Weather(Weather::ApiServerDown), 3),
    (Fault::Weather(Weather::EtcdDown), 1),
    (Fault::Weather(Weather::WatchesSilent), 1),
    (Fault::Weather(Weather::MessagesLarge), 1),
    (Fault::Weather(Weather::MemoryTight), 1),
    (Fault::Compact, 4),
    (Fault::RestoreInPlace, 4),
    (Fault::Recover, 2),
    (Fault::Clone, 3),
    (Fault::Recreate, 2),
    (Fault::RecreateClusterOnly, 1),
    (Fault::RecreateBackupOnly, 2),
    (Fault::SecondWriter, 2),
    (Fault::SingleSnapshot, 3),
    (Fault::ToggleSuspend, 2),
    (Fault::RunNow, 6),
    (Fault::LoseStatus, 1),
    (Fault::DeleteLineage, 2),
    (Fault::ToggleStaging, 2),
];

impl Schedule {
    pub fn pick_fault(&mut self) -> Fault {
        let mut ticket = self
            .sim
            .state()
            .random
            .usize(..MIX.iter().map(|(_, weight)| weight).sum::<usize>());
        for (fault, weight) in MIX {
            match ticket.checked_sub(weight) {
                Some(rest) => ticket = rest,
                None => return fault,
            }
        }
        unreachable!("the ticket is below the sum of the weights")
    }

    /// A recurring backup's spec.
    pub fn random_spec(&mut self) -> serde_json::Value {
        let random = &mut self.sim.state().random;
        let mut spec =
            json!({"storageType": "S3", "s3": {"path": "bucket/etcd"}, "backupPolicy": {}});
        match random.u8(..5) {
            0 => spec["etcdEndpoints"] = json!(["main-client:2379"]),
            _ => spec["etcdCluster"] = json!({"name": "main"}),
        }
        let is_continuous = random.u8(..5) > 0;
        if is_continuous {
            spec["continuous"] = json!({"snapshotAfterRevisions": random.choice([8, 1000])});
        }
        if !is_continuous || random.u8(..4) == 0 {
            spec["backupPolicy"]["backupIntervalInSecond"] = json!(random.choice([15, 3600]));
        }
        match random.u8(..6) {
            0 => {}
            1 => spec["backupPolicy"]["maxAge"] = json!("10s"),
            choice => spec["backupPolicy"]["maxBackups"] = json!(1 + choice / 4),
        }
        spec
    }

    pub fn create_backup(&mut self, namespace: usize, spec: serde_json::Value) -> usize {
        let mut state = self.sim.state();
        let index = state.backups.len();
        let metadata = json!({
            "name": format!("backup{index}"),
            "namespace": format!("space{namespace}"),
            "uid": format!("uid{index}"),
            "generation": 1,
            "creationTimestamp": format!("{:.0}", state.wall()),
        });
        state.tell(|| format!("backup {index} is created in namespace {namespace}: {spec}"));
        let object: EtcdBackup =
            serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap();
        state.backups.push(Backup {
            object,
            namespace,
            exists: true,
            staging_since: None,
        });
        index
    }

    fn copy_backup(&mut self, original: usize, namespace: usize) {
        let spec = serde_json::to_value(&self.sim.state().backups[original].object.spec).unwrap();
        self.create_backup(namespace, spec);
    }

    fn delete_backup(&mut self, backup: usize) {
        self.sim.state().backups[backup].exists = false;
        self.stop(backup, Stop::Now);
    }

    pub fn edit(&mut self, backup: usize, change: impl FnOnce(&mut EtcdBackup)) {
        {
            let object = &mut self.sim.state().backups[backup].object;
            change(object);
            object.metadata.generation =
                object.metadata.generation.map(|generation| generation + 1);
        }
        self.stop(backup, Stop::Now);
    }

    fn annotate(&mut self, backup: usize, annotation: &str, value: String) {
        let mut state = self.sim.state();
        state.backups[backup]
            .object
            .metadata
            .annotations
            .get_or_insert_default()
            .insert(annotation.to_owned(), value);
        drop(state);
        self.signal(backup, Stop::No);
    }

    /// By location, by a backup's name, or by a lineage that a person has chosen.
    fn random_whose(&mut self, backup: usize) -> Whose {
        let mut state = self.sim.state();
        let object = &state.backups[backup].object;
        let of_backup = object
            .status
            .as_ref()
            .and_then(|status| status.lineage.clone());
        let backup_uid = object.metadata.uid.clone();
        let lineages = &self.inspector.catalog.lineages;
        match state.random.u8(..3) {
            0 => Whose::default(),
            1 => Whose {
                of_backup,
                backup_uid,
                ..Whose::default()
            },
            _ => Whose {
                named: state
                    .random
                    .choice(lineages)
                    .map(|lineage| lineage.id.clone()),
                ..Whose::default()
            },
        }
    }

    pub fn strike(&mut self, fault: Fault) {
        let (backup, namespace, count) = {
            let mut state = self.sim.state();
            let is_candidate = |index: &usize| {
                state.backups[*index].exists && state.backups[*index].object.is_recurring()
            };
            let candidates: Vec<_> = (0..state.backups.len()).filter(is_candidate).collect();
            let backup = *state.random.choice(&candidates).unwrap();
            state.tell(|| format!("--- {fault:?}, at backup {backup}"));
            (backup, state.backups[backup].namespace, candidates.len())
        };
        match fault {
            Fault::Kill => self.kill(backup),
            Fault::KillAfterWrite => {
                self.kill_after = Some((backup, self.sim.state().random.u8(1..8)))
            }
            Fault::Freeze => {
                let span = self.sim.state().millis(1000..30_000);
                self.freeze(backup, span, (span > LEASE_EXPIRY).then_some(LEASE_EXPIRY));
            }
            Fault::Handover => self.stop(backup, Stop::AfterUpload),
            Fault::Weather(weather) => {
                let mut state = self.sim.state();
                let is_stall = matches!(
                    weather,
                    Weather::WatchesSilent | Weather::StoreRejectsSegments
                );
                let until = state.now
                    + state.millis(if is_stall {
                        40_000..90_000
                    } else {
                        2000..25_000
                    });
                state.weather.insert(weather, until);
            }
            Fault::Compact => self.sim.state().clusters[namespace]
                .iter_mut()
                .for_each(|etcd| etcd.history.clear()),
            Fault::RestoreInPlace => {
                let whose = self.random_whose(backup);
                self.spawn(restore::run(
                    self.sim.clone(),
                    whose,
                    Purpose::InPlace { namespace },
                ));
            }
            Fault::Recover => {
                let mut state = self.sim.state();
                if let Some(point) = state.clusters[namespace].as_ref().map(|etcd| etcd.point) {
                    state.refound(namespace, point, None);
                }
            }
            Fault::Clone
                if self
                    .sim
                    .state()
                    .backups
                    .iter()
                    .all(|other| other.namespace == 0) =>
            {
                let whose = self.random_whose(backup);
                self.spawn(restore::run(
                    self.sim.clone(),
                    whose,
                    Purpose::NewCluster { namespace: 1 },
                ));
                self.copy_backup(backup, 1);
            }
            // The original's snapshots say nothing of their cluster. One that is made again and passes their revision
            // before its backup's first snapshot cannot be told from the old one.
            Fault::Recreate | Fault::RecreateClusterOnly if self.has_only_originals_snapshots() => {
            }
            Fault::Recreate | Fault::RecreateClusterOnly | Fault::RecreateBackupOnly => {
                if !matches!(fault, Fault::RecreateBackupOnly) {
                    self.sim.state().found(namespace, None);
                }
                if !matches!(fault, Fault::RecreateClusterOnly) {
                    self.delete_backup(backup);
                    self.copy_backup(backup, namespace);
                }
            }
            // The first release refused a second writer, so none is there when it is upgraded.
            Fault::SecondWriter
                if count < 3
                    && self
                        .inspector
                        .catalog
                        .lineages
                        .iter()
                        .any(|lineage| lineage.is_named()) =>
            {
                let spec = self.random_spec();
                self.create_backup(namespace, spec);
            }
            Fault::SingleSnapshot => {
                let spec = json!({"storageType": "S3", "s3": {"path": "bucket/etcd"}, "etcdCluster": {"name": "main"}});
                // The operator gives all the single snapshots of one key to one replica, which takes them in turn.
                if !self.is_taking_single_snapshot() {
                    self.create_backup(namespace, spec);
                }
            }
            Fault::ToggleSuspend => self.edit(backup, |object| {
                let suspend = Some(!object.is_suspended());
                object.spec.backup_policy.get_or_insert_default().suspend = suspend;
            }),
            Fault::RunNow => {
                let value = self.sim.state().random.u32(..).to_string();
                self.annotate(backup, etcd_operator_api::names::RUN_ANNOTATION, value);
            }
            Fault::LoseStatus => {
                self.kill(backup);
                self.sim.state().backups[backup].object.status = None;
            }
            Fault::DeleteLineage => {
                let named = self
                    .inspector
                    .catalog
                    .lineages
                    .iter()
                    .filter(|lineage| lineage.is_named());
                let Some(id) = named.map(|lineage| lineage.id.clone()).next() else {
                    return;
                };
                self.sim.state().condemned.insert(id.clone());
                self.annotate(
                    backup,
                    etcd_operator_api::names::DELETE_LINEAGE_ANNOTATION,
                    id,
                );
            }
            Fault::ToggleStaging => {
                let mut state = self.sim.state();
                let staging_since = state.backups[backup]
                    .staging_since
                    .is_none()
                    .then_some(state.now);
                state.backups[backup].staging_since = staging_since;
                drop(state);
                self.signal(backup, Stop::No);
            }
            Fault::Clone | Fault::SecondWriter => {}
        }
    }

    fn has_only_originals_snapshots(&self) -> bool {
        let catalog = &self.inspector.catalog;
        !catalog.lineages.is_empty()
            && catalog
                .lineages
                .iter()
                .all(|lineage| lineage.newest().manifest.is_none())
    }

    /// Most replicas have the right time.
    pub fn random_skew(&mut self) -> SignedDuration {
        let random = &mut self.sim.state().random;
        match random.u8(..8) {
            0 => SignedDuration::from_secs(random.i64(-20..20)),
            1 => SignedDuration::from_hours(random.i64(-9000..9000)),
            _ => SignedDuration::ZERO,
        }
    }
}
