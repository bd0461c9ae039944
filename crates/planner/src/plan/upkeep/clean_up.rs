//! Clears away members that are out of the cluster.

use crate::{
    model::Member,
    plan::{
        decision::{Decision, Write},
        safety::{MayDeletePod, MayDeletePvc},
        view::View,
    },
};

/// Deletes a former member's Pod, then its PVC, and then its record.
pub fn delete_former_member(view: &View) -> Option<Decision> {
    let members = view.ledger.members.iter();
    let mut former = members.filter(|member| member.is_out());
    let write = former.find_map(|member| next_deletion(view, member))?;
    Some(write.quietly())
}

fn next_deletion(view: &View, member: &Member) -> Option<Write> {
    let pod = view.seen.pods.get(&member.name);
    let pvc = view.seen.claims.get(&member.name);
    if pod.is_none() && pvc.is_none() {
        return Some(Write::record(view, |ledger| {
            ledger.members.retain(|other| other.name != member.name);
        }));
    }
    if pod.is_some_and(|pod| !pod.terminating) {
        return MayDeletePod::out_of_cluster(member).map(Write::delete_pod);
    }
    if pvc?.terminating {
        return None;
    }
    let proof =
        MayDeletePvc::discarded(member).or_else(|| MayDeletePvc::superseded(view, member))?;
    Some(Write::delete_pvc(proof))
}

/// Deletes a Pod whose creation landed after its member had been forgotten. With no PVC, it has
/// never run.
pub fn delete_stray_pod(view: &View) -> Option<Decision> {
    let mut live_pods = view.seen.pods.iter().filter(|(_, pod)| !pod.terminating);
    let proof = live_pods.find_map(|(name, _)| MayDeletePod::stray(view, name))?;
    Some(Write::delete_pod(proof).quietly())
}
