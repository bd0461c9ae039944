//! Keeps a copy of the ledger beside each member's data, and restores the ConfigMap from those.

use std::sync::Arc;

use crate::{
    model::{Ledger, Member, Observation, Stage},
    plan::{
        decision::{Decision, Write},
        view::View,
    },
};

/// Puts the ConfigMap back, from the newest copy if it is missing, older or edited.
pub fn restore_ledger(seen: &Observation) -> Option<Decision> {
    let stored = seen.ledger.as_ref();
    let better_copy = better_copy(seen);
    let base = better_copy.or(stored)?;
    let forgotten = forgotten_member(seen, base);
    if better_copy.is_none() && forgotten.is_none() && !seen.ledger_drifted {
        return None;
    }
    let mut ledger = Ledger::clone(base);
    ledger.sequence += 1;
    if let Some(member) = forgotten {
        ledger.members.push(Arc::new(Member {
            stage: Stage::Retired,
            ..Member::clone(member)
        }));
    }
    Some(Write::ledger(ledger).quietly())
}

/// The newest copy, if it is to be trusted over the ConfigMap.
fn better_copy(seen: &Observation) -> Option<&Arc<Ledger>> {
    let newest = seen
        .ledger_copies()
        .map(|(_carrier, copy)| copy)
        .max_by_key(|copy| copy.sequence)?;
    let Some(stored) = &seen.ledger else {
        return Some(newest);
    };
    let is_better = newest.sequence >= stored.sequence && !is_same(newest, stored);
    is_better.then_some(newest)
}

/// The record of a volume that turns up after its member was forgotten, say from a backup of the
/// namespace.
fn forgotten_member<'a>(seen: &'a Observation, ledger: &Ledger) -> Option<&'a Arc<Member>> {
    seen.ledger_copies()
        .filter(|(carrier, _)| ledger.member(carrier).is_none())
        .find_map(|(carrier, copy)| copy.member(carrier))
}

fn is_same(one: &Arc<Ledger>, other: &Arc<Ledger>) -> bool {
    Arc::ptr_eq(one, other) || one == other
}

/// Comes before every rule that acts on the ledger, so the copies lack nothing that was acted on.
pub fn copy_to_volumes(view: &View) -> Option<Decision> {
    let ledger = view.seen.ledger.as_ref()?;
    let is_current =
        |copy: &Option<Arc<Ledger>>| copy.as_ref().is_some_and(|copy| is_same(copy, ledger));
    for member in &ledger.members {
        let name = &member.name;
        if member.is_ephemeral() {
            let pod = view.seen.pods.get(name);
            if pod.is_some_and(|pod| !is_current(&pod.ledger_copy)) {
                return Some(Write::mark_pod(name).quietly());
            }
        } else if let Some(pvc) = view.seen.claims.get(name) {
            let lacks_marks = !pvc.marked && !pvc.terminating;
            if lacks_marks || !is_current(&pvc.ledger_copy) {
                return Some(Write::mark_pvc(name).quietly());
            }
        }
    }
    None
}

/// Takes the EtcdCluster off the PVCs as their owner, for `storage.retain`. This is done even while
/// paused, since pausing is what a careful user does before deleting a cluster.
pub fn release_pvcs(seen: &Observation) -> Option<Decision> {
    let ledger = seen.ledger.as_ref()?;
    // Marking a PVC also writes the ledger to it, which must not replace a better copy.
    if !seen.desired.retain || restore_ledger(seen).is_some() {
        return None;
    }
    let member = ledger.members.iter().find(|member| {
        let pvc = seen.claims.get(&member.name);
        pvc.is_some_and(|pvc| !pvc.marked && !pvc.terminating)
    })?;
    Some(Write::mark_pvc(&member.name).quietly())
}
