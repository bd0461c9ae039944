//! How long things have been as they are.
//!
//! These live in memory. A restart sets them back to zero, which can only delay a replacement.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;

use super::{Observation, Probe};

#[derive(Clone, Debug, Default)]
pub struct Clocks {
    down_since: BTreeMap<String, Timestamp>,
    answering_since: BTreeMap<String, Timestamp>,
    /// Whether there is a quorum, and since when.
    quorum: Option<(bool, Timestamp)>,
    /// Since when a recovery has been agreed to while there is a quorum.
    idle_consent: Option<Timestamp>,
}

pub fn elapsed(since: Timestamp, now: Timestamp) -> Duration {
    now.duration_since(since).try_into().unwrap_or_default()
}

impl Clocks {
    pub fn advance(&mut self, seen: &Observation) {
        let Some(ledger) = &seen.ledger else { return };
        let mut has_quorum = false;
        self.down_since
            .retain(|name, _| ledger.member(name).is_some());
        self.answering_since
            .retain(|name, _| seen.probes.contains_key(name));
        for member in ledger
            .members
            .iter()
            .filter(|member| ledger.is_current(member))
        {
            // A hibernating member is not down, and must not be found overdue when it wakes.
            let asleep = seen.desired.size == 0 && seen.pods.is_empty();
            let probe = seen.probes.get(&member.name);
            if probe.is_some() && !self.answering_since.contains_key(&member.name) {
                self.answering_since.insert(member.name.clone(), seen.now);
            }
            has_quorum |= probe.is_some_and(Probe::serves) && member.votes();
            if probe.is_some_and(Probe::has_leader) || asleep {
                self.down_since.remove(&member.name);
            } else if !self.down_since.contains_key(&member.name) {
                self.down_since.insert(member.name.clone(), seen.now);
            }
        }
        let is_idle = has_quorum && seen.desired.recover_on_request.is_some();
        self.idle_consent = is_idle.then(|| self.idle_consent.unwrap_or(seen.now));
        if self.quorum.is_none_or(|(had, _)| had != has_quorum)
            || self.down_since.is_empty() && !has_quorum
        {
            self.quorum = Some((has_quorum, seen.now));
        }
    }

    pub fn down_for(&self, member: &str, now: Timestamp) -> Duration {
        self.down_since
            .get(member)
            .map_or(Duration::ZERO, |since| elapsed(*since, now))
    }

    pub fn answering_for(&self, member: &str, now: Timestamp) -> Duration {
        self.answering_since
            .get(member)
            .map_or(Duration::ZERO, |since| elapsed(*since, now))
    }

    pub fn idle_consent_for(&self, now: Timestamp) -> Duration {
        self.idle_consent
            .map_or(Duration::ZERO, |since| elapsed(since, now))
    }

    /// For how long there has, or has not, been a quorum.
    pub fn quorum_for(&self, held: bool, now: Timestamp) -> Duration {
        self.quorum
            .filter(|(has, _)| *has == held)
            .map_or(Duration::ZERO, |(_, since)| elapsed(since, now))
    }
}
