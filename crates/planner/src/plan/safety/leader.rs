//! When leadership may be moved: only away from a member that is about to be disrupted.

use etcd_operator_etcd::Peer;

use crate::{
    model::Stage,
    plan::view::{MemberView, Quorum, View},
};

/// Proof that the leader may hand over. Outside a take-over it comes only from the proof that the
/// leader itself may be evicted, defragmented or removed.
pub struct MayMoveLeader<'a> {
    leader: &'a str,
    next_leader_id: u64,
}

impl<'a> MayMoveLeader<'a> {
    /// `None` unless the member leads, its etcd can hand over, and another voter can take over.
    pub(super) fn away_from(view: &View, member: &MemberView<'a>) -> Option<Self> {
        let version = member.pod.and_then(|pod| pod.version);
        let can_hand_over = version.is_none_or(|version| version.can_move_leader());
        // One whose disk hangs goes on saying that it leads, long after the others have moved on.
        if !member.leads() || !member.healthy || !can_hand_over {
            return None;
        }
        // One that is on target already will not have to hand over again in this rollout.
        let next_leader = view
            .voters()
            .filter(|voter| voter.name() != member.name() && can_lead(voter))
            .max_by_key(|voter| view.is_on_target(voter))?;
        Some(Self {
            leader: member.name(),
            next_leader_id: next_leader.record.id?,
        })
    }

    /// During a take-over, away from the side whose members are about to be removed. `None` unless
    /// the leader has answered, and one of `successors` serves.
    pub fn across(view: &View<'a>, successors: &[&Peer]) -> Option<Self> {
        let quorum = view.quorum.filter(Quorum::is_via_leader)?;
        let mut voters = successors.iter().filter(|peer| !peer.is_learner);
        Some(Self {
            leader: quorum.via,
            next_leader_id: voters.find(|peer| view.serves(peer))?.id,
        })
    }

    pub fn leader(&self) -> &'a str {
        self.leader
    }

    pub fn next_leader_id(&self) -> u64 {
        self.next_leader_id
    }
}

fn can_lead(voter: &MemberView) -> bool {
    voter.healthy && voter.loss.is_none() && voter.record.stage == Stage::Voter
}
