//! The phase and the conditions, and when the status is written.

use std::time::Duration;

use etcd_operator_api::{
    EtcdBackup,
    backup::{BackupPhase, EtcdBackupStatus},
    condition::{Condition, PATH_SHARED, READY},
};
use jiff::Timestamp;

use super::{Status, sharing};
use crate::{
    Stop,
    machine::{Activity, Machine, Task, Timers, log::TOLERATED_LAG},
};

/// How often `recoverable` follows a busy log.
const FOLLOW_LOG_EVERY: Duration = Duration::from_secs(10);
const NO_BASE: &str = "a new log begins, and cannot be restored until it has a snapshot";

/// The words of the `Ready` condition.
struct Verdict {
    phase: BackupPhase,
    reason: &'static str,
    message: String,
}

/// The status of an EtcdBackup whose spec cannot work.
pub fn refused_status(backup: &EtcdBackup, why: &str, now: Timestamp) -> EtcdBackupStatus {
    let mut status = Status::new(backup).wanted;
    let verdict = Verdict {
        phase: BackupPhase::Failed,
        reason: "InvalidSpec",
        message: why.to_owned(),
    };
    conclude(&mut status, backup, &verdict, vec![], now);
    status
}

fn conclude(
    status: &mut EtcdBackupStatus,
    backup: &EtcdBackup,
    verdict: &Verdict,
    more: Vec<Condition>,
    now: Timestamp,
) {
    let has_failed = matches!(verdict.phase, BackupPhase::Retrying | BackupPhase::Failed);
    status.succeeded = match verdict.phase {
        BackupPhase::Running => {
            status.succeeded && backup.is_recurring() && verdict.reason == "Uploading"
        }
        _ => status.last_success_date.is_some() && !has_failed,
    };
    let generation = backup.metadata.generation;
    let is_ready = status.succeeded && verdict.phase != BackupPhase::Suspended;
    let conditions = [Condition::new(
        READY,
        is_ready,
        verdict.reason,
        &verdict.message,
    )]
    .into_iter()
    .chain(more);
    status.conditions = conditions
        .map(|condition| condition.succeeding(&status.conditions, generation, now))
        .collect();
    status.phase = Some(verdict.phase);
    status.reason = has_failed.then(|| verdict.message.clone());
    status.observed_generation = generation;
}

impl Machine {
    pub(in crate::machine) fn next_status(&mut self, timers: &mut Timers) {
        self.follow_log(timers);
        if !self.status.is_stale {
            return;
        }
        if let Some(verdict) = self.verdict() {
            let mut more = Vec::new();
            if self.job.has_source {
                let shared = sharing(&self.status.wanted.other_lineages);
                more.extend(
                    shared
                        .map(|message| Condition::new(PATH_SHARED, true, "OtherLineages", message)),
                );
            }
            more.extend(self.removal.condition());
            let reason_before = self.status.wanted.reason.clone();
            conclude(
                &mut self.status.wanted,
                &self.backup,
                &verdict,
                more,
                timers.now.wall,
            );
            if self.status.wanted.reason.is_some() && self.status.wanted.reason != reason_before {
                self.warn(verdict.reason, verdict.message);
            }
        }
        let status = &mut self.status;
        if self.view.is_some() {
            // A slot that is due stays as it was, so that an alert can tell how late it is.
            let is_overdue = status.next_run.is_some_and(|next| next <= timers.now.wall)
                && status.wanted.next_run.is_some();
            if !is_overdue {
                status.wanted.next_run = status.next_run.map(|next| format!("{next:.0}"));
            }
        }
        if status.wanted == status.written || status.in_flight.is_some() {
            status.is_stale = false;
        } else if timers.has_reached(status.write_at) {
            status.is_stale = false;
            status.in_flight = Some(status.wanted.clone());
            self.orders
                .push(Task::WriteStatus(Box::new(status.wanted.clone())));
        }
    }

    fn follow_log(&mut self, timers: &mut Timers) {
        let started_at = *self.status.started_at.get_or_insert(timers.now.uptime);
        let trouble = match &self.log {
            Some(log) => log.trouble(timers),
            None if self.job.log.is_some()
                && self.view.is_none()
                && timers.has_reached(started_at + TOLERATED_LAG) =>
            {
                Some("the log is not open yet: the store, or etcd, is slow to answer".into())
            }
            None => None,
        };
        if trouble != self.status.log_trouble {
            self.status.log_trouble = trouble;
            self.status.is_stale = true;
        }
        let has_listed = self
            .view
            .as_ref()
            .is_some_and(|view| view.catalog.refusal.is_none());
        if self.backup.spec.continuous.is_none() || !has_listed {
            return;
        }
        let based = self
            .log
            .as_ref()
            .filter(|log| self.status.latest_base_of(&log.name).is_some());
        let open_end = based.map(|log| log.stored());
        let shown = self
            .status
            .wanted
            .recoverable
            .as_ref()
            .map(|range| range.to_revision);
        let has_news =
            self.status.is_stale || open_end.is_some_and(|end| Some(end.revision) > shown);
        if has_news && timers.has_reached(self.status.follow_log_at) {
            self.status.follow_log_at = timers.now.uptime + FOLLOW_LOG_EVERY;
            self.status.set_recoverable(open_end);
        }
    }

    /// `None` while this worker does not know.
    fn verdict(&self) -> Option<Verdict> {
        let status = &self.status;
        let verdict = |phase, reason, message: &str| {
            Some(Verdict {
                phase,
                reason,
                message: message.to_owned(),
            })
        };
        let has_snapshot = status.wanted.last_success_date.is_some();
        let lacks_base = self.job.log.is_some()
            && self.log.as_ref().is_none_or(|log| {
                let is_stored = self
                    .stored
                    .as_ref()
                    .is_some_and(|stored| stored.manifest.log.as_ref() == Some(&log.name));
                !log.is_open() || (status.latest_base_of(&log.name).is_none() && !is_stored)
            });
        if matches!(
            self.activity,
            Activity::Announcing { .. } | Activity::Uploading
        ) {
            let member = status.wanted.source_member.as_deref().unwrap_or_default();
            return match &status.log_trouble {
                Some(why) => verdict(BackupPhase::Running, "LogStalled", why),
                None if lacks_base && has_snapshot => {
                    verdict(BackupPhase::Running, "LogStalled", NO_BASE)
                }
                None => verdict(
                    BackupPhase::Running,
                    "Uploading",
                    &format!("reading a snapshot from {member}"),
                ),
            };
        }
        if self.signals.stop != Stop::No && self.job.log.is_some() {
            return None;
        }
        let stored = status.wanted.last_backup.as_ref();
        let stored = stored
            .map(|last| format!("stored revision {} as {}", last.revision, last.path))
            .unwrap_or_default();
        match (&status.failure, &status.log_trouble) {
            (Some(why), _) => verdict(BackupPhase::Retrying, "AttemptFailed", why),
            (_, Some(why)) => verdict(BackupPhase::Retrying, "LogStalled", why),
            _ if !status.has_looked && self.view.is_none() => None,
            _ if self.job.is_suspended && (self.job.is_recurring || !has_snapshot) => verdict(
                BackupPhase::Suspended,
                "Suspended",
                "spec.backupPolicy.suspend is true",
            ),
            _ if !has_snapshot => verdict(
                BackupPhase::Running,
                "Waiting",
                "waiting to take the first snapshot",
            ),
            _ if lacks_base => verdict(BackupPhase::Running, "LogStalled", NO_BASE),
            _ if self.job.is_recurring => verdict(BackupPhase::Scheduled, "Stored", &stored),
            _ => verdict(BackupPhase::Succeeded, "Stored", &stored),
        }
    }
}
