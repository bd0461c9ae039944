//! Undoes a take-over whose EtcdCluster has been deleted: our members leave the member list before
//! their Pods and volumes go.
//!
//! A deletion in the foreground takes the ledger first, so ours are known by their names alone.

use std::time::Duration;

use etcd_operator_api::{names::TAKE_OVER_FINALIZER, reason::ClusterEvent};
use etcd_operator_etcd::Peer;
use jiff::Timestamp;

use crate::{
    model::{Note, Reason},
    plan::{
        decision::{Decision, Write},
        membership::shrink::our_name_in,
        safety::{MayMoveLeader, MayRemove},
        upkeep::pods,
        view::{MemberView, Quorum, View},
    },
};

/// An addition that was on its way has landed by now.
const SETTLING_TIME: Duration = Duration::from_secs(3);
/// The outside etcd may have been deleted too, as with its namespace.
const PATIENCE: Duration = Duration::from_secs(120);

pub fn withdraw(view: &View, deleted_at: Timestamp) -> Decision {
    let release = || Write::set_finalizer(false).quietly();
    let is_finished = view
        .header
        .take_over
        .as_ref()
        .is_some_and(|record| record.is_finished);
    if is_finished {
        return release();
    }
    let may_be_needed = view.voters().any(MemberView::survives_restart);
    if may_be_needed && let Some(start) = pods::keep_sealed_running(view) {
        return start;
    }
    let Some(quorum) = view.quorum else {
        let may_vote = may_be_needed || view.voters().any(|voter| voter.live_pod().is_some());
        if !may_vote && view.since(deleted_at) >= PATIENCE {
            return release();
        }
        return Decision::wait(
            Reason::Blocked,
            format!(
                "this cluster's members must leave the outside etcd, which does not serve. Start \
                 it again, or remove the finalizer {TAKE_OVER_FINALIZER}"
            ),
        );
    };

    let is_ours = |peer: &&Peer| our_name_in(view.want, &peer.peer_url).is_some();
    let (ours, theirs): (Vec<_>, Vec<_>) = quorum.peers.iter().partition(is_ours);
    let note = Reason::TakingOver.because("this cluster's members are leaving the outside etcd");
    if theirs.iter().all(|peer| peer.is_learner) {
        return release();
    }
    let Some(leaver) = ours
        .iter()
        .min_by_key(|peer| (!peer.is_learner, view.serves(peer)))
    else {
        if view.since(deleted_at) < SETTLING_TIME {
            return Decision::Wait(note);
        }
        return release();
    };

    let is_led_by_ours = ours
        .iter()
        .any(|peer| peer.id == quorum.report.status.leader_id);
    if is_led_by_ours && let Some(proof) = MayMoveLeader::across(view, &theirs) {
        return Write::move_leader(proof).saying(note);
    }
    match MayRemove::beside_outsiders(view, leaver.id) {
        Some(proof) => {
            Write::remove_member(quorum, proof).announcing(ClusterEvent::MemberRemoved, note)
        }
        None => Decision::Wait(why_stuck(view, quorum)),
    }
}

fn why_stuck(view: &View, quorum: Quorum) -> Note {
    let voters = quorum.peers.iter().filter(|peer| !peer.is_learner);
    let unseen = voters.filter(|peer| !view.serves(peer));
    let urls: Vec<_> = unseen.map(|peer| peer.peer_url.as_str()).collect();
    Reason::MemberDown.because(format!(
        "this cluster's members can leave once every voter is seen to be healthy, and these are \
         not: {}. Start them, or remove them with etcdctl",
        urls.join(", ")
    ))
}
