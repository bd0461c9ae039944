//! Reads a cluster's changes from whichever member can give them, within the replica's memory
//! budget.

use std::time::{Duration, Instant};

use etcd_operator_backup::{MessageSize, Read, ReadOrder, ReadOutcome};
use etcd_operator_etcd::{Client, Delivery, Received, Watch};
use etcd_operator_runtime::report::explain;
use etcd_operator_store::Position;
use jiff::Timestamp;

use crate::{
    budget::{Budget, Turn},
    replica::BackupContext,
    source,
};

/// Above any one revision that etcd's default limits allow, but for a mass deletion.
const USUAL_MESSAGE_BYTES: usize = 4 << 20;
/// A member that is cut off just goes quiet, so silence is checked.
const PROBE_EVERY: Duration = Duration::from_secs(2);
/// etcd sends at most this many revisions in one message.
const REVISIONS_PER_MESSAGE: i64 = 1000;
/// The memory that one small event takes while its message is decoded, as a share of the largest
/// message.
const BYTES_PER_EVENT: usize = 160;

/// A watch on one member, which is kept from one read to the next.
pub struct OpenWatch {
    client: Client,
    watch: Watch,
    /// The order that it can serve next.
    next: ReadOrder,
    keys_at_start: Option<i64>,
    probed_at: Option<Instant>,
    catching_up: Option<CatchUp>,
}

/// The turn of a watch whose messages may be large.
struct CatchUp {
    _turn: Turn,
    /// It is held until the watch has read this revision.
    until: i64,
}

/// Uses the watch in `kept` if that can serve the order, and leaves there one that can go on.
pub async fn read(context: &BackupContext, kept: &mut Option<OpenWatch>, order: ReadOrder) -> Read {
    let mut probe = None;
    let outcome = match try_read(context, kept, order, &mut probe).await {
        Ok(outcome) => outcome,
        Err(error) => ReadOutcome::Failed(explain(&error)),
    };
    Read { probe, outcome }
}

/// etcd's revision is left in `probe` whenever it is learnt, since it counts even if the read then
/// fails.
async fn try_read(
    context: &BackupContext,
    kept: &mut Option<OpenWatch>,
    order: ReadOrder,
    probe: &mut Option<Position>,
) -> anyhow::Result<ReadOutcome> {
    // One that does not fit is dropped here, so that it gives back its turn before another waits.
    let mut watch = kept.take().filter(|watch| watch.next == order);
    if watch.is_none() {
        watch = OpenWatch::connect(context, order, probe).await?;
    }
    let Some(mut watch) = watch else {
        return Ok(ReadOutcome::NewHistory);
    };
    let outcome = watch.receive(&context.replica.budget, probe).await?;
    if let ReadOutcome::Revisions { .. } = outcome {
        *kept = Some(watch);
    }
    Ok(outcome)
}

impl CatchUp {
    /// Waits for the turn that the order needs, if any, while etcd is at `revision`.
    async fn wait_for(budget: &Budget, order: ReadOrder, revision: i64) -> Option<Self> {
        let catch_up = if order.size != MessageSize::Usual {
            // A large message keeps its turn for as long as the watch may bring another.
            Self {
                _turn: budget.large_message_turn().await,
                until: i64::MAX,
            }
        } else if revision > order.after {
            Self {
                _turn: budget.catch_up_turn().await,
                until: revision,
            }
        } else {
            return None;
        };
        budget.room_to_queue().await;
        Some(catch_up)
    }
}

fn delivery(size: MessageSize, budget: &Budget) -> Delivery {
    Delivery {
        largest_message: match size {
            MessageSize::Usual => USUAL_MESSAGE_BYTES,
            MessageSize::Large | MessageSize::LargeInFragments => budget.largest_message(),
        },
        in_fragments: size == MessageSize::LargeInFragments,
    }
}

impl OpenWatch {
    /// `None` if the cluster has another history now.
    async fn connect(
        context: &BackupContext,
        order: ReadOrder,
        probe: &mut Option<Position>,
    ) -> anyhow::Result<Option<Self>> {
        let time = Timestamp::now();
        let source = source::choose(context).await?;
        let revision = source.status.revision;
        if source.status.cluster_id != order.cluster_id || revision < order.after {
            return Ok(None);
        }
        *probe = Some(Position { revision, time });

        let mut client = source.client;
        let budget = &context.replica.budget;
        let catching_up = CatchUp::wait_for(budget, order, revision).await;
        let keys_at_start = client.count_keys(order.after).await.ok();
        let delivery = delivery(order.size, budget);
        let watch = client.watch_with(order.after, delivery).await?;
        Ok(Some(Self {
            client,
            watch,
            next: order,
            keys_at_start,
            probed_at: None,
            catching_up,
        }))
    }

    async fn receive(
        &mut self,
        budget: &Budget,
        probe: &mut Option<Position>,
    ) -> anyhow::Result<ReadOutcome> {
        if self.catching_up.is_some() {
            budget.room_to_queue().await;
        }
        if self.probed_at.is_none_or(|at| at.elapsed() >= PROBE_EVERY) {
            self.probed_at = Some(Instant::now());
            *probe = Some(self.probe().await?);
        }
        let revisions = match self.watch.receive(PROBE_EVERY).await {
            Ok(Received::Revisions(revisions)) => revisions,
            Ok(Received::Nothing) => Vec::new(),
            Ok(Received::Missed(cause)) => return Ok(ReadOutcome::Missed(cause)),
            Err(error) => {
                let Some(bytes) = error.oversized_message() else {
                    return Err(error.into());
                };
                let etcd = self.probe().await?;
                *probe = Some(etcd);
                return Ok(self.judge_oversized(bytes, etcd.revision, budget).await);
            }
        };
        self.next.after += revisions.len() as i64;
        if let Some(catch_up) = &self.catching_up
            && self.next.after >= catch_up.until
        {
            self.catching_up = None;
        }
        let keys_added = self.watch.keys_added();
        let keys = self.keys_at_start.map(|keys| keys + keys_added);
        Ok(ReadOutcome::Revisions { revisions, keys })
    }

    /// The time is taken first, so that every later revision was made after it.
    async fn probe(&mut self) -> anyhow::Result<Position> {
        let time = Timestamp::now();
        let revision = self.client.current_revision().await?;
        Ok(Position { revision, time })
    }

    /// Whether a message of this size is worth asking for again, while etcd is at `revision`.
    /// Deletions take few bytes in a message and many once decoded, so they are counted first.
    async fn judge_oversized(
        &mut self,
        bytes: usize,
        revision: i64,
        budget: &Budget,
    ) -> ReadOutcome {
        let largest = budget.largest_message();
        let most_deletions = (largest / BYTES_PER_EVENT) as i64;
        let last_in_message = revision.min(self.next.after + REVISIONS_PER_MESSAGE);
        let keys_before = self.client.count_keys(self.next.after).await;
        let keys_after = self.client.count_keys(last_in_message).await;
        if let Ok(keys_before) = keys_before
            && let Ok(keys_after) = keys_after
            && keys_before - keys_after > most_deletions
        {
            return ReadOutcome::Missed(
                "more keys were deleted at once than backupOperator.memoryBudget can hold",
            );
        }
        ReadOutcome::TooLarge {
            bytes,
            fits_large: bytes <= largest,
        }
    }
}
