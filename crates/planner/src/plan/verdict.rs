//! Says what keeps the cluster from being Ready, where there is nothing to do but wait.

use super::{MemberView, View};
use crate::model::{Loss, Observation, Reason, Step};

pub fn invalid_spec(view: &View) -> Option<Step> {
    // A proven founding has stopped the old members, so it must go on.
    let must_finish = view
        .header
        .founding
        .as_ref()
        .is_some_and(|founding| founding.proven.is_some());
    view.want
        .problem
        .as_ref()
        .filter(|_| !must_finish)
        .map(|problem| Reason::InvalidSpec.wait(problem))
}

pub fn failing_member(view: &View) -> Option<Step> {
    if view
        .voters()
        .all(|voter| voter.loss == Some(Loss::Diverged))
    {
        return Some(
            Reason::DataDiverged
                .wait("the only voters left hold data known to be wrong. Restore a backup"),
        );
    }
    view.members
        .iter()
        .filter_map(MemberView::problem)
        .find(|note| note.reason.is_warning())
        .map(Step::Wait)
}

pub fn unready_member(view: &View) -> Option<Step> {
    if view.want.size == 0 {
        let message = "spec.size 0 would lose the data of members without claims, so they keep running. Set \
                       spec.pod.persistentVolumeClaimSpec to move them to claims, or raise spec.size";
        return Some(Reason::InvalidSpec.wait(message));
    }
    view.members.iter().find_map(|member| {
        let unready = || {
            Reason::MemberStarting.because(format!("{} is not in its Service yet", member.name()))
        };
        member
            .problem()
            .or_else(|| member.pod.filter(|pod| !pod.ready).map(|_| unready()))
            .map(Step::Wait)
    })
}

/// A refusal by Kubernetes is the likeliest cause of any wait that follows it.
pub fn name_refusals(seen: &Observation, step: Step) -> Step {
    match (&step, seen.refused.values().next()) {
        (Step::Wait(note), Some(refusal)) if note.reason != Reason::InvalidSpec => {
            Reason::Refused.wait(refusal)
        }
        _ => step,
    }
}
