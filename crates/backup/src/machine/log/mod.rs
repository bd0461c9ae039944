//! An open log: what to read from etcd, what to write to the store, and whether the two keep up.

mod probes;
mod reading;
#[cfg(test)]
mod tests;
mod writing;

use std::{collections::VecDeque, sync::Arc, time::Duration};

use etcd_operator_etcd::Revision;
use etcd_operator_store::{Gap, Merging, Position};

use self::probes::Probes;
use super::{Placed, Task, Timers};
use crate::{LogPolicy, MessageSize, Now, Pressure};

/// A log may queue this much even when others have taken all the replica's memory.
const ASSURED_BYTES: usize = 64 << 10;
/// What a revision and a change take in memory beyond their encoding.
const REVISION_OVERHEAD: usize = 256;
const CHANGE_OVERHEAD: usize = 100;

const HEAD_EVERY: Duration = Duration::from_secs(60);
/// A member's restart or an election takes less.
pub const TOLERATED_LAG: Duration = Duration::from_secs(10);
/// How long etcd may have changes and send none, or the store take all but the segments, before a snapshot steps in.
const STALL_LIMIT: Duration = Duration::from_secs(60);
/// Each log that stores nothing doubles that, this many times at most.
const MOST_DOUBLINGS: u32 = 4;
/// With `LogPolicy::snapshot_after`, these keep a replay short.
const SNAPSHOT_AFTER_SEGMENTS: usize = 10_000;
const SNAPSHOT_AFTER_BYTES: usize = 1 << 30;

/// Why a log goes no further.
#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Stopped,
    /// A restore, a recovery or a new cluster.
    NewHistory,
    /// `is_final` is false where the log might go on after all, as when the store has been mended.
    Gap {
        from: Position,
        cause: String,
        is_final: bool,
    },
}

/// Where a log opens.
pub struct Start {
    pub name: String,
    pub end: Position,
    pub gap: Option<Gap>,
    /// It exists only to get past a stall, and is given up if its first snapshot fails.
    pub is_tentative: bool,
    /// Since its last snapshot.
    pub segments: usize,
    pub barren_predecessors: u32,
    /// One that was not must catch up before it counts as keeping up.
    pub was_ready: bool,
}

struct Queued {
    revision: Revision,
    encoded_bytes: usize,
    keys: Option<i64>,
}

/// A segment's worth of revisions. It is retried as it is, so that it keeps its name.
struct Batch {
    revisions: Arc<[Revision]>,
    encoded_bytes: usize,
    cost: usize,
    keys: Option<i64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Writing {
    Nothing,
    Segment,
    Head(Position),
}

pub struct Log {
    pub name: String,
    pub lineage: String,
    pub cluster_id: u64,
    pub gap: Option<Gap>,
    pub is_tentative: bool,
    writer: String,
    policy: LogPolicy,
    stall_limit: Duration,
    ending: Option<Ending>,

    /// All up to here is in the store. Its time is one that a segment's name, or an earlier writer's head, vouches for.
    stored: Position,
    /// The same, with the time moved on while nothing has changed.
    current: Position,
    keys: Option<i64>,
    has_advanced: bool,
    segments_since_snapshot: usize,
    bytes_since_snapshot: usize,
    merging: Merging,

    last_read: i64,
    size: MessageSize,
    is_reading: bool,
    /// Since when a watch is open and not read.
    idle_since: Option<Duration>,
    read_at: Duration,
    read_failures: u32,
    read_failure: Option<String>,
    /// Since when etcd has answered, has had changes, and has sent none.
    starved_since: Option<Duration>,
    has_reconnected: bool,
    probes: Probes,

    queue: VecDeque<Queued>,
    queue_cost: usize,
    batch: Option<Batch>,
    writing: Writing,
    flush_at: Duration,
    write_at: Duration,
    write_failure: Option<String>,
    /// After a failed segment a head shows whether the store is at fault.
    must_try_head: bool,
    has_failed_segment: bool,
    /// Since when the store has answered, and has taken no segment.
    rejected_since: Option<Duration>,
    head_written_at: Duration,
    keys_in_head: Option<i64>,
    has_last_head: bool,
}

fn cost(queued: &Queued) -> usize {
    queued.encoded_bytes + REVISION_OVERHEAD + queued.revision.changes.len() * CHANGE_OVERHEAD
}

impl Log {
    pub fn open(start: Start, placed: &Placed, policy: LogPolicy, now: Now) -> Self {
        let etcd = Position {
            revision: placed.subject.revision,
            time: placed.seen_at,
        };
        let silence: Duration = etcd
            .time
            .duration_since(start.end.time)
            .try_into()
            .unwrap_or_default();
        // A head is up to a minute old. Beyond that, nobody has been logging.
        let neglect = if start.was_ready {
            silence.saturating_sub(HEAD_EVERY)
        } else {
            Duration::MAX
        };
        Self {
            name: start.name,
            lineage: placed.placement.lineage.clone(),
            cluster_id: placed.cluster_id,
            gap: start.gap,
            is_tentative: start.is_tentative,
            writer: format!("{}/{}", placed.writer.namespace, placed.writer.name),
            policy,
            stall_limit: STALL_LIMIT * (1 << start.barren_predecessors.min(MOST_DOUBLINGS)),
            ending: None,
            stored: start.end,
            current: start.end,
            keys: None,
            has_advanced: false,
            segments_since_snapshot: start.segments,
            bytes_since_snapshot: 0,
            // Nothing is known of what earlier writers have left, so one merge looks.
            merging: Merging {
                done_through: 0,
                loose: policy.segments_per_merge,
            },
            last_read: start.end.revision,
            size: MessageSize::Usual,
            is_reading: false,
            idle_since: None,
            read_at: now.uptime,
            read_failures: 0,
            read_failure: None,
            starved_since: None,
            has_reconnected: false,
            probes: Probes::new(start.end, etcd, now.uptime, neglect),
            queue: VecDeque::new(),
            queue_cost: 0,
            batch: None,
            writing: Writing::Nothing,
            flush_at: now.uptime,
            write_at: now.uptime,
            write_failure: None,
            must_try_head: false,
            has_failed_segment: false,
            rejected_since: None,
            head_written_at: now.uptime,
            keys_in_head: None,
            has_last_head: false,
        }
    }

    pub fn next(&mut self, timers: &mut Timers, pressure: Pressure, orders: &mut Vec<Task>) {
        self.give_up_on_stall(timers, orders);
        // A store that is away must not take the memory of the logs whose stores are well. etcd still has it all.
        let is_hoarding = self.write_failure.is_some() && pressure >= Pressure::OverHalf;
        if is_hoarding
            && self.ending.is_none()
            && self.writing == Writing::Nothing
            && self.queued_bytes() > ASSURED_BYTES
        {
            self.hang_up(orders);
            self.drop_unstored();
        }
        self.next_read(timers, pressure, orders);
        if self.writing == Writing::Nothing
            && timers.has_reached(self.write_at)
            && let Some(write) = self.next_write(timers, pressure)
        {
            orders.push(Task::Write(write));
        }
    }

    /// Stops reading. What has been read is still stored.
    pub fn end(&mut self, ending: Ending, orders: &mut Vec<Task>) {
        if self.ending.is_none() {
            self.hang_up(orders);
            self.ending = Some(ending);
        }
    }

    /// Ends at once, with what is stored.
    pub fn abandon(&mut self, ending: Ending, orders: &mut Vec<Task>) {
        self.end(ending, orders);
        self.drop_unstored();
        self.has_last_head = true;
    }

    pub fn is_open(&self) -> bool {
        self.ending.is_none()
    }

    pub fn is_closed(&self) -> bool {
        self.ending.is_some() && self.has_last_head && self.writing == Writing::Nothing
    }

    pub fn into_ending(self) -> Option<Ending> {
        match self.ending? {
            Ending::Gap {
                from,
                cause,
                is_final,
            } if from.revision >= self.stored.revision => Some(Ending::Gap {
                from: self.current,
                cause,
                is_final,
            }),
            ending => Some(ending),
        }
    }

    pub fn stored(&self) -> Position {
        self.stored
    }

    pub fn has_advanced(&self) -> bool {
        self.has_advanced
    }

    pub fn queued_bytes(&self) -> usize {
        self.queue_cost + self.batch.as_ref().map_or(0, |batch| batch.cost)
    }

    /// Whether a replay from the snapshot of this revision would be long.
    pub fn has_outgrown(&self, snapshot_revision: i64) -> bool {
        self.stored.revision - snapshot_revision >= self.policy.snapshot_after
            || self.segments_since_snapshot >= SNAPSHOT_AFTER_SEGMENTS
            || self.bytes_since_snapshot >= SNAPSHOT_AFTER_BYTES
    }

    pub fn note_snapshot(&mut self) {
        self.segments_since_snapshot = 0;
        self.bytes_since_snapshot = 0;
        self.is_tentative = false;
    }

    pub fn merge_due(&self) -> Option<Merging> {
        let is_due = self.merging.loose >= self.policy.segments_per_merge;
        (is_due && self.is_open() && self.write_failure.is_none()).then_some(self.merging)
    }

    pub fn note_merge(&mut self, merging: Merging) {
        self.merging = merging;
    }

    /// Why it is not keeping up. The words stay the same while the cause does, since status shows them.
    pub fn trouble(&self, timers: &mut Timers) -> Option<String> {
        if let Some(why) = &self.write_failure {
            return Some(format!("cannot write the log: {why}"));
        }
        let allowed = TOLERATED_LAG + self.policy.flush_every;
        let is_behind = self
            .probes
            .late_at(self.stored.revision, allowed)
            .is_some_and(|late| timers.has_reached(late));
        let is_out_of_touch = timers.has_reached(self.probes.last_answer_at() + TOLERATED_LAG);
        match &self.read_failure {
            Some(why) if is_behind || is_out_of_touch => Some(format!("cannot follow etcd: {why}")),
            _ if is_behind => Some(
                "the log lags: etcd has had changes for over ten seconds that are not stored"
                    .into(),
            ),
            _ if is_out_of_touch => {
                Some("cannot follow etcd: it has not answered for ten seconds".into())
            }
            _ => None,
        }
    }

    fn gap(&self, cause: &str, is_final: bool) -> Ending {
        Ending::Gap {
            from: Position {
                revision: self.last_read,
                ..self.current
            },
            cause: cause.to_owned(),
            is_final,
        }
    }

    fn give_up_on_stall(&mut self, timers: &mut Timers, orders: &mut Vec<Task>) {
        if self
            .rejected_since
            .is_some_and(|since| timers.has_reached(since + self.stall_limit))
        {
            self.rejected_since = None;
            let why = self.write_failure.as_deref().unwrap_or_default();
            self.abandon(
                self.gap(&format!("the store did not take them: {why}"), false),
                orders,
            );
        }
        let Some(since) = self.starved_since.filter(|_| self.is_open()) else {
            return;
        };
        if timers.has_reached(since + self.stall_limit) {
            let why = self
                .read_failure
                .as_ref()
                .map(|why| format!(": {why}"))
                .unwrap_or_default();
            self.end(
                self.gap(&format!("etcd did not send them{why}"), false),
                orders,
            );
        } else if !self.has_reconnected && timers.has_reached(since + self.stall_limit / 2) {
            self.has_reconnected = true;
            self.hang_up(orders);
        }
    }

    fn drop_unstored(&mut self) {
        self.queue = VecDeque::new();
        self.queue_cost = 0;
        self.batch.take_if(|_| self.writing != Writing::Segment);
        self.last_read = self.stored.revision;
    }
}
