//! Brings members' volumes in line with the spec: in place where that is possible, otherwise by replacement.

use super::{MemberView, View};
use crate::model::{Action, Reason, Step, Storage, Subject};

/// Whether only a new volume can give the member the storage that the spec asks for.
pub fn must_move(view: &View, member: &MemberView) -> bool {
    match (view.storage(), &member.record.storage) {
        (
            Some(Storage::Claim {
                class,
                bytes,
                options,
            }),
            Storage::Claim {
                bytes: had,
                options: had_options,
                ..
            },
        ) => {
            let outgrown = member
                .claim
                .is_some_and(|claim| *bytes > claim.requested_bytes && !claim.expandable);
            let other_class =
                class.is_some() && member.claim.is_some_and(|claim| claim.class != *class);
            options != had_options || bytes < had || outgrown || other_class
        }
        (wanted, had) => wanted.is_some_and(|wanted| wanted != had),
    }
}

/// A defragmentation needs room for two copies.
pub fn data_fits(view: &View) -> bool {
    let Some(Storage::Claim { bytes, .. }) = view.storage() else {
        return true;
    };
    view.members
        .iter()
        .filter_map(|member| member.report)
        .all(|report| report.status.db_bytes_in_use * 2 <= *bytes)
}

pub fn expand(view: &View) -> Option<Step> {
    let wanted @ Storage::Claim { bytes, .. } = view.storage()? else {
        return None;
    };
    if !data_fits(view)
        && view
            .members
            .iter()
            .any(|member| member.record.adopted || must_move(view, member))
    {
        let message = "the claims in spec.pod.persistentVolumeClaimSpec are smaller than twice the data: ask for more";
        return Some(Reason::InvalidSpec.wait(message));
    }
    let steps = view
        .members
        .iter()
        .filter(|member| !must_move(view, member))
        .filter_map(|member| {
            let claim = member.claim.filter(|claim| !claim.terminating)?;
            let note = || {
                Reason::ExpandingVolume.because(format!("expanding the claim {}", member.name()))
            };
            if claim.requested_bytes < *bytes {
                let expand = Action::ExpandClaim {
                    member: member.name().to_owned(),
                    bytes: *bytes,
                };
                let possible = claim.capacity_bytes.is_some()
                    && view.refusal(Subject::Claim, member).is_none();
                return Some(if possible {
                    expand.announcing("ClaimExpanded", note())
                } else {
                    Step::Wait(note())
                });
            }
            if member.record.storage != *wanted {
                return Some(
                    view.record_member(member, |record| record.storage = wanted.clone())
                        .quietly(),
                );
            }
            claim
                .capacity_bytes
                .filter(|capacity| capacity < bytes)
                .map(|_| Step::Wait(note()))
        });
    steps.min_by_key(|step| matches!(step, Step::Wait(_)))
}
