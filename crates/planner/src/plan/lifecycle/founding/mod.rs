//! Starts a history, from nothing, a snapshot or a survivor: record, start, prove, fence, commit.
//!
//! Until the founders are proven, a founding can be undone, and the old members carry on.

mod attempts;
mod commit;
mod prove;
mod record;
mod room;
mod start;
mod undo;
mod wording;

pub use attempts::{abandoned_recovery, has_given_up};
pub use record::{begin, record_recovery};

use crate::{
    model::Founding,
    plan::{
        decision::{Decision, Write},
        safety::MayDeletePod,
        view::View,
    },
};

/// Takes the founding in progress one step further. While there is one, no later rule is asked.
pub fn advance(view: &View) -> Option<Decision> {
    let founding = view.header.founding.as_ref()?;
    if let Some(undone) = undo::if_impossible(view, founding) {
        return Some(undone);
    }
    if let Some(stop) = stop_old_member(view, founding) {
        return Some(stop);
    }
    if let Some(cluster_id) = founding.proven {
        if let Some(wait) = commit::fence(view, founding) {
            return Some(wait);
        }
        return Some(commit::commit(view, founding, cluster_id));
    }
    if let Some(decision) = prove::prove(view, founding) {
        return Some(decision);
    }
    if let Some(undone) = undo::if_outdated_or_failing(view, founding) {
        return Some(undone);
    }
    Some(start::start(view, founding))
}

fn stop_old_member(view: &View, founding: &Founding) -> Option<Decision> {
    let proof = view
        .members
        .iter()
        .filter(|old| old.live_pod().is_some())
        .find_map(|old| MayDeletePod::superseded(view, old))?;
    let note = wording::reason(founding).because("stopping the old members");
    Some(Write::delete_pod(proof).saying(note))
}
