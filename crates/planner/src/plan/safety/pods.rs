//! When a Pod may be stopped.
//!
//! A member that the quorum may be counting on is evicted, so that the PodDisruptionBudget has a
//! say. A Pod is deleted outright only if its member is of no use to the quorum, or the whole
//! cluster is meant to stop.

use std::time::Duration;

use super::{
    leader::MayMoveLeader,
    quorum::{majority, may_disrupt},
};
use crate::{
    model::{Member, NodeState, PodState, Run, Source, Stage, Subject},
    plan::view::{MemberView, View},
};

/// A member that fails for this long will not come back by itself.
const FAILING_PATIENCE: Duration = Duration::from_secs(10);
/// The same, for one that Kubernetes finds no fault with.
const SILENT_PATIENCE: Duration = Duration::from_secs(60);

/// Proof that a member may be restarted: its data outlives its Pod, and the others carry on.
pub struct MayEvictPod<'a> {
    member: &'a MemberView<'a>,
}

impl<'a> MayEvictPod<'a> {
    /// The cluster is whole, and nothing else is under way.
    pub fn while_whole(view: &View, member: &'a MemberView<'a>) -> Option<Self> {
        let is_safe = member.survives_restart() && may_disrupt(view);
        is_safe.then_some(Self { member })
    }

    /// Every voter serves by kubelet's word, which must do where the operator cannot ask them all.
    pub fn while_voters_are_ready(view: &View, member: &'a MemberView<'a>) -> Option<Self> {
        let is_ready = |voter: &MemberView| {
            voter
                .live_pod()
                .is_some_and(PodState::is_ready_but_for_sidecar)
        };
        let is_safe = member.survives_restart() && view.voters().all(is_ready);
        is_safe.then_some(Self { member })
    }

    /// If the member leads, the proof for handing over first.
    pub fn hand_over(&self, view: &View) -> Option<MayMoveLeader<'a>> {
        MayMoveLeader::away_from(view, self.member)
    }

    pub fn name(&self) -> &'a str {
        self.member.name()
    }
}

/// Proof that a Pod may be stopped without asking the PodDisruptionBudget.
pub struct MayDeletePod<'a> {
    name: &'a str,
}

impl<'a> MayDeletePod<'a> {
    /// It has ended, and kubelet will not start it again.
    pub fn finished(member: &MemberView<'a>) -> Option<Self> {
        Self::provided(member.run() == Some(&Run::Finished), member.name())
    }

    /// Its member is out of the cluster.
    pub fn out_of_cluster(member: &'a Member) -> Option<Self> {
        Self::provided(member.is_out(), &member.name)
    }

    /// It has never run, and the ledger has no member of its name.
    pub fn stray(view: &View, name: &'a str) -> Option<Self> {
        let ledger = view.seen.ledger.as_ref()?;
        let pod = view.seen.pods.get(name)?;
        Self::provided(has_never_run(pod) && ledger.member(name).is_none(), name)
    }

    /// Its member is down, will not come back by itself, and keeps its data.
    pub fn stuck(view: &View, member: &MemberView<'a>) -> Option<Self> {
        let is_safe = member.survives_restart() && is_stuck(view, member);
        Self::provided(is_safe, member.name())
    }

    /// Its member keeps its data, and serves neither the operator nor, as far as can be told,
    /// anyone else: it trusts none of its peers, or kubelet finds it not ready.
    pub fn cut_off(view: &View, member: &MemberView<'a>) -> Option<Self> {
        let pod = member.pod?;
        let is_cut_off =
            pod.security.distrusts_peers(&view.want.protection) || !pod.is_ready_but_for_sidecar();
        let is_safe = member.survives_restart() && !member.healthy && is_cut_off;
        Self::provided(is_safe, member.name())
    }

    /// It may be evicted, but the PodDisruptionBudget would never agree, since that counts members
    /// whose sidecars fail as down.
    pub fn past_sidecars(view: &View, proof: &MayEvictPod<'a>) -> Option<Self> {
        let mut others = view.voters().filter(|voter| voter.name() != proof.name());
        let is_budget_misled = others.any(MemberView::has_failing_sidecar);
        Self::provided(is_budget_misled, proof.name())
    }

    /// The user has set the size to 0, and no data is lost by that.
    pub fn hibernating(view: &View, member: &MemberView<'a>) -> Option<Self> {
        Self::provided(should_hibernate(view), member.name())
    }

    /// A restore or a recovery, which the user has agreed to, is replacing its member's history.
    pub fn superseded(view: &View, old: &MemberView<'a>) -> Option<Self> {
        Self::provided(must_stop(view, old), old.name())
    }

    fn provided(is_safe: bool, name: &'a str) -> Option<Self> {
        is_safe.then_some(Self { name })
    }

    pub fn name(&self) -> &'a str {
        self.name
    }
}

/// Whether this operator made the Pod, and it has no node yet.
pub fn has_never_run(pod: &PodState) -> bool {
    pod.marked && !pod.settings.is_empty() && pod.node.is_none()
}

/// Whether the cluster should be, and safely can be, asleep.
pub fn should_hibernate(view: &View) -> bool {
    let loses_nothing = |member: &MemberView| {
        member.survives_restart() || is_expendable(view, member) || member.loss.is_some()
    };
    view.want.size == 0 && view.want.problem.is_none() && view.members.iter().all(loses_nothing)
}

/// Whether the member has yet to start, and has no vote that a quorum would need on waking.
fn is_expendable(view: &View, member: &MemberView) -> bool {
    let has_vote = member.record.stage != Stage::Reserved && view.joins_with_vote(member);
    !member.sealed && !has_vote
}

/// Whether a founding keeps an old member stopped. Until the founders are proven, it does so only
/// with those that can come back.
pub fn must_stop(view: &View, old: &MemberView) -> bool {
    let Some(founding) = &view.header.founding else {
        return false;
    };
    if founding.proven.is_some() {
        return true;
    }
    let is_being_streamed = match &founding.source {
        Source::Survivor { kept, from_claim } => !from_claim && kept.survivor == old.name(),
        Source::Nothing | Source::Snapshot { .. } => false,
    };
    founding.old_stopped_at.is_some() && old.survives_restart() && !is_being_streamed
}

/// Down on Kubernetes' word as well as ours, since the operator may be the one that is cut off.
fn is_stuck(view: &View, member: &MemberView) -> bool {
    let Some(pod) = member.pod else {
        return view.is_refused(Subject::Pod, member);
    };
    if member.is_failing() {
        let has_waited = member.down_for >= FAILING_PATIENCE || view.target_is_proven();
        return has_waited && !may_have_rejoined_unseen(view, member);
    }
    let is_silent = !member.healthy
        && !member.is_slow()
        && !pod.is_ready_but_for_sidecar()
        && member.node != NodeState::Unreachable;
    if !is_silent || member.down_for < SILENT_PATIENCE {
        return false;
    }
    if view.quorum.is_some() {
        // Before 3.4 one that is only catching up looks the same, and the quorum may be counting
        // on it.
        return !member.is_starting() || healthy_voters_are_a_majority(view);
    }
    // Without a quorum everyone is silent. Only one that runs unlike all the others may be silent
    // by its own fault.
    let may_be_at_fault = member.probe.is_none() || runs_unlike_the_others(view, member, pod);
    may_be_at_fault && no_node_explains_the_outage(view)
}

/// A kubelet that is cut off restarts a crashed member and cannot say so. Until its node is known to
/// be unreachable, that member may be part of a quorum with the others that are out of sight.
fn may_have_rejoined_unseen(view: &View, member: &MemberView) -> bool {
    let is_out_of_sight = |voter: &MemberView| {
        voter.probe.is_none() && voter.live_pod().is_some() && voter.run() == Some(&Run::Running)
    };
    matches!(member.run(), Some(Run::Crashed(_)))
        && view.quorum.is_none()
        && view.quorum_lost_for() < SILENT_PATIENCE
        && view.voters().any(is_out_of_sight)
}

fn healthy_voters_are_a_majority(view: &View) -> bool {
    let healthy = view.voters().filter(|voter| voter.healthy).count();
    healthy >= majority(view.voters().count())
}

fn runs_unlike_the_others(view: &View, member: &MemberView, pod: &PodState) -> bool {
    let mut others = view.voters().filter(|other| other.name() != member.name());
    others.all(|other| {
        pod.version != Some(other.record.version) || pod.settings != other.record.settings
    })
}

/// It takes Kubernetes a while to say that a node cannot be reached. A voter whose node is unknown,
/// as when it has no Pod, explains nothing.
fn no_node_explains_the_outage(view: &View) -> bool {
    let is_unreachable = |voter: &MemberView| voter.node == NodeState::Unreachable;
    view.quorum_lost_for() >= SILENT_PATIENCE && !view.voters().any(is_unreachable)
}
