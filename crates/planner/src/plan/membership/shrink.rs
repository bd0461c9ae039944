//! Takes members out: voters that are lost, members that the ledger does not know, and voters that
//! are too many.

use etcd_operator_api::{names::MEMBER_SUFFIX_LENGTH, reason::ClusterEvent};
use etcd_operator_etcd::Peer;

use super::cause::{self, Cause};
use crate::{
    model::{Desired, Note, Reason, Stage},
    plan::{
        decision::{Decision, Write},
        safety::MayRemove,
        view::{MemberView, View},
    },
};

/// The next call on the way to removing a voter, if that is safe.
pub fn remove_voter(view: &View, voter: &MemberView, note: Note) -> Option<Decision> {
    let proof = MayRemove::voter(view, voter)?;
    if let Some(hand_over) = proof.hand_over(view) {
        return Some(Write::move_leader(hand_over).saying(note));
    }
    let write = Write::remove_member(view.quorum?, proof);
    Some(write.announcing(ClusterEvent::MemberRemoved, note))
}

/// Removes a voter that will never be of use again. Its place is then filled like any vacancy.
pub fn remove_lost(view: &View) -> Option<Decision> {
    view.voters().find_map(|voter| {
        let loss = voter.loss?;
        let message = format!("removing {}, which {}", voter.name(), loss.describe());
        remove_voter(view, voter, Reason::ReplacingMember.because(message))
    })
}

/// Removes a member that is not in the ledger if it was ours, and otherwise asks the user to.
pub fn remove_unknown(view: &View) -> Option<Decision> {
    let quorum = view.quorum?;
    let unknown = view.unknown_members().next()?;
    let who = format!("the member {:x} at {}", unknown.id, unknown.peer_url);
    if is_abandoned(view, unknown)
        && let Some(proof) = MayRemove::joiner_or_unknown(view, unknown.id)
    {
        let message = format!("removing {who}, which has no Pod or volume");
        let note = Reason::RemovingMember.because(message);
        let write = Write::remove_member(quorum, proof);
        return Some(write.announcing(ClusterEvent::MemberRemoved, note));
    }
    if view
        .outsiders()
        .any(|outsider| outsider.peer.id == unknown.id)
        && let Some(proof) = MayRemove::joiner_or_unknown(view, unknown.id)
    {
        let message =
            format!("removing {who}, which was taken over and has added itself again: stop it");
        let note = Reason::RemovingMember.because(message);
        let write = Write::remove_member(quorum, proof);
        return Some(write.announcing(ClusterEvent::MemberRemoved, note));
    }
    let message = format!("the operator did not add {who}. Remove it with etcdctl member remove");
    Some(Decision::wait(Reason::UnknownMember, message))
}

/// An unknown member under one of our names is an addition that landed late, or a member whose
/// every record is lost.
pub fn is_abandoned(view: &View, unknown: &Peer) -> bool {
    let Some(name) = our_name_in(view.want, &unknown.peer_url) else {
        return false;
    };
    view.ledger.member(name).is_some() || !view.seen.pods.contains_key(name)
}

/// The member's name in a peer URL, if this operator could have made that URL for this cluster.
pub fn our_name_in<'a>(want: &Desired, peer_url: &'a str) -> Option<&'a str> {
    let (_scheme, host) = peer_url.split_once("://")?;
    let (name, domain) = host.split_once('.')?;
    let suffix = name.strip_prefix(&want.name)?.strip_prefix('-')?;
    let has_own_service = domain.starts_with(&format!("{}.svc", want.namespace));
    let is_under_headless = want.headless_member(peer_url).is_some();
    let is_ours = suffix.len() == MEMBER_SUFFIX_LENGTH && (has_own_service || is_under_headless);
    is_ours.then_some(name)
}

/// Removes a voter while there are more than the size, as when a successor has been promoted.
pub fn remove_surplus(view: &View) -> Option<Decision> {
    let chosen = surplus_voter(view);
    let leaving = view
        .voters()
        .find(|voter| voter.record.stage == Stage::Leaving);
    // One that was about to go stays, if there is no surplus any more or another should go instead.
    if let Some(leaving) = leaving
        && chosen.is_none_or(|chosen| chosen.name() != leaving.name())
    {
        let write = Write::record_member(view, leaving, |record| record.stage = Stage::Voter);
        return Some(write.quietly());
    }

    let chosen = chosen?;
    let name = chosen.name();
    if MayRemove::voter(view, chosen).is_none() {
        let message = format!("{name} can be removed once the others are healthy");
        return Some(Decision::wait(Reason::RemovingMember, message));
    }
    let note = Reason::RemovingMember.because(format!("removing {name}"));
    if leaving.is_none() {
        // First out of the Service and the budget, so that clients move away and no drain takes a
        // second voter.
        let write = Write::record_member(view, chosen, |record| record.stage = Stage::Leaving);
        return Some(write.saying(note));
    }
    remove_voter(view, chosen, note)
}

fn surplus_voter<'a>(view: &'a View) -> Option<&'a MemberView<'a>> {
    if view.voters().count() <= view.size() {
        return None;
    }
    view.voters()
        .max_by_key(|voter| Expendability::of(view, voter))
}

/// The greatest goes first. The fields are compared in the order in which they stand.
#[derive(Eq, Ord, PartialEq, PartialOrd)]
struct Expendability {
    is_overdue: bool,
    is_losing_pvc: bool,
    has_voting_successor: bool,
    is_unhealthy: bool,
    is_leaving: bool,
    is_due_for_replacement: bool,
    voters_on_its_node: usize,
    is_follower: bool,
}

impl Expendability {
    fn of(view: &View, voter: &MemberView) -> Self {
        let successor = view.successor(voter);
        let on_its_node = view
            .voters()
            .filter(|other| other.record.node == voter.record.node);
        Self {
            is_overdue: cause::is_overdue(view, voter),
            is_losing_pvc: voter.is_losing_pvc(),
            has_voting_successor: successor.is_some_and(|successor| successor.record.votes()),
            is_unhealthy: !voter.healthy,
            is_leaving: voter.record.stage == Stage::Leaving,
            is_due_for_replacement: Cause::of(view, voter).is_some(),
            voters_on_its_node: on_its_node.count(),
            is_follower: !voter.leads(),
        }
    }
}
