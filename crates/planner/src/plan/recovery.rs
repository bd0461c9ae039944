//! Without a quorum: wait for it to return, or, once it provably cannot, found the cluster anew from a survivor.

use std::time::Duration;

use etcd_operator_api::{cluster::Recovery, names::RECOVER_QUORUM_ANNOTATION};

use super::{MemberView, View, founding, safety};
use crate::model::{Ledger, Loss, NodeState, Probe, Reason, Source, Step};

/// Keeps a forgotten annotation from firing at a restart, and gives a restarted survivor time to replay its log.
const SETTLING_TIME: Duration = Duration::from_secs(10);
/// How long a requested recovery waits to hear from every survivor.
const ROLL_CALL: Duration = Duration::from_secs(60);
const STARTING_TIME: Duration = Duration::from_secs(30);
const CONSENT_LIFE: Duration = Duration::from_secs(300);

/// Will not be back.
fn is_gone(member: &MemberView) -> bool {
    has_lost_node(member) && member.claim.is_none_or(|claim| claim.is_local)
        || member.loss.is_some_and(Loss::is_fenced)
}

/// Is not running now, as Kubernetes vouches. Being unreachable is not enough.
fn is_halted(member: &MemberView) -> bool {
    is_gone(member) || has_lost_node(member) || member.is_failing()
}

fn has_lost_node(member: &MemberView) -> bool {
    member.probe.is_none() && member.node == NodeState::Gone
}

/// An annotation that was set for one outage must not start a recovery in another, months later.
pub fn expire_consent(view: &View) -> Option<Step> {
    let history = view.header.history.as_ref()?;
    let is_given = view.want.recover_on_request == Some(history.cluster_id);
    let is_expired = is_given
        && (history.consent_expired
            || view.seen.clocks.idle_consent_for(view.seen.now) >= CONSENT_LIFE);
    let change = |ledger: &mut Ledger| {
        ledger
            .header_mut()
            .history
            .iter_mut()
            .for_each(|it| it.consent_expired = is_expired)
    };
    (is_expired != history.consent_expired).then(|| view.record(change).quietly())
}

pub fn without_quorum(view: &View) -> Option<Step> {
    if view.quorum.is_some() {
        return None;
    }
    let history = view.header.history.as_ref()?;
    let cluster_id = history.cluster_id;
    if view
        .members
        .iter()
        .any(|member| matches!(member.probe, Some(Probe::Denied)))
    {
        let message = "etcd has authentication on, and refuses the operator, which keeps the members running and changes \
                       nothing else. Set spec.auth.rootPasswordSecret to a Secret whose key password is root's";
        return Some(Reason::CredentialsNeeded.wait(message));
    }
    let lost_for = view.seen.clocks.quorum_for(false, view.seen.now);
    let holders: Vec<_> = view
        .members
        .iter()
        .filter(|it| it.sealed && it.loss.is_none() && !is_gone(it))
        .collect();
    if holders.is_empty() {
        let message = format!(
            "no member has its data ({}). Restore a backup with an EtcdRestore",
            problems(view)
        );
        return Some(Reason::NoSurvivor.wait(message));
    }
    let may_return = safety::could_form_quorum(view, |it| !is_halted(it))
        && !safety::is_lone_voter_outvoted(view);
    if may_return || view.members.iter().any(MemberView::is_slow) {
        return Some(wait_for_return(view, lost_for));
    }

    let requested = view.want.recover_on_request == Some(cluster_id) && !history.consent_expired;
    let automatic = view
        .want
        .recover_automatically_after
        .filter(|_| !safety::could_form_quorum(view, |it| !is_gone(it)));
    // Without a claim to copy, the data must be streamed, and a member restarted without a quorum streams nothing.
    let readable = holders
        .iter()
        .filter(|holder| holder.survives_restart() || holder.report.is_some());
    // Before 3.4 such a member does not tell its revision either, which matters only where there is a choice.
    let revision_of = |it: &MemberView| {
        it.revision()
            .or(it.probe.filter(|_| holders.len() == 1).map(|_| 0))
    };
    let Some((revision, survivor)) = readable
        .filter_map(|it| Some((revision_of(it)?, it)))
        .max_by_key(|(at, _)| *at)
    else {
        let message = format!(
            "no survivor can be read ({}). Get one running, or restore a backup",
            problems(view)
        );
        return Some(Reason::QuorumLost.wait(message));
    };
    let unheard = holders.iter().find(|holder| revision_of(holder).is_none());
    let is_due = match unheard {
        _ if requested => {
            lost_for
                >= if unheard.is_some_and(|it| !is_halted(it)) {
                    ROLL_CALL
                } else {
                    SETTLING_TIME
                }
        }
        None => automatic.is_some_and(|after| lost_for >= after.max(SETTLING_TIME)),
        Some(_) => false,
    };
    let at = if revision > 0 {
        format!("revision {revision}")
    } else {
        "a revision that it does not tell".to_owned()
    };
    let offer = format!("{}'s data, at {at}", survivor.name());
    Some(match founding::has_given_up(view.header, &founding::recovery_run(view)) {
        Some(failure) => Reason::QuorumLost
            .wait(format!("the recovery failed: {}. Edit the spec to try again, or restore a backup", failure.message)),
        None if is_due => {
            let kept = Recovery { survivor: survivor.name().to_owned(), revision };
            founding::record(view, Source::Survivor { kept, from_claim: survivor.survives_restart() })?
        }
        None if requested || (automatic.is_some() && unheard.is_none()) => {
            Reason::QuorumLost.wait(format!("the majority is lost. Recovery from {offer}, starts after its delay"))
        }
        None if history.consent_expired => Reason::RecoveryAwaitsConsent.wait(format!(
            "the majority is lost ({}). The annotation {RECOVER_QUORUM_ANNOTATION} is from an earlier outage: remove \
             it, and then follow this message",
            problems(view)
        )),
        None => Reason::RecoveryAwaitsConsent.wait(format!(
            "the majority is lost ({}). To go on from {offer}, and lose any later write: kubectl -n {} annotate \
             --overwrite etcd {} {RECOVER_QUORUM_ANNOTATION}={cluster_id:x}",
            problems(view),
            view.want.namespace,
            view.want.name
        )),
    })
}

fn wait_for_return(view: &View, lost_for: Duration) -> Step {
    let problems = problems(view);
    if view
        .members
        .iter()
        .any(|member| member.node == NodeState::Unreachable && !member.record.standing)
    {
        return Reason::FencingUnproven.wait(format!(
            "no quorum answers ({problems}). Members that cannot be reached may still be serving, so there is no \
             recovery until their nodes are deleted or tainted node.kubernetes.io/out-of-service"
        ));
    }
    let is_starting = lost_for < STARTING_TIME && !view.voters().any(is_halted);
    let reason = if is_starting {
        Reason::MemberStarting
    } else {
        Reason::QuorumLost
    };
    reason.wait(format!(
        "waiting for a majority of the members ({problems})"
    ))
}

fn problems(view: &View) -> String {
    let lacks_only_quorum = |voter: &&MemberView| {
        voter.loss.is_none() && (voter.revision().is_some() || voter.is_starting())
    };
    let notes: Vec<_> = view
        .members
        .iter()
        .filter(|it| it.sealed && !it.record.standing && !lacks_only_quorum(it))
        .filter_map(MemberView::problem)
        .collect();
    match notes.is_empty() {
        true if view.voters().any(MemberView::is_slow) => {
            "they have a leader, but serve the operator no read".to_owned()
        }
        true if safety::is_lone_voter_outvoted(view) => {
            "the only known voter has no leader, so etcd counts another. Stop any that was added by hand".to_owned()
        }
        true => "they run, but have no leader".to_owned(),
        false => notes.into_iter().map(|note| note.message).collect::<Vec<_>>().join("; "),
    }
}
