//! Gives a voter a successor: add-first while it is healthy, and otherwise once the successor is ready to start.

use super::{MemberView, View, pods, rebuild, safety, secure, shrink, volumes};
use crate::model::{
    CrashCause, Member, NodeState, Probe, Reason, RebuildOrder, RebuildRequest, Run, Stage, Step,
};

pub enum Cause<'a> {
    Rebuild(&'a RebuildRequest),
    Down,
    Adopted,
    ClaimDeleted,
    StorageChanged,
    /// Its settings are outdated, and a restart would lose its data.
    Outdated,
    HoldsOldClaim,
    Misaddressed,
}

pub fn cause<'a>(view: &View<'a>, voter: &MemberView) -> Option<Cause<'a>> {
    let mut requests = view.seen.rebuilds.iter();
    match requests.find(|request| {
        request.member == voter.name() && rebuild::objection(view, request).is_none()
    }) {
        Some(request) => Some(Cause::Rebuild(request)),
        None if is_overdue(view, voter) && could_do_better(view, voter) => Some(Cause::Down),
        None if voter.record.adopted && view.may_roll() && volumes::data_fits(view) => {
            Some(Cause::Adopted)
        }
        None if voter.is_losing_claim() => Some(Cause::ClaimDeleted),
        None if volumes::must_move(view, voter) && volumes::data_fits(view) => {
            Some(Cause::StorageChanged)
        }
        None if voter.record.is_ephemeral() && !view.is_on_target(voter) && view.may_roll() => {
            Some(Cause::Outdated)
        }
        None if voter.record.is_ephemeral() && voter.pod.is_some_and(|pod| pod.borrows_claim) => {
            Some(Cause::HoldsOldClaim)
        }
        None if secure::is_misaddressed(view, voter) && view.may_roll() => {
            Some(Cause::Misaddressed)
        }
        None => None,
    }
}

pub fn is_wanted(view: &View, voter: &MemberView) -> bool {
    view.voters().count() <= view.size() && cause(view, voter).is_some()
}

/// Down for `failover.after`, all of it while the others served. One that catches up, or asks for a
/// password, is not down.
pub fn is_overdue(view: &View, member: &MemberView) -> bool {
    let waited = member
        .down_for
        .min(view.seen.clocks.quorum_for(true, view.seen.now));
    let answers = member.healthy || member.is_slow() || matches!(member.probe, Some(Probe::Denied));
    !answers && !waited.is_zero() && waited >= view.want.failover_after
}

/// A learner that will not get any further where it is.
pub fn is_stranded(view: &View, learner: &MemberView) -> bool {
    // Its Pod can come and go, with its node, while no operator is there to record where.
    let has_volume = learner
        .claim
        .is_some_and(|claim| claim.capacity_bytes.is_some());
    let was_placed =
        (learner.record.node.is_some() || has_volume) && learner.record.stage != Stage::Reserved;
    let node_lost = matches!(learner.node, NodeState::Unreachable | NodeState::Gone);
    is_overdue(view, learner)
        && (node_lost
            || is_held_by_volume(learner)
            || (was_placed && could_do_better(view, learner)))
}

/// The scheduler's words have changed between releases.
fn is_held_by_volume(member: &MemberView) -> bool {
    let words = [
        "volume node affinity conflict",
        "PersistentVolume's node affinity",
    ];
    matches!(member.run(), Some(Run::Unschedulable(why)) if words.iter().any(|it| why.contains(it)))
}

/// Whether the fault lies with this member's node or volume, and not with what any new member would be given.
fn could_do_better(view: &View, member: &MemberView) -> bool {
    let is_twin = |other: &MemberView| {
        other.healthy
            && other.record.version == member.record.version
            && other.record.settings == member.record.settings
    };
    match member.run() {
        _ if matches!(member.node, NodeState::Unreachable | NodeState::Gone)
            || member.record.adopted =>
        {
            true
        }
        // It cannot be restarted onto the spec, which may be all that it needs.
        _ if !member.survives_restart()
            && (!view.is_on_target(member) || member.awaits_restart()) =>
        {
            true
        }
        None | Some(Run::CannotStart(_)) => false,
        Some(Run::Crashed(crash)) if crash.cause == CrashCause::Environment => false,
        Some(_) => view.members.iter().any(is_twin),
    }
}

/// etcd adds no learner while a voter is down, so that voter must go first. It may yet come back with its data,
/// so it goes only when its successor has a node, a volume and an image.
pub fn fail_over(view: &View) -> Option<Step> {
    let down = view
        .voters()
        .filter(|voter| !voter.healthy && voter.loss.is_none() && is_wanted(view, voter));
    let steps = down.filter_map(|voter| {
        let cause =
            cause(view, voter).filter(|cause| matches!(cause, Cause::Down | Cause::Rebuild(_)))?;
        let Some(successor) = view.successor(voter) else {
            return reserve(view, voter, &cause);
        };
        let (old, new) = (voter.name(), successor.name());
        if successor.run() == Some(&Run::Held) || successor.healthy {
            return shrink::remove(
                view,
                voter,
                Reason::ReplacingMember.because(format!("removing {old} in favour of {new}")),
            );
        }
        Some(match (pods::start(view, successor), successor.problem()) {
            (Some(action), _) => action.quietly(),
            (None, Some(problem)) if problem.reason.is_warning() => problem.reason.wait(format!(
                "{old} is down, and stays a member because its successor {}",
                problem.message
            )),
            (None, _) => Reason::ReplacingMember.wait(format!("preparing {new} to replace {old}")),
        })
    });
    steps.min_by_key(|step| matches!(step, Step::Wait(_)))
}

pub fn begin(view: &View) -> Option<Step> {
    let due = view
        .voters()
        .filter_map(|voter| Some((voter, cause(view, voter)?)));
    let (voter, cause) =
        due.min_by_key(|(voter, cause)| (!matches!(cause, Cause::Rebuild(_)), voter.leads()))?;
    match safety::may_disrupt(view) {
        true => reserve(view, voter, &cause),
        false => Some(Reason::ReplacingMember.wait(format!(
            "{} is replaced once the cluster is whole",
            voter.name()
        ))),
    }
}

fn reserve(view: &View, voter: &MemberView, cause: &Cause) -> Option<Step> {
    let (why, rebuild) = match cause {
        Cause::Rebuild(asked) => (
            "a rebuild was asked for",
            Some(RebuildOrder {
                uid: asked.uid.clone(),
                node: asked.node.clone(),
            }),
        ),
        Cause::Down => ("it has been down for longer than spec.failover.after", None),
        Cause::Adopted => ("coreos/etcd-operator made it", None),
        Cause::ClaimDeleted => ("its claim or volume was deleted", None),
        Cause::StorageChanged => ("the storage has changed", None),
        Cause::Outdated => (
            "the spec has changed, and its emptyDir would not survive a restart",
            None,
        ),
        Cause::HoldsOldClaim => ("its Pod holds the claim that it was recovered from", None),
        Cause::Misaddressed => ("spec.TLS calls for another peer URL", None),
    };
    let successor = Member {
        replaces: Some(voter.name().to_owned()),
        rebuild,
        ..view.new_member(0)?
    };
    let note = Reason::ReplacingMember.because(format!(
        "replacing {} with {}: {why}",
        voter.name(),
        successor.name
    ));
    Some(
        view.record_new(successor)
            .announcing("ReplacingMember", note),
    )
}
