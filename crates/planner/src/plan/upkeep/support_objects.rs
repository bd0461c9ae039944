//! Keeps the Services, the NetworkPolicies and the PodDisruptionBudget as they should be.

use super::routing;
use crate::{
    model::{Subject, SupportObject},
    plan::{
        decision::{Decision, Write},
        view::View,
    },
};

pub fn keep(view: &View) -> Option<Decision> {
    if !view.header.has_begun() && view.seen.fixtures.is_empty() {
        return None;
    }
    let wanted = wanted(view);
    for object in &wanted {
        if !view.has(object) && !is_refused(view, object) && !would_drop_adopted(view, object) {
            return Some(Write::apply(object).quietly());
        }
    }
    // A budget with another number is changed by applying the wanted one, and never deleted.
    let mut present = view.seen.fixtures.keys();
    let unwanted = present.find(|object| {
        !object.is_budget() && !wanted.contains(object) && !is_refused(view, object)
    })?;
    Some(Write::withdraw(unwanted).quietly())
}

/// In the order in which they are applied.
fn wanted(view: &View) -> Vec<SupportObject> {
    let mut wanted = vec![
        view.budget(),
        SupportObject::HeadlessService,
        SupportObject::ClientService,
    ];
    if view.want.has_network_policy {
        wanted.push(SupportObject::MemberPolicy);
        wanted.push(SupportObject::StagingPolicy);
    }
    for member in view.members.iter().chain(&view.founders) {
        wanted.push(SupportObject::MemberService(member.name().to_owned()));
    }
    if view.standing().next().is_some() {
        wanted.push(SupportObject::LearnerService);
    }
    wanted
}

/// The original's Services go on selecting its Pods until those have our labels, however long
/// Kubernetes refuses to label them.
fn would_drop_adopted(view: &View, object: &SupportObject) -> bool {
    let selects_by_role = matches!(
        object,
        SupportObject::ClientService | SupportObject::HeadlessService
    );
    selects_by_role && routing::unlabelled_adopted(view).is_some()
}

fn is_refused(view: &View, object: &SupportObject) -> bool {
    let subject = Subject::Fixture(object.clone());
    view.seen.refused.contains_key(&subject)
}
