//! What status says of the machine as a whole: the phase, the conditions, and how the log stands.

use etcd_operator_api::{backup::BackupPhase, condition::Condition, reason::BackupReason};

use super::{
    Activity, Machine, Task, Timers, View,
    log::{Log, TOLERATED_LAG},
    status::Verdict,
};
use crate::world::Stop;

const NO_BASE: &str = "a new log begins, and cannot be restored until it has a snapshot";

impl Machine {
    /// Words the status again if anything has changed, and orders its write.
    pub(super) fn next_status(&mut self, timers: &mut Timers) {
        let log_trouble = self.log_trouble(timers);
        self.status.set_log_trouble(log_trouble);
        let is_listed = self.view.as_ref().is_some_and(View::is_listed);
        if self.backup.spec.continuous.is_some() && is_listed {
            self.status.follow_log(self.log.as_ref(), timers);
        }
        if !self.status.is_stale() {
            return;
        }
        if let Some(verdict) = self.verdict() {
            let others = self.other_conditions();
            let now = timers.now.wall;
            let is_new_failure = self.status.conclude(&self.backup, &verdict, others, now);
            if is_new_failure && let Some(event) = verdict.reason.warning() {
                self.warn(event, verdict.message);
            }
        }
        if self.view.is_some() {
            self.status.show_next_run(timers.now.wall);
        }
        if let Some(status) = self.status.next_write(timers) {
            self.orders.push(Task::WriteStatus(status));
        }
    }

    /// Why the log is not keeping up, or is not even open.
    fn log_trouble(&mut self, timers: &mut Timers) -> Option<String> {
        let started_at = *self.started_at.get_or_insert(timers.now.uptime);
        if let Some(log) = &self.log {
            return log.trouble(timers);
        }
        let awaits_first_look = self.job.log.is_some() && self.view.is_none();
        if awaits_first_look && timers.has_reached(started_at + TOLERATED_LAG) {
            return Some("the log is not open yet: the store, or etcd, is slow to answer".into());
        }
        None
    }

    /// The conditions that follow `Ready`.
    fn other_conditions(&self) -> Vec<Condition> {
        let mut conditions = Vec::new();
        if self.job.has_source {
            conditions.extend(self.status.path_shared());
        }
        conditions.extend(self.removal.condition());
        conditions
    }

    /// `None` while this worker does not know.
    fn verdict(&self) -> Option<Verdict> {
        if let Activity::Announcing { .. } | Activity::Uploading = self.activity {
            return Some(self.verdict_during_upload());
        }
        if self.signals.stop != Stop::No && self.job.log.is_some() {
            return None;
        }
        if let Some(why) = self.status.failure() {
            return Some(Verdict::retrying(BackupReason::AttemptFailed, why));
        }
        if let Some(why) = self.status.log_trouble() {
            return Some(Verdict::retrying(BackupReason::LogStalled, why));
        }
        if !self.status.has_looked() && self.view.is_none() {
            return None;
        }
        Some(self.verdict_without_failure())
    }

    fn verdict_during_upload(&self) -> Verdict {
        if let Some(why) = self.status.log_trouble() {
            return Verdict::running(BackupReason::LogStalled, why);
        }
        if self.lacks_base() && self.status.has_snapshot() {
            return Verdict::running(BackupReason::LogStalled, NO_BASE);
        }
        let member = self.status.wanted().source_member.as_deref();
        let message = format!("reading a snapshot from {}", member.unwrap_or_default());
        Verdict::running(BackupReason::Uploading, message)
    }

    fn verdict_without_failure(&self) -> Verdict {
        let has_snapshot = self.status.has_snapshot();
        if self.job.is_suspended && (self.job.is_recurring || !has_snapshot) {
            let message = "spec.backupPolicy.suspend is true";
            return Verdict::new(BackupPhase::Suspended, BackupReason::Suspended, message);
        }
        if !has_snapshot {
            let message = "waiting to take the first snapshot";
            return Verdict::running(BackupReason::Waiting, message);
        }
        if self.lacks_base() {
            return Verdict::running(BackupReason::LogStalled, NO_BASE);
        }
        let phase = if self.job.is_recurring {
            BackupPhase::Scheduled
        } else {
            BackupPhase::Succeeded
        };
        let message = match &self.status.wanted().last_backup {
            Some(last) => format!("stored revision {} as {}", last.revision, last.path),
            None => String::new(),
        };
        Verdict::new(phase, BackupReason::Stored, message)
    }

    /// Whether the backup should have an open log that continues a snapshot, and has none.
    fn lacks_base(&self) -> bool {
        if self.job.log.is_none() {
            return false;
        }
        match &self.log {
            Some(log) if log.is_open() => !self.has_base(log),
            _ => true,
        }
    }

    fn has_base(&self, log: &Log) -> bool {
        let stored = self.stored.as_ref();
        let has_stored_one = stored.is_some_and(|stored| log.continues(&stored.manifest));
        has_stored_one || self.status.latest_base_of(&log.name).is_some()
    }
}
