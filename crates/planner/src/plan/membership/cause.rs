//! Whether a member needs replacing, and why.

use super::rebuild;
use crate::{
    model::{CrashCause, RebuildRequest, Run, Stage},
    plan::view::{MemberView, View},
};

/// What the scheduler says of a Pod whose volume is on a node that it cannot use. Its words have
/// changed between releases.
const VOLUME_AFFINITY_CONFLICTS: [&str; 2] = [
    "volume node affinity conflict",
    "PersistentVolume's node affinity",
];

/// Why a voter needs a successor. Where several hold, the first counts.
pub enum Cause<'a> {
    Rebuild(&'a RebuildRequest),
    Down,
    Adopted,
    PvcDeleted,
    StorageChanged,
    /// Its settings are outdated, and a restart would lose its data.
    Outdated,
    /// It mounts a survivor's PVC, and the restart that would let go of that would lose its data.
    HoldsOldPvc,
    PeerUrlOutdated,
}

impl<'a> Cause<'a> {
    pub fn of(view: &View<'a>, voter: &MemberView) -> Option<Self> {
        let is_ephemeral = voter.record.is_ephemeral();
        if let Some(request) = rebuild::request_for(view, voter) {
            Some(Self::Rebuild(request))
        } else if is_overdue(view, voter) && could_do_better(view, voter) {
            Some(Self::Down)
        } else if voter.record.adopted && view.may_roll() && view.data_fits() {
            Some(Self::Adopted)
        } else if voter.is_losing_pvc() {
            Some(Self::PvcDeleted)
        } else if view.needs_new_volume(voter) && view.data_fits() {
            Some(Self::StorageChanged)
        } else if is_ephemeral && !view.is_on_target(voter) && view.may_roll() {
            Some(Self::Outdated)
        } else if is_ephemeral && voter.borrows_pvc() {
            Some(Self::HoldsOldPvc)
        } else if view.has_outdated_peer_url(voter) && view.may_roll() {
            Some(Self::PeerUrlOutdated)
        } else {
            None
        }
    }

    pub fn was_requested(&self) -> bool {
        matches!(self, Self::Rebuild(_))
    }

    pub fn describe(&self) -> &'static str {
        match self {
            Self::Rebuild(_) => "a rebuild was asked for",
            Self::Down => "it has been down for longer than spec.failover.after",
            Self::Adopted => "coreos/etcd-operator made it",
            Self::PvcDeleted => "its claim or volume was deleted",
            Self::StorageChanged => "the storage has changed",
            Self::Outdated => "the spec has changed, and its emptyDir would not survive a restart",
            Self::HoldsOldPvc => "its Pod holds the claim that it was recovered from",
            Self::PeerUrlOutdated => "spec.TLS calls for another peer URL",
        }
    }
}

/// In a cluster with too many voters, one that has a cause is only removed.
pub fn needs_successor(view: &View, voter: &MemberView) -> bool {
    view.voters().count() <= view.size() && Cause::of(view, voter).is_some()
}

/// Down for `failover.after`, all of it while the others served. One that catches up, or asks for a
/// password, is not down.
pub fn is_overdue(view: &View, member: &MemberView) -> bool {
    if member.healthy || member.is_slow() || member.denies_operator() {
        return false;
    }
    let waited = member.down_for.min(view.quorum_held_for());
    !waited.is_zero() && waited >= view.want.failover_after
}

/// Whether a joiner or a standing learner will not get any further where it is.
pub fn will_never_join(view: &View, learner: &MemberView) -> bool {
    if !is_overdue(view, learner) {
        return false;
    }
    // Its Pod can come and go, with its node, while no operator is there to record where.
    let was_scheduled = learner.record.node.is_some() || learner.has_bound_pvc();
    let could_have_started = was_scheduled && learner.record.stage != Stage::Reserved;
    learner.node.is_unreachable_or_gone()
        || is_held_by_volume(learner)
        || (could_have_started && could_do_better(view, learner))
}

fn is_held_by_volume(member: &MemberView) -> bool {
    let Some(Run::Unschedulable(why)) = member.run() else {
        return false;
    };
    VOLUME_AFFINITY_CONFLICTS
        .iter()
        .any(|words| why.contains(words))
}

/// Whether the fault lies with this member's node or volume, and not with what any new member would
/// be given.
fn could_do_better(view: &View, member: &MemberView) -> bool {
    if member.node.is_unreachable_or_gone() || member.record.adopted {
        return true;
    }
    // It cannot be restarted onto the spec, which may be all that it needs.
    let lacks_spec = !view.is_on_target(member) || member.awaits_restart();
    if lacks_spec && !member.survives_restart() {
        return true;
    }
    match member.run() {
        None | Some(Run::CannotStart(_)) => false,
        Some(Run::Crashed(crash)) if crash.cause == CrashCause::Environment => false,
        Some(_) => has_healthy_twin(view, member),
    }
}

/// Whether another member serves with the same version and settings.
fn has_healthy_twin(view: &View, member: &MemberView) -> bool {
    view.members.iter().any(|other| {
        other.healthy
            && other.record.version == member.record.version
            && other.record.settings == member.record.settings
    })
}
