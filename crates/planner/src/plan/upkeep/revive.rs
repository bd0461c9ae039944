//! Gives the spec to voters that are down anyway. It needs no quorum, so reverting a bad edit
//! always recovers.

use etcd_operator_api::reason::ClusterEvent;

use crate::{
    model::{PodState, Reason, Run, Shortage, Stage},
    plan::{
        decision::{Decision, Write},
        safety::{self, MayDeletePod},
        view::{MemberView, View},
    },
};

pub fn give_spec_to_stuck_member(view: &View) -> Option<Decision> {
    if view.want.problem.is_some() || safety::should_hibernate(view) {
        return None;
    }
    let needed_joiners = view.joiners().filter(|joiner| is_needed(view, joiner));
    view.voters()
        .chain(needed_joiners)
        .filter(|member| member.loss.is_none() && !member.record.adopted)
        .filter(|member| !safety::must_stop(view, member))
        .find_map(|member| revive(view, member))
}

/// As a second member before 3.4, a joiner is half of the quorum.
fn is_needed(view: &View, joiner: &MemberView) -> bool {
    view.quorum.is_none() && view.joins_with_vote(joiner) && joiner.record.stage != Stage::Reserved
}

/// First changes the member's record, and then deletes the Pod that is from before that.
fn revive(view: &View, member: &MemberView) -> Option<Decision> {
    let proof = MayDeletePod::stuck(view, member)?;
    let note = Reason::RollingOut.because(format!(
        "restarting {}, which is down, with the present spec",
        member.name()
    ));
    if !view.is_on_target(member) {
        if !may_try_target(view, member) {
            return None;
        }
        return Some(Write::record_target(view, member).saying(note));
    }
    if member.live_pod().is_none() || member.runs_as_recorded() {
        return None;
    }
    Some(Write::delete_pod(proof).announcing(ClusterEvent::MemberRestarted, note))
}

/// A member that may yet return as it is must not be given settings that are failing elsewhere.
fn may_try_target(view: &View, member: &MemberView) -> bool {
    // Unseen, the cluster may have moved on to the member's version, and then the older one would
    // not start.
    let would_step_down = view.course.version.minor < member.record.version.minor;
    let may_be_running = member.pod.is_some() && !member.is_failing();
    if view.quorum.is_none() && would_step_down && may_be_running {
        return false;
    }
    let cannot_return = matches!(member.run(), Some(Run::Crashed(_) | Run::CannotStart(_)));
    let runs_on_target = |voter: &MemberView| {
        view.is_on_target(voter) && voter.runs_as_recorded() && is_alive(view, voter)
    };
    view.target_is_proven()
        || cannot_return
        || view.voters().any(runs_on_target)
        || !view.voters().any(|voter| fails_on_target(view, voter))
}

/// Without a quorum, answering at all is the most that a member can do.
fn is_alive(view: &View, voter: &MemberView) -> bool {
    voter.healthy || (voter.probe.is_some() && view.quorum.is_none())
}

fn fails_on_target(view: &View, voter: &MemberView) -> bool {
    let has_other_fault = voter.loss.is_some()
        || voter.node.is_unreachable_or_gone()
        || voter.lacks(Shortage::VolumesNode);
    view.is_on_target(voter) && !is_alive(view, voter) && !has_other_fault
}

/// A downgrade that is cancelled may leave a member recorded with the older etcd while it still runs
/// the newer. Its files go back to the newer format, on which the older would never start.
pub fn take_back_step_down(view: &View) -> Option<Decision> {
    view.members.iter().find_map(|member| {
        let running = member.live_pod()?.version?;
        let is_left_behind = member.record.version.minor < running.minor
            && view.course.version.minor == running.minor;
        let take_back = || Write::record_member(view, member, |record| record.version = running);
        is_left_behind.then(|| take_back().quietly())
    })
}

/// Gives the spec back to a member whose Pod still runs it. A reverted edit then leaves the ledger,
/// even if it is what keeps the ledger from being copied.
pub fn take_back_unused_settings(view: &View) -> Option<Decision> {
    if view.want.problem.is_some() {
        return None;
    }
    let runs_target = |pod: &PodState| {
        pod.settings == view.want.settings_digest && pod.version == Some(view.course.version)
    };
    let mut members = view.members.iter();
    let member =
        members.find(|member| member.pod.is_some_and(runs_target) && !view.is_on_target(member))?;
    Some(Write::record_target(view, member).quietly())
}
