//! Gives a voter a successor: add-first while it is healthy, and otherwise once the successor is
//! ready to start.

use etcd_operator_api::reason::ClusterEvent;

use super::{
    cause::{self, Cause},
    shrink,
};
use crate::{
    model::{Reason, RebuildOrder},
    plan::{
        decision::{Decision, Write},
        safety,
        upkeep::pods,
        view::{MemberView, View},
    },
};

/// A voter that needs a successor.
struct Replacement<'a> {
    voter: &'a MemberView<'a>,
    cause: Cause<'a>,
}

impl<'a> Replacement<'a> {
    fn needed_by(view: &View<'a>, voter: &'a MemberView<'a>) -> Option<Self> {
        let cause = Cause::of(view, voter)?;
        Some(Self { voter, cause })
    }

    /// Records the successor's name. From there it joins like any new member.
    fn reserve_successor(&self, view: &View) -> Option<Decision> {
        let old = self.voter.name();
        let mut successor = view.new_member(0)?;
        successor.replaces = Some(old.to_owned());
        if let Cause::Rebuild(request) = self.cause {
            successor.rebuild = Some(RebuildOrder {
                uid: request.uid.clone(),
                node: request.node.clone(),
            });
        }
        let why = self.cause.describe();
        let message = format!("replacing {old} with {}: {why}", successor.name);
        let note = Reason::ReplacingMember.because(message);
        Some(Write::record_new(view, successor).announcing(ClusterEvent::ReplacingMember, note))
    }
}

/// Begins to replace a voter of a cluster that is whole.
pub fn begin(view: &View) -> Option<Decision> {
    let replacement = next_to_replace(view)?;
    if matches!(replacement.cause, Cause::Outdated) && view.is_target_flawed() {
        return None;
    }
    if !safety::may_disrupt(view) {
        let name = replacement.voter.name();
        let message = format!("{name} is replaced once the cluster is whole");
        return Some(Decision::wait(Reason::ReplacingMember, message));
    }
    replacement.reserve_successor(view)
}

/// Requested rebuilds go first. The leader goes last, to spare an election.
fn next_to_replace<'a>(view: &'a View) -> Option<Replacement<'a>> {
    view.voters()
        .filter_map(|voter| Replacement::needed_by(view, voter))
        .min_by_key(|replacement| {
            (
                !replacement.cause.was_requested(),
                replacement.voter.leads(),
            )
        })
}

/// Replaces a voter that is down.
///
/// etcd adds no learner while a voter is down, so that voter must go first. It may yet come back
/// with its data, so it goes only when its successor has a node, a volume and an image.
pub fn fail_over(view: &View) -> Option<Decision> {
    let decisions = view
        .voters()
        .filter(|voter| !voter.healthy && voter.loss.is_none())
        .filter(|voter| cause::needs_successor(view, voter))
        .filter_map(|voter| Replacement::needed_by(view, voter))
        .filter(|replacement| matches!(replacement.cause, Cause::Down | Cause::Rebuild(_)))
        .filter_map(|replacement| advance_failover(view, &replacement));
    Decision::first_action_or_wait(decisions)
}

fn advance_failover(view: &View, replacement: &Replacement) -> Option<Decision> {
    let Some(successor) = view.successor(replacement.voter) else {
        return replacement.reserve_successor(view);
    };
    let old = replacement.voter.name();
    let new = successor.name();
    if successor.is_ready_to_start() || successor.healthy {
        let note = Reason::ReplacingMember.because(format!("removing {old} in favour of {new}"));
        return shrink::remove_voter(view, replacement.voter, note);
    }
    if let Some(write) = pods::start(view, successor) {
        return Some(write.quietly());
    }
    if let Some(problem) = successor.problem()
        && problem.reason.is_warning()
    {
        let message = format!(
            "{old} is down, and stays a member because its successor {}",
            problem.message
        );
        return Some(Decision::wait(problem.reason, message));
    }
    let message = format!("preparing {new} to replace {old}");
    Some(Decision::wait(Reason::ReplacingMember, message))
}
