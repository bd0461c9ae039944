//! Gives each member that should be running its PVC and its Pod.

use crate::{
    model::{Loss, Stage, Subject},
    plan::{
        decision::{Decision, Write},
        safety::{self, MayDeletePod},
        view::{MemberView, View},
    },
};

pub fn keep_running(view: &View) -> Option<Decision> {
    start_first(view, |member| member.sealed || may_join(view, member))
}

/// The same, while the ledger may be out of date. A sealed member starts only with its own data.
pub fn keep_sealed_running(view: &View) -> Option<Decision> {
    start_first(view, |member| member.sealed)
}

fn start_first(view: &View, may_start: impl Fn(&MemberView) -> bool) -> Option<Decision> {
    if safety::should_hibernate(view) {
        return None;
    }
    let write = view
        .members
        .iter()
        .filter(|member| may_start(member) && !safety::must_stop(view, member))
        .filter_map(|member| start(view, member))
        .find(|write| !write.is_refused(view.seen))?;
    Some(write.quietly())
}

/// Only etcd can say whether a joining member has run already, and so must not start blank again.
/// One that has a vote may be what the quorum lacks.
fn may_join(view: &View, member: &MemberView) -> bool {
    member.record.stage != Stage::Reserved
        && (view.quorum.is_some() || view.joins_with_vote(member))
}

/// kubelet looks for missing settings only every ten seconds or so, unless the Pod changes.
pub fn nudge(view: &View) -> Option<Decision> {
    let member = view.members.iter().find(|member| {
        let has_settings = member.record.stage != Stage::Reserved;
        has_settings && member.pod.is_some_and(|pod| pod.awaits_nudge)
    })?;
    Some(Write::mark_pod(member.name()).quietly())
}

/// The next write on the way to the member having a Pod.
pub fn start(view: &View, member: &MemberView) -> Option<Write> {
    let lacks_pvc = !member.record.is_ephemeral() && member.claim.is_none();
    if let Some(pod) = member.pod {
        let waits_for_pvc = lacks_pvc && pod.node.is_none();
        if !waits_for_pvc {
            return delete_if_finished(member);
        }
    }
    // A second volume under the same name would be a blank disk with an old identity.
    if member.loss == Some(Loss::VolumeGone) {
        return None;
    }
    if !member.sealed && !view.has_service_of(member) {
        return None;
    }
    if lacks_pvc {
        create_pvc(view, member)
    } else {
        create_pod(view, member)
    }
}

/// Makes way for a new Pod.
fn delete_if_finished(member: &MemberView) -> Option<Write> {
    if member.pod?.terminating {
        return None;
    }
    MayDeletePod::finished(member).map(Write::delete_pod)
}

fn create_pvc(view: &View, member: &MemberView) -> Option<Write> {
    // The PVC is made from the spec as it now stands, which must still be what was recorded.
    let is_as_recorded = view.want.problem.is_none() && view.has_wanted_storage(member);
    if !is_as_recorded || view.is_refused(Subject::Claim, member) {
        return None;
    }
    Some(Write::create_pvc(member.name()))
}

fn create_pod(view: &View, member: &MemberView) -> Option<Write> {
    let is_pvc_deleted = member.claim.is_some_and(|pvc| pvc.terminating);
    if is_pvc_deleted || view.is_refused(Subject::Pod, member) {
        return None;
    }
    Some(Write::create_pod(member.name()))
}
