//! Counts the voters of a cluster that is serving.

use crate::{
    model::PodState,
    plan::view::{MemberView, View},
};

/// How many of this many voters make a quorum.
pub fn majority(voters: usize) -> usize {
    voters / 2 + 1
}

/// Those that vote in etcd and not in the ledger: unknown members, and before 3.4 a joiner that has
/// yet to start.
pub(super) fn unrecorded_voters(view: &View) -> usize {
    let joiners = view.joiners().filter_map(|joiner| view.peer_of(joiner));
    let unrecorded = view.unknown_members().chain(joiners);
    unrecorded.filter(|peer| !peer.is_learner).count()
}

/// Whether everyone who votes in etcd is known, and serves.
pub fn all_voters_healthy(view: &View) -> bool {
    view.quorum.is_some()
        && unrecorded_voters(view) == 0
        && view.voters().all(|voter| voter.healthy)
}

/// Whether a healthy member may be stopped or stalled: the cluster is whole, and nothing else is
/// under way.
pub fn may_disrupt(view: &View) -> bool {
    let is_settled = |voter: &MemberView| {
        voter.loss.is_none() && voter.pod.is_some_and(PodState::is_ready_but_for_sidecar)
    };
    all_voters_healthy(view)
        && view.voters().all(is_settled)
        && view.voters().count() == view.size()
        && view.joiners().next().is_none()
        && view.has_budget()
}
