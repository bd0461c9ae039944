//! The state machine of one EtcdBackup. Pure.
//!
//! Four things go on side by side, and of each only one at a time: a chore on the path (`chores`),
//! a read from etcd and a write to the log (`log`), and a write of the status (`reporting`).

mod chores;
mod log;
mod opening;
mod outcomes;
mod removal;
mod removing;
mod reporting;
mod snapshots;
mod status;
mod step;
mod timers;
mod view;

use std::time::Duration;

use etcd_operator_api::{EtcdBackup, backup::BackupPhase, reason::BackupEvent};
use etcd_operator_store::Manifest;
use jiff::Timestamp;

use self::{
    log::{Ending, Log},
    removal::Removal,
    status::Status,
};
pub use self::{
    status::refused_status,
    step::{
        Chore, ChoreOutcome, Event, LogWrite, Progress, Task, UploadOrder, Uploaded, WriteFailure,
    },
    timers::Timers,
    view::{CheckedLog, ClusterAnswer, LookOrder, Placed, View},
};
use crate::{
    job::Job,
    world::{Notice, Now, Pressure, Signals, Stop},
};

/// How often the path's markers are listed, while no look is needed.
const GLANCE_EVERY: Duration = Duration::from_secs(60);

/// All that a worker remembers. Losing it costs a look at the path, which is the real state.
///
/// Here and in its parts, a field that ends in `_at` or `_since` is an uptime.
pub struct Machine {
    backup: EtcdBackup,
    job: Job,
    signals: Signals,
    /// When it took its first step.
    started_at: Option<Duration>,
    /// The time at which it took over, if status said then that a snapshot was being taken.
    interrupted_at: Option<Timestamp>,
    activity: Activity,
    /// What the last look found.
    view: Option<View>,
    /// The view is missing, or known to be out of date.
    must_look: bool,
    glance_at: Duration,
    /// Looks and snapshots that have failed in a row.
    failures: u32,
    /// When the next of those may be tried.
    retry_at: Duration,
    /// The last snapshot that this worker has stored.
    stored: Option<Stored>,
    /// When to prune, once a new snapshot has called for it.
    prune_at: Option<Duration>,
    /// When a merge may be tried again, after one has failed.
    merge_at: Duration,
    log: Option<Log>,
    /// Why the last log ended, until the next has begun.
    last_ending: Option<Ending>,
    /// Logs in a row that have ended without storing anything.
    barren_logs: u32,
    removal: Removal,
    status: Status,
    /// Tasks that [`Machine::next`] has yet to hand over.
    orders: Vec<Task>,
}

/// Which chore is under way. A snapshot goes through `Preparing`, `Announcing` and `Uploading`.
#[derive(Clone, Debug, PartialEq)]
enum Activity {
    Idle,
    /// With any chore that is not a snapshot.
    Busy,
    /// Waiting for a turn, and choosing a member.
    Preparing {
        /// The value of the `run` annotation that the snapshot answers.
        request: Option<String>,
    },
    /// Waiting for status to name the member, though no longer than `until`.
    Announcing {
        manifest: Box<Manifest>,
        until: Duration,
    },
    Uploading,
    /// A cancelled upload is taking back its parts.
    Aborting,
}

/// A snapshot that this worker has stored.
struct Stored {
    key: String,
    manifest: Box<Manifest>,
    at: Duration,
}

impl Machine {
    /// Starts from the object's status, and knows nothing of the path yet.
    pub fn new(backup: EtcdBackup, job: Job, signals: Signals) -> Self {
        let mut machine = Self {
            status: Status::new(&backup),
            backup,
            job,
            signals: Signals::default(),
            started_at: None,
            interrupted_at: None,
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
        machine.note_signals(signals);
        machine
    }

    /// What to start now. `timers` learns when to ask again.
    pub fn next(&mut self, timers: &mut Timers, pressure: Pressure) -> Vec<Task> {
        let phase_at_start = self.backup.status.as_ref().and_then(|status| status.phase);
        if phase_at_start == Some(BackupPhase::Running) {
            self.interrupted_at.get_or_insert(timers.now.wall);
        }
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
            Event::Signals(signals) => self.note_signals(signals),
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
            Event::StatusWritten { is_written } => self.status.note_write(is_written, now),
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
        if self.activity != Activity::Idle || self.log.is_some() {
            return false;
        }
        if self.is_stopping() {
            return true;
        }
        // One with drills stays, to show their results.
        let runs_once = !self.job.is_recurring && self.backup.spec.drill.is_none();
        runs_once && self.has_its_single_snapshot() && self.status.is_written()
    }

    fn note_signals(&mut self, signals: Signals) {
        if signals.lineage_to_delete != self.signals.lineage_to_delete {
            self.removal = Removal::of(signals.lineage_to_delete.clone(), self.status.conditions());
            if self.removal.is_pending() {
                self.must_look = true;
            }
        }
        if self.backup.spec.drill.is_some()
            && let Some(drill) = &signals.drill
            && let Some(failure) = self.status.note_drill(drill.clone())
        {
            self.warn(BackupEvent::DrillFailed, failure);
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
        self.activity = match self.activity {
            Activity::Idle | Activity::Aborting => return,
            // An upload has parts to take back.
            Activity::Uploading => Activity::Aborting,
            Activity::Busy | Activity::Preparing { .. } | Activity::Announcing { .. } => {
                Activity::Idle
            }
        };
        self.orders.push(Task::CancelChore);
    }

    fn close_ended_log(&mut self) {
        let Some(log) = self.log.take_if(|log| log.is_closed()) else {
            return;
        };
        if log.has_advanced() {
            self.barren_logs = 0;
        } else {
            self.barren_logs += 1;
        }
        self.last_ending = log.into_ending();
        self.must_look = true;
        self.status.invalidate();
    }

    /// Whether the backup should have a log, and has none. Only a look can open one.
    fn awaits_log(&self) -> bool {
        self.job.log.is_some() && self.log.is_none()
    }

    fn notify(&mut self, notice: Notice) {
        self.orders.push(Task::Notify(notice));
    }

    fn warn(&mut self, event: BackupEvent, message: String) {
        let reason = event.as_str();
        self.notify(Notice::Warning { reason, message });
    }
}
