//! How long things have been as they are.

use std::{collections::BTreeMap, mem::Discriminant, time::Duration};

use jiff::Timestamp;

use super::objects::Run;

/// A first snapshot that is slower than this, after its first minute, is taken to hang.
const LEAST_SNAPSHOT_BYTES_PER_SECOND: u64 = 1 << 20;

/// The timers that are kept from one observation to the next.
///
/// These live in memory. A restart sets them back to zero, which can only delay a replacement.
#[derive(Clone, Debug, Default)]
pub struct Clocks {
    down_since: BTreeMap<String, Timestamp>,
    answering_since: BTreeMap<String, Timestamp>,
    lags: BTreeMap<String, LeastLag>,
    symptoms: BTreeMap<String, SymptomClock>,
    quorum: Option<QuorumClock>,
    /// Since when a recovery has been agreed to while there is a quorum.
    idle_consent: Option<Timestamp>,
}

/// The closest that a member has come to the others since it last served, and when that was.
#[derive(Clone, Copy, Debug)]
struct LeastLag {
    revisions: i64,
    /// The others' revision at that time.
    goal: i64,
    since: Timestamp,
}

/// The way in which a member is down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Symptom {
    /// `None` if it has no Pod.
    pub run: Option<Discriminant<Run>>,
    pub answers: bool,
}

#[derive(Clone, Copy, Debug)]
struct SymptomClock {
    symptom: Symptom,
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

    /// For how long the member has been down in the way that it is now.
    pub(crate) fn down_alike_for(&self, member: &str, now: Timestamp) -> Duration {
        reading(self.symptoms.get(member).map(|clock| clock.since), now)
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
        self.symptoms.retain(|name, _| is_member(name));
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

    pub(super) fn note_symptom(&mut self, member: &str, symptom: Symptom, now: Timestamp) {
        let clock = self.symptoms.get(member);
        if clock.is_none_or(|clock| clock.symptom != symptom) {
            let clock = SymptomClock {
                symptom,
                since: now,
            };
            self.symptoms.insert(member.to_owned(), clock);
        }
    }

    pub(super) fn note_up(&mut self, member: &str) {
        self.symptoms.remove(member);
        self.down_since.remove(member);
    }

    /// Only a new low counts as progress. Behind a slow disk, the lag rises and falls for ever.
    pub(super) fn note_lag(&mut self, member: &str, own: i64, latest: i64, now: Timestamp) {
        let revisions = latest - own;
        let least = self.lags.get(member);
        if least.is_none_or(|least| revisions < least.revisions) {
            let lag = LeastLag {
                revisions,
                goal: latest,
                since: now,
            };
            self.lags.insert(member.to_owned(), lag);
        }
    }

    /// A learner proves nothing by a read, and under load it is always a little behind. It keeps up
    /// for as long as it gets to where the others were.
    pub(super) fn note_learner(&mut self, member: &str, own: i64, latest: i64, now: Timestamp) {
        let has_kept_up = self.lags.get(member).is_some_and(|lag| own >= lag.goal);
        if has_kept_up {
            self.note_no_lag(member);
        }
        if own < latest {
            self.note_lag(member, own, latest, now);
        }
    }

    /// A joiner's revision stays at 1 until its first snapshot has arrived, so it shows no
    /// progress. Its clock starts once even a slow transfer would be over.
    pub(super) fn note_first_snapshot(
        &mut self,
        member: &str,
        latest: i64,
        db_bytes: u64,
        now: Timestamp,
    ) {
        let transfer = Duration::from_secs(60 + db_bytes / LEAST_SNAPSHOT_BYTES_PER_SECOND);
        let due = now.checked_add(transfer).unwrap_or(Timestamp::MAX);
        self.note_lag(member, 1, latest, due);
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

#[cfg(test)]
mod tests {
    use super::*;

    /// The learner's clock after looks that are ten seconds apart, of its and the others' revision.
    fn stalled_seconds(looks: &[[i64; 2]]) -> u64 {
        let mut clocks = Clocks::default();
        let mut now = Timestamp::UNIX_EPOCH;
        for [own, latest] in looks {
            now += Duration::from_secs(10);
            clocks.note_learner("learner", *own, *latest, now);
        }
        clocks.stalled_for("learner", now).as_secs()
    }

    #[test]
    fn a_first_snapshot_has_time_for_its_size_and_no_more() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let mut clocks = Clocks::default();
        for (second, stalled) in [(0, 0), (1000, 0), (1084, 0), (1100, 16)] {
            clocks.note_first_snapshot("joiner", 500 + second, 1 << 30, at(second));
            assert_eq!(clocks.stalled_for("joiner", at(second)).as_secs(), stalled);
        }
        clocks.note_learner("joiner", 500, 1610, at(1110));
        clocks.note_learner("joiner", 1620, 1620, at(1120));
        assert!(clocks.stalled_for("joiner", at(1130)).is_zero());
    }

    #[test]
    fn a_learner_stalls_only_if_it_neither_keeps_up_nor_comes_closer() {
        assert_eq!(stalled_seconds(&[[7, 7], [7, 7], [7, 7]]), 0);
        assert_eq!(stalled_seconds(&[[9, 10], [18, 20], [27, 30]]), 0);
        assert_eq!(stalled_seconds(&[[1, 90], [30, 95], [60, 99]]), 0);
        assert_eq!(stalled_seconds(&[[9, 10], [9, 20], [9, 30]]), 20);
        assert_eq!(stalled_seconds(&[[1, 10], [2, 20], [3, 30]]), 20);
    }
}
