//! One replica's memory, and the turns that keep its backups within it.
//!
//! An eighth of the budget holds changes that are not yet stored, and three eighths hold uploads. The other half is for
//! one large message from etcd at a time, which is held twice while it is decoded.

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

/// Two parts: one is sent while the next is read.
const UPLOAD_BYTES: usize = 16 << 20;
pub const LEAST_BYTES: usize = 64 << 20;
const CATCH_UPS_AT_ONCE: usize = 4;
const MERGES_AT_ONCE: usize = 2;
/// An upload that takes longer than this keeps its memory, and lets another snapshot start.
const SLOW_UPLOAD: Duration = Duration::from_secs(30);
const ROOM_POLL: Duration = Duration::from_millis(50);

pub struct Budget {
    bytes: usize,
    queued: AtomicUsize,
    catch_ups: Arc<Semaphore>,
    large_message: Arc<Semaphore>,
    uploads: Arc<Semaphore>,
    merges: Arc<Semaphore>,
    snapshots: Arc<Semaphore>,
    /// So that one slow store cannot take all the uploads.
    by_store: KeyedTurns,
    /// Two uploads to one key would abort each other, or pair one's snapshot with the other's manifest.
    by_key: KeyedTurns,
}

/// Held while the work goes on.
pub struct Turn {
    _permits: Vec<OwnedSemaphorePermit>,
    _ended: Option<oneshot::Sender<()>>,
}

struct KeyedTurns {
    permits: usize,
    turns: Mutex<HashMap<String, Weak<Semaphore>>>,
}

async fn take(turns: &Arc<Semaphore>) -> OwnedSemaphorePermit {
    turns
        .clone()
        .acquire_owned()
        .await
        .expect("no semaphore is ever closed")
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
        let turns = all
            .get(key)
            .and_then(Weak::upgrade)
            .unwrap_or_else(|| Arc::new(Semaphore::new(self.permits)));
        all.insert(key.to_owned(), Arc::downgrade(&turns));
        turns
    }
}

impl Budget {
    pub fn new(bytes: usize, snapshots: usize) -> Self {
        let turns = |count| Arc::new(Semaphore::new(count));
        Self {
            bytes,
            queued: AtomicUsize::new(0),
            catch_ups: turns(CATCH_UPS_AT_ONCE),
            large_message: turns(1),
            uploads: turns((bytes / 8 * 3 / UPLOAD_BYTES).max(1)),
            merges: turns(MERGES_AT_ONCE),
            snapshots: turns(snapshots),
            by_store: KeyedTurns::new(snapshots),
            by_key: KeyedTurns::new(1),
        }
    }

    pub fn largest_message(&self) -> usize {
        self.bytes / 4
    }

    /// Replaces what one log had queued with what it has now.
    pub fn account(&self, before: usize, now: usize) -> Pressure {
        self.queued.fetch_add(now, Ordering::Relaxed);
        self.queued.fetch_sub(before, Ordering::Relaxed);
        self.pressure()
    }

    pub fn queued_bytes(&self) -> usize {
        self.queued.load(Ordering::Relaxed)
    }

    fn pressure(&self) -> Pressure {
        match self.queued_bytes() {
            queued if queued >= self.bytes / 8 => Pressure::Full,
            queued if queued >= self.bytes / 16 => Pressure::OverHalf,
            _ => Pressure::Low,
        }
    }

    pub async fn room_to_queue(&self) {
        while self.pressure() == Pressure::Full {
            tokio::time::sleep(ROOM_POLL).await;
        }
    }

    /// For a log that is behind, whose messages hold up to a thousand revisions each.
    pub async fn catch_up_turn(&self, is_large: bool) -> Turn {
        let permit = take(if is_large {
            &self.large_message
        } else {
            &self.catch_ups
        })
        .await;
        Turn {
            _permits: vec![permit],
            _ended: None,
        }
    }

    pub async fn merge_turn(&self) -> Turn {
        Turn {
            _permits: vec![take(&self.merges).await, take(&self.uploads).await],
            _ended: None,
        }
    }

    /// `store` names the bucket, and `key` the path in it.
    pub async fn snapshot_turn(&self, store: &str, key: &str) -> Turn {
        let mut permits = vec![take(&self.by_key.of(&format!("{store}/{key}"))).await];
        permits.push(take(&self.by_store.of(store)).await);
        let slot = take(&self.snapshots).await;
        permits.push(take(&self.uploads).await);
        let (ended, ending) = oneshot::channel();
        tokio::spawn(async move {
            drop(tokio::time::timeout(SLOW_UPLOAD, ending).await);
            drop(slot);
        });
        Turn {
            _permits: permits,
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
