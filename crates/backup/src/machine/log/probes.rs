//! etcd's revision as it was at known times. It shows how far a log lags, and which changes were received late.

use std::{collections::VecDeque, time::Duration};

use etcd_operator_etcd::Revision;
use etcd_operator_store::{Position, segment};
use jiff::SignedDuration;

use super::TOLERATED_LAG;

/// A change that may be older than this when it is received is marked, so that no restore trusts its time.
const TOLERATED_DELAY: SignedDuration = SignedDuration::from_secs(10);
/// A log that lags for hours keeps its first probes and its last.
const MOST_PROBES: usize = 256;

struct Probe {
    etcd: Position,
    /// When it was first known that etcd had this revision.
    known_since: Duration,
    /// For how long before that the log had been neglected.
    head_start: Duration,
}

/// By rising revision. Never empty.
pub struct Probes {
    probes: VecDeque<Probe>,
    last_answer_at: Duration,
}

impl Probes {
    /// The log's end, and where etcd is now.
    pub fn new(end: Position, etcd: Position, now: Duration, neglect: Duration) -> Self {
        let mut probes = VecDeque::from([Probe {
            etcd: end,
            known_since: now,
            head_start: Duration::ZERO,
        }]);
        if etcd.revision > end.revision {
            probes.push_back(Probe {
                etcd,
                known_since: now,
                head_start: neglect,
            });
        }
        Self {
            probes,
            last_answer_at: now,
        }
    }

    /// Also forgets those that the stored revision has left behind.
    pub fn note(&mut self, etcd: Position, now: Duration, stored: i64) {
        // A short silence is an election. After a long one, a change may be as old as the silence.
        let silence = now - std::mem::replace(&mut self.last_answer_at, now);
        let head_start = if silence > TOLERATED_LAG {
            silence
        } else {
            Duration::ZERO
        };
        while self
            .probes
            .get(1)
            .is_some_and(|second| second.etcd.revision <= stored)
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
                head_start,
            }),
        }
    }

    pub fn latest(&self) -> Position {
        self.probes[self.probes.len() - 1].etcd
    }

    pub fn last_answer_at(&self) -> Duration {
        self.last_answer_at
    }

    /// When the first revision after `stored` has waited for longer than is allowed.
    pub fn late_at(&self, stored: i64, allowed: Duration) -> Option<Duration> {
        let first = self
            .probes
            .iter()
            .find(|probe| probe.etcd.revision > stored)?;
        Some(first.known_since + allowed.saturating_sub(first.head_start))
    }

    /// If a revision may have been made long before it was received: a time that it is known to be after.
    pub fn late_since(&self, revision: &Revision) -> Option<i64> {
        let before = self
            .probes
            .iter()
            .rfind(|probe| probe.etcd.revision < revision.number)?
            .etcd
            .time;
        let is_late = segment::position(revision).time.duration_since(before) > TOLERATED_DELAY;
        is_late.then(|| before.as_millisecond())
    }
}
