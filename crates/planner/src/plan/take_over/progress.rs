//! `status.takeOver`, by which the plugin keeps a StatefulSet in step.

use etcd_operator_api::cluster::{OutsideMember, TakeOverPhase, TakeOverStatus};

use crate::{
    model::{Outsider, TakeOver},
    plan::{membership::join::has_caught_up, view::View},
};

/// `None` for a cluster that takes nothing over, and never did.
pub fn take_over_status(view: &View) -> Option<TakeOverStatus> {
    let Some(take_over) = &view.header.take_over else {
        return view
            .seen
            .awaits_take_over()
            .then(|| in_phase(TakeOverPhase::Checking));
    };
    if take_over.is_finished {
        return Some(in_phase(TakeOverPhase::Finished));
    }
    Some(TakeOverStatus {
        members: members(view, take_over),
        warnings: take_over.warnings.clone(),
        ..in_phase(phase(view))
    })
}

fn in_phase(phase: TakeOverPhase) -> TakeOverStatus {
    TakeOverStatus {
        phase: phase.to_string(),
        ..TakeOverStatus::default()
    }
}

fn phase(view: &View) -> TakeOverPhase {
    let has_caught_up = |quorum| view.joiners().any(|joiner| has_caught_up(quorum, joiner));
    match view.voters().count() {
        0 if view.quorum.is_some_and(has_caught_up) => TakeOverPhase::Joined,
        0 => TakeOverPhase::Joining,
        voters if voters < view.size() => TakeOverPhase::Promoting,
        _ => TakeOverPhase::Removing,
    }
}

/// Without a quorum, none is known to have been removed.
fn members(view: &View, take_over: &TakeOver) -> Vec<OutsideMember> {
    let describe = |outsider: &Outsider| {
        let listed = view.outsiders().find(|listed| listed.record == outsider);
        if view.quorum.is_some() && listed.is_none() {
            return None;
        }
        Some(OutsideMember {
            name: outsider.name.clone(),
            peer_url: outsider.peer_urls.first()?.clone(),
            healthy: listed.is_some_and(|listed| listed.healthy),
        })
    };
    take_over.outsiders.iter().filter_map(describe).collect()
}
