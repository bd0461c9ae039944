//! One replica's memory, and the turns that keep its backups within it.
//!
//! An eighth of the budget holds changes that are not yet stored, and three eighths hold uploads.
//! The other half is for one large message from etcd at a time, which is held twice while it is
//! decoded.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, PoisonError, Weak,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use etcd_operator_backup::Pressure;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

/// What an upload or a merge holds. That is two parts: one is sent while the next is read.
const UPLOAD_BYTES: usize = 16 << 20;
/// The smallest budget that the flag accepts.
pub const LEAST_BYTES: usize = 64 << 20;
const CATCH_UPS_AT_ONCE: usize = 4;
const MERGES_AT_ONCE: usize = 2;
/// An upload that takes longer than this keeps its memory, and lets another snapshot start.
const SLOW_UPLOAD: Duration = Duration::from_secs(30);
const ROOM_POLL: Duration = Duration::from_millis(50);

/// Shared by all the backups of a replica.
pub struct Budget {
    bytes: usize,
    /// The memory that all the logs' unstored changes take.
    queued: AtomicUsize,
    catch_ups: Arc<Semaphore>,
    large_message: Arc<Semaphore>,
    /// One permit for each [`UPLOAD_BYTES`] of memory.
    uploads: Arc<Semaphore>,
    merges: Arc<Semaphore>,
    /// Those that have started within the last [`SLOW_UPLOAD`].
    snapshots: Arc<Semaphore>,
    /// So that one slow store cannot take all the uploads.
    by_store: KeyedTurns,
    /// Two uploads to one key would abort each other, or pair one's snapshot with the other's
    /// manifest.
    by_key: KeyedTurns,
}

/// Held while the work goes on.
pub struct Turn {
    _permits: Vec<OwnedSemaphorePermit>,
    /// Dropping it gives back a snapshot's slot, unless the time has done so already.
    _ended: Option<oneshot::Sender<()>>,
}

/// A semaphore for each key, which exists only while somebody holds it or waits for it.
struct KeyedTurns {
    permits: usize,
    turns: Mutex<HashMap<String, Weak<Semaphore>>>,
}

async fn take(turns: &Arc<Semaphore>) -> OwnedSemaphorePermit {
    let permit = turns.clone().acquire_owned().await;
    permit.expect("no semaphore is ever closed")
}

fn semaphore(permits: usize) -> Arc<Semaphore> {
    Arc::new(Semaphore::new(permits))
}

impl Turn {
    fn holding(permits: Vec<OwnedSemaphorePermit>) -> Self {
        Self {
            _permits: permits,
            _ended: None,
        }
    }
}

impl KeyedTurns {
    fn new(permits: usize) -> Self {
        Self {
            permits,
            turns: Mutex::default(),
        }
    }

    fn of(&self, key: &str) -> Arc<Semaphore> {
        let mut all = self.turns.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|_, turns| turns.strong_count() > 0);
        let in_use = all.get(key).and_then(Weak::upgrade);
        let turns = in_use.unwrap_or_else(|| semaphore(self.permits));
        all.insert(key.to_owned(), Arc::downgrade(&turns));
        turns
    }
}

impl Budget {
    /// `snapshots` is how many may start at once, and how many may go to one store.
    pub fn new(bytes: usize, snapshots: usize) -> Self {
        let bytes_for_uploads = bytes / 8 * 3;
        Self {
            bytes,
            queued: AtomicUsize::new(0),
            catch_ups: semaphore(CATCH_UPS_AT_ONCE),
            large_message: semaphore(1),
            uploads: semaphore((bytes_for_uploads / UPLOAD_BYTES).max(1)),
            merges: semaphore(MERGES_AT_ONCE),
            snapshots: semaphore(snapshots),
            by_store: KeyedTurns::new(snapshots),
            by_key: KeyedTurns::new(1),
        }
    }

    /// The bytes of a message from etcd that the log with the turn for large ones may take.
    pub fn largest_message(&self) -> usize {
        self.bytes / 4
    }

    /// Replaces what one log had queued with what it has now.
    pub fn account(&self, before: usize, now: usize) -> Pressure {
        self.queued.fetch_add(now, Ordering::Relaxed);
        self.queued.fetch_sub(before, Ordering::Relaxed);
        self.pressure()
    }

    /// The sum over all the logs.
    pub fn queued_bytes(&self) -> usize {
        self.queued.load(Ordering::Relaxed)
    }

    fn pressure(&self) -> Pressure {
        let queued = self.queued_bytes();
        let room = self.bytes / 8;
        if queued >= room {
            Pressure::Full
        } else if queued >= room / 2 {
            Pressure::OverHalf
        } else {
            Pressure::Low
        }
    }

    /// Waits until the memory for unstored changes is no longer full.
    pub async fn room_to_queue(&self) {
        while self.pressure() == Pressure::Full {
            tokio::time::sleep(ROOM_POLL).await;
        }
    }

    /// For a log that is behind, whose messages hold up to a thousand revisions each.
    pub async fn catch_up_turn(&self) -> Turn {
        Turn::holding(vec![take(&self.catch_ups).await])
    }

    /// For a log that must take a message of up to [`Budget::largest_message`].
    pub async fn large_message_turn(&self) -> Turn {
        Turn::holding(vec![take(&self.large_message).await])
    }

    /// A merge takes as much memory as an upload.
    pub async fn merge_turn(&self) -> Turn {
        let merge = take(&self.merges).await;
        let memory = take(&self.uploads).await;
        Turn::holding(vec![merge, memory])
    }

    /// `store` names the bucket, and `key` the path in it.
    pub async fn snapshot_turn(&self, store: &str, key: &str) -> Turn {
        let of_key = take(&self.by_key.of(&format!("{store}/{key}"))).await;
        let of_store = take(&self.by_store.of(store)).await;
        let slot = take(&self.snapshots).await;
        let memory = take(&self.uploads).await;
        let (ended, ending) = oneshot::channel();
        tokio::spawn(async move {
            drop(tokio::time::timeout(SLOW_UPLOAD, ending).await);
            drop(slot);
        });
        Turn {
            _permits: vec![of_key, of_store, memory],
            _ended: Some(ended),
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn pressure_follows_all_the_logs_together() {
        let budget = Budget::new(1600, 1);
        assert_eq!(budget.account(0, 60), Pressure::Low);
        assert_eq!(budget.account(0, 60), Pressure::OverHalf);
        assert_eq!(budget.account(60, 140), Pressure::Full);
        assert_eq!(budget.account(140, 0), Pressure::Low);
    }

    #[tokio::test]
    async fn a_store_that_has_all_its_turns_takes_no_more_and_a_key_has_one() {
        let budget = Budget::new(448 << 20, 2);
        let _first = budget.snapshot_turn("slow", "a").await;
        assert!(budget.snapshot_turn("slow", "a").now_or_never().is_none());
        let _second = budget.snapshot_turn("slow", "b").await;
        // As when both have become slow uploads.
        budget.snapshots.add_permits(2);
        assert!(budget.snapshot_turn("slow", "c").now_or_never().is_none());
        assert!(budget.snapshot_turn("other", "a").now_or_never().is_some());
    }
}
