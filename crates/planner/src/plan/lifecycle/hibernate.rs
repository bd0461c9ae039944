//! `size: 0` stops the members and keeps their PVCs. Any other size starts the same members again.

use crate::{
    model::Reason,
    plan::{
        decision::{Decision, Write},
        safety::{self, MayDeletePod},
        view::View,
    },
};

pub fn sleep(view: &View) -> Option<Decision> {
    if !safety::should_hibernate(view) {
        return None;
    }
    if view.members.iter().all(|member| member.pod.is_none()) {
        return Some(Decision::wait(
            Reason::Hibernated,
            "spec.size is 0. Raise it to start the members",
        ));
    }
    let note = Reason::Hibernating.because("spec.size is 0, so the members are stopping");
    let next_to_stop = view
        .members
        .iter()
        .filter(|member| member.live_pod().is_some())
        .find_map(|member| MayDeletePod::hibernating(view, member));
    match next_to_stop {
        Some(proof) => Some(Write::delete_pod(proof).saying(note)),
        None => Some(Decision::Wait(note)),
    }
}
