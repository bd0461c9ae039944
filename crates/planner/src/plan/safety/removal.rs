//! When a member may be taken out of etcd's member list.

use super::{
    leader::MayMoveLeader,
    quorum::{majority, unrecorded_voters},
};
use crate::plan::view::{MemberView, View};

/// Proof that the cluster can carry on without a member.
pub struct MayRemove<'a> {
    id: u64,
    /// Set if it is one of the ledger's voters, which may be the leader.
    voter: Option<&'a MemberView<'a>>,
}

impl<'a> MayRemove<'a> {
    /// It is one of the ledger's voters, and the rest keep a quorum.
    pub fn voter(view: &View, voter: &'a MemberView<'a>) -> Option<Self> {
        let others = view.voters().filter(|other| other.name() != voter.name());
        let remaining = others.clone().count() + unrecorded_voters(view);
        let healthy = others.filter(|other| other.healthy).count();
        // Giving up a working voter is a voluntary disruption, so nobody else may be down.
        let needed = if voter.healthy {
            remaining.max(1)
        } else {
            majority(remaining)
        };
        if healthy < needed {
            return None;
        }
        Some(Self {
            id: voter.record.id?,
            voter: Some(voter),
        })
    }

    /// It votes in etcd and not in the ledger, and the ledger's healthy voters are a majority of
    /// those that would remain.
    pub fn unrecorded_voter(view: &View, id: u64) -> Option<Self> {
        if view.voters().any(|voter| voter.record.id == Some(id)) {
            return None;
        }
        let remaining = view.voters().count() + unrecorded_voters(view) - 1;
        let healthy = view.voters().filter(|voter| voter.healthy).count();
        if healthy < majority(remaining) {
            return None;
        }
        Some(Self { id, voter: None })
    }

    /// etcd's own list says that it has no vote.
    pub fn learner(view: &View, id: u64) -> Option<Self> {
        let peer = view.quorum?.peers.iter().find(|peer| peer.id == id)?;
        peer.is_learner.then_some(Self { id, voter: None })
    }

    /// It is not one of the ledger's voters, and may go either as a learner or as an unrecorded
    /// voter.
    pub fn joiner_or_unknown(view: &View, id: u64) -> Option<Self> {
        Self::learner(view, id).or_else(|| Self::unrecorded_voter(view, id))
    }

    /// During a take-over, of any member: the rest keep a quorum, counting the outsiders.
    pub fn beside_outsiders(view: &View, id: u64) -> Option<Self> {
        let peers = view.quorum?.peers;
        let leaver = peers.iter().find(|peer| peer.id == id)?;
        let others = peers
            .iter()
            .filter(|peer| !peer.is_learner && peer.id != id);
        let remaining = others.clone().count();
        let healthy = others.filter(|peer| view.serves(peer)).count();
        let needed = if view.serves(leaver) {
            remaining.max(1)
        } else {
            majority(remaining)
        };
        (leaver.is_learner || healthy >= needed).then_some(Self { id, voter: None })
    }

    /// If the member leads, the proof for handing over first.
    pub fn hand_over(&self, view: &View) -> Option<MayMoveLeader<'a>> {
        MayMoveLeader::away_from(view, self.voter?)
    }

    pub fn id(&self) -> u64 {
        self.id
    }
}
