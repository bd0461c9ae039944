//! All that is true in one schedule, and its clock.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::{Arc, Mutex, MutexGuard},
    task::{Poll, Waker},
    time::Duration,
};

use etcd_operator_api::EtcdBackup;
use etcd_operator_backup::Pressure;
use jiff::Timestamp;

use crate::{
    bucket::{Bucket, Request},
    etcd::{Etcd, Life},
    replica::ReplicaState,
};

const START: Timestamp = Timestamp::constant(1_900_000_000, 0);

/// What happens when its time comes.
pub enum Due {
    Wake(Waker),
    /// It lands whatever has become of its sender.
    Request(Request),
}

/// An EtcdBackup object.
pub struct Backup {
    pub object: EtcdBackup,
    /// The namespace of the cluster that it names.
    pub namespace: usize,
    pub exists: bool,
    /// Since when a restore that names it is staging.
    pub staging_since: Option<Duration>,
}

/// The faults that last for a while.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Weather {
    StoreDown,
    /// Requests fail before or after they land, land twice, and are slow.
    StoreFlaky,
    StoreRejectsSegments,
    ApiServerDown,
    EtcdDown,
    WatchesSilent,
    MessagesLarge,
    MemoryTight,
}

pub struct State {
    pub now: Duration,
    pub random: fastrand::Rng,
    agenda: BTreeMap<(Duration, u64), Due>,
    entries_made: u64,
    pub bucket: Bucket,
    /// By namespace.
    pub clusters: [Option<Etcd>; 2],
    pub lives: Vec<Life>,
    pub backups: Vec<Backup>,
    pub replicas: Vec<ReplicaState>,
    /// Until when each lasts.
    pub weather: BTreeMap<Weather, Duration>,
    /// Lineages that a person has asked to delete.
    pub condemned: BTreeSet<String>,
    /// The store or a status has changed since the promises were last checked.
    pub has_changed: bool,
    pub broken: Option<String>,
    pub happened: BTreeSet<&'static str>,
    pub tells_story: bool,
}

#[derive(Clone)]
pub struct Sim(Arc<Mutex<State>>);

impl State {
    pub fn wall(&self) -> Timestamp {
        START + self.now
    }

    pub fn at(&mut self, time: Duration, due: Due) {
        self.entries_made += 1;
        self.agenda.insert((time, self.entries_made), due);
    }

    /// Moves the clock to the next thing that is due, unless that is after `limit`.
    pub fn next_due(&mut self, limit: Duration) -> Option<Due> {
        let Some(entry) = self
            .agenda
            .first_entry()
            .filter(|entry| entry.key().0 <= limit)
        else {
            self.now = limit;
            return None;
        };
        self.now = self.now.max(entry.key().0);
        Some(entry.remove())
    }

    pub fn has(&self, weather: Weather) -> bool {
        self.weather
            .get(&weather)
            .is_some_and(|until| self.now < *until)
    }

    pub fn pressure(&self) -> Pressure {
        if self.has(Weather::MemoryTight) {
            Pressure::Full
        } else {
            Pressure::Low
        }
    }

    pub fn millis(&mut self, range: Range<u64>) -> Duration {
        Duration::from_millis(self.random.u64(range))
    }

    pub fn tell(&self, line: impl FnOnce() -> String) {
        if self.tells_story {
            println!("{:9.3} {}", self.now.as_secs_f64(), line());
        }
    }

    pub fn fail(&mut self, why: String) {
        self.tell(|| format!("BROKEN: {why}"));
        self.broken.get_or_insert(why);
    }
}

impl Sim {
    pub fn new(seed: u64, tells_story: bool) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        Self(Arc::new(Mutex::new(State {
            now: Duration::ZERO,
            bucket: Bucket::new(&mut random),
            random,
            agenda: BTreeMap::new(),
            entries_made: 0,
            clusters: [None, None],
            lives: Vec::new(),
            backups: Vec::new(),
            replicas: Vec::new(),
            weather: BTreeMap::new(),
            condemned: BTreeSet::new(),
            has_changed: false,
            broken: None,
            happened: BTreeSet::new(),
            tells_story,
        })))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub async fn sleep(&self, span: Duration) {
        let deadline = self.state().now.saturating_add(span);
        let mut is_booked = false;
        std::future::poll_fn(|context| {
            let mut state = self.state();
            if state.now >= deadline {
                return Poll::Ready(());
            }
            if !std::mem::replace(&mut is_booked, true) && span < Duration::MAX {
                state.at(deadline, Due::Wake(context.waker().clone()));
            }
            Poll::Pending
        })
        .await;
    }

    /// The time that one request takes.
    pub async fn round_trip(&self) {
        let span = self.state().millis(1..40);
        self.sleep(span).await;
    }
}

/// Runs work that never waits.
pub fn at_once<T>(work: impl Future<Output = T>) -> T {
    let mut work = std::pin::pin!(work);
    loop {
        if let Poll::Ready(result) = work
            .as_mut()
            .poll(&mut std::task::Context::from_waker(Waker::noop()))
        {
            return result;
        }
    }
}
