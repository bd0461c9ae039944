//! Clears away members that are out of the cluster.

use crate::{
    model::{Member, Run},
    plan::{
        decision::{Decision, Write},
        safety::{MayDeleteData, MayDeletePod, MayDeletePvc},
        view::{MemberView, View},
    },
};

/// Deletes a former member's Pod, then its PVC, and then its record.
pub fn delete_former_member(view: &View) -> Option<Decision> {
    let members = view.ledger.members.iter();
    let former = members.filter(|member| member.is_out());
    let mut deletions = former.filter_map(|member| next_deletion(view, member));
    let write = deletions.find(|write| !write.is_refused(view.seen))?;
    Some(write.quietly())
}

fn next_deletion(view: &View, member: &Member) -> Option<Write> {
    let pod = view.seen.pods.get(&member.name);
    let pvc_name = view.ledger.pvc_name(&member.name);
    let pvc = view.seen.claims.get(pvc_name);
    if pod.is_none() && pvc.is_none() {
        return Some(Write::record(view, |ledger| ledger.forget(&member.name)));
    }
    if pod.is_some_and(|pod| !pod.terminating) {
        return MayDeletePod::out_of_cluster(member).map(Write::delete_pod);
    }
    let is_pvc_shared = view.ledger.users_of(pvc_name).count() > 1;
    if is_pvc_shared && pod.is_none() {
        let proof = MayDeleteData::of_former_member(view, member)?;
        return Some(Write::give_up_directory(view, proof));
    }
    if pvc?.terminating {
        return None;
    }
    MayDeletePvc::unneeded(view, pvc_name).map(Write::delete_pvc)
}

/// Strikes off the leftovers that a Pod has deleted. A member is worth more than that space, so it
/// also strikes off those of a Pod that cannot start, perhaps for want of the operator's image.
pub fn strike_off_leftovers(view: &View) -> Option<Decision> {
    let leftovers = &view.header.reused.leftovers;
    view.members
        .iter()
        .chain(&view.founders)
        .find_map(|member| {
            let pod = member.pod?;
            let listed = leftovers.get(member.pvc_name)?;
            let has_tried = matches!(pod.run, Run::Running | Run::CannotStart(_));
            if !has_tried || listed.is_disjoint(&pod.sweeps) {
                return None;
            }
            let write = Write::record(view, |ledger| {
                let leftovers = &mut ledger.header_mut().reused.leftovers;
                leftovers.insert(member.pvc_name.to_owned(), listed - &pod.sweeps);
                leftovers.retain(|_, directories| !directories.is_empty());
            });
            Some(write.quietly())
        })
}

/// Deletes a Pod that is stuck at deleting leftovers, so that the next one does not try.
pub fn abandon_sweep(view: &View) -> Option<Decision> {
    let is_stuck_sweeping = |member: &&MemberView| {
        member
            .live_pod()
            .is_some_and(|pod| !pod.sweeps.is_empty() && matches!(pod.run, Run::CannotStart(_)))
    };
    let mut stuck = view.members.iter().filter(is_stuck_sweeping);
    let proof = stuck.find_map(|member| MayDeletePod::stuck(view, member))?;
    Some(Write::delete_pod(proof).quietly())
}

/// Deletes a Pod whose creation landed after its member had been forgotten. With no PVC, it has
/// never run.
pub fn delete_stray_pod(view: &View) -> Option<Decision> {
    let live_pods = view.seen.pods.iter().filter(|(_, pod)| !pod.terminating);
    let proofs = live_pods.filter_map(|(name, _)| MayDeletePod::stray(view, name));
    let write = proofs
        .map(Write::delete_pod)
        .find(|write| !write.is_refused(view.seen))?;
    Some(write.quietly())
}
