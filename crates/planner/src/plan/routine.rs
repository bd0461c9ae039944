//! Lets the small writes that follow a decision go out without a fresh look at the cluster between them.

use std::sync::Arc;

use super::{plan, role_of};
use crate::model::{Action, Fixture, Observation, Stage, Step};

/// Having done `done`, the next action if it is routine: one that destroys nothing and changes no membership.
pub fn follow_up(seen: &mut Observation, done: &Action) -> Option<Action> {
    assume(seen, done)?;
    match plan(seen) {
        Step::Act {
            action, note: None, ..
        } if is_routine(&action) => Some(action),
        _ => None,
    }
}

fn is_routine(action: &Action) -> bool {
    matches!(
        action,
        Action::MarkClaim(_) | Action::MarkPod(_) | Action::OpenGate(_) | Action::Apply(_)
    )
}

/// Changes the observation as the action has changed the cluster. `None` if only a fresh look can tell.
fn assume(seen: &mut Observation, done: &Action) -> Option<()> {
    match done {
        Action::Record(ledger) => {
            (seen.ledger, seen.ledger_drifted) = (Some(Arc::new(ledger.clone())), false)
        }
        Action::MarkClaim(name) => {
            let claim = seen.claims.get_mut(name)?;
            (claim.marked, claim.ledger_copy) = (true, seen.ledger.clone());
        }
        Action::MarkPod(name) => {
            let (pod, ledger) = (seen.pods.get_mut(name)?, seen.ledger.as_ref()?);
            let member = ledger.member(name)?;
            (pod.marked, pod.role) = (true, role_of(ledger, member));
            pod.awaits_nudge &= member.stage == Stage::Reserved;
            pod.ledger_copy = member.is_ephemeral().then(|| ledger.clone());
        }
        Action::OpenGate(name) => seen.pods.get_mut(name)?.gated = false,
        Action::Apply(fixture) => {
            let is_budget = |fixture: &Fixture| matches!(fixture, Fixture::Budget { .. });
            seen.fixtures
                .retain(|old, _| !(is_budget(old) && is_budget(fixture)));
            seen.fixtures.insert(fixture.clone(), true);
        }
        _ => return None,
    }
    Some(())
}
