//! The revisions that have been read from etcd and wait for a segment, and the memory they take.

use std::{collections::VecDeque, sync::Arc};

use etcd_operator_etcd::Revision;
use etcd_operator_store::{Position, segment};
use prost::Message;

/// What a revision and a change take in memory beyond their encoding.
const REVISION_OVERHEAD: usize = 256;
const CHANGE_OVERHEAD: usize = 100;

/// Oldest first.
#[derive(Default)]
pub struct Queue {
    waiting: VecDeque<Queued>,
    memory_bytes: usize,
}

struct Queued {
    revision: Revision,
    encoded_bytes: usize,
    /// The count of keys after this revision, if it is known.
    keys: Option<i64>,
}

/// A segment's worth of revisions. It is retried as it is, so that it keeps its name.
pub struct Batch {
    /// Never empty.
    pub revisions: Arc<[Revision]>,
    /// Their size in the segment, before compression.
    pub encoded_bytes: usize,
    /// What they count for against the replica's budget.
    pub memory_bytes: usize,
    /// The last count of keys that is known by their end.
    pub keys: Option<i64>,
}

impl Queued {
    fn memory_bytes(&self) -> usize {
        self.encoded_bytes + REVISION_OVERHEAD + self.revision.changes.len() * CHANGE_OVERHEAD
    }
}

impl Batch {
    /// How far the log goes once this is stored.
    pub fn end(&self) -> Position {
        segment::position(&self.revisions[self.revisions.len() - 1])
    }
}

impl Queue {
    /// Whether every revision that was read has gone into a batch.
    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// An estimate, which counts against the replica's budget.
    pub fn memory_bytes(&self) -> usize {
        self.memory_bytes
    }

    /// `keys` is the count after this revision, if it is known.
    pub fn push(&mut self, revision: Revision, keys: Option<i64>) {
        let queued = Queued {
            encoded_bytes: revision.encoded_len(),
            revision,
            keys,
        };
        self.memory_bytes += queued.memory_bytes();
        self.waiting.push_back(queued);
    }

    /// Takes the oldest revisions that fit in one segment. A revision that is large by itself goes
    /// alone, so that no segment is too large to read.
    pub fn cut_batch(&mut self, keys_before: Option<i64>) -> Batch {
        let mut revisions = Vec::new();
        let mut encoded_bytes = 0;
        let mut memory_bytes = 0;
        let mut keys = keys_before;
        while let Some(queued) = self.waiting.pop_front_if(|next| {
            revisions.is_empty() || encoded_bytes + next.encoded_bytes <= segment::FULL
        }) {
            encoded_bytes += queued.encoded_bytes;
            memory_bytes += queued.memory_bytes();
            keys = queued.keys.or(keys);
            revisions.push(queued.revision);
        }
        self.memory_bytes -= memory_bytes;
        self.waiting.shrink_to_fit();
        Batch {
            revisions: revisions.into(),
            encoded_bytes,
            memory_bytes,
            keys,
        }
    }

    /// What is waiting, for a test to inspect.
    #[cfg(test)]
    pub fn revisions(&self) -> impl Iterator<Item = &Revision> {
        self.waiting.iter().map(|queued| &queued.revision)
    }
}
