//! An EtcdBackup's status. One that cannot be written stops no backup, and is tried again.

mod contents;
mod verdict;

use std::time::Duration;

use etcd_operator_api::{
    EtcdBackup,
    backup::{BackupPhase, DrillOutcome, DrillResult, EtcdBackupStatus},
    condition::Condition,
    reason::BackupReason,
};
use etcd_operator_store::{LastSnapshot, Position};
use jiff::Timestamp;

pub use self::verdict::Verdict;
use super::timers::Timers;
use crate::world::Now;

const WRITE_AGAIN_AFTER: Duration = Duration::from_secs(2);

/// The status that the object should have, the one that it has, and what they are worded from.
pub struct Status {
    wanted: EtcdBackupStatus,
    written: EtcdBackupStatus,
    in_flight: Option<EtcdBackupStatus>,
    /// When a write may be tried again, after one has failed.
    write_at: Duration,
    /// `wanted` must be worded again.
    is_stale: bool,
    /// Until the first look has ended, the phase stays as the last worker left it.
    has_looked: bool,
    failure: Option<String>,
    log_trouble: Option<String>,
    bases: Option<Bases>,
    /// When `recoverable` may next move.
    follow_log_at: Duration,
    next_run: Option<Timestamp>,
}

/// The snapshots that a log continues.
struct Bases {
    /// The log's name.
    log: String,
    /// The bound of the earliest that stays.
    first: Position,
    latest_revision: i64,
    /// How far the log went at the look.
    end: Position,
}

/// The status of an EtcdBackup whose spec cannot work. What it says of earlier snapshots stays.
pub fn refused_status(backup: &EtcdBackup, why: &str, now: Timestamp) -> EtcdBackupStatus {
    let mut status = Status::new(backup).wanted;
    let verdict = Verdict::new(BackupPhase::Failed, BackupReason::InvalidSpec, why);
    verdict.write_into(&mut status, backup, Vec::new(), now);
    status
}

impl Status {
    /// Starts from the object's status, less what its spec no longer calls for.
    pub fn new(backup: &EtcdBackup) -> Self {
        let written = backup.status.clone().unwrap_or_default();
        let mut wanted = written.clone();
        if backup.spec.continuous.is_none() {
            wanted.recoverable = None;
            wanted.gap = None;
        }
        if backup.spec.drill.is_none() {
            wanted.drill = None;
        }
        // coreos/etcd-operator wrote a date of zero into the status of a backup that had failed.
        if !backup.is_recurring() && !wanted.succeeded && wanted.last_backup.is_none() {
            wanted.last_success_date = None;
        }
        let is_done = !backup.is_recurring() && wanted.last_success_date.is_some();
        Self {
            wanted,
            written,
            in_flight: None,
            write_at: Duration::ZERO,
            is_stale: true,
            has_looked: is_done,
            failure: None,
            log_trouble: None,
            bases: None,
            follow_log_at: Duration::ZERO,
            next_run: None,
        }
    }

    /// What status says, or will once it is written.
    pub fn wanted(&self) -> &EtcdBackupStatus {
        &self.wanted
    }

    /// Those of the wanted status.
    pub fn conditions(&self) -> &[Condition] {
        &self.wanted.conditions
    }

    /// When the schedule next calls for a snapshot.
    pub fn next_run(&self) -> Option<Timestamp> {
        self.next_run
    }

    /// Whether status describes a stored snapshot.
    pub fn has_snapshot(&self) -> bool {
        self.wanted.last_success_date.is_some()
    }

    /// That snapshot, if status says enough of it to place a cluster by.
    pub fn last_snapshot(&self) -> Option<LastSnapshot> {
        Some(LastSnapshot {
            lineage: self.wanted.lineage.clone()?,
            cluster_id: self.wanted.cluster_id.clone()?,
            history: self.wanted.history?,
            revision: self.wanted.etcd_revision?,
        })
    }

    /// The revision of the last snapshot that this log continues.
    pub fn latest_base_of(&self, log: &str) -> Option<i64> {
        self.bases
            .as_ref()
            .filter(|bases| bases.log == log)
            .map(|bases| bases.latest_revision)
    }

    /// Whether a look has ended in success or failure, or the backup needs none.
    pub fn has_looked(&self) -> bool {
        self.has_looked
    }

    /// Why the last look or snapshot failed.
    pub fn failure(&self) -> Option<&str> {
        self.failure.as_deref()
    }

    /// Why the log is not keeping up.
    pub fn log_trouble(&self) -> Option<&str> {
        self.log_trouble.as_deref()
    }

    /// Whether something has changed since the status was last worded.
    pub fn is_stale(&self) -> bool {
        self.is_stale
    }

    /// Whether the API server has all that there is to say.
    pub fn is_written(&self) -> bool {
        !self.is_stale && self.in_flight.is_none() && self.wanted == self.written
    }

    /// Has the next step word the status again.
    pub fn invalidate(&mut self) {
        self.is_stale = true;
    }

    /// Takes in how a look or a snapshot has ended. `None` is a success.
    pub fn set_failure(&mut self, failure: Option<String>) {
        self.has_looked = true;
        self.failure = failure;
    }

    /// `None` for a log that keeps up, or is not wanted.
    pub fn set_log_trouble(&mut self, trouble: Option<String>) {
        if trouble != self.log_trouble {
            self.log_trouble = trouble;
            self.is_stale = true;
        }
    }

    /// Names the member that a snapshot is about to be read from.
    pub fn note_source(&mut self, member: String) {
        self.wanted.source_member = Some(member);
    }

    /// Shows a drill's result. Returns the message of a failure that is news.
    pub fn note_drill(&mut self, drill: DrillResult) -> Option<String> {
        let is_news = self.wanted.drill.as_ref() != Some(&drill);
        let new_failure = if is_news && drill.result != DrillOutcome::Passed.as_str() {
            Some(drill.message.clone())
        } else {
            None
        };
        self.wanted.drill = Some(drill);
        new_failure
    }

    /// Sets the phase and the conditions. Returns whether they tell of a failure that is news.
    pub fn conclude(
        &mut self,
        backup: &EtcdBackup,
        verdict: &Verdict,
        others: Vec<Condition>,
        now: Timestamp,
    ) -> bool {
        let failure_before = self.wanted.reason.clone();
        verdict.write_into(&mut self.wanted, backup, others, now);
        self.wanted.reason.is_some() && self.wanted.reason != failure_before
    }

    /// A slot that is due stays as it was, so that an alert can tell how late it is.
    pub fn show_next_run(&mut self, now: Timestamp) {
        let is_due = self.next_run.is_some_and(|next| next <= now);
        if is_due && self.wanted.next_run.is_some() {
            return;
        }
        self.wanted.next_run = self.next_run.map(|next| format!("{next:.0}"));
    }

    /// The status to write now, once it has been worded. It stays stale while a retry must wait.
    pub fn next_write(&mut self, timers: &mut Timers) -> Option<Box<EtcdBackupStatus>> {
        if self.wanted == self.written || self.in_flight.is_some() {
            self.is_stale = false;
            return None;
        }
        if !timers.has_reached(self.write_at) {
            return None;
        }
        self.is_stale = false;
        self.in_flight = Some(self.wanted.clone());
        Some(Box::new(self.wanted.clone()))
    }

    /// Takes in how the write that was in flight has ended.
    pub fn note_write(&mut self, is_written: bool, now: Now) {
        match self.in_flight.take() {
            Some(status) if is_written => self.written = status,
            _ => {
                // It may have landed all the same.
                self.written = EtcdBackupStatus::default();
                self.write_at = now.uptime + WRITE_AGAIN_AFTER;
                self.is_stale = true;
            }
        }
        if self.wanted != self.written {
            self.is_stale = true;
        }
    }
}
