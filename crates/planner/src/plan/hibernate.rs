//! `size: 0` stops the members and keeps their claims. Any other size starts the same members again.

use super::{MemberView, View, join_voting};
use crate::model::{Action, Reason, Stage, Step};

/// Whether the cluster should be, and safely can be, asleep.
pub fn is_due(view: &View) -> bool {
    let is_expendable = |it: &MemberView| {
        !it.sealed && (it.record.stage == Stage::Reserved || !join_voting::applies(view, it))
    };
    view.want.size == 0
        && view.want.problem.is_none()
        && view.members.iter().all(|member| {
            member.survives_restart() || is_expendable(member) || member.loss.is_some()
        })
}

pub fn sleep(view: &View) -> Option<Step> {
    if !is_due(view) {
        return None;
    }
    let note = Reason::Hibernating.because("spec.size is 0, so the members are stopping");
    let mut running = view
        .members
        .iter()
        .filter_map(|member| Some((member, member.pod?)))
        .peekable();
    if running.peek().is_none() {
        return Some(Reason::Hibernated.wait("spec.size is 0. Raise it to start the members"));
    }
    Some(match running.find(|(_, pod)| !pod.terminating) {
        Some((member, _)) => Action::DeletePod(member.name().to_owned()).saying(note),
        None => Step::Wait(note),
    })
}
