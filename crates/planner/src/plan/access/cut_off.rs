//! Restarts members that the operator cannot enter as they run, and so cannot roll in the usual
//! way.

use std::time::Duration;

use etcd_operator_api::reason::ClusterEvent;

use crate::{
    model::{PodState, Reason, Subject},
    plan::{
        decision::{Decision, Write},
        safety::{self, MayDeletePod, MayEvictPod},
        view::{MemberView, View},
    },
};

/// Longer than a Pod takes to start, so that one that is merely starting is left to.
const CUT_OFF_PATIENCE: Duration = Duration::from_secs(10);

pub fn restart_next(view: &View) -> Option<Decision> {
    if view.want.problem.is_some() || safety::should_hibernate(view) {
        return None;
    }
    let decisions = view
        .members
        .iter()
        .filter(|member| !member.healthy && member.loss.is_none() && !member.record.adopted)
        .filter(|member| has_had_time(view, member) && !safety::must_stop(view, member))
        .filter_map(|member| restart(view, member));
    let decision = Decision::first_action_or_wait(decisions)?;

    // A restore must be able to get past members that cannot be restarted.
    let may_wait =
        view.quorum.is_none() && view.seen.restores.is_empty() && view.header.founding.is_none();
    if decision.is_wait() && !may_wait {
        return None;
    }
    Some(decision)
}

fn has_had_time(view: &View, member: &MemberView) -> bool {
    view.quorum.is_some()
        || view.quorum_lost_for() >= CUT_OFF_PATIENCE
        // Peers keep their connections past a certificate's end. They then have a leader, so no
        // outage is being timed.
        || view.answering_for(member) >= CUT_OFF_PATIENCE
}

fn restart(view: &View, member: &MemberView) -> Option<Decision> {
    let name = member.name();
    let why = why_cut_off(view, member, member.live_pod()?)?;
    if !member.survives_restart() {
        let message = format!(
            "{name} {why}, and deleting its Pod would lose its emptyDir. Restore a backup, or \
             restart its container from its node"
        );
        return Some(Decision::wait(Reason::CertificateInvalid, message));
    }
    let note = Reason::RollingOut.because(format!("restarting {name}, which {why}"));
    if !view.is_on_target(member) {
        return Some(Write::record_target(view, member).saying(note));
    }
    if let Some(proof) = MayDeletePod::cut_off(view, member) {
        return Some(Write::delete_pod(proof).announcing(ClusterEvent::MemberRestarted, note));
    }
    // Its peers still accept it, so there is a quorum to keep.
    let proof = MayEvictPod::while_voters_are_ready(view, member)?;
    if view.is_refused(Subject::Eviction, member) {
        return None;
    }
    Some(Write::evict_pod(proof).announcing(ClusterEvent::MemberRestarted, note))
}

/// The rest of a sentence that starts with the member's name.
fn why_cut_off(view: &View, member: &MemberView, pod: &PodState) -> Option<&'static str> {
    let protection = &view.want.protection;
    let security = &pod.security;
    if security.distrusts_peers(protection) || security.distrusts_operator(protection) {
        return Some("trusts no CA that is in use");
    }

    let has_old_token_key =
        security.token_key.is_some() && security.token_key != view.want.settings.security.token_key;
    if member.denies_operator() && has_old_token_key {
        return Some("has a token key that is lost");
    }

    // It serves, by kubelet's word, and its settings may be what keeps the operator out.
    let fails_handshake = member.is_starting() && security.has_client_tls() && pod.ready;
    let has_old_settings = pod.settings != view.want.settings_digest;
    if fails_handshake && has_old_settings && is_alone_at_fault(view, member) {
        return Some("refuses the operator's handshake");
    }
    None
}

/// Whether the fault is this member's, and not the certificates' or the operator's own network's.
fn is_alone_at_fault(view: &View, member: &MemberView) -> bool {
    let mut others = view.voters().filter(|voter| voter.name() != member.name());
    view.may_roll() && others.all(|voter| voter.healthy)
}
