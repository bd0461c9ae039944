//! Expands members' PVCs in place. Any other change of storage takes a new member.

use etcd_operator_api::reason::ClusterEvent;

use crate::{
    model::{Reason, Storage},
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

/// Growing needs no quorum, and may be all that members with full disks lack.
pub fn expand_without_quorum(view: &View) -> Option<Decision> {
    if view.quorum.is_some() {
        return None;
    }
    expand(view).filter(|decision| !decision.is_wait())
}

/// Asks for the size, records it, and waits until the volume has it.
fn expand_one(view: &View, member: &MemberView, wanted: &Storage, bytes: u64) -> Option<Decision> {
    let pvc = member.claim.filter(|pvc| !pvc.terminating)?;
    let note =
        || Reason::ExpandingVolume.because(format!("expanding the claim {}", member.pvc_name));
    if pvc.requested_bytes < bytes {
        let write = Write::expand_pvc(member.pvc_name, bytes);
        if !member.has_bound_pvc() || write.is_refused(view.seen) {
            return Some(Decision::Wait(note()));
        }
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
