//! Plans the writes that bring keys back into a running cluster. No network.
//!
//! The plan compares the backup with the cluster at one revision, the *baseline*. A key that anyone
//! changes after that is [`Touched`], and is never written. That holds for an undo's own writes too,
//! so one that is started again makes the same plan, and finds what it has done already.

use std::collections::{BTreeMap, HashMap};

use bytes::Bytes;
use etcd_operator_api::key_restore::{KeyCounts, KeyRestoreMode};
use etcd_operator_database::{Entry, Keyspace, Scope};
use etcd_operator_etcd::{ConditionalWrite, Revision, StoredKey};
use sha2::{Digest, Sha256};

use crate::{error::Error, protocol::Action};

/// Stands for a value, so that values need not be kept in memory.
type ValueDigest = [u8; 32];

/// What bbolt and etcd add to each record.
const RECORD_OVERHEAD: u64 = 64;
const PAGE_BYTES: u64 = 4096;

/// The cluster's keys at the baseline.
#[derive(Default)]
pub struct Baseline(BTreeMap<Bytes, LiveKey>);

struct LiveKey {
    mod_revision: i64,
    value: ValueDigest,
    has_lease: bool,
}

impl Baseline {
    /// Takes in one more key.
    pub fn add(&mut self, stored: StoredKey) {
        let live = LiveKey {
            mod_revision: stored.mod_revision,
            value: Sha256::digest(&stored.value).into(),
            has_lease: stored.lease != 0,
        };
        self.0.insert(stored.key.into(), live);
    }
}

/// What is to be done to one key.
pub struct Step {
    /// The key.
    pub key: Bytes,
    /// `Create`, `Update`, `Delete` or `Skip`.
    pub action: Action,
    /// `None` if the backup lacks the key.
    wanted: Option<Wanted>,
    /// At the baseline. Zero if the key did not exist.
    seen_mod_revision: i64,
}

struct Wanted {
    entry: Entry,
    value: ValueDigest,
}

impl Step {
    /// The write, which fails if the key is not as it was at the baseline.
    pub fn write(&self, past: &Keyspace) -> Result<ConditionalWrite, Error> {
        let value = self.wanted.as_ref().map(|wanted| past.value(&wanted.entry));
        Ok(ConditionalWrite {
            key: self.key.clone(),
            value: value.transpose()?,
            seen_mod_revision: self.seen_mod_revision,
        })
    }

    /// About what it adds to a request.
    pub fn request_bytes(&self) -> u64 {
        let wanted = self.wanted.as_ref();
        let record = wanted.map_or(0, |wanted| wanted.entry.stored_bytes());
        record + 2 * self.key.len() as u64
    }

    /// At most what it adds to the database, where the rest of its last page may go unused.
    pub fn database_bytes(&self) -> u64 {
        let record = self.request_bytes() + RECORD_OVERHEAD;
        record + record.min(PAGE_BYTES)
    }
}

/// The steps of an undo.
pub struct Plan {
    /// In the order of their keys.
    pub steps: Vec<Step>,
    /// How many more keys the mode `Exact` would reset or delete.
    pub left_to_exact: usize,
}

impl Plan {
    /// Both sides must have just the keys of the prefixes.
    pub fn new(past: &Keyspace, baseline: Baseline, mode: KeyRestoreMode) -> Result<Self, Error> {
        let mut live_keys = baseline.0;
        let mut steps = Vec::new();
        for (key, entry) in past.entries() {
            let wanted = Wanted {
                entry: *entry,
                value: Sha256::digest(past.value(entry)?).into(),
            };
            let key = Bytes::copy_from_slice(key);
            let live = live_keys.remove(&key);
            steps.extend(step(key, Some(wanted), live));
        }
        for (key, live) in live_keys {
            steps.extend(step(key, None, Some(live)));
        }
        steps.sort_unstable_by(|one, other| one.key.cmp(&other.key));

        let mut left_to_exact = 0;
        if mode == KeyRestoreMode::Missing {
            let is_forced = |step: &&Step| matches!(step.action, Action::Update | Action::Delete);
            left_to_exact = steps.iter().filter(is_forced).count();
            steps.retain(|step| step.seen_mod_revision == 0);
        }
        Ok(Self {
            steps,
            left_to_exact,
        })
    }
}

/// `None` for a key that has the value that it had.
fn step(key: Bytes, wanted: Option<Wanted>, live: Option<LiveKey>) -> Option<Step> {
    // A lock must not return without its holder, nor be taken from the one that it has now.
    let had_lease = wanted.as_ref().is_some_and(|then| then.entry.lease != 0);
    let has_lease = live.as_ref().is_some_and(|now| now.has_lease);
    let action = match (&wanted, &live) {
        (Some(then), Some(now)) if then.value == now.value => return None,
        _ if had_lease || has_lease => Action::Skip,
        (Some(_), Some(_)) => Action::Update,
        (Some(_), None) => Action::Create,
        (None, _) => Action::Delete,
    };
    Some(Step {
        key,
        action,
        wanted,
        seen_mod_revision: live.map_or(0, |now| now.mod_revision),
    })
}

/// The keys that anyone has changed since the baseline.
pub struct Touched {
    scope: Scope,
    first_changes: HashMap<Box<[u8]>, FirstChange>,
    /// The last revision that has been noted.
    pub revision: i64,
}

#[derive(PartialEq)]
enum FirstChange {
    Put(ValueDigest),
    PutWithLease,
    Deletion,
}

impl Touched {
    /// None yet.
    pub fn since(baseline: i64, scope: Scope) -> Self {
        Self {
            scope,
            first_changes: HashMap::new(),
            revision: baseline,
        }
    }

    /// Takes in the cluster's next revision.
    pub fn note(&mut self, revision: &Revision) {
        for change in &revision.changes {
            let key = &change.key[..];
            if !self.scope.contains(key) || self.first_changes.contains_key(key) {
                continue;
            }
            let first = match &change.value {
                None => FirstChange::Deletion,
                Some(_) if change.lease != 0 => FirstChange::PutWithLease,
                Some(value) => FirstChange::Put(Sha256::digest(value).into()),
            };
            self.first_changes.insert(key.into(), first);
        }
        self.revision = revision.number;
    }

    /// What has become of a step. `None` while it is still to be written.
    pub fn outcome(&self, step: &Step) -> Option<Outcome> {
        if step.action == Action::Skip {
            return Some(Outcome::Leased);
        }
        let intended = match &step.wanted {
            Some(wanted) => FirstChange::Put(wanted.value),
            None => FirstChange::Deletion,
        };
        if *self.first_changes.get(&step.key[..])? == intended {
            Some(Outcome::Done)
        } else {
            Some(Outcome::WrittenByAnother)
        }
    }
}

/// How a step ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    /// The key got what the backup has.
    Done,
    /// It had a lease, or has one.
    Leased,
    /// A client wrote it first.
    WrittenByAnother,
    /// etcd refuses a request of its size.
    TooLarge,
}

/// The outcomes of the steps so far.
#[derive(Debug, Default)]
pub struct Tally {
    /// As status has them.
    pub keys: KeyCounts,
    /// Of the skipped keys, those with a lease.
    pub leased: i64,
    /// Of the skipped keys, those that etcd refused.
    pub too_large: i64,
}

impl Tally {
    /// Counts one step.
    pub fn add(&mut self, step: &Step, outcome: Outcome) {
        let count = match (outcome, step.action) {
            (Outcome::Done, Action::Create) => &mut self.keys.created,
            (Outcome::Done, Action::Update) => &mut self.keys.updated,
            (Outcome::Done, _) => &mut self.keys.deleted,
            _ => &mut self.keys.skipped,
        };
        *count += 1;
        self.leased += i64::from(outcome == Outcome::Leased);
        self.too_large += i64::from(outcome == Outcome::TooLarge);
    }

    /// Of the skipped keys, those that a client wrote meanwhile.
    pub fn written_by_others(&self) -> i64 {
        self.keys.skipped - self.leased - self.too_large
    }
}

#[cfg(test)]
mod tests {
    use etcd_operator_etcd::Change;

    use super::*;

    fn live(value: &str, has_lease: bool) -> Option<LiveKey> {
        Some(LiveKey {
            mod_revision: 5,
            value: Sha256::digest(value).into(),
            has_lease,
        })
    }

    /// The outcome of deleting the key `new`, after these changes to it.
    fn outcome_after(values: &[Option<&'static str>]) -> Option<Outcome> {
        let mut touched = Touched::since(5, Scope::All);
        for value in values {
            let change = Change {
                key: "new".into(),
                value: value.map(Into::into),
                lease: 0,
            };
            touched.note(&Revision {
                changes: vec![change],
                ..Revision::default()
            });
        }
        touched.outcome(&step("new".into(), None, live("1", false)).unwrap())
    }

    #[test]
    fn the_first_change_after_the_baseline_settles_a_key_for_good() {
        assert_eq!(outcome_after(&[]), None);
        assert_eq!(outcome_after(&[None, Some("again")]), Some(Outcome::Done));
        assert_eq!(
            outcome_after(&[Some("2"), None]),
            Some(Outcome::WrittenByAnother)
        );
    }

    #[test]
    fn a_lock_that_was_taken_since_stays_with_its_holder() {
        let lock = step("lock".into(), None, live("holder", true)).unwrap();
        assert_eq!(lock.action, Action::Skip);
    }
}
