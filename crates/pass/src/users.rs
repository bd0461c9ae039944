//! Sets many users a few at a time. Each costs etcd a bcrypt, and all of them in one pass would
//! keep the operator from looking at the cluster for a minute.

use std::ops::Range;

use etcd_operator_planner::model::Observation;

use crate::describe::Look;

const USERS_PER_PIECE: usize = 8;

/// One round through the users, from the first to the last.
#[derive(Default)]
pub struct Round {
    /// The digest of the accounts that are being set, and the token of the members that get them.
    target: Target,
    /// The position of the first user that has not been tried.
    next: usize,
    /// A piece has just been done, and the planner has not come to a wait since.
    pub is_pausing: bool,
    /// The first failure. It does not end the round, or one user could keep all later ones unset.
    failure: Option<String>,
}

#[derive(Default, PartialEq)]
struct Target {
    digest: Option<u64>,
    history: Option<String>,
}

impl Target {
    fn of(seen: &Observation) -> Self {
        let header = seen.ledger.as_ref().map(|ledger| &ledger.header);
        let history = header.and_then(|header| match &header.founding {
            Some(founding) => Some(&founding.token),
            None => Some(&header.history.as_ref()?.token),
        });
        Self {
            digest: seen.desired.protection.accounts,
            history: history.cloned(),
        }
    }
}

impl Round {
    /// Starts over if the accounts, or the members that are to get them, have changed.
    pub fn follow(&mut self, seen: &Observation) {
        if self.next > 0 && self.target != Target::of(seen) {
            *self = Self::default();
        }
    }

    /// The positions of the users to set next.
    pub fn piece(&self) -> Range<usize> {
        self.next..self.next + USERS_PER_PIECE
    }

    /// Takes the outcome of a piece. After the last, returns that of the whole round.
    pub fn advance(
        &mut self,
        look: &Look,
        outcome: Result<(), String>,
    ) -> Option<Result<(), String>> {
        let accounts = look.security.accounts.as_ref();
        let enabled = accounts.filter(|accounts| accounts.enabled);
        let users = enabled.map_or(0, |accounts| accounts.users.len());
        self.failure = self.failure.take().or(outcome.err());
        self.next = self.piece().end;
        if self.next < users {
            self.target = Target::of(&look.seen);
            self.is_pausing = true;
            return None;
        }
        Some(std::mem::take(self).failure.map_or(Ok(()), Err))
    }
}
