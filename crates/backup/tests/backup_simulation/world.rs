//! All that is true in one schedule, and its clock.

use std::{
    collections::{BTreeMap, BTreeSet},
    future::poll_fn,
    ops::Range,
    pin::pin,
    sync::{Arc, Mutex, MutexGuard},
    task::{Context, Poll, Waker},
    time::Duration,
};

use etcd_operator_api::EtcdBackup;
use etcd_operator_backup::{Pressure, Signals};
use jiff::{SignedDuration, Timestamp};

use crate::{
    bucket::{Bucket, Request},
    etcd::{Etcd, Life},
};

const START: Timestamp = Timestamp::constant(1_900_000_000, 0);
/// The first has the cluster that is backed up, and the second may get a clone of it.
pub const NAMESPACES: usize = 2;

/// What happens when its time comes.
pub enum Due {
    /// A sleep ends.
    Wake(Waker),
    /// It lands whatever has become of its sender.
    Request(Request),
}

/// A place in the agenda. Of two things that are due at once, the first to be booked goes first.
#[derive(Eq, Ord, PartialEq, PartialOrd)]
struct Booking {
    time: Duration,
    number: u64,
}

/// An EtcdBackup object.
pub struct Backup {
    /// As the API server has it.
    pub object: EtcdBackup,
    /// The namespace of the cluster that it names.
    pub namespace: usize,
    /// One that is deleted stays in the list, so that the others keep their indices.
    pub exists: bool,
    /// Since when a restore that names it is staging.
    pub staging_since: Option<Duration>,
    /// Whether it has ever sent its marker to the path.
    pub has_left_marker: bool,
}

/// One run of a worker, as the world sees it.
#[derive(Default)]
pub struct ReplicaState {
    /// The index of the backup that it works on.
    pub backup: usize,
    /// How far its wall clock is ahead of the true time.
    pub skew: SignedDuration,
    /// Another replica may have taken over.
    pub has_lost_lease: bool,
    /// The latest that it has been sent.
    pub signals: Signals,
    /// It has not received those yet.
    pub has_new_signals: bool,
    /// Woken by new signals.
    pub listener: Option<Waker>,
    /// Woken by a write to any cluster.
    pub reader: Option<Waker>,
    /// The life of the cluster that it has last been told of.
    pub seen_life: Option<usize>,
    /// The last snapshot that it has stored.
    pub stored: Option<StoredSnapshot>,
    /// The folders of the logs that it has written to.
    pub logs: Vec<String>,
}

/// What gives a replica the right to prune.
pub struct StoredSnapshot {
    /// The only one that it may prune.
    pub lineage: String,
    /// When the snapshot landed.
    pub at: Duration,
}

/// The faults that last for a while.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Weather {
    /// Every request fails.
    StoreDown,
    /// Requests fail before or after they land, land twice, and are slow.
    StoreFlaky,
    /// The store takes everything else.
    StoreRejectsSegments,
    /// No status is written, and no worker is started.
    ApiServerDown,
    /// No member is in touch with a quorum.
    EtcdDown,
    /// etcd says what its revision is, and sends no changes.
    WatchesSilent,
    /// No message fits the usual size.
    MessagesLarge,
    /// Other backups have taken all of the replica's memory.
    MemoryTight,
}

/// The truth, of which the code under test sees only parts.
pub struct State {
    /// The time since the schedule began.
    pub now: Duration,
    /// The only source of chance.
    pub random: fastrand::Rng,
    agenda: BTreeMap<Booking, Due>,
    bookings_made: u64,
    /// The one bucket, whose one path all the backups share.
    pub bucket: Bucket,
    /// By namespace.
    pub clusters: [Option<Etcd>; NAMESPACES],
    /// Of every EtcdCluster that there has been. Elsewhere a life is an index into these.
    pub lives: Vec<Life>,
    /// Every one that there has been.
    pub backups: Vec<Backup>,
    /// Every one that there has been.
    pub replicas: Vec<ReplicaState>,
    /// Until when each lasts.
    pub weather: BTreeMap<Weather, Duration>,
    /// Lineages that a person has asked to delete.
    pub condemned: BTreeSet<String>,
    /// The store or a status has changed since the promises were last checked.
    pub has_changed: bool,
    /// The first promise that was broken.
    pub broken: Option<String>,
    /// What this schedule has reached, for the tally.
    pub happened: BTreeSet<&'static str>,
    tells_story: bool,
}

/// A handle on the state, which all the processes of a schedule share.
#[derive(Clone)]
pub struct Sim(Arc<Mutex<State>>);

impl State {
    /// The true time.
    pub fn wall(&self) -> Timestamp {
        START + self.now
    }

    /// Has something happen at a later time.
    pub fn book(&mut self, time: Duration, due: Due) {
        self.bookings_made += 1;
        let number = self.bookings_made;
        self.agenda.insert(Booking { time, number }, due);
    }

    /// Moves the clock to the next thing that is due, or to `limit` if that comes first.
    pub fn next_due(&mut self, limit: Duration) -> Option<Due> {
        match self.agenda.first_entry() {
            Some(entry) if entry.key().time <= limit => {
                self.now = self.now.max(entry.key().time);
                Some(entry.remove())
            }
            _ => {
                self.now = limit;
                None
            }
        }
    }

    /// Whether this fault holds at the moment.
    pub fn has(&self, weather: Weather) -> bool {
        let until = self.weather.get(&weather);
        until.is_some_and(|until| self.now < *until)
    }

    /// How the memory of every replica stands.
    pub fn pressure(&self) -> Pressure {
        if self.has(Weather::MemoryTight) {
            Pressure::Full
        } else {
            Pressure::Low
        }
    }

    /// Draws a span of time.
    pub fn millis(&mut self, range: Range<u64>) -> Duration {
        Duration::from_millis(self.random.u64(range))
    }

    /// Draws true once in this many times.
    pub fn one_in(&mut self, times: u8) -> bool {
        self.random.u8(..times) == 0
    }

    /// Adds a line to the story, if one is told.
    pub fn tell(&self, line: impl FnOnce() -> String) {
        if self.tells_story {
            println!("{:9.3} {}", self.now.as_secs_f64(), line());
        }
    }

    /// Records a broken promise, which ends the schedule at its next step.
    pub fn fail(&mut self, why: String) {
        self.tell(|| format!("BROKEN: {why}"));
        self.broken.get_or_insert(why);
    }
}

impl Sim {
    /// A world with an empty bucket, and no cluster or backup yet.
    pub fn new(seed: u64, tells_story: bool) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        Self(Arc::new(Mutex::new(State {
            now: Duration::ZERO,
            bucket: Bucket::new(&mut random),
            random,
            agenda: BTreeMap::new(),
            bookings_made: 0,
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

    /// A schedule has one thread, so taking this while it is held is a deadlock.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// Waits in simulated time. `Duration::MAX` is for ever.
    pub async fn sleep(&self, span: Duration) {
        let deadline = self.state().now.saturating_add(span);
        let mut must_book = span < Duration::MAX;
        poll_fn(|context| {
            let mut state = self.state();
            if state.now >= deadline {
                return Poll::Ready(());
            }
            if must_book {
                must_book = false;
                state.book(deadline, Due::Wake(context.waker().clone()));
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
    let mut work = pin!(work);
    let mut context = Context::from_waker(Waker::noop());
    loop {
        if let Poll::Ready(result) = work.as_mut().poll(&mut context) {
            return result;
        }
    }
}
