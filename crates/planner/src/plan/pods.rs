//! Keeps members' Pods running, and in the right Services. None of this changes membership.

use super::{MemberView, View, founding, hibernate, join_voting};
use crate::model::{Action, Fixture, Ledger, Loss, Member, Role, Run, Stage, Step, Subject};

pub fn keep_running(view: &View) -> Option<Step> {
    if hibernate::is_due(view) {
        return None;
    }
    // Only etcd can say whether a joining member has run already, and so must not start blank again.
    // One that has a vote may be what the quorum lacks.
    let may_join = |member: &MemberView| {
        member.record.stage != Stage::Reserved
            && (view.quorum.is_some() || join_voting::applies(view, member))
    };
    let due = view
        .members
        .iter()
        .filter(|member| member.sealed || may_join(member));
    due.filter(|member| !founding::must_stop(view, member))
        .find_map(|member| start(view, member))
        .map(Action::quietly)
}

/// kubelet looks for missing settings only every ten seconds or so, unless the Pod changes.
pub fn nudge(view: &View) -> Option<Step> {
    let mut released = view
        .members
        .iter()
        .filter(|member| member.record.stage != Stage::Reserved);
    let member = released.find(|member| member.pod.is_some_and(|pod| pod.awaits_nudge))?;
    Some(Action::MarkPod(member.name().to_owned()).quietly())
}

/// The next write on the way to the member having a Pod.
pub fn start(view: &View, member: &MemberView) -> Option<Action> {
    let name = || member.name().to_owned();
    let lacks_claim = !member.record.is_ephemeral() && member.claim.is_none();
    match member.pod.filter(|pod| pod.node.is_some() || !lacks_claim) {
        Some(pod) => {
            (pod.run == Run::Finished && !pod.terminating).then(|| Action::DeletePod(name()))
        }
        // A second volume under the same name would be a blank disk with an old identity.
        None if member.loss == Some(Loss::VolumeGone) => None,
        None if !member.sealed && !view.has(&Fixture::MemberService(name())) => None,
        None if lacks_claim => {
            // The claim is made from the spec as it now stands, which must still be what was recorded.
            let current =
                view.want.problem.is_none() && view.storage() == Some(&member.record.storage);
            (current && view.refusal(Subject::Claim, member).is_none())
                .then(|| Action::CreateClaim(name()))
        }
        None if member.claim.is_some_and(|claim| claim.terminating) => None,
        None => view
            .refusal(Subject::Pod, member)
            .is_none()
            .then(|| Action::CreatePod(name())),
    }
}

pub fn role_of(ledger: &Ledger, member: &Member) -> Role {
    match member.stage {
        _ if !ledger.is_current(member) || member.condemned.is_some() => Role::Standby,
        Stage::Voter => Role::Voter,
        Stage::Learner if member.standing => Role::Learner,
        _ => Role::Standby,
    }
}

/// Takes Pods out of Services before putting any in, so that two histories never share one.
pub fn route(view: &View) -> Option<Step> {
    let pods = view.ledger.members.iter().filter_map(|member| {
        Some((
            member,
            view.seen.pods.get(&member.name)?,
            role_of(view.ledger, member),
        ))
    });
    let mislabelled = pods
        .clone()
        .filter(|(_, pod, role)| pod.role != *role || !(pod.marked || pod.terminating));
    if let Some((member, ..)) = mislabelled.min_by_key(|(.., role)| *role != Role::Standby) {
        return Some(Action::MarkPod(member.name.clone()).quietly());
    }
    let (member, ..) = pods
        .into_iter()
        .find(|(_, pod, role)| pod.gated && *role != Role::Standby)?;
    Some(Action::OpenGate(member.name.clone()).quietly())
}
