//! Copies into the ledger what others decide: etcd's member list, where Pods are scheduled,
//! and which rotation the Secrets have followed.

use etcd_operator_etcd::Peer;

use crate::{
    model::{Loss, Stage},
    plan::{
        decision::{Decision, Write},
        view::{MemberView, Quorum, View},
    },
};

/// Membership calls are never recorded directly, so a lost reply or a crash after one changes
/// nothing.
///
/// With a quorum, the rules after this one can count on every member that is not merely reserved
/// being in etcd's list, under its recorded ID.
pub fn follow_etcd(view: &View) -> Option<Decision> {
    let quorum = view.quorum?;
    for member in &view.members {
        let peer = quorum.peer_of(member.record);
        let id = peer.map(|peer| peer.id).or(member.record.id);
        let stage = match peer {
            Some(peer) => stage_if_listed(view, quorum, member, peer),
            None => stage_if_unlisted(member),
        };
        if stage != member.record.stage || id != member.record.id {
            let write = Write::record_member(view, member, |record| {
                record.stage = stage.clone();
                record.id = id;
            });
            return Some(write.quietly());
        }
    }
    None
}

fn stage_if_listed(view: &View, quorum: Quorum, member: &MemberView, peer: &Peer) -> Stage {
    // Having a name means having started, so every stage but the first seals it.
    if peer.name.is_empty() && !member.record.votes() {
        let peers = initial_cluster(view, quorum);
        Stage::Joining { peers }
    } else if peer.is_learner {
        Stage::Learner
    } else if member.record.stage == Stage::Leaving {
        Stage::Leaving
    } else {
        Stage::Voter
    }
}

fn stage_if_unlisted(member: &MemberView) -> Stage {
    // A blank volume is kept like any other, since its successor may find none but that.
    let has_no_data = member.loss == Some(Loss::MissedFounding);
    if member.record.stage == Stage::Reserved {
        Stage::Reserved
    } else if member.record.votes() && !has_no_data {
        Stage::Retired
    } else {
        Stage::Discarded
    }
}

/// etcd refuses to join with any list but the present one, so this is kept current until the member
/// has started.
fn initial_cluster(view: &View, quorum: Quorum) -> String {
    let entry = |peer: &Peer| {
        let mut records = view.members.iter().map(|member| member.record);
        match records.find(|record| record.peer_url == peer.peer_url) {
            Some(record) => record.initial_cluster_entry(),
            None => entries_of_other(view, peer),
        }
    };
    let entries: Vec<_> = quorum.peers.iter().map(entry).collect();
    entries.join(",")
}

fn entries_of_other(view: &View, peer: &Peer) -> String {
    let take_over = view.header.take_over.as_ref();
    let urls = match take_over.and_then(|record| record.outsider(peer)) {
        Some(outsider) => outsider.peer_urls.as_slice(),
        None => std::slice::from_ref(&peer.peer_url),
    };
    let entries: Vec<_> = urls
        .iter()
        .map(|url| format!("{:x}={url}", peer.id))
        .collect();
    entries.join(",")
}

/// Records each member's node, after which a missing volume counts as a lost one.
pub fn follow_scheduler(view: &View) -> Option<Decision> {
    for member in view.members.iter().chain(&view.founders) {
        if let Some(pod) = member.pod
            && pod.node.is_some()
            && pod.node != member.record.node
        {
            let write = Write::record_member(view, member, |record| record.node = pod.node.clone());
            return Some(write.quietly());
        }
    }
    None
}

/// Records that the `rotate-ca` annotation has been acted on, so that it is no consent later.
pub fn follow_rotation(view: &View) -> Option<Decision> {
    let request = view.want.protection.answered_rotation.as_ref()?;
    if view.header.answered_rotation.as_ref() == Some(request) {
        return None;
    }
    let write = Write::record(view, |ledger| {
        ledger.header_mut().answered_rotation = Some(request.clone());
    });
    Some(write.quietly())
}
