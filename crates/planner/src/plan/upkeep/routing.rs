//! Puts each Pod in the right Services, by its role label and its readiness gate.

use crate::{
    model::{Ledger, Member, PodState, Role, Stage},
    plan::{
        decision::{Decision, Write},
        view::{MemberView, View},
    },
};

/// The role label that the member's Pod should have.
pub fn role_of(ledger: &Ledger, member: &Member) -> Role {
    if !ledger.is_current(member) || member.condemned.is_some() {
        return Role::Standby;
    }
    match member.stage {
        Stage::Voter => Role::Voter,
        Stage::Learner if member.standing => Role::Learner,
        _ => Role::Standby,
    }
}

/// Labels adopted voters before the Services are narrowed to Pods that have a role, or for a moment
/// they would select none.
pub fn label_adopted(view: &View) -> Option<Decision> {
    let unlabelled = unlabelled_adopted(view)?;
    Some(Write::mark_pod(unlabelled.name()).quietly())
}

pub fn unlabelled_adopted<'a>(view: &'a View) -> Option<&'a MemberView<'a>> {
    view.voters()
        .filter(|voter| voter.record.adopted && role_of(view.ledger, voter.record) == Role::Voter)
        .find(|voter| voter.pod.is_some_and(|pod| pod.role != Role::Voter))
}

/// A Pod of any member in the ledger, and the role that it should have.
struct Route<'a> {
    name: &'a str,
    pod: &'a PodState,
    role: Role,
}

impl Route<'_> {
    fn is_mislabelled(&self) -> bool {
        self.pod.role != self.role || (!self.pod.marked && !self.pod.terminating)
    }

    fn takes_clients(&self) -> bool {
        self.role != Role::Standby
    }
}

/// Takes Pods out of Services before putting any in, so that two histories never share one.
///
/// A gate is opened before its Pod is labelled. kubelet reads the Pod again for a new label, and
/// would otherwise see the gate a second later.
pub fn route(view: &View) -> Option<Decision> {
    let mislabelled = routes(view)
        .filter(Route::is_mislabelled)
        .min_by_key(Route::takes_clients);
    let is_leaving = mislabelled
        .as_ref()
        .is_some_and(|route| !route.takes_clients());
    let label = mislabelled.map(|route| Write::mark_pod(route.name));
    let gate = routes(view)
        .find(|route| route.pod.gated && route.takes_clients())
        .map(|route| Write::open_gate(route.name));
    let is_gate_refused = gate.as_ref().is_some_and(|gate| gate.is_refused(view.seen));
    let write = if is_leaving || is_gate_refused {
        label.or(gate)
    } else {
        gate.or(label)
    };
    Some(write?.quietly())
}

fn routes<'a>(view: &View<'a>) -> impl Iterator<Item = Route<'a>> {
    view.ledger.members.iter().filter_map(|member| {
        Some(Route {
            name: &member.name,
            pod: view.seen.pods.get(&member.name)?,
            role: role_of(view.ledger, member),
        })
    })
}
