//! Reads a cluster's changes from whichever member can give them, within the replica's memory budget.

use std::time::{Duration, Instant};

use etcd_operator_backup::{MessageSize, Read, ReadOrder, ReadOutcome};
use etcd_operator_etcd::{Client, Delivery, Received, Watch};
use etcd_operator_runtime::report::explain;
use etcd_operator_store::Position;
use jiff::Timestamp;

use crate::{budget::Turn, source, surroundings::Surroundings};

/// Above any one revision that etcd's default limits allow, but for a mass deletion.
const USUAL_MESSAGE_BYTES: usize = 4 << 20;
/// A member that is cut off just goes quiet, so silence is checked.
const PROBE_EVERY: Duration = Duration::from_secs(2);
/// etcd sends at most this many revisions in one message.
const REVISIONS_PER_MESSAGE: i64 = 1000;
/// The memory that one small event takes while its message is decoded, as a share of the largest message.
const BYTES_PER_EVENT: usize = 160;

/// An open watch.
pub struct Follower {
    client: Client,
    watch: Watch,
    /// The order that it can serve next.
    next: ReadOrder,
    keys_at_start: Option<i64>,
    probed_at: Option<Instant>,
    /// Held until it has read this revision.
    catching_up: Option<(Turn, i64)>,
}

/// The follower is returned if it can go on.
pub async fn read(
    around: &Surroundings,
    open: Option<Follower>,
    order: ReadOrder,
) -> (Read, Option<Follower>) {
    let mut probe = None;
    let attempt = async {
        let follower = match open.filter(|open| open.next == order) {
            Some(open) => Some(open),
            None => Follower::connect(around, order, &mut probe).await?,
        };
        let Some(mut follower) = follower else {
            return Ok((ReadOutcome::NewHistory, None));
        };
        let outcome = follower.receive(around, &mut probe).await?;
        let goes_on = matches!(outcome, ReadOutcome::Revisions { .. });
        anyhow::Ok((outcome, goes_on.then_some(follower)))
    };
    let (outcome, follower) = attempt
        .await
        .unwrap_or_else(|error| (ReadOutcome::Failed(explain(&error)), None));
    (Read { probe, outcome }, follower)
}

impl Follower {
    /// `None` if the cluster has another history now.
    async fn connect(
        around: &Surroundings,
        order: ReadOrder,
        probe: &mut Option<Position>,
    ) -> anyhow::Result<Option<Self>> {
        let time = Timestamp::now();
        let mut source =
            source::choose(&around.replica.context, &around.secrets, &around.backup).await?;
        let revision = source.status.revision;
        if source.status.cluster_id != order.cluster_id || revision < order.after {
            return Ok(None);
        }
        *probe = Some(Position { revision, time });
        let budget = &around.replica.budget;
        let is_large = order.size != MessageSize::Usual;
        let mut catching_up = None;
        if is_large || revision > order.after {
            // A large message keeps its turn for as long as the watch may bring another.
            catching_up = Some((
                budget.catch_up_turn(is_large).await,
                if is_large { i64::MAX } else { revision },
            ));
            budget.room_to_queue().await;
        }
        let delivery = Delivery {
            largest_message: if is_large {
                budget.largest_message()
            } else {
                USUAL_MESSAGE_BYTES
            },
            in_fragments: order.size == MessageSize::LargeInFragments,
        };
        let keys_at_start = source.client.count_keys(order.after).await.ok();
        let watch = source.client.watch_with(order.after, delivery).await?;
        Ok(Some(Self {
            client: source.client,
            watch,
            next: order,
            keys_at_start,
            probed_at: None,
            catching_up,
        }))
    }

    async fn receive(
        &mut self,
        around: &Surroundings,
        probe: &mut Option<Position>,
    ) -> anyhow::Result<ReadOutcome> {
        let budget = &around.replica.budget;
        if self.catching_up.is_some() {
            budget.room_to_queue().await;
        }
        if self.probed_at.is_none_or(|at| at.elapsed() >= PROBE_EVERY) {
            let time = Timestamp::now();
            self.probed_at = Some(Instant::now());
            *probe = Some(Position {
                revision: self.client.current_revision().await?,
                time,
            });
        }
        let revisions = match self.watch.receive(PROBE_EVERY).await {
            Ok(Received::Revisions(revisions)) => revisions,
            Ok(Received::Nothing) => vec![],
            Ok(Received::Missed(cause)) => return Ok(ReadOutcome::Missed(cause)),
            Err(error) => {
                let bytes = error.oversized_message().ok_or(error)?;
                return self.measure(bytes, budget.largest_message(), probe).await;
            }
        };
        self.next.after += revisions.len() as i64;
        self.catching_up
            .take_if(|(_, until)| self.next.after >= *until);
        Ok(ReadOutcome::Revisions {
            revisions,
            keys: self
                .keys_at_start
                .map(|keys| keys + self.watch.keys_added()),
        })
    }

    /// Deletions take few bytes in a message and many once decoded, so they are counted first.
    async fn measure(
        &mut self,
        bytes: usize,
        largest: usize,
        probe: &mut Option<Position>,
    ) -> anyhow::Result<ReadOutcome> {
        let time = Timestamp::now();
        let revision = self.client.current_revision().await?;
        *probe = Some(Position { revision, time });
        let before = self.client.count_keys(self.next.after).await;
        let after = self
            .client
            .count_keys(revision.min(self.next.after + REVISIONS_PER_MESSAGE))
            .await;
        if let (Ok(before), Ok(after)) = (before, after)
            && before - after > (largest / BYTES_PER_EVENT) as i64
        {
            return Ok(ReadOutcome::Missed(
                "more keys were deleted at once than backupOperator.memoryBudget can hold",
            ));
        }
        Ok(ReadOutcome::TooLarge {
            bytes,
            fits_large: bytes <= largest,
        })
    }
}
