//! When a PVC may be deleted: only once its member is out of the cluster.

use super::quorum::all_voters_healthy;
use crate::{
    model::{Member, Stage},
    plan::view::{MemberView, View},
};

/// Proof that the data on a PVC will not be needed again.
pub struct MayDeletePvc<'a> {
    name: &'a str,
}

impl<'a> MayDeletePvc<'a> {
    /// Its member was discarded, with nothing worth keeping.
    pub fn discarded(member: &'a Member) -> Option<Self> {
        let name = &member.name;
        (member.stage == Stage::Discarded).then_some(Self { name })
    }

    /// Its member is retired, and the present members have proven that they can do without it.
    pub fn superseded(view: &View, member: &'a Member) -> Option<Self> {
        let name = &member.name;
        let is_safe = member.stage == Stage::Retired && voters_hold_the_data(view);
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
