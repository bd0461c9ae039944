//! Makes room for founders that find no node or no volume beside the old members.
//!
//! Either way the old members stop early and keep their data, so the founding can still be undone.

use std::sync::Arc;

use etcd_operator_api::reason::ClusterEvent;

use super::{record::Attempt, wording};
use crate::{
    model::{Founding, Shortage, Source, Stage},
    plan::{
        decision::{Decision, Write},
        view::{MemberView, View},
    },
};

pub fn make(view: &View, founding: &Founding) -> Option<Decision> {
    let loses_nothing =
        |old: &MemberView| old.survives_restart() || old.loss.is_some() || !old.sealed;
    if view.members.is_empty() || !view.members.iter().all(loses_nothing) {
        return None;
    }
    reuse_volumes(view, founding).or_else(|| free_nodes(view, founding))
}

fn free_nodes(view: &View, founding: &Founding) -> Option<Decision> {
    let is_crowded_out = |founder: &MemberView| founder.lacks(Shortage::FreeNode);
    if founding.old_stopped_at.is_some() || !view.founders.iter().any(is_crowded_out) {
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

/// Starts over with founders that have the old members' PVCs. A founder's volume never changes, so
/// those that have been recorded cannot be given one.
fn reuse_volumes(view: &View, founding: &Founding) -> Option<Decision> {
    let mut founders = view.founders.iter();
    if !founders.any(|founder| view.finds_no_volume(founder)) {
        return None;
    }
    let mut attempt = Attempt::new(view, founding.source.clone())?;
    let pvcs = pvcs_to_reuse(view, &founding.source);
    if pvcs.len() < attempt.founders.len() {
        return None;
    }
    attempt.founding.old_stopped_at = Some(view.seen.now);
    let write = Write::record(view, |ledger| {
        ledger.change(
            |member| member.token == founding.token,
            |founder| founder.stage = Stage::Discarded,
        );
        for (founder, pvc) in attempt.founders.into_iter().zip(pvcs) {
            ledger.reuse_pvc(&founder.name, pvc);
            ledger.members.push(Arc::new(founder));
        }
        ledger.header_mut().founding = Some(attempt.founding);
    });
    let note = wording::reason(founding)
        .because("there is no volume to spare, so the old members stop, and share theirs");
    Some(write.announcing(ClusterEvent::ReusingVolume, note))
}

/// The founders' own come first, since a static volume that is released does not come back.
fn pvcs_to_reuse<'a>(view: &View<'a>, source: &Source) -> Vec<&'a str> {
    let mut owners: Vec<_> = view.founders.iter().map(|founder| founder.record).collect();
    owners.extend(&view.ledger.members);
    // The survivor's volume may be local, so its copy must be made there.
    if let Source::Survivor { kept, .. } = source {
        owners.retain(|owner| owner.name == kept.survivor);
    }
    let mut pvcs = Vec::new();
    for pvc in owners
        .into_iter()
        .filter_map(|owner| view.reusable_pvc(owner))
    {
        if !pvcs.contains(&pvc) {
            pvcs.push(pvc);
        }
    }
    pvcs
}
