//! Keeps the Services, the NetworkPolicies and the disruption budget as they should be.

use super::{View, join_voting};
use crate::model::{Action, Fixture, Run, Stage, Step, Subject};

/// One voter may go. Counting the wanted size keeps the budget from refilling as members are lost, and counting
/// a learner that is about to be promoted covers the moment when it votes but is not labelled so.
pub fn budget(view: &View) -> Fixture {
    let promotable = view.joiners().filter(|joiner| match joiner.record.stage {
        Stage::Learner => joiner.healthy,
        Stage::Reserved => join_voting::applies(view, joiner) && joiner.run() == Some(&Run::Held),
        _ => join_voting::applies(view, joiner),
    });
    let voters = view.voters().count() + promotable.count();
    Fixture::Budget {
        min_available: voters.max(view.size()).saturating_sub(1),
    }
}

pub fn keep(view: &View) -> Option<Step> {
    if view.header.history.is_none()
        && view.header.founding.is_none()
        && view.seen.fixtures.is_empty()
    {
        return None;
    }
    let policies = [Fixture::MemberPolicy, Fixture::StagingPolicy]
        .into_iter()
        .filter(|_| view.want.has_network_policy);
    let members = view.members.iter().chain(&view.founders);
    let mut wanted = vec![
        budget(view),
        Fixture::HeadlessService,
        Fixture::ClientService,
    ];
    wanted.extend(policies);
    wanted.extend(members.map(|member| Fixture::MemberService(member.name().to_owned())));
    wanted.extend(view.standing().next().map(|_| Fixture::LearnerService));

    let is_refused = |fixture: &Fixture| {
        view.seen
            .refused
            .contains_key(&Subject::Fixture(fixture.clone()))
    };
    if let Some(fixture) = wanted
        .iter()
        .find(|fixture| !view.has(fixture) && !is_refused(fixture))
    {
        return Some(Action::Apply(fixture.clone()).quietly());
    }
    let mut present = view.seen.fixtures.keys();
    let unwanted = present
        .find(|fixture| !matches!(fixture, Fixture::Budget { .. }) && !wanted.contains(fixture))?;
    Some(Action::Withdraw(unwanted.clone()).quietly())
}
