//! Whether the backups keep up with their clusters, and say so when they do not.

use std::time::Duration;

use etcd_operator_api::{backup::EtcdBackupStatus, condition::READY};

use crate::{
    etcd::{Etcd, Write},
    refusals,
    world::{Backup, State},
};

/// A log may be Ready for this long after etcd has taken a write that it has not stored.
const LONGEST_READY_LAG: Duration = Duration::from_secs(25);

fn is_ready(backup: &Backup) -> bool {
    let Some(status) = &backup.object.status else {
        return false;
    };
    let mut conditions = status.conditions.iter();
    conditions.any(|condition| condition.type_ == READY && condition.holds())
}

fn keeps_log(backup: &Backup) -> bool {
    backup.exists && backup.object.spec.continuous.is_some() && !backup.object.is_suspended()
}

fn offers_latest_revision(status: &EtcdBackupStatus, etcd: &Etcd) -> bool {
    let is_same_history = status.cluster_id == Some(format!("{:x}", etcd.cluster_id));
    let recoverable = status.recoverable.as_ref();
    is_same_history && recoverable.is_some_and(|range| range.to_revision == etcd.point.revision)
}

impl State {
    /// `disturbed_at` is when a status last had a reason to be out of date.
    pub fn check_no_lagging_log_is_ready(&self, disturbed_at: Duration) -> Result<(), String> {
        if self.now < disturbed_at + LONGEST_READY_LAG || !self.condemned.is_empty() {
            return Ok(());
        }
        for (index, backup) in self.backups.iter().enumerate() {
            if keeps_log(backup)
                && is_ready(backup)
                && let Some(etcd) = &self.clusters[backup.namespace]
                && let Some(write) = self.first_overdue_write(etcd)
            {
                return Err(format!(
                    "backup {index} is Ready, and lacks revision {} from {:?}",
                    write.revision, write.at
                ));
            }
        }
        Ok(())
    }

    fn first_overdue_write<'a>(&self, etcd: &'a Etcd) -> Option<&'a Write> {
        let best_stored = self.lives[etcd.point.life].best_stored;
        etcd.history.iter().find(|write| {
            let is_stored = Some(etcd.point.reach_at(write.revision)) <= best_stored;
            !is_stored && write.at + LONGEST_READY_LAG < self.now
        })
    }

    /// Whether the backup has stored all that was asked of it, or has a good reason not to.
    pub fn has_caught_up(&self, backup: &Backup) -> bool {
        if !backup.exists {
            return true;
        }
        let Some(etcd) = &self.clusters[backup.namespace] else {
            return true;
        };
        let Some(status) = &backup.object.status else {
            return false;
        };
        if self.is_excused(backup, status) {
            return true;
        }
        let is_continuous = backup.object.spec.continuous.is_some();
        is_ready(backup)
            && status.lineage.is_some()
            && status.last_request.as_ref() == backup.object.request()
            && (!is_continuous || offers_latest_revision(status, etcd))
    }

    fn is_excused(&self, backup: &Backup, status: &EtcdBackupStatus) -> bool {
        let of_same_cluster = self
            .backups
            .iter()
            .filter(|other| other.exists && other.namespace == backup.namespace);
        let has_rival = refusals::gives_way_to_rival(status) && of_same_cluster.count() > 1;
        let is_key_taken = !backup.object.is_recurring() && refusals::names_a_lineage(status);
        backup.object.is_suspended() || has_rival || is_key_taken
    }
}
