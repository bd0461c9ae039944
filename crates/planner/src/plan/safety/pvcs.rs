//! When a member's data may be deleted: only once that member is out of the cluster.

use super::quorum::all_voters_healthy;
use crate::{
    model::{Member, Stage},
    plan::view::{MemberView, View},
};

/// Proof that a member's data will not be needed again.
pub struct MayDeleteData<'a> {
    member: &'a str,
}

impl<'a> MayDeleteData<'a> {
    /// It was discarded, with nothing worth keeping. Or it is retired, and the present members have
    /// proven that they can do without it.
    pub fn of_former_member(view: &View, record: &'a Member) -> Option<Self> {
        let is_superseded = record.stage == Stage::Retired && voters_hold_the_data(view);
        let is_safe = record.stage == Stage::Discarded || is_superseded;
        let member = &record.name;
        is_safe.then_some(Self { member })
    }

    pub fn member(&self) -> &'a str {
        self.member
    }
}

/// Proof that none of the data on a PVC will be needed again.
pub struct MayDeletePvc<'a> {
    name: &'a str,
}

impl<'a> MayDeletePvc<'a> {
    /// That holds of each member that has used it.
    pub fn unneeded(view: &View, name: &'a str) -> Option<Self> {
        let members = view.ledger.members.iter();
        let mut users = members.filter(|member| view.ledger.pvc_name(&member.name) == name);
        let is_safe = users.all(|user| MayDeleteData::of_former_member(view, user).is_some());
        is_safe.then_some(Self { name })
    }

    pub fn name(&self) -> &'a str {
        self.name
    }
}

fn voters_hold_the_data(view: &View) -> bool {
    all_voters_healthy(view)
        && view.voters().count() >= view.size()
        && view.voters().all(has_data_of_its_own)
}

fn has_data_of_its_own(voter: &MemberView) -> bool {
    voter.loss.is_none()
        && !voter.is_losing_pvc()
        && voter.pod.is_some_and(|pod| !pod.borrows_claim)
}
