//! When a log reads from etcd, and what it makes of the answers.

use std::time::Duration;

use etcd_operator_etcd::{LARGEST_REVISION, Revision};
use prost::Message;

use super::{ASSURED_BYTES, Ending, Log, Queued, cost};
use crate::{
    MessageSize, Now, Pressure, Read, ReadOrder, ReadOutcome,
    machine::{Task, Timers},
};

/// While the store is away, this much waits here with its true times, and the rest waits in etcd's history.
const MOST_QUEUED_BYTES: usize = 16 << 20;
/// etcd sends at most this many revisions in one message.
const REVISIONS_PER_MESSAGE: i64 = 1000;
const FIRST_READ_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_READ_PAUSE: Duration = Duration::from_secs(2);
/// A watch that is not read holds memory, and a turn that other logs need.
const IDLE_WATCH_LIMIT: Duration = Duration::from_secs(5);

impl Log {
    pub(super) fn next_read(
        &mut self,
        timers: &mut Timers,
        pressure: Pressure,
        orders: &mut Vec<Task>,
    ) {
        if self.is_reading || !self.is_open() {
            return;
        }
        let has_room = match (pressure, &self.write_failure) {
            (Pressure::Low, _) | (Pressure::OverHalf, None) => {
                self.queued_bytes() < MOST_QUEUED_BYTES
            }
            (Pressure::Full, None) => self.queued_bytes() < ASSURED_BYTES,
            (_, Some(_)) => false,
        };
        if has_room && timers.has_reached(self.read_at) {
            self.is_reading = true;
            self.idle_since = None;
            orders.push(Task::Read(ReadOrder {
                cluster_id: self.cluster_id,
                after: self.last_read,
                size: self.size,
            }));
        } else if !has_room {
            self.starved_since = None;
            if self
                .idle_since
                .is_some_and(|since| timers.has_reached(since + IDLE_WATCH_LIMIT))
            {
                self.hang_up(orders);
            }
        }
    }

    pub(super) fn hang_up(&mut self, orders: &mut Vec<Task>) {
        self.is_reading = false;
        self.idle_since = None;
        orders.push(Task::HangUp);
    }

    pub fn note_read(&mut self, read: Read, now: Now) {
        self.is_reading = false;
        self.idle_since = Some(now.uptime);
        if let Some(probe) = read.probe {
            self.probes.note(probe, now.uptime, self.stored.revision);
        }
        let before = self.last_read;
        let is_asking_again = matches!(read.outcome, ReadOutcome::TooLarge { .. });
        let has_failed = matches!(read.outcome, ReadOutcome::Failed(_));
        match read.outcome {
            ReadOutcome::Revisions { revisions, keys } => self.take_in(revisions, keys),
            ReadOutcome::TooLarge { bytes, fits_large } => self.ask_for_more(bytes, fits_large),
            ReadOutcome::Missed(cause) => self.ending = Some(self.gap(cause, true)),
            ReadOutcome::NewHistory => self.ending = Some(Ending::NewHistory),
            ReadOutcome::Failed(why) => {
                let pause =
                    FIRST_READ_PAUSE.saturating_mul(2u32.saturating_pow(self.read_failures));
                self.read_at = now.uptime + pause.min(LONGEST_READ_PAUSE);
                self.read_failures += 1;
                self.read_failure = Some(why);
            }
        }
        let is_behind = self.probes.latest().revision > self.last_read;
        if self.last_read > before
            || is_asking_again
            || !is_behind
            || (has_failed && read.probe.is_none())
        {
            self.starved_since = None;
            self.has_reconnected = false;
        } else {
            self.starved_since.get_or_insert(now.uptime);
        }
        if !is_behind {
            self.size = MessageSize::Usual;
        }
        if self.probes.latest().revision == self.stored.revision {
            self.current = self.current.max(self.probes.latest());
        }
    }

    fn take_in(&mut self, revisions: Vec<Revision>, keys: Option<i64>) {
        self.read_failures = 0;
        self.read_failure = None;
        if revisions.is_empty() && self.last_read == self.stored.revision {
            self.keys = keys.or(self.keys);
        }
        let last = revisions.last().map(|revision| revision.number);
        for mut revision in revisions {
            revision.late_since = self.probes.late_since(&revision);
            self.last_read = revision.number;
            let keys = if Some(revision.number) == last {
                keys
            } else {
                None
            };
            let queued = Queued {
                encoded_bytes: revision.encoded_len(),
                revision,
                keys,
            };
            self.queue_cost += cost(&queued);
            self.queue.push_back(queued);
        }
    }

    /// Fragments come last, since etcd can take minutes to cut up one mass deletion.
    fn ask_for_more(&mut self, bytes: usize, fits_large: bool) {
        let revisions =
            (self.probes.latest().revision - self.last_read).clamp(1, REVISIONS_PER_MESSAGE);
        let has_oversized_revision = bytes / revisions as usize > LARGEST_REVISION;
        match self.size {
            _ if has_oversized_revision => {
                self.ending = Some(self.gap("one revision is too large to log", true))
            }
            MessageSize::Usual if fits_large => self.size = MessageSize::Large,
            MessageSize::Usual | MessageSize::Large => self.size = MessageSize::LargeInFragments,
            MessageSize::LargeInFragments => {
                let cause = "etcd sends them in messages that are too large for backupOperator.memoryBudget";
                self.ending = Some(self.gap(cause, true));
            }
        }
    }
}
