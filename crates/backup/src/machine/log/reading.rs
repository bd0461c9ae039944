//! When a log reads from etcd, and what it makes of the answers.

use std::time::Duration;

use etcd_operator_etcd::{LARGEST_REVISION, Revision};

use super::{ASSURED_BYTES, Ending, Log};
use crate::{
    machine::{step::Task, timers::Timers},
    world::{MessageSize, Now, Pressure, Read, ReadOrder, ReadOutcome},
};

/// While the store is away, this much waits here with its true times, and the rest waits in etcd's
/// history.
const MOST_QUEUED_BYTES: usize = 16 << 20;
/// etcd sends at most this many revisions in one message.
const REVISIONS_PER_MESSAGE: i64 = 1000;
const FIRST_READ_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_READ_PAUSE: Duration = Duration::from_secs(2);
/// A watch that is not read holds memory, and a turn that other logs need.
const IDLE_WATCH_LIMIT: Duration = Duration::from_secs(5);

impl Log {
    /// Orders a read if there is room for what it brings.
    pub(super) fn next_read(
        &mut self,
        timers: &mut Timers,
        pressure: Pressure,
        orders: &mut Vec<Task>,
    ) {
        if self.reads.is_in_flight || !self.is_open() {
            return;
        }
        if !self.has_room(pressure) {
            // It is not etcd that holds the log up.
            self.reads.starved_since = None;
            if let Some(since) = self.reads.idle_since
                && timers.has_reached(since + IDLE_WATCH_LIMIT)
            {
                self.hang_up(orders);
            }
            return;
        }
        if timers.has_reached(self.reads.retry_at) {
            self.reads.is_in_flight = true;
            self.reads.idle_since = None;
            orders.push(Task::Read(ReadOrder {
                cluster_id: self.cluster_id,
                after: self.reads.last_revision,
                size: self.reads.size,
            }));
        }
    }

    fn has_room(&self, pressure: Pressure) -> bool {
        let is_store_failing = self.writes.failure.is_some();
        match pressure {
            Pressure::OverHalf | Pressure::Full if is_store_failing => false,
            Pressure::Low | Pressure::OverHalf => self.queued_bytes() < MOST_QUEUED_BYTES,
            Pressure::Full => self.queued_bytes() < ASSURED_BYTES,
        }
    }

    /// Closes the watch. The next read opens another.
    pub(super) fn hang_up(&mut self, orders: &mut Vec<Task>) {
        self.reads.is_in_flight = false;
        self.reads.idle_since = None;
        orders.push(Task::HangUp);
    }

    /// Takes in how the read that was in flight has ended.
    pub fn note_read(&mut self, read: Read, now: Now) {
        self.reads.is_in_flight = false;
        self.reads.idle_since = Some(now.uptime);
        if let Some(probe) = read.probe {
            self.probes.note(probe, now.uptime, self.stored.revision);
        }

        let revision_before = self.reads.last_revision;
        let is_asking_again = matches!(read.outcome, ReadOutcome::TooLarge { .. });
        let is_etcd_away = matches!(read.outcome, ReadOutcome::Failed(_)) && read.probe.is_none();
        match read.outcome {
            ReadOutcome::Revisions { revisions, keys } => self.enqueue(revisions, keys),
            ReadOutcome::TooLarge { bytes, fits_large } => self.ask_for_more(bytes, fits_large),
            ReadOutcome::Missed(cause) => self.ending = Some(self.final_gap(cause)),
            ReadOutcome::NewHistory => self.ending = Some(Ending::NewHistory),
            ReadOutcome::Failed(why) => self.note_read_failure(why, now),
        }

        let etcd = self.probes.latest();
        let is_behind = etcd.revision > self.reads.last_revision;
        let has_received = self.reads.last_revision > revision_before;
        let is_starved = is_behind && !has_received && !is_asking_again && !is_etcd_away;
        if is_starved {
            self.reads.starved_since.get_or_insert(now.uptime);
        } else {
            self.reads.starved_since = None;
            self.reads.has_reconnected = false;
        }
        if !is_behind {
            self.reads.size = MessageSize::Usual;
        }
        if etcd.revision == self.stored.revision {
            self.current = self.current.max(etcd);
        }
    }

    fn note_read_failure(&mut self, why: String, now: Now) {
        let factor = 2u32.saturating_pow(self.reads.failures);
        let pause = FIRST_READ_PAUSE.saturating_mul(factor);
        self.reads.retry_at = now.uptime + pause.min(LONGEST_READ_PAUSE);
        self.reads.failures += 1;
        self.reads.failure = Some(why);
    }

    /// `keys` is the count after the last of the revisions.
    fn enqueue(&mut self, revisions: Vec<Revision>, keys: Option<i64>) {
        self.reads.failures = 0;
        self.reads.failure = None;
        if revisions.is_empty() && self.reads.last_revision == self.stored.revision {
            self.keys = keys.or(self.keys);
        }
        let last_number = revisions.last().map(|revision| revision.number);
        for mut revision in revisions {
            revision.late_since = self.probes.late_since(&revision);
            self.reads.last_revision = revision.number;
            let is_last = Some(revision.number) == last_number;
            self.queue.push(revision, if is_last { keys } else { None });
        }
    }

    /// Fragments come last, since etcd can take minutes to cut up one mass deletion.
    fn ask_for_more(&mut self, bytes: usize, fits_large: bool) {
        let behind_by = self.probes.latest().revision - self.reads.last_revision;
        let revisions_in_message = behind_by.clamp(1, REVISIONS_PER_MESSAGE) as usize;
        if bytes / revisions_in_message > LARGEST_REVISION {
            self.ending = Some(self.final_gap("one revision is too large to log"));
            return;
        }
        match self.reads.size {
            MessageSize::Usual if fits_large => self.reads.size = MessageSize::Large,
            MessageSize::Usual | MessageSize::Large => {
                self.reads.size = MessageSize::LargeInFragments;
            }
            MessageSize::LargeInFragments => {
                let cause = "etcd sends them in messages that are too large for \
                             backupOperator.memoryBudget";
                self.ending = Some(self.final_gap(cause));
            }
        }
    }
}
