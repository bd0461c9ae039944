//! How long things have been as they are.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;

/// The timers that are kept from one observation to the next.
///
/// These live in memory. A restart sets them back to zero, which can only delay a replacement.
#[derive(Clone, Debug, Default)]
pub struct Clocks {
    down_since: BTreeMap<String, Timestamp>,
    answering_since: BTreeMap<String, Timestamp>,
    lags: BTreeMap<String, LeastLag>,
    quorum: Option<QuorumClock>,
    /// Since when a recovery has been agreed to while there is a quorum.
    idle_consent: Option<Timestamp>,
}

/// The closest that a member has come to the others since it last served, and when that was.
#[derive(Clone, Copy, Debug)]
struct LeastLag {
    revisions: i64,
    since: Timestamp,
}

/// Whether there is a quorum, and since when.
#[derive(Clone, Copy, Debug)]
struct QuorumClock {
    is_held: bool,
    since: Timestamp,
}

/// The time from `since` to `now`, or zero if the clock has gone back.
pub fn elapsed(since: Timestamp, now: Timestamp) -> Duration {
    now.duration_since(since).try_into().unwrap_or_default()
}

/// What a clock shows, which is zero if it is not running.
fn reading(since: Option<Timestamp>, now: Timestamp) -> Duration {
    since.map_or(Duration::ZERO, |since| elapsed(since, now))
}

/// Starts a member's clock, unless it is running already.
fn start(clocks: &mut BTreeMap<String, Timestamp>, member: &str, now: Timestamp) {
    if !clocks.contains_key(member) {
        clocks.insert(member.to_owned(), now);
    }
}

impl Clocks {
    /// For how long the member has not been seen to have a leader.
    pub fn down_for(&self, member: &str, now: Timestamp) -> Duration {
        reading(self.down_since.get(member).copied(), now)
    }

    /// For how long the member has not served, and has come no closer to those that do.
    pub fn stalled_for(&self, member: &str, now: Timestamp) -> Duration {
        reading(self.lags.get(member).map(|lag| lag.since), now)
    }

    /// For how long the member has answered every probe, in whatever way.
    pub fn answering_for(&self, member: &str, now: Timestamp) -> Duration {
        reading(self.answering_since.get(member).copied(), now)
    }

    /// For how long a recovery has been agreed to while there is a quorum.
    pub fn idle_consent_for(&self, now: Timestamp) -> Duration {
        reading(self.idle_consent, now)
    }

    /// For how long there has, or has not, been a quorum.
    pub fn quorum_for(&self, held: bool, now: Timestamp) -> Duration {
        match self.quorum {
            Some(clock) if clock.is_held == held => elapsed(clock.since, now),
            _ => Duration::ZERO,
        }
    }

    pub(super) fn keep_down_clocks(&mut self, is_member: impl Fn(&str) -> bool) {
        self.down_since.retain(|name, _| is_member(name));
        self.lags.retain(|name, _| is_member(name));
    }

    pub(super) fn keep_answering_clocks(&mut self, answers: impl Fn(&str) -> bool) {
        self.answering_since.retain(|name, _| answers(name));
    }

    pub(super) fn note_answer(&mut self, member: &str, now: Timestamp) {
        start(&mut self.answering_since, member, now);
    }

    pub(super) fn note_down(&mut self, member: &str, now: Timestamp) {
        start(&mut self.down_since, member, now);
    }

    pub(super) fn note_up(&mut self, member: &str) {
        self.down_since.remove(member);
    }

    /// Only a new low counts as progress. Behind a slow disk, the lag rises and falls for ever.
    pub(super) fn note_lag(&mut self, member: &str, revisions: i64, now: Timestamp) {
        let least = self.lags.get(member);
        if least.is_none_or(|least| revisions < least.revisions) {
            let lag = LeastLag {
                revisions,
                since: now,
            };
            self.lags.insert(member.to_owned(), lag);
        }
    }

    pub(super) fn note_no_lag(&mut self, member: &str) {
        self.lags.remove(member);
    }

    pub(super) fn note_idle_consent(&mut self, is_idle: bool, now: Timestamp) {
        if is_idle {
            self.idle_consent.get_or_insert(now);
        } else {
            self.idle_consent = None;
        }
    }

    /// To be called after the members have been noted.
    pub(super) fn note_quorum(&mut self, is_held: bool, now: Timestamp) {
        let has_changed = self.quorum.is_none_or(|clock| clock.is_held != is_held);
        // An outage is timed only while some member is down.
        let is_nobody_down = !is_held && self.down_since.is_empty();
        if has_changed || is_nobody_down {
            self.quorum = Some(QuorumClock {
                is_held,
                since: now,
            });
        }
    }
}
