//! The state machine of one EtcdBackup. Pure.
//!
//! Four things go on side by side, and of each only one at a time: a chore on the path (`chores`), a read from etcd and
//! a write to the log (`log`), and a write of the status (`status`).

mod chores;
mod log;
mod opening;
mod removal;
mod snapshots;
mod status;
mod step;
mod view;

use std::time::Duration;

use etcd_operator_api::EtcdBackup;
use etcd_operator_store::Merging;
use jiff::Timestamp;
pub use status::refused_status;
pub use step::{Chore, ChoreOutcome, Event, LogWrite, Progress, Task, UploadOrder, WriteFailure};
pub use view::{CheckedLog, LookOrder, Placed, View};

use self::{
    chores::Activity,
    log::{Ending, Log},
    removal::Removal,
    snapshots::Stored,
    status::Status,
};
use crate::{Job, Notice, Now, Pressure, Signals, Stop};

/// Says which deadlines have passed, and notes the earliest of the others.
pub struct Timers {
    pub now: Now,
    pub wake_at: Option<Duration>,
}

impl Timers {
    pub fn at(now: Now) -> Self {
        Self { now, wake_at: None }
    }

    fn has_reached(&mut self, deadline: Duration) -> bool {
        if self.now.uptime < deadline {
            self.wake_at = Some(
                self.wake_at
                    .map_or(deadline, |earlier| earlier.min(deadline)),
            );
        }
        self.now.uptime >= deadline
    }

    fn has_reached_time(&mut self, time: Timestamp) -> bool {
        let wait = self
            .now
            .wall
            .duration_until(time)
            .try_into()
            .unwrap_or_default();
        self.has_reached(self.now.uptime.saturating_add(wait))
    }
}

/// All that a worker remembers. Losing it costs a look at the path, which is the real state.
pub struct Machine {
    backup: EtcdBackup,
    job: Job,
    signals: Signals,
    activity: Activity,
    /// What the last look found.
    view: Option<View>,
    must_look: bool,
    glance_at: Duration,
    /// Chores that have failed in a row, and when the next may be tried.
    failures: u32,
    retry_at: Duration,
    /// The last snapshot that this worker has stored.
    stored: Option<Stored>,
    /// When to prune, once a new snapshot has called for it.
    prune_at: Option<Duration>,
    merge_at: Duration,
    log: Option<Log>,
    /// Why the last log ended, until the next has begun.
    last_ending: Option<Ending>,
    /// Logs in a row that have ended without storing anything.
    barren_logs: u32,
    removal: Removal,
    status: Status,
    /// Ordered while an event was handled.
    orders: Vec<Task>,
}

impl Machine {
    pub fn new(backup: EtcdBackup, job: Job, signals: Signals) -> Self {
        let mut machine = Self {
            status: Status::new(&backup),
            backup,
            job,
            signals: Signals::default(),
            activity: Activity::Idle,
            view: None,
            must_look: true,
            glance_at: Duration::ZERO,
            failures: 0,
            retry_at: Duration::ZERO,
            stored: None,
            prune_at: None,
            merge_at: Duration::ZERO,
            log: None,
            last_ending: None,
            barren_logs: 0,
            removal: Removal::default(),
            orders: Vec::new(),
        };
        machine.hear(signals);
        machine
    }

    /// What to start now. `timers` learns when to ask again.
    pub fn next(&mut self, timers: &mut Timers, pressure: Pressure) -> Vec<Task> {
        self.obey_stop();
        if let Some(log) = &mut self.log {
            log.next(timers, pressure, &mut self.orders);
        }
        self.close_ended_log();
        // Before the chores, some of which wait for the status to be written.
        self.next_status(timers);
        self.next_chore(timers);
        std::mem::take(&mut self.orders)
    }

    /// Takes in how a task has ended, or what has changed outside.
    pub fn apply(&mut self, event: Event, now: Now) {
        match event {
            Event::Signals(signals) => self.hear(signals),
            Event::ChoreEnded(outcome) => self.end_chore(outcome, now),
            Event::Read(read) => {
                if let Some(log) = &mut self.log {
                    log.note_read(read, now);
                }
            }
            Event::Written(result) => {
                if let Some(log) = &mut self.log {
                    log.note_write(result, now, &mut self.orders);
                }
            }
            Event::StatusWritten(is_written) => self.status.note_write(is_written, now),
        }
    }

    /// The memory that its unstored changes take.
    pub fn queued_bytes(&self) -> usize {
        self.log.as_ref().map_or(0, Log::queued_bytes)
    }

    /// Whether the member that a snapshot was prepared on is still to be read.
    pub fn needs_source(&self) -> bool {
        matches!(self.activity, Activity::Announcing { .. })
    }

    /// Whether nothing is left to do.
    pub fn is_finished(&self) -> bool {
        let is_quiet = self.activity == Activity::Idle && self.log.is_none();
        let has_run_once = !self.job.is_recurring
            && self.backup.spec.drill.is_none()
            && self.has_its_single_snapshot();
        is_quiet && (self.is_stopping() || (has_run_once && self.status.is_written()))
    }

    fn hear(&mut self, signals: Signals) {
        if signals.lineage_to_delete != self.signals.lineage_to_delete {
            self.removal = Removal::of(signals.lineage_to_delete.clone(), self.status.conditions());
            self.must_look |= self.removal.is_open();
        }
        if let Some(drill) = signals
            .drill
            .clone()
            .filter(|_| self.backup.spec.drill.is_some())
            && let Some(failure) = self.status.note_drill(drill)
        {
            self.warn("DrillFailed", failure);
        }
        self.status.invalidate();
        self.signals = signals;
    }

    fn is_stopping(&self) -> bool {
        match self.signals.stop {
            Stop::No => false,
            Stop::AfterUpload => self.activity != Activity::Uploading,
            Stop::Now => true,
        }
    }

    fn obey_stop(&mut self) {
        if !self.is_stopping() {
            return;
        }
        if let Some(log) = &mut self.log {
            log.end(Ending::Stopped, &mut self.orders);
        }
        if !matches!(self.activity, Activity::Idle | Activity::Aborting) {
            // An upload has parts to take back.
            self.activity = if self.activity == Activity::Uploading {
                Activity::Aborting
            } else {
                Activity::Idle
            };
            self.orders.push(Task::CancelChore);
        }
    }

    fn close_ended_log(&mut self) {
        let Some(log) = self.log.take_if(|log| log.is_closed()) else {
            return;
        };
        self.barren_logs = if log.has_advanced() {
            0
        } else {
            self.barren_logs + 1
        };
        self.last_ending = log.into_ending();
        self.must_look = true;
        self.status.invalidate();
    }

    fn merging(&self) -> Option<(&str, Merging)> {
        let log = self.log.as_ref()?;
        Some((&log.name, log.merge_due()?))
    }

    fn warn(&mut self, reason: &'static str, message: String) {
        self.orders
            .push(Task::Notify(Notice::Warning { reason, message }));
    }
}
