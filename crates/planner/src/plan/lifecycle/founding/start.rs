//! The second step of a founding: the founders start, outside every Service.

use etcd_operator_api::reason::ClusterEvent;

use super::wording;
use crate::{
    model::{Founding, Run, Source, SupportObject},
    plan::{
        decision::{Decision, Write},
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
    if let Some(decision) = make_room(view, founding) {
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

/// Has the old members stopped early, if they keep a founder off the nodes and could come back.
fn make_room(view: &View, founding: &Founding) -> Option<Decision> {
    if founding.old_stopped_at.is_some() || view.members.is_empty() {
        return None;
    }
    let loses_nothing =
        |old: &MemberView| old.survives_restart() || old.loss.is_some() || !old.sealed;
    if !view.founders.iter().any(is_crowded_out) || !view.members.iter().all(loses_nothing) {
        return None;
    }
    let write = Write::record(view, |ledger| {
        ledger.header_mut().founding = Some(Founding {
            old_stopped_at: Some(view.seen.now),
            ..founding.clone()
        });
    });
    let note = wording::reason(founding)
        .because("anti-affinity leaves no room beside the old members, so they stop first");
    Some(write.announcing(ClusterEvent::MakingRoom, note))
}

fn is_crowded_out(founder: &MemberView) -> bool {
    matches!(founder.run(), Some(Run::Unschedulable(why)) if why.contains("anti-affinity"))
}
