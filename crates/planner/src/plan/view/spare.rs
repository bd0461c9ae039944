//! Whether a new member lacks a volume, and whose it could take over.

use std::time::Duration;

use super::{MemberView, View};
use crate::model::{Member, NodeState, Shortage, Stage, Subject};

/// How long a new member goes without a volume before none is taken to be on its way.
const VOLUME_PATIENCE: Duration = Duration::from_secs(15);
/// The same, where the scheduler cannot tell whether a provisioner is at work.
const BINDING_PATIENCE: Duration = Duration::from_secs(180);

impl<'a> View<'a> {
    /// Whether the member has never had a volume, because there is none or a quota refuses its PVC.
    pub(crate) fn finds_no_volume(&self, member: &MemberView) -> bool {
        if member.has_bound_pvc() || member.reuses_pvc() {
            return false;
        }
        let waited = self.since(member.record.recorded_at);
        let is_refused = member.claim.is_none() && self.is_refused(Subject::Claim, member);
        if is_refused || member.lacks(Shortage::Volume) {
            // In a recovery the founder has waited already, and its joiners need not each do so.
            let is_known_to_be_short = member.record.stage != Stage::Voter
                && member.lacks(Shortage::Volume)
                && self.members.iter().any(MemberView::reuses_pvc);
            return waited >= VOLUME_PATIENCE || is_known_to_be_short;
        }
        member.lacks(Shortage::Binding) && waited >= BINDING_PATIENCE
    }

    /// The member's PVC, if that would do for a new member.
    pub(crate) fn reusable_pvc(&self, member: &'a Member) -> Option<&'a str> {
        let name = self.ledger.pvc_name(&member.name);
        let pvc = self.seen.claims.get(name)?;
        let is_sound = pvc.capacity_bytes.is_some() && !pvc.terminating && !pvc.lost;
        // An adopted member's files belong to another user.
        let is_suitable = self.storage() == Some(&member.storage) && !member.adopted;
        let node = self.seen.topology.get(member.node.as_ref()?)?;
        (is_sound && is_suitable && node.state == NodeState::Ready).then_some(name)
    }

    /// A PVC that only former members have data on, and that would do for a new member.
    pub(crate) fn vacated_pvc(&self) -> Option<&'a str> {
        let is_out = |name: &str| self.ledger.member(name).is_some_and(|user| user.is_out());
        let members = self.ledger.members.iter();
        let mut reusable = members.filter_map(|member| self.reusable_pvc(member));
        reusable.find(|pvc| self.ledger.users_of(pvc).all(is_out))
    }
}
