//! Lets the small writes that follow a decision go out without a fresh look at the cluster between
//! them.

use std::sync::Arc;

use jiff::Timestamp;

use super::upkeep::routing::role_of;
use crate::model::{Action, Ledger, Observation, PodState, PvcState, Role, Stage, Storage};

/// Whether `next` may follow `done` at once. None that may destroys anything or changes membership.
pub fn may_follow(done: &Action, next: &Action) -> bool {
    match next {
        Action::MarkClaim(_) | Action::MarkPod(_) | Action::OpenGate(_) | Action::Apply(_) => true,
        // Never straight after a change of the ledger, for which Secrets may have to be written.
        Action::CreateClaim(_) | Action::CreatePod(_) => {
            matches!(done, Action::CreateClaim(_) | Action::CreatePod(_))
        }
        _ => false,
    }
}

/// Changes the observation as the action has changed the cluster. `None` if only a fresh look can
/// tell.
pub fn assume(seen: &mut Observation, done: &Action) -> Option<()> {
    match done {
        Action::Record(ledger) => {
            seen.ledger = Some(Arc::new(ledger.clone()));
            seen.ledger_drifted = false;
        }
        Action::CreateClaim(name) => {
            let ledger = seen.ledger.as_ref()?;
            let pvc = new_pvc(ledger, name)?;
            seen.claims.insert(ledger.pvc_name(name).to_owned(), pvc);
        }
        Action::CreatePod(name) => {
            let pod = new_pod(seen.ledger.as_ref()?, name, seen.now)?;
            seen.pods.insert(name.clone(), pod);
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

fn new_pvc(ledger: &Arc<Ledger>, name: &str) -> Option<PvcState> {
    let Storage::Claim { class, bytes, .. } = &ledger.member(name)?.storage else {
        return None;
    };
    Some(PvcState {
        class: class.clone(),
        requested_bytes: *bytes,
        marked: true,
        ledger_copy: Some(ledger.clone()),
        ..PvcState::default()
    })
}

fn new_pod(ledger: &Arc<Ledger>, name: &str, now: Timestamp) -> Option<PodState> {
    let member = ledger.member(name)?;
    let role = role_of(ledger, member);
    Some(PodState {
        version: Some(member.version),
        settings: member.settings.clone(),
        security: ledger.settings_of(member).security.clone(),
        sweeps: ledger.leftovers_beside(name),
        role,
        gated: role == Role::Standby,
        marked: true,
        ledger_copy: member.is_ephemeral().then(|| ledger.clone()),
        created_at: now,
        ..PodState::default()
    })
}
