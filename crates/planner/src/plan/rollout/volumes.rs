//! Expands members' PVCs in place. Any other change of storage takes a new member.

use etcd_operator_api::reason::ClusterEvent;

use crate::{
    model::{Reason, Storage, Subject},
    plan::{
        decision::{Decision, Write},
        view::{MemberView, View},
    },
};

pub fn expand(view: &View) -> Option<Decision> {
    let wanted = view.storage()?;
    let Storage::Claim { bytes, .. } = wanted else {
        return None;
    };
    let awaits_new_volume =
        |member: &MemberView| member.record.adopted || view.needs_new_volume(member);
    if !view.data_fits() && view.members.iter().any(awaits_new_volume) {
        return Some(Decision::wait(
            Reason::InvalidSpec,
            "the claims in spec.pod.persistentVolumeClaimSpec are smaller than twice the data: ask \
             for more",
        ));
    }
    let decisions = view
        .members
        .iter()
        .filter(|member| !view.needs_new_volume(member))
        .filter_map(|member| expand_one(view, member, wanted, *bytes));
    Decision::first_action_or_wait(decisions)
}

/// Asks for the size, records it, and waits until the volume has it.
fn expand_one(view: &View, member: &MemberView, wanted: &Storage, bytes: u64) -> Option<Decision> {
    let pvc = member.claim.filter(|pvc| !pvc.terminating)?;
    let note = || Reason::ExpandingVolume.because(format!("expanding the claim {}", member.name()));
    if pvc.requested_bytes < bytes {
        if !member.has_bound_pvc() || view.is_refused(Subject::Claim, member) {
            return Some(Decision::Wait(note()));
        }
        let write = Write::expand_pvc(member.name(), bytes);
        return Some(write.announcing(ClusterEvent::ClaimExpanded, note()));
    }
    if member.record.storage != *wanted {
        let write = Write::record_member(view, member, |record| record.storage = wanted.clone());
        return Some(write.quietly());
    }
    if pvc.capacity_bytes? < bytes {
        return Some(Decision::Wait(note()));
    }
    None
}
