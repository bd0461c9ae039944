//! Makes edited copies of the ledger, and records for new members.

use std::sync::Arc;

use etcd_operator_api::names::MEMBER_SUFFIX_LENGTH;

use super::{MemberView, View};
use crate::model::{Action, Ledger, Member, Stage};

/// No vowels, so that no name spells a word.
const NAME_LETTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";

impl View<'_> {
    /// The ledger after a change: next in sequence, and holding just the settings that are in use.
    pub fn edited(&self, change: impl FnOnce(&mut Ledger)) -> Ledger {
        let mut ledger = self.ledger.clone();
        change(&mut ledger);
        if ledger.header.lineage.is_empty() {
            ledger.header_mut().lineage = self.random_name(0);
        }
        ledger.format = ledger.least_format();
        ledger.sequence += 1;

        // The change may have given a member the spec's settings.
        let digest = self.want.settings_digest.clone();
        ledger.settings.insert(digest, self.want.settings.clone());
        let members = &ledger.members;
        let is_in_use = |digest: &String| members.iter().any(|member| member.settings == *digest);
        ledger.settings.retain(|digest, _| is_in_use(digest));
        ledger
    }

    /// The action that stores a change of the ledger.
    pub fn record(&self, change: impl FnOnce(&mut Ledger)) -> Action {
        Action::Record(self.edited(change))
    }

    /// The action that stores a change of one member's record.
    pub fn record_member(&self, member: &MemberView, change: impl Fn(&mut Member)) -> Action {
        self.record(|ledger| ledger.change(|record| record.name == member.name(), change))
    }

    /// The action that adds a member to the ledger, and so reserves its name.
    pub fn record_new(&self, member: Member) -> Action {
        self.record(|ledger| ledger.members.push(Arc::new(member)))
    }

    /// Random letters. One observation gives the same ones for the same `nth`.
    pub fn random_name(&self, nth: usize) -> String {
        let mut random = fastrand::Rng::with_seed(self.seen.entropy.wrapping_add(nth as u64));
        (0..MEMBER_SUFFIX_LENGTH)
            .map(|_| char::from(NAME_LETTERS[random.usize(..NAME_LETTERS.len())]))
            .collect()
    }

    /// A member under a fresh name, with what the spec now asks for. `None` until the storage is
    /// known.
    pub fn new_member(&self, nth: usize) -> Option<Member> {
        let name = format!("{}-{}", self.want.name, self.random_name(nth));
        let token = match &self.header.history {
            Some(history) => history.token.clone(),
            None => String::new(),
        };
        Some(Member {
            token,
            stage: Stage::Reserved,
            standing: false,
            id: None,
            peer_url: self.want.peer_url(&name, self.address_for_joiners()),
            version: self.course.version,
            settings: self.want.settings_digest.clone(),
            storage: self.storage()?.clone(),
            node: None,
            replaces: None,
            rebuild: None,
            condemned: None,
            recorded_at: self.seen.now,
            adopted: false,
            name,
        })
    }
}
