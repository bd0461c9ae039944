//! When a log writes a segment or its head, and what it makes of a failure.

use std::{sync::Arc, time::Duration};

use etcd_operator_store::{Head, Position, segment};

use super::{Batch, HEAD_EVERY, Log, Writing, cost};
use crate::{
    Notice, Now, Pressure,
    machine::{LogWrite, Task, Timers, WriteFailure},
};

/// A head also follows this soon when the number of keys has doubled or halved, since people choose lineages by it.
const SOONEST_HEAD: Duration = Duration::from_secs(3);
const WRITE_AGAIN_AFTER: Duration = Duration::from_secs(1);

impl Log {
    pub(super) fn next_write(
        &mut self,
        timers: &mut Timers,
        pressure: Pressure,
    ) -> Option<LogWrite> {
        let must_hurry =
            !self.is_open() || pressure == Pressure::Full || self.queue_cost >= segment::FULL;
        if self.batch.is_none()
            && !self.queue.is_empty()
            && (must_hurry || timers.has_reached(self.flush_at))
        {
            self.flush_at = timers.now.uptime + self.policy.flush_every;
            self.batch = Some(self.cut_batch());
        }
        if !self.must_try_head
            && let Some(batch) = &self.batch
        {
            self.writing = Writing::Segment;
            return Some(LogWrite::Append {
                log: self.name.clone(),
                revisions: batch.revisions.clone(),
            });
        }
        if self.has_last_head || !(self.must_try_head || self.is_head_due(timers)) {
            return None;
        }
        self.writing = Writing::Head(self.current);
        self.head_written_at = timers.now.uptime;
        self.keys_in_head = self.keys;
        let head = Head {
            end: self.current,
            lineage: Some(self.lineage.clone()),
            writer: Some(self.writer.clone()),
            keys: self.keys,
        };
        Some(LogWrite::Head {
            log: self.name.clone(),
            head,
        })
    }

    fn is_head_due(&self, timers: &mut Timers) -> bool {
        let has_changed_much = |keys: i64| {
            self.keys_in_head
                .is_none_or(|old| keys > 2 * old || old > 2 * keys)
        };
        let interval = if self.keys.is_some_and(has_changed_much) {
            SOONEST_HEAD
        } else {
            HEAD_EVERY
        };
        !self.is_open()
            || self.write_failure.is_some()
            || timers.has_reached(self.head_written_at + interval)
    }

    /// A revision that is large by itself goes alone, so that no segment is too large to read.
    fn cut_batch(&mut self) -> Batch {
        let mut revisions = Vec::new();
        let mut batch = Batch {
            revisions: Arc::default(),
            encoded_bytes: 0,
            cost: 0,
            keys: self.keys,
        };
        while let Some(queued) = self.queue.pop_front_if(|next| {
            revisions.is_empty() || batch.encoded_bytes + next.encoded_bytes <= segment::FULL
        }) {
            batch.encoded_bytes += queued.encoded_bytes;
            batch.cost += cost(&queued);
            batch.keys = queued.keys.or(batch.keys);
            revisions.push(queued.revision);
        }
        self.queue_cost -= batch.cost;
        self.queue.shrink_to_fit();
        Batch {
            revisions: revisions.into(),
            ..batch
        }
    }

    pub fn note_write(
        &mut self,
        result: Result<(), WriteFailure>,
        now: Now,
        orders: &mut Vec<Task>,
    ) {
        match (
            std::mem::replace(&mut self.writing, Writing::Nothing),
            result,
        ) {
            (Writing::Segment, Ok(())) => {
                self.note_segment();
                orders.push(Task::Notify(Notice::SegmentStored));
            }
            (Writing::Segment, Err(failure)) => {
                self.write_failure = Some(failure.why);
                self.has_failed_segment = true;
                self.must_try_head = true;
                self.write_at = now.uptime + WRITE_AGAIN_AFTER;
            }
            (Writing::Head(end), result) => self.note_head(end, result, now),
            (Writing::Nothing, _) => {}
        }
    }

    fn note_segment(&mut self) {
        let Some(batch) = self.batch.take() else {
            return;
        };
        let last = segment::position(&batch.revisions[batch.revisions.len() - 1]);
        self.stored = last;
        self.current = last;
        self.keys = batch.keys;
        self.has_advanced = true;
        self.segments_since_snapshot += 1;
        self.bytes_since_snapshot += batch.encoded_bytes;
        self.merging.loose += 1;
        self.write_failure = None;
        self.has_failed_segment = false;
        self.rejected_since = None;
    }

    fn note_head(&mut self, end: Position, result: Result<(), WriteFailure>, now: Now) {
        self.must_try_head = false;
        let store_answers = result
            .as_ref()
            .err()
            .is_none_or(|failure| failure.is_refusal);
        if store_answers && self.has_failed_segment && self.batch.is_some() {
            self.rejected_since.get_or_insert(now.uptime);
        } else if !store_answers {
            self.rejected_since = None;
        }
        let is_all_stored =
            self.batch.is_none() && self.queue.is_empty() && end.revision == self.stored.revision;
        self.has_last_head |= !self.is_open() && is_all_stored;
        match result {
            // With no segment to try, only a head can show that the store is back.
            Ok(()) if self.batch.is_none() => {
                self.write_failure = None;
                if self.has_failed_segment {
                    self.rejected_since.get_or_insert(now.uptime);
                }
            }
            Ok(()) => {}
            Err(failure) => {
                self.write_failure.get_or_insert(failure.why);
                self.write_at = now.uptime + WRITE_AGAIN_AFTER;
            }
        }
    }
}
