//! Restarts members that have claims onto the spec's version and settings.

use std::time::Duration;

use super::{MemberView, View, founding, hibernate, join_voting, safety};
use crate::model::{Action, NodeState, Reason, Run, Stage, Step, Subject};

/// A member that fails for this long will not come back by itself.
const FAILING_PATIENCE: Duration = Duration::from_secs(10);
const SILENT_PATIENCE: Duration = Duration::from_secs(60);

pub fn retarget(view: &View, member: &MemberView) -> Action {
    view.record_member(member, |record| {
        (record.version, record.settings) =
            (view.course.version, view.want.settings_digest.clone());
    })
}

/// Gives the spec to voters that are down anyway. It needs no quorum, so reverting a bad edit always recovers.
pub fn revive(view: &View) -> Option<Step> {
    if view.want.problem.is_some() || hibernate::is_due(view) {
        return None;
    }
    // As a second member before 3.4, a joiner is half of the quorum.
    let is_needed = |it: &&MemberView| {
        view.quorum.is_none()
            && join_voting::applies(view, it)
            && it.record.stage != Stage::Reserved
    };
    let candidates = view
        .voters()
        .chain(view.joiners().filter(is_needed))
        .filter(|voter| voter.loss.is_none() && voter.survives_restart() && !voter.record.adopted);
    candidates
        .filter(|voter| !founding::must_stop(view, voter) && is_stuck(view, voter))
        .find_map(|voter| {
            let note = || {
                Reason::RollingOut.because(format!(
                    "restarting {}, which is down, with the present spec",
                    voter.name()
                ))
            };
            if !view.is_on_target(voter) {
                return may_try_target(view, voter).then(|| retarget(view, voter).saying(note()));
            }
            let is_outdated =
                voter.pod.is_some_and(|pod| !pod.terminating) && !voter.runs_as_recorded();
            is_outdated.then(|| {
                Action::DeletePod(voter.name().to_owned()).announcing("MemberRestarted", note())
            })
        })
}

/// Down on Kubernetes' word as well as ours, since the operator may be the one that is cut off.
fn is_stuck(view: &View, voter: &MemberView) -> bool {
    let Some(pod) = voter.pod else {
        return view.refusal(Subject::Pod, voter).is_some();
    };
    if voter.is_failing() {
        return voter.down_for >= FAILING_PATIENCE || view.target_is_proven();
    }
    let is_silent =
        !voter.healthy && !voter.is_slow() && !pod.ready && voter.node != NodeState::Unreachable;
    // Without a quorum everyone is silent. Only one that runs unlike all the others may be silent by its own fault.
    let is_odd = || {
        let mut others = view.voters().filter(|other| other.name() != voter.name());
        others.all(|other| {
            pod.version != Some(other.record.version) || pod.settings != other.record.settings
        })
    };
    // It takes Kubernetes a while to say that a node cannot be reached.
    let is_settled = view.seen.clocks.quorum_for(false, view.seen.now) >= SILENT_PATIENCE
        && view
            .voters()
            .all(|other| other.node != NodeState::Unreachable);
    // Before 3.4 one that is only catching up looks the same, and the quorum may be counting on it.
    let is_spare = || {
        !voter.is_starting()
            || view.voters().filter(|it| it.healthy).count()
                >= safety::majority(view.voters().count())
    };
    let is_to_blame = || {
        if view.quorum.is_some() {
            is_spare()
        } else {
            is_settled && (voter.probe.is_none() || is_odd())
        }
    };
    is_silent && voter.down_for >= SILENT_PATIENCE && is_to_blame()
}

/// A member that may yet return as it is must not be given settings that are failing elsewhere.
fn may_try_target(view: &View, voter: &MemberView) -> bool {
    let has_failed_with_target = |other: &MemberView| {
        let is_alive = other.healthy || (other.probe.is_some() && view.quorum.is_none());
        view.is_on_target(other) && other.loss.is_none() && other.record.votes() && !is_alive
    };
    // Unseen, the cluster may have moved on to the member's version, and then the older one would not start.
    if view.quorum.is_none()
        && view.course.version.minor < voter.record.version.minor
        && !voter.is_failing()
        && voter.pod.is_some()
    {
        return false;
    }
    view.target_is_proven()
        || matches!(voter.run(), Some(Run::Crashed(_) | Run::CannotStart(_)))
        || !view.members.iter().any(has_failed_with_target)
}

/// One healthy member at a time, the leader last.
pub fn restart_next(view: &View) -> Option<Step> {
    if !view.may_roll() {
        return None;
    }
    let needs_restart = |member: &MemberView| {
        member.pod.is_some_and(|pod| pod.borrows_claim) || !member.runs_as_recorded()
    };
    let outdated = view
        .members
        .iter()
        .filter(|member| member.sealed && member.survives_restart() && member.pod.is_some());
    let outdated = outdated.filter(|member| !member.record.adopted);
    let outdated = outdated.filter(|member| !view.is_on_target(member) || needs_restart(member));
    let member = outdated.min_by_key(|member| (!view.is_on_target(member), member.leads()))?;
    let name = member.name();

    let is_in_doubt = !view.target_is_proven()
        && view
            .standing()
            .any(|it| view.is_on_target(it) && it.pod.is_some() && !it.healthy);
    let is_held = member.pod.is_some_and(|pod| pod.terminating)
        || view.refusal(Subject::Eviction, member).is_some();
    if !safety::may_disrupt(view) || is_in_doubt || is_held {
        return Some(
            Reason::RollingOut.wait(format!("{name} is restarted once every member is healthy")),
        );
    }
    let note = Reason::RollingOut.because(format!(
        "restarting {name} with etcd {} and the present settings",
        view.course.version
    ));
    Some(if !view.is_on_target(member) {
        retarget(view, member).saying(note)
    } else if let Some(hand_over) = safety::hand_over(view, member) {
        hand_over.saying(note)
    } else {
        Action::EvictPod(name.to_owned()).announcing("MemberRestarted", note)
    })
}
