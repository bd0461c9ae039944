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
    if let Some(Forgotten { member, carrier }) = forgotten {
        ledger.members.push(Arc::new(Member {
            stage: Stage::Retired,
            ..Member::clone(member)
        }));
        if member.name != carrier {
            ledger.reuse_pvc(&member.name, carrier);
            ledger.format = ledger.least_format();
        }
    }
    Some(Write::ledger(ledger).quietly())
}

/// Whether the ConfigMap has a ledger, and no copy is to be trusted over it.
pub fn is_ledger_newest(seen: &Observation) -> bool {
    seen.ledger.is_some() && better_copy(seen).is_none()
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

/// A volume that turns up after its member was forgotten, say from a backup of the namespace.
struct Forgotten<'a> {
    member: &'a Member,
    /// The PVC, or the Pod that has the emptyDir.
    carrier: &'a str,
}

fn forgotten_member<'a>(seen: &'a Observation, ledger: &Ledger) -> Option<Forgotten<'a>> {
    seen.ledger_copies()
        .filter(|(carrier, _)| ledger.users_of(carrier).next().is_none())
        .find_map(|(carrier, copy)| {
            let mut users = copy.users_of(carrier);
            let member = copy.member(users.find(|user| ledger.member(user).is_none())?)?;
            Some(Forgotten { member, carrier })
        })
}

fn is_same(one: &Arc<Ledger>, other: &Arc<Ledger>) -> bool {
    Arc::ptr_eq(one, other) || one == other
}

/// Comes before every rule that acts on the ledger, so the copies lack nothing that was acted on.
pub fn copy_to_volumes(view: &View) -> Option<Decision> {
    let ledger = view.seen.ledger.as_ref()?;
    let members = ledger.members.iter();
    let copies = members.filter_map(|member| copy_for(view.seen, ledger, member));
    // A refusal holds up the later rules, but not the other copies.
    let write = copies.min_by_key(|write| write.is_refused(view.seen))?;
    Some(write.quietly())
}

fn copy_for(seen: &Observation, ledger: &Arc<Ledger>, member: &Member) -> Option<Write> {
    let is_current =
        |copy: &Option<Arc<Ledger>>| copy.as_ref().is_some_and(|copy| is_same(copy, ledger));
    if member.is_ephemeral() {
        let pod = seen.pods.get(&member.name)?;
        return (!is_current(&pod.ledger_copy)).then(|| Write::mark_pod(&member.name));
    }
    let name = ledger.pvc_name(&member.name);
    let pvc = seen.claims.get(name)?;
    let lacks_marks = !pvc.marked && !pvc.terminating;
    (lacks_marks || !is_current(&pvc.ledger_copy)).then(|| Write::mark_pvc(name))
}

/// Takes the EtcdCluster off the PVCs as their owner, for `storage.retain`. This is done even while
/// paused, since pausing is what a careful user does before deleting a cluster.
pub fn release_pvcs(seen: &Observation) -> Option<Decision> {
    let ledger = seen.ledger.as_ref()?;
    // Marking a PVC also writes the ledger to it, which must not replace a better copy.
    if !seen.desired.retain || restore_ledger(seen).is_some() {
        return None;
    }
    let members = ledger.members.iter();
    let name = members
        .map(|member| ledger.pvc_name(&member.name))
        .find(|name| {
            let pvc = seen.claims.get(*name);
            pvc.is_some_and(|pvc| !pvc.marked && !pvc.terminating)
        })?;
    Some(Write::mark_pvc(name).quietly())
}
