//! Reads a cluster's changes, from whichever member can give them, into a queue of bounded size.

use std::{sync::Arc, time::Duration};

use anyhow::ensure;
use etcd_operator_etcd::{Received, Revision};
use etcd_operator_runtime::report::explain;
use etcd_operator_store::{Position, segment};
use jiff::Timestamp;
use prost::Message;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use crate::{source, worker::Worker};

/// While the store is away, this much waits here with its true times, and the rest waits in etcd's history.
const QUEUE_BYTES: usize = 16 << 20;
/// What a revision takes in memory beyond its encoding.
const OVERHEAD_BYTES: usize = 256;
/// A member that is cut off just goes quiet, so silence is checked.
const SILENCE: Duration = Duration::from_secs(2);
/// A change that may be older than this when it is received is marked, so that no restore trusts its time.
const TOLERATED_DELAY: jiff::SignedDuration = jiff::SignedDuration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// Fewer failures than this are a member's restart.
const QUIET_FAILURES: u32 = 5;

pub enum Item {
    /// With its room in the queue.
    Revision(Revision, OwnedSemaphorePermit),
    /// Nothing had changed by then.
    Unchanged(Position),
    Trouble(Option<String>),
}

pub enum Ending {
    /// A restore, a recovery or a new cluster.
    NewHistory,
    Missed(&'static str),
}

pub struct Reader<'a> {
    pub worker: &'a Worker,
    pub cluster_id: u64,
    pub last: i64,
    /// When it last knew that it had every change.
    pub current_at: Timestamp,
    pub queue: mpsc::UnboundedSender<Item>,
}

impl Reader<'_> {
    /// Until the next revision can never be had.
    pub async fn run(mut self) -> Ending {
        let (room, mut failures) = (Arc::new(Semaphore::new(QUEUE_BYTES)), 0);
        loop {
            match self.follow(&room, &mut failures).await {
                Ok(ending) => return ending,
                Err(error) if failures >= QUIET_FAILURES => {
                    self.send(Item::Trouble(Some(format!("cannot follow etcd: {}", explain(&error)))))
                }
                Err(error) => tracing::debug!("the watch ended: {error:#}"),
            }
            tokio::time::sleep(FIRST_PAUSE.saturating_mul(1 << failures.min(QUIET_FAILURES)).min(LONGEST_PAUSE)).await;
            failures += 1;
        }
    }

    fn send(&self, item: Item) {
        // Fails only once the writer has gone, which ends this too.
        drop(self.queue.send(item));
    }

    async fn follow(&mut self, room: &Arc<Semaphore>, failures: &mut u32) -> anyhow::Result<Ending> {
        let worker = self.worker;
        let mut source = source::choose(&worker.replica.context, &worker.secrets, &worker.backup).await?;
        if source.status.cluster_id != self.cluster_id || source.status.revision < self.last {
            return Ok(Ending::NewHistory);
        }
        let (mut watch, mut silences) = (source.client.watch_after(self.last).await?, 0);
        loop {
            let (mut is_well, mut was_full) = (true, false);
            match watch.receive(SILENCE).await? {
                Received::Missed(cause) => return Ok(Ending::Missed(cause)),
                Received::Revisions(revisions) => {
                    (silences, is_well) = (0, !revisions.is_empty());
                    for mut revision in revisions {
                        let received_at = segment::position(&revision).time;
                        if revision.number > source.status.revision {
                            self.current_at = received_at;
                        } else if received_at.duration_since(self.current_at) > TOLERATED_DELAY {
                            revision.late_since = Some(self.current_at.as_millisecond());
                        }
                        let bytes = (revision.encoded_len() + OVERHEAD_BYTES).min(QUEUE_BYTES);
                        was_full |= room.available_permits() < bytes;
                        let permit = room.clone().acquire_many_owned(bytes as u32).await?;
                        self.last = revision.number;
                        self.send(Item::Revision(revision, permit));
                    }
                }
                Received::Nothing => {
                    let time = Timestamp::now();
                    source.client.read_through_quorum().await?;
                    if source.client.status().await?.revision == self.last {
                        self.current_at = time;
                        self.send(Item::Unchanged(Position { revision: self.last, time }));
                    } else {
                        (silences, is_well) = (silences + 1, false);
                        ensure!(silences < 15, "{} has changes and sends none", source.member);
                    }
                }
            }
            if is_well && std::mem::take(failures) > QUIET_FAILURES {
                self.send(Item::Trouble(None));
            }
            // Only a new watch shows which changes are old.
            let is_behind = Timestamp::now().duration_since(self.current_at) > TOLERATED_DELAY;
            ensure!(!was_full || !is_behind || self.last < source.status.revision, "the store has held up the watch");
        }
    }
}
