//! The second step of a founding: the founders start, outside every Service.

use super::{room, wording};
use crate::{
    model::{Founding, Source, SupportObject},
    plan::{
        decision::Decision,
        upkeep::pods,
        view::{MemberView, View},
    },
};

pub fn start(view: &View, founding: &Founding) -> Decision {
    let reason = wording::reason(founding);
    if let Some(survivor) = survivor_to_copy(view, founding)
        && survivor.pod.is_some()
    {
        let name = survivor.name();
        let message = format!("waiting for {name} to stop, so that its data can be copied");
        return Decision::wait(reason, message);
    }
    let is_new = view.header.history.is_none();
    if is_new && view.want.has_network_policy && !view.has(&SupportObject::MemberPolicy) {
        let message = "no member starts before its NetworkPolicy is in place";
        return Decision::wait(reason, message);
    }
    for founder in &view.founders {
        if let Some(write) = pods::start(view, founder) {
            return write.quietly();
        }
    }
    if let Some(decision) = room::make(view, founding) {
        return decision;
    }
    let mut problems = view.founders.iter().filter_map(MemberView::problem);
    if let Some(warning) = problems.find(|problem| problem.reason.is_warning()) {
        return Decision::Wait(warning);
    }
    let what = wording::describe(founding);
    Decision::wait(
        reason,
        format!("waiting for the founders of {what} to start"),
    )
}

/// The old member whose PVC the founder reads.
fn survivor_to_copy<'a>(view: &'a View, founding: &Founding) -> Option<&'a MemberView<'a>> {
    match &founding.source {
        Source::Survivor { kept, from_claim } if *from_claim => view.member(&kept.survivor),
        _ => None,
    }
}
