//! The outsiders, as etcd's member list and their own answers show them.

use std::time::Duration;

use etcd_operator_etcd::Peer;

use super::{MemberView, Quorum, View};
use crate::model::{Header, Observation, Outsider, Report};

/// An outsider that is still in the member list.
pub struct OutsiderView<'a> {
    /// What the ledger has of it.
    pub record: &'a Outsider,
    /// Its entry in the list.
    pub peer: &'a Peer,
    /// It has answered through the quorum.
    pub healthy: bool,
    /// For how long it has not, while there was a quorum.
    pub down_for: Duration,
}

/// The quorum as our members tell it, or during a take-over as the leader does, wherever that is.
/// A member passes some calls on to the leader, which would refuse another kind of token.
pub(super) fn quorum<'a>(
    seen: &'a Observation,
    header: &Header,
    members: &[MemberView<'a>],
) -> Option<Quorum<'a>> {
    let own = Quorum::among(members);
    if header.ongoing_take_over().is_none() && seen.deleted_at.is_none() {
        return own;
    }
    let cluster_id = header.history.as_ref().map(|history| history.cluster_id);
    let is_outsiders = |report: &Report| {
        let id = Some(report.status.member_id);
        cluster_id.is_none_or(|expected| expected == report.status.cluster_id)
            && members.iter().all(|member| member.record.id != id)
    };
    let outside = seen.outside.serving().filter_map(|(url, answer)| {
        let quorum = Quorum {
            via: url,
            report: &answer.report,
            peers: answer.report.members.as_deref()?,
        };
        is_outsiders(quorum.report).then_some(quorum)
    });
    // A Service leads elsewhere at the next call.
    let reaches_one = |quorum: &Quorum| {
        let mut outsiders = header.take_over.iter().flat_map(|record| &record.outsiders);
        outsiders.any(|outsider| outsider.client_url.as_deref() == Some(quorum.via))
    };
    outside
        .chain(own)
        .max_by_key(|quorum| (quorum.is_via_leader(), reaches_one(quorum)))
}

impl<'a> View<'a> {
    /// Those in the member list. Without a quorum none can be seen.
    pub fn outsiders(&self) -> impl Iterator<Item = OutsiderView<'a>> {
        let listed = self.quorum.map_or(&[][..], |quorum| quorum.peers);
        listed.iter().filter_map(|peer| {
            let down_for = self.seen.clocks.down_for(&peer.peer_url, self.seen.now);
            Some(OutsiderView {
                record: self.header.take_over.as_ref()?.outsider(peer)?,
                peer,
                healthy: self.serves(peer),
                down_for: down_for.min(self.quorum_held_for()),
            })
        })
    }

    /// Whether this entry of the member list is healthy, be it ours or an outsider.
    pub(crate) fn serves(&self, peer: &Peer) -> bool {
        let mut members = self.members.iter();
        if let Some(member) = members.find(|member| member.record.id == Some(peer.id)) {
            return member.healthy && member.loss.is_none();
        }
        let mut answers = self.seen.outside.serving();
        answers.any(|(_, answer)| answer.report.status.member_id == peer.id)
    }
}
