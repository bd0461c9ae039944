//! Takes voters out: those that are lost, those that the ledger does not know, and those that are too many.

use etcd_operator_api::names::MEMBER_SUFFIX_LENGTH;

use super::{MemberView, View, replace, safety};
use crate::model::{Call, Note, Reason, Stage, Step};

pub fn remove_lost(view: &View) -> Option<Step> {
    view.voters().find_map(|voter| {
        let note = Reason::ReplacingMember.because(format!(
            "removing {}, which {}",
            voter.name(),
            voter.loss?.describe()
        ));
        remove(view, voter, note)
    })
}

/// The next call on the way to removing a voter, if that is safe.
pub fn remove(view: &View, voter: &MemberView, note: Note) -> Option<Step> {
    if !safety::may_remove(view, Some(voter)) {
        return None;
    }
    Some(match safety::hand_over(view, voter) {
        Some(hand_over) => hand_over.saying(note),
        None => view
            .quorum?
            .call(Call::Remove(voter.record.id?))
            .announcing("MemberRemoved", note),
    })
}

/// A stranger under one of our names is an addition that landed late, or a member whose every record is lost.
pub fn remove_strangers(view: &View) -> Option<Step> {
    let (quorum, stranger) = (view.quorum?, view.strangers().next()?);
    let host = stranger
        .peer_url
        .split_once("://")
        .and_then(|(_, rest)| rest.split_once('.'));
    let ours = host.filter(|(name, rest)| {
        let suffix = name
            .strip_prefix(&view.want.name)
            .and_then(|rest| rest.strip_prefix('-'));
        let under_headless = rest.strip_prefix(&format!("{}.", view.want.name));
        suffix.is_some_and(|it| it.len() == MEMBER_SUFFIX_LENGTH)
            && [*rest]
                .into_iter()
                .chain(under_headless)
                .any(|it| it.starts_with(&format!("{}.svc", view.want.namespace)))
    });
    let abandoned = ours.is_some_and(|(name, _)| {
        view.ledger.member(name).is_some() || !view.seen.pods.contains_key(name)
    });
    let who = format!("the member {:x} at {}", stranger.id, stranger.peer_url);
    Some(
        if abandoned && (stranger.is_learner || safety::may_remove(view, None)) {
            let note = Reason::RemovingMember
                .because(format!("removing {who}, which has no Pod or volume"));
            quorum
                .call(Call::Remove(stranger.id))
                .announcing("MemberRemoved", note)
        } else {
            Reason::UnknownMember.wait(format!(
                "the operator did not add {who}. Remove it with etcdctl member remove"
            ))
        },
    )
}

pub fn remove_surplus(view: &View) -> Option<Step> {
    let surplus = view.voters().count() > view.size();
    let chosen = view
        .voters()
        .max_by_key(|voter| expendability(view, voter))
        .filter(|_| surplus);
    let leaving = view
        .voters()
        .find(|voter| voter.record.stage == Stage::Leaving);
    if let Some(reprieved) =
        leaving.filter(|leaving| chosen.is_none_or(|chosen| chosen.name() != leaving.name()))
    {
        return Some(
            view.record_member(reprieved, |record| record.stage = Stage::Voter)
                .quietly(),
        );
    }
    let chosen = chosen?;
    let note = Reason::RemovingMember.because(format!("removing {}", chosen.name()));
    if leaving.is_none() && safety::may_remove(view, Some(chosen)) {
        // First out of the Service and the budget, so that clients move away and no drain takes a second voter.
        return Some(
            view.record_member(chosen, |record| record.stage = Stage::Leaving)
                .saying(note),
        );
    }
    let blocked = || {
        Reason::RemovingMember.wait(format!(
            "{} can be removed once the others are healthy",
            chosen.name()
        ))
    };
    Some(remove(view, chosen, note).unwrap_or_else(blocked))
}

/// The greatest goes first.
fn expendability(view: &View, voter: &MemberView) -> impl Ord + use<> {
    let shares_node = view
        .voters()
        .filter(|other| other.record.node == voter.record.node)
        .count();
    (
        replace::is_overdue(view, voter),
        voter.is_losing_claim(),
        view.successor(voter)
            .is_some_and(|successor| successor.record.votes()),
        !voter.healthy,
        voter.record.stage == Stage::Leaving,
        replace::cause(view, voter).is_some(),
        shares_node,
        !voter.leads(),
    )
}
