//! The members' part in TLS and authentication. The Secrets themselves are settled before the planner is asked.

use std::{collections::BTreeSet, time::Duration};

use super::{MemberView, View, founding, hibernate, roll, view::Quorum};
use crate::model::{Action, Call, PeerAddress, Probe, Reason, Security, Step, Subject};

/// Longer than a Pod takes to start, so that one that is merely starting is left to.
const CUT_OFF_PATIENCE: Duration = Duration::from_secs(10);

/// Whether this holds of the member both as it runs and as it would be started again.
fn always(view: &View, member: &MemberView, holds: impl Fn(&Security) -> bool) -> bool {
    holds(&view.ledger.settings_of(member.record).security)
        && member.pod.is_none_or(|pod| holds(&pod.security))
}

/// How a joiner is to be reached. No member gets a TLS address until every other one can dial it.
pub fn joiners_address(view: &View) -> PeerAddress {
    let wanted = view.want.protection.peers;
    let can_dial = |member| always(view, member, Security::has_peer_tls);
    if wanted == PeerAddress::Plain || view.members.iter().all(can_dial) {
        wanted
    } else {
        PeerAddress::Plain
    }
}

pub fn is_misaddressed(view: &View, member: &MemberView) -> bool {
    match (
        view.want.address_of(member.record),
        view.want.protection.peers,
    ) {
        (_, PeerAddress::Plain) | (PeerAddress::Service, _) => {
            view.want.address_of(member.record) != view.want.protection.peers
        }
        (PeerAddress::Plain, _) => joiners_address(view) != PeerAddress::Plain,
        (PeerAddress::Headless, _) => false,
    }
}

/// Restarts members that the operator cannot enter as they run, and so cannot roll in the usual way.
pub fn restart_cut_off(view: &View) -> Option<Step> {
    if view.want.problem.is_some() || hibernate::is_due(view) {
        return None;
    }
    let (clocks, now) = (&view.seen.clocks, view.seen.now);
    let is_out_of_touch =
        clocks.quorum_for(false, now) >= CUT_OFF_PATIENCE || view.quorum.is_some();
    // Peers keep their connections past a certificate's end. They then have a leader, so no outage is being timed.
    let is_overdue =
        |name: &str| is_out_of_touch || clocks.answering_for(name, now) >= CUT_OFF_PATIENCE;
    let silent = view.members.iter().filter(|it| {
        is_overdue(it.name()) && !it.healthy && it.loss.is_none() && !it.record.adopted
    });
    let steps = silent
        .filter(|member| !founding::must_stop(view, member))
        .filter_map(|member| restart(view, member));
    // A restore must be able to get past members that cannot be restarted.
    let may_wait =
        view.quorum.is_none() && view.seen.restores.is_empty() && view.header.founding.is_none();
    steps
        .min_by_key(|step| matches!(step, Step::Wait(_)))
        .filter(|step| may_wait || !matches!(step, Step::Wait(_)))
}

fn restart(view: &View, member: &MemberView) -> Option<Step> {
    let (name, pod) = (member.name(), member.pod.filter(|pod| !pod.terminating)?);
    let (protection, security) = (&view.want.protection, &pod.security);
    let lacks = |trust: &BTreeSet<String>, anchors: &BTreeSet<String>| {
        !trust.is_empty() && !anchors.is_empty() && trust.is_disjoint(anchors)
    };
    let from_peers = lacks(&security.peer_trust, &protection.peer_anchors);
    let why = match member.probe {
        _ if from_peers || lacks(&security.client_trust, &protection.client_anchors) => {
            "trusts no CA that is in use"
        }
        Some(Probe::Denied)
            if security.token_key.is_some()
                && security.token_key != view.want.settings.security.token_key =>
        {
            "has a token key that is lost"
        }
        // It serves, by kubelet's word, and its settings may be what keeps the operator out.
        Some(Probe::Starting { .. })
            if security.has_client_tls()
                && pod.ready
                && pod.settings != view.want.settings_digest
                && is_alone(view, member) =>
        {
            "refuses the operator's handshake"
        }
        _ => return None,
    };
    if !member.survives_restart() {
        return Some(Reason::CertificateInvalid.wait(format!(
            "{name} {why}, and deleting its Pod would lose its emptyDir. Restore a backup, or restart its container \
             from its node"
        )));
    }
    let note = Reason::RollingOut.because(format!("restarting {name}, which {why}"));
    let others_serve = view
        .voters()
        .all(|voter| voter.pod.is_some_and(|pod| pod.ready && !pod.terminating));
    Some(if !view.is_on_target(member) {
        roll::retarget(view, member).saying(note)
    } else if from_peers || !pod.ready {
        Action::DeletePod(name.to_owned()).announcing("MemberRestarted", note)
    } else if others_serve && view.refusal(Subject::Eviction, member).is_none() {
        // Its peers still accept it, so there is a quorum to keep.
        Action::EvictPod(name.to_owned()).announcing("MemberRestarted", note)
    } else {
        return None;
    })
}

/// Whether the fault is this member's, and not the certificates' or the operator's own network's.
fn is_alone(view: &View, member: &MemberView) -> bool {
    view.may_roll()
        && view
            .voters()
            .all(|voter| voter.healthy || voter.name() == member.name())
}

pub fn set_accounts(view: &View) -> Option<Step> {
    // Before that, the operator has only root's password, which this may change.
    let key = &view.want.settings.security.token_key;
    view.members
        .iter()
        .all(|member| always(view, member, |it| it.token_key == *key))
        .then_some(())?;
    set_accounts_of(view, view.quorum?)
}

/// Whether the users of `spec.auth` cannot all be set. A restore then waits, or it would bring back the backup's.
pub fn accounts_are_in_doubt(view: &View) -> bool {
    view.want.has_auth && view.want.protection.hold.is_some()
}

/// Also asked of founders, so that none serves a client with authentication off or with a backup's old passwords.
pub fn set_accounts_of(view: &View, quorum: Quorum) -> Option<Step> {
    let wanted = (
        quorum.report.status.cluster_id,
        view.want.protection.accounts?,
    );
    (view.seen.accounts_set != Some(wanted)).then(|| {
        match view.seen.refused.get(&Subject::Accounts) {
            Some(why) => Reason::Refused.wait(why),
            None => quorum.call(Call::SetAccounts).quietly(),
        }
    })
}

/// A bad certificate is the likeliest cause of members that run and cannot be asked.
pub fn name_hold(view: &View, step: Step) -> Step {
    let (Step::Wait(note), Some(hold)) = (&step, &view.want.protection.hold) else {
        return step;
    };
    let is_blind = view.quorum.is_none() && view.members.iter().any(MemberView::is_slow);
    let says_less = matches!(note.reason, Reason::Ready | Reason::RollingOut)
        || (is_blind && note.reason != Reason::InvalidSpec);
    if says_less {
        Step::Wait(hold.clone())
    } else {
        step
    }
}
