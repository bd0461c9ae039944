//! When a member may be defragmented, which stalls it.

use etcd_operator_etcd::Alarm;

use super::{
    leader::MayMoveLeader,
    quorum::{all_voters_healthy, may_disrupt},
};
use crate::plan::view::{MemberView, View};

/// Proof that a member may stop serving for as long as a defragmentation takes.
pub struct MayDefragment<'a> {
    member: &'a MemberView<'a>,
}

impl<'a> MayDefragment<'a> {
    /// The cluster is whole, and no backup is reading the member.
    pub fn while_whole(view: &View, member: &'a MemberView<'a>) -> Option<Self> {
        let is_safe = may_disrupt(view) && !is_being_backed_up(view, member);
        is_safe.then_some(Self { member })
    }

    /// The cluster takes no writes anyway, every voter is healthy, and no backup is reading the
    /// member.
    pub fn while_full(view: &View, member: &'a MemberView<'a>) -> Option<Self> {
        let is_full = view.quorum?.has_alarm(Alarm::NoSpace);
        let is_safe = is_full && all_voters_healthy(view) && !is_being_backed_up(view, member);
        is_safe.then_some(Self { member })
    }

    /// If the member leads, the proof for handing over first.
    pub fn hand_over(&self, view: &View) -> Option<MayMoveLeader<'a>> {
        MayMoveLeader::away_from(view, self.member)
    }

    pub fn name(&self) -> &'a str {
        self.member.name()
    }
}

/// A defragmentation would block the member until the snapshot's upload ends.
pub fn is_being_backed_up(view: &View, member: &MemberView) -> bool {
    view.seen.members_being_backed_up.contains(member.name())
}
