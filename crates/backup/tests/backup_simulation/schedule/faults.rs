//! What people, machines and clouds do to a backup.

use etcd_operator_api::names::{DELETE_LINEAGE_ANNOTATION, RUN_ANNOTATION};
use etcd_operator_backup::Stop;
use etcd_operator_store::{Lineage, Whose};
use serde_json::json;

use super::{PlannedKill, Process, Schedule};
use crate::{
    restore::{self, Purpose},
    world::{Backup, Weather},
};

const MOST_RECURRING_BACKUPS: usize = 3;

#[derive(Clone, Copy, Debug)]
enum Fault {
    Kill,
    /// At the replica's next few writes, whichever they are.
    KillAfterWrite,
    Freeze,
    /// The backup is assigned to another replica.
    Handover,
    Weather(Weather),
    /// etcd forgets every revision but its latest.
    Compact,
    RestoreInPlace,
    /// From a lost quorum, with no data lost.
    Recover,
    /// A cluster in the other namespace, restored from the path, with a copy of the EtcdBackup.
    Clone,
    /// The same manifests again, after a disaster.
    Recreate,
    RecreateClusterOnly,
    RecreateBackupOnly,
    /// Another recurring backup of the same cluster, to the same path.
    SecondWriter,
    SingleSnapshot,
    ToggleSuspend,
    RunNow,
    LoseStatus,
    DeleteLineage,
    /// An EtcdRestore that names the backup begins or ends its staging.
    ToggleStaging,
}

/// Each fault, with its weight in the draw.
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

impl Fault {
    fn draw(random: &mut fastrand::Rng) -> Self {
        let total: usize = MIX.iter().map(|(_, weight)| weight).sum();
        let mut ticket = random.usize(..total);
        for (fault, weight) in MIX {
            if ticket < weight {
                return fault;
            }
            ticket -= weight;
        }
        unreachable!("the ticket is below the sum of the weights")
    }
}

impl Schedule {
    /// Draws a fault, and a recurring backup for it to happen to.
    pub(super) fn strike(&mut self) {
        let candidates = self.recurring_backups();
        let mut state = self.sim.state();
        let fault = Fault::draw(&mut state.random);
        let backup = *state.random.choice(&candidates).unwrap();
        let namespace = state.backups[backup].namespace;
        state.tell(|| format!("--- {fault:?}, at backup {backup}"));
        drop(state);

        match fault {
            Fault::Kill => self.kill(backup),
            Fault::KillAfterWrite => {
                self.planned_kill = Some(PlannedKill {
                    backup,
                    changes_left: self.sim.state().random.u8(1..8),
                });
            }
            Fault::Freeze => {
                let span = self.sim.state().millis(1000..30_000);
                self.freeze(backup, span);
            }
            Fault::Handover => self.stop(backup, Stop::AfterUpload),
            Fault::Weather(weather) => self.begin_weather(weather),
            Fault::Compact => self.compact(namespace),
            Fault::RestoreInPlace => self.start_restore(backup, Purpose::InPlace { namespace }),
            Fault::Recover => self.recover(namespace),
            Fault::Clone => self.clone_cluster(backup),
            // The original's snapshots say nothing of their cluster. One that is made again and
            // passes their revision before its backup's first snapshot cannot be told from the old
            // one.
            Fault::Recreate | Fault::RecreateClusterOnly if self.has_only_originals_snapshots() => {
            }
            Fault::Recreate => {
                self.sim.state().found(namespace);
                self.recreate_backup(backup, namespace);
            }
            Fault::RecreateClusterOnly => self.sim.state().found(namespace),
            Fault::RecreateBackupOnly => self.recreate_backup(backup, namespace),
            Fault::SecondWriter => self.add_second_writer(namespace),
            Fault::SingleSnapshot => self.create_or_delete_single_snapshot(namespace),
            Fault::ToggleSuspend => self.edit(backup, |object| {
                let suspend = Some(!object.is_suspended());
                object.spec.backup_policy.get_or_insert_default().suspend = suspend;
            }),
            Fault::RunNow => {
                let request = self.sim.state().random.u32(..).to_string();
                self.annotate(backup, RUN_ANNOTATION, request);
            }
            Fault::LoseStatus => {
                self.kill(backup);
                self.sim.state().backups[backup].object.status = None;
            }
            Fault::DeleteLineage => self.delete_first_named_lineage(backup),
            Fault::ToggleStaging => self.toggle_staging(backup),
        }
    }

    fn recurring_backups(&self) -> Vec<usize> {
        let backups = &self.sim.state().backups;
        (0..backups.len())
            .filter(|&index| backups[index].exists && backups[index].object.is_recurring())
            .collect()
    }

    fn lineages(&self) -> &[Lineage] {
        &self.inspector.catalog.lineages
    }

    fn has_only_originals_snapshots(&self) -> bool {
        let has_no_manifest = |lineage: &Lineage| lineage.newest().manifest.is_none();
        !self.lineages().is_empty() && self.lineages().iter().all(has_no_manifest)
    }

    fn begin_weather(&mut self, weather: Weather) {
        let mut state = self.sim.state();
        let span = match weather {
            // A log gives up on a stall after a minute, and some must last longer than that.
            Weather::WatchesSilent | Weather::StoreRejectsSegments => state.millis(40_000..90_000),
            _ => state.millis(2000..25_000),
        };
        let until = state.now + span;
        state.weather.insert(weather, until);
    }

    fn compact(&mut self, namespace: usize) {
        if let Some(etcd) = &mut self.sim.state().clusters[namespace] {
            etcd.history.clear();
        }
    }

    fn recover(&mut self, namespace: usize) {
        let mut state = self.sim.state();
        if let Some(etcd) = &state.clusters[namespace] {
            let survivor = etcd.point;
            state.refound(namespace, survivor, None);
        }
    }

    fn start_restore(&mut self, backup: usize, purpose: Purpose) {
        let whose = self.random_whose(backup);
        let work = restore::run(self.sim.clone(), whose, purpose);
        self.processes.push(Process::restore(work));
    }

    /// By location, by a backup's name, or by a lineage that a person has chosen.
    fn random_whose(&self, backup: usize) -> Whose {
        let mut state = self.sim.state();
        match state.random.u8(..3) {
            0 => Whose::default(),
            1 => {
                let object = &state.backups[backup].object;
                let status = object.status.as_ref();
                Whose {
                    of_backup: status.and_then(|status| status.lineage.clone()),
                    backup_uid: object.metadata.uid.clone(),
                    ..Whose::default()
                }
            }
            _ => {
                let chosen = state.random.choice(self.lineages());
                Whose {
                    named: chosen.map(|lineage| lineage.id.clone()),
                    ..Whose::default()
                }
            }
        }
    }

    /// Once in a schedule at most.
    fn clone_cluster(&mut self, backup: usize) {
        let is_of_clone = |backup: &Backup| backup.namespace != 0;
        if self.sim.state().backups.iter().any(is_of_clone) {
            return;
        }
        self.start_restore(backup, Purpose::NewCluster { namespace: 1 });
        self.copy_backup(backup, 1);
    }

    fn recreate_backup(&mut self, backup: usize, namespace: usize) {
        self.delete_backup(backup);
        self.copy_backup(backup, namespace);
    }

    fn add_second_writer(&mut self, namespace: usize) {
        // The first release refused a second writer, so none is there when it is upgraded.
        let is_upgraded = self.lineages().iter().any(Lineage::is_named);
        if is_upgraded && self.recurring_backups().len() < MOST_RECURRING_BACKUPS {
            let spec = self.random_spec();
            self.create_backup(namespace, spec);
        }
    }

    /// The operator gives all the single snapshots of one key to one replica, which takes them in
    /// turn. So there are never two here, and one that is unfinished is deleted instead.
    fn create_or_delete_single_snapshot(&mut self, namespace: usize) {
        let is_unfinished = |backup: &Backup| {
            backup.exists && !backup.object.is_recurring() && !backup.object.is_finished()
        };
        let unfinished = self.sim.state().backups.iter().position(is_unfinished);
        if let Some(backup) = unfinished {
            self.delete_backup(backup);
            return;
        }
        let spec = json!({
            "storageType": "S3",
            "s3": {"path": "bucket/etcd"},
            "etcdCluster": {"name": "main"},
        });
        self.create_backup(namespace, spec);
    }

    fn delete_first_named_lineage(&mut self, backup: usize) {
        let Some(lineage) = self.lineages().iter().find(|lineage| lineage.is_named()) else {
            return;
        };
        let id = lineage.id.clone();
        self.sim.state().condemned.insert(id.clone());
        self.annotate(backup, DELETE_LINEAGE_ANNOTATION, id);
    }

    fn toggle_staging(&mut self, backup: usize) {
        let mut state = self.sim.state();
        state.backups[backup].staging_since = match state.backups[backup].staging_since {
            Some(_) => None,
            None => Some(state.now),
        };
        drop(state);
        self.signal(backup);
    }
}
