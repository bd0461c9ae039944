//! What the controller keeps between passes over one cluster. Losing it only delays things.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;

use crate::{
    model::{Action, Clocks, Observation, Subject},
    original_metrics::Edition,
};

const RETRY_REFUSED_AFTER: Duration = Duration::from_secs(5);
/// Bounds how long a change made by hand to a declared user or role lasts.
const RECHECK_ACCOUNTS_AFTER: Duration = Duration::from_secs(600);
const MOST_DOUBLINGS: u32 = 8;
/// More often than this in a row, an action is being undone by someone else.
const MOST_REPEATS: u32 = 10;

#[derive(Default)]
pub struct Memory {
    /// Of the cluster as it was last seen.
    pub edition: Option<Edition>,
    /// The last pass wrote something, so the caches are behind.
    pub in_flight: bool,
    clocks: Clocks,
    generation: i64,
    /// Each with the time at which to try again.
    refusals: BTreeMap<Subject, (Timestamp, String)>,
    failed_defragmentations: u32,
    repeated: Option<(Action, u32)>,
    /// The passes in a row that wrote Secrets.
    pub secret_writes: u32,
    accounts_set: Option<((u64, u64), Timestamp)>,
    next_comparison: Option<(Duration, Timestamp)>,
}

impl Memory {
    /// A cluster that is deleted and created again starts with none.
    pub fn belong_to(&mut self, edition: Option<Edition>) {
        if self.edition.as_ref().map(|(uid, _)| uid) != edition.as_ref().map(|(uid, _)| uid) {
            *self = Self {
                in_flight: self.in_flight,
                ..Self::default()
            };
        }
        self.edition = edition;
    }

    /// Adds what is remembered to what was just seen.
    pub fn inform(&mut self, seen: &mut Observation) {
        self.clocks.advance(seen);
        seen.clocks = self.clocks.clone();
        let edited = std::mem::replace(&mut self.generation, seen.desired.generation)
            != seen.desired.generation;
        self.refusals
            .retain(|_, (until, _)| !edited && seen.now < *until);
        if edited {
            self.failed_defragmentations = 0;
        }
        seen.refused = self
            .refusals
            .iter()
            .map(|(subject, (_, why))| (subject.clone(), why.clone()))
            .collect();
        seen.accounts_set = self
            .accounts_set
            .filter(|(_, until)| seen.now < *until)
            .map(|(what, _)| what);

        let interval = seen.desired.hash_check_interval;
        if self
            .next_comparison
            .is_none_or(|(scheduled_with, _)| scheduled_with != interval)
        {
            self.schedule_comparison(interval, seen.now);
        }
    }

    pub fn refuse(&mut self, subject: Subject, why: String) {
        let (pause, why) = match &subject {
            // Each try stalls the member, and may fill its disk.
            Subject::Defragmentation(member) => {
                self.failed_defragmentations =
                    (self.failed_defragmentations + 1).min(MOST_DOUBLINGS);
                (
                    RETRY_REFUSED_AFTER * (1 << self.failed_defragmentations),
                    format!("cannot defragment {member}: {why}"),
                )
            }
            _ => (RETRY_REFUSED_AFTER, why),
        };
        self.refusals
            .insert(subject, (Timestamp::now() + pause, why));
    }

    /// Counts the action, and says whether it has had no effect too many times.
    pub fn is_futile(&mut self, action: &Action) -> bool {
        let before = self
            .repeated
            .take()
            .filter(|(last, _)| last == action)
            .map_or(0, |(_, count)| count);
        self.repeated = (before < MOST_REPEATS).then(|| (action.clone(), before + 1));
        self.repeated.is_none()
    }

    pub fn are_secret_writes_futile(&mut self) -> bool {
        self.secret_writes += 1;
        self.secret_writes > MOST_REPEATS
    }

    pub fn forget_accounts(&mut self) {
        self.accounts_set = None;
    }

    pub fn note_accounts(&mut self, seen: &Observation, via: &str) {
        let cluster_id = seen
            .probes
            .get(via)
            .and_then(|probe| probe.report())
            .map(|report| report.status.cluster_id);
        self.accounts_set = cluster_id
            .zip(seen.desired.protection.accounts)
            .map(|what| (what, seen.now + RECHECK_ACCOUNTS_AFTER));
    }

    pub fn forget_repeats(&mut self) {
        self.repeated = None;
    }

    pub fn is_comparison_due(&self) -> bool {
        self.next_comparison
            .is_some_and(|(interval, at)| !interval.is_zero() && Timestamp::now() >= at)
    }

    /// At a random point, so that hundreds of clusters do not all read their whole databases at once.
    pub fn schedule_comparison(&mut self, interval: Duration, now: Timestamp) {
        let at = now
            .saturating_add(interval.mul_f64(0.5 + fastrand::f64() / 2.0))
            .unwrap_or(Timestamp::MAX);
        self.next_comparison = Some((interval, at));
    }
}
