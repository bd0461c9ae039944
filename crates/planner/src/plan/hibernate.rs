//! `size: 0` stops the members and keeps their claims. Any other size starts the same members again.

use super::View;
use crate::model::{Action, Reason, Step};

/// Whether the cluster should be, and safely can be, asleep.
pub fn is_due(view: &View) -> bool {
    view.want.size == 0
        && view.want.problem.is_none()
        && view.members.iter().all(|member| member.survives_restart() || !member.sealed || member.loss.is_some())
}

pub fn sleep(view: &View) -> Option<Step> {
    if !is_due(view) {
        return None;
    }
    let note = Reason::Hibernating.because("spec.size is 0, so the members are stopping");
    let mut running = view.members.iter().filter_map(|member| Some((member, member.pod?))).peekable();
    if running.peek().is_none() {
        return Some(Reason::Hibernated.wait("spec.size is 0. Raise it to start the members"));
    }
    Some(match running.find(|(_, pod)| !pod.terminating) {
        Some((member, _)) => Action::DeletePod(member.name().to_owned()).saying(note),
        None => Step::Wait(note),
    })
}
