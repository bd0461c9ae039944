//! Says what keeps the cluster from being Ready, where there is nothing to do but wait.
//!
//! These rules never act. Where each stands among the others decides only what is held up, and
//! which of several waits the user is shown.

use super::{
    decision::Decision,
    view::{MemberView, View},
};
use crate::model::{Loss, Note, Reason};

/// Holds up every rule that would act on a spec which cannot be carried out.
pub fn invalid_spec(view: &View) -> Option<Decision> {
    let problem = view.want.problem.as_ref()?;
    // A proven founding has stopped the old members, so it must go on.
    if let Some(founding) = &view.header.founding
        && founding.proven.is_some()
    {
        return None;
    }
    Some(Decision::wait(Reason::InvalidSpec, problem))
}

/// Names a member whose problem will not pass by itself.
pub fn failing_member(view: &View) -> Option<Decision> {
    let has_diverged = |voter: &MemberView| voter.loss == Some(Loss::Diverged);
    if view.voters().all(has_diverged) {
        return Some(Decision::wait(
            Reason::DataDiverged,
            "the only voters left hold data known to be wrong. Restore a backup",
        ));
    }
    let mut problems = view.members.iter().filter_map(MemberView::problem);
    let warning = problems.find(|problem| problem.reason.is_warning())?;
    Some(Decision::Wait(warning))
}

/// Names whatever else is short of the spec.
pub fn unready_member(view: &View) -> Option<Decision> {
    // A cluster that could hibernate would not have come this far.
    if view.want.size == 0 {
        return Some(Decision::wait(
            Reason::InvalidSpec,
            "spec.size 0 would lose the data of members without claims, so they keep running. Set \
             spec.pod.persistentVolumeClaimSpec to move them to claims, or raise spec.size",
        ));
    }
    for member in &view.members {
        if let Some(problem) = member.problem() {
            return Some(Decision::Wait(problem));
        }
        if member.pod.is_some_and(|pod| !pod.ready) {
            let message = format!("{} is not in its Service yet", member.name());
            return Some(Decision::wait(Reason::MemberStarting, message));
        }
    }
    None
}

/// Replaces a wait's note with what probably lies behind it. An action stays as it is.
pub fn name_likeliest_cause(view: &View, decision: Decision) -> Decision {
    let Decision::Wait(mut note) = decision else {
        return decision;
    };
    if let Some(hold) = &view.want.protection.hold
        && is_explained_by_secrets(view, &note)
    {
        note = hold.clone();
    }
    // A refusal by Kubernetes is the likeliest cause of any wait that follows it.
    if let Some(refusal) = view.seen.refused.values().next()
        && note.reason != Reason::InvalidSpec
    {
        note = Reason::Refused.because(refusal);
    }
    Decision::Wait(note)
}

/// Whether a fault in the Secrets tells the user more than this note does.
fn is_explained_by_secrets(view: &View, note: &Note) -> bool {
    match note.reason {
        Reason::Ready | Reason::RollingOut => true,
        Reason::InvalidSpec => false,
        // A bad certificate is the likeliest cause of members that run and cannot be asked.
        _ => view.quorum.is_none() && view.members.iter().any(MemberView::is_slow),
    }
}
