//! Clears away members that are out of the cluster.

use super::{View, provenance, safety};
use crate::model::{Action, Stage, Step};

pub fn clean_up(view: &View) -> Option<Step> {
    view.ledger
        .members
        .iter()
        .filter(|member| member.is_out())
        .find_map(|member| {
            let name = || member.name.clone();
            let action = match (
                view.seen.pods.get(&member.name),
                view.seen.claims.get(&member.name),
            ) {
                (None, None) => {
                    view.record(|ledger| ledger.members.retain(|other| other.name != member.name))
                }
                (Some(pod), _) if !pod.terminating => Action::DeletePod(name()),
                (_, Some(claim))
                    if !claim.terminating
                        && (member.stage == Stage::Discarded || is_whole(view)) =>
                {
                    Action::DeleteClaim(name())
                }
                _ => return None,
            };
            Some(action.quietly())
        })
}

/// A Pod whose creation landed after its member had been forgotten. With no claim, it has never run.
pub fn delete_stray(view: &View) -> Option<Step> {
    let ledger = view.seen.ledger.as_ref()?;
    let mut ours = view
        .seen
        .pods
        .iter()
        .filter(|(_, pod)| provenance::is_unplaced_and_ours(pod) && !pod.terminating);
    let (name, _) = ours.find(|(name, _)| ledger.member(name).is_none())?;
    Some(Action::DeletePod(name.clone()).quietly())
}

/// Whether the present members have proven that they can do without the old ones' data.
fn is_whole(view: &View) -> bool {
    safety::all_voters_healthy(view)
        && view.voters().count() >= view.size()
        && view.voters().all(|voter| {
            voter.loss.is_none()
                && !voter.is_losing_claim()
                && voter.pod.is_some_and(|pod| !pod.borrows_claim)
        })
}
