//! Lets the small writes that follow a decision go out without a fresh look at the cluster between
//! them.

use std::sync::Arc;

use super::upkeep::routing::role_of;
use crate::model::{Action, Observation, Stage};

/// Whether the action destroys nothing and changes no membership.
pub fn is_routine(action: &Action) -> bool {
    matches!(
        action,
        Action::MarkClaim(_) | Action::MarkPod(_) | Action::OpenGate(_) | Action::Apply(_)
    )
}

/// Changes the observation as the action has changed the cluster. `None` if only a fresh look can
/// tell.
pub fn assume(seen: &mut Observation, done: &Action) -> Option<()> {
    match done {
        Action::Record(ledger) => {
            seen.ledger = Some(Arc::new(ledger.clone()));
            seen.ledger_drifted = false;
        }
        Action::MarkClaim(name) => {
            let pvc = seen.claims.get_mut(name)?;
            pvc.marked = true;
            pvc.ledger_copy = seen.ledger.clone();
        }
        Action::MarkPod(name) => {
            let pod = seen.pods.get_mut(name)?;
            let ledger = seen.ledger.as_ref()?;
            let member = ledger.member(name)?;
            pod.marked = true;
            pod.role = role_of(ledger, member);
            if member.stage != Stage::Reserved {
                pod.awaits_nudge = false;
            }
            pod.ledger_copy = member.is_ephemeral().then(|| ledger.clone());
        }
        Action::OpenGate(name) => seen.pods.get_mut(name)?.gated = false,
        Action::Apply(object) => {
            if object.is_budget() {
                seen.fixtures.retain(|old, _| !old.is_budget());
            }
            seen.fixtures.insert(object.clone(), true);
        }
        _ => return None,
    }
    Some(())
}
