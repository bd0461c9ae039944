//! What `backups` and `status` tell about one EtcdBackup.

use etcd_operator_api::{
    EtcdBackup,
    backup::{BackupPhase, DrillOutcome, DrillResult, EtcdBackupStatus, Range},
    condition::{self, PATH_SHARED},
    lineage::LineageSummary,
};
use kube::ResourceExt;
use serde::Serialize;

use super::lineage;
use crate::output::whole_seconds;

/// Scripts read these fields through `--output`, so their names stay as they are.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BackupSummary {
    /// The EtcdBackup's namespace.
    pub namespace: String,
    /// The EtcdBackup's name.
    pub name: String,
    /// Whether it goes on after its first snapshot.
    pub recurring: bool,
    /// `None` until the backup operator has reported.
    pub phase: Option<BackupPhase>,
    /// When it last stored a snapshot.
    pub last: Option<String>,
    /// That snapshot's revision.
    pub revision: Option<i64>,
    /// That snapshot's `bucket/key`.
    pub path: Option<String>,
    /// That snapshot's size in bytes.
    pub size: Option<u64>,
    /// The revisions and times that a restore can reach.
    pub recoverable: Option<Range>,
    /// How its last drill ended.
    pub drill: Option<DrillResult>,
    /// The gravest thing that is wrong with it.
    pub problem: Option<String>,
    /// The ID of the lineage that it writes.
    pub lineage: Option<String>,
    /// All that its path holds.
    pub lineages: Vec<LineageSummary>,
}

impl BackupSummary {
    /// From the object alone, without a look at the store.
    pub fn of(backup: &EtcdBackup) -> Self {
        let status = backup.status.clone().unwrap_or_default();
        let problem = problem(&status);
        let lineages = lineage::reported_in(&status);
        let snapshot = status.last_backup.as_ref();
        Self {
            namespace: backup.namespace().unwrap_or_default(),
            name: backup.name_any(),
            recurring: backup.is_recurring(),
            phase: status.phase,
            last: status.last_success_date,
            revision: status.etcd_revision,
            path: snapshot.map(|snapshot| snapshot.path.clone()),
            size: snapshot.map(|snapshot| snapshot.size.unsigned_abs()),
            recoverable: status.recoverable,
            drill: status.drill,
            problem,
            lineage: status.lineage,
            lineages,
        }
    }

    /// What a restore can reach, as a phrase.
    pub fn recovery_window(&self) -> Option<String> {
        let range = self.recoverable.as_ref()?;
        let from = whole_seconds(&range.from_time);
        let to = whole_seconds(&range.to_time);
        Some(format!(
            "revisions {} to {}, {from} to {to}",
            range.from_revision, range.to_revision
        ))
    }
}

fn problem(status: &EtcdBackupStatus) -> Option<String> {
    if let Some(reason) = &status.reason
        && !reason.is_empty()
    {
        return Some(reason.clone());
    }
    if let Some(drill) = &status.drill
        && drill.result.parse() != Ok(DrillOutcome::Passed)
    {
        return Some(format!("its drill failed: {}", drill.message));
    }
    condition::find(&status.conditions, PATH_SHARED)?
        .message
        .clone()
}
