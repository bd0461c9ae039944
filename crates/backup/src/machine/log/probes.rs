//! etcd's revision as it was at known times. It shows how far a log lags, and which changes were
//! received late.

use std::{collections::VecDeque, time::Duration};

use etcd_operator_etcd::Revision;
use etcd_operator_store::{Position, segment};
use jiff::SignedDuration;

/// How long a log may lag, or etcd be silent. A member's restart or an election takes less.
pub const TOLERATED_LAG: Duration = Duration::from_secs(10);
/// A change that may be older than this when it is received is marked, so that no restore trusts
/// its time.
const TOLERATED_DELAY: SignedDuration = SignedDuration::from_secs(10);
/// A log that lags for hours keeps its first probes and its last.
const MOST_PROBES: usize = 256;

struct Probe {
    etcd: Position,
    /// When it was first known that etcd had this revision.
    known_since: Duration,
    /// For how long before that the log had been neglected.
    neglect: Duration,
}

/// What etcd has answered when it was asked for its revision.
pub struct Probes {
    /// By rising revision. Never empty.
    probes: VecDeque<Probe>,
    last_answer_at: Duration,
}

impl Probes {
    /// Starts with the log's end, and with where etcd is now. `neglect` is how long the revisions
    /// between the two may have waited already.
    pub fn new(end: Position, etcd: Position, now: Duration, neglect: Duration) -> Self {
        let mut probes = VecDeque::from([Probe {
            etcd: end,
            known_since: now,
            neglect: Duration::ZERO,
        }]);
        if etcd.revision > end.revision {
            probes.push_back(Probe {
                etcd,
                known_since: now,
                neglect,
            });
        }
        Self {
            probes,
            last_answer_at: now,
        }
    }

    /// Takes in an answer, and forgets those that the stored revision has left behind.
    pub fn note(&mut self, etcd: Position, now: Duration, stored: i64) {
        let silence = now - self.last_answer_at;
        self.last_answer_at = now;
        // A short silence is an election. After a long one, a change may be as old as the silence.
        let neglect = if silence > TOLERATED_LAG {
            silence
        } else {
            Duration::ZERO
        };
        while let Some(second) = self.probes.get(1)
            && second.etcd.revision <= stored
        {
            self.probes.pop_front();
        }
        if self.probes.len() == MOST_PROBES {
            self.probes.pop_back();
        }
        match self.probes.back_mut() {
            Some(last) if last.etcd.revision == etcd.revision => last.etcd = etcd,
            Some(last) if last.etcd.revision > etcd.revision => {}
            _ => self.probes.push_back(Probe {
                etcd,
                known_since: now,
                neglect,
            }),
        }
    }

    /// The highest revision that etcd is known to have, and the last time that it had it.
    pub fn latest(&self) -> Position {
        self.probes[self.probes.len() - 1].etcd
    }

    /// The uptime at which etcd was last heard from.
    pub fn last_answer_at(&self) -> Duration {
        self.last_answer_at
    }

    /// When the first revision after `stored` has waited for longer than is allowed. `None` if etcd
    /// is not known to have one.
    pub fn late_at(&self, stored: i64, allowed: Duration) -> Option<Duration> {
        let mut probes = self.probes.iter();
        let first_ahead = probes.find(|probe| probe.etcd.revision > stored)?;
        Some(first_ahead.known_since + allowed.saturating_sub(first_ahead.neglect))
    }

    /// If a revision may have been made long before it was received: a time that it is known to be
    /// after, in milliseconds.
    pub fn late_since(&self, revision: &Revision) -> Option<i64> {
        let mut probes = self.probes.iter();
        let last_without_it = probes.rfind(|probe| probe.etcd.revision < revision.number)?;
        let made_after = last_without_it.etcd.time;
        let received = segment::position(revision).time;
        if received.duration_since(made_after) > TOLERATED_DELAY {
            Some(made_after.as_millisecond())
        } else {
            None
        }
    }
}
