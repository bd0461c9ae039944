//! The phase and the `Ready` condition, and the fields of status that follow from them.

use etcd_operator_api::{
    EtcdBackup,
    backup::{BackupPhase, EtcdBackupStatus},
    condition::{Condition, READY},
    reason::BackupReason,
};
use jiff::Timestamp;

/// How a backup stands, in the words of its phase and its `Ready` condition.
pub struct Verdict {
    phase: BackupPhase,
    /// Also the reason of the Event, if this is a failure.
    pub reason: BackupReason,
    /// For a person to read.
    pub message: String,
}

impl Verdict {
    /// Whether `Ready` holds is not given, since it follows from these and the last snapshot.
    pub fn new(phase: BackupPhase, reason: BackupReason, message: impl Into<String>) -> Self {
        Self {
            phase,
            reason,
            message: message.into(),
        }
    }

    /// Work is under way, and nothing has failed.
    pub fn running(reason: BackupReason, message: impl Into<String>) -> Self {
        Self::new(BackupPhase::Running, reason, message)
    }

    /// Something has failed, and is tried again.
    pub fn retrying(reason: BackupReason, message: impl Into<String>) -> Self {
        Self::new(BackupPhase::Retrying, reason, message)
    }

    /// Replaces the phase and all the conditions. `others` follow `Ready`.
    pub(super) fn write_into(
        &self,
        status: &mut EtcdBackupStatus,
        backup: &EtcdBackup,
        others: Vec<Condition>,
        now: Timestamp,
    ) {
        let has_failed = matches!(self.phase, BackupPhase::Retrying | BackupPhase::Failed);
        status.succeeded = if self.phase == BackupPhase::Running {
            // A recurring backup that was well stays so while it takes its next snapshot.
            status.succeeded && backup.is_recurring() && self.reason == BackupReason::Uploading
        } else {
            status.last_success_date.is_some() && !has_failed
        };

        let generation = backup.metadata.generation;
        let is_ready = status.succeeded && self.phase != BackupPhase::Suspended;
        let ready = Condition::new(READY, is_ready, self.reason, &self.message);
        status.conditions = std::iter::once(ready)
            .chain(others)
            .map(|condition| condition.succeeding(&status.conditions, generation, now))
            .collect();
        status.phase = Some(self.phase);
        status.reason = if has_failed {
            Some(self.message.clone())
        } else {
            None
        };
        status.observed_generation = generation;
    }
}
