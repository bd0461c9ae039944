//! The members' part in TLS and authentication. The Secrets themselves are settled before the planner is asked.

use std::{collections::BTreeSet, time::Duration};

use super::{MemberView, View, founding, hibernate, roll, view::Quorum};
use crate::model::{Action, Call, PeerAddress, Reason, Security, Step, Subject};

/// Longer than a Pod takes to start, so that one that is merely starting is left to.
const CUT_OFF_PATIENCE: Duration = Duration::from_secs(10);

/// Whether this holds of the member both as it runs and as it would be started again.
fn always(view: &View, member: &MemberView, holds: impl Fn(&Security) -> bool) -> bool {
    holds(&view.ledger.settings_of(member.record).security) && member.pod.is_none_or(|pod| holds(&pod.security))
}

/// How a joiner is to be reached. No member gets a TLS address until every other one can dial it.
pub fn joiners_address(view: &View) -> PeerAddress {
    let wanted = view.want.protection.peers;
    let can_dial = |member| always(view, member, Security::has_peer_tls);
    if wanted == PeerAddress::Plain || view.members.iter().all(can_dial) { wanted } else { PeerAddress::Plain }
}

pub fn is_misaddressed(view: &View, member: &MemberView) -> bool {
    match (view.want.address_of(member.record), view.want.protection.peers) {
        (_, PeerAddress::Plain) | (PeerAddress::Service, _) => {
            view.want.address_of(member.record) != view.want.protection.peers
        }
        (PeerAddress::Plain, _) => joiners_address(view) != PeerAddress::Plain,
        (PeerAddress::Headless, _) => false,
    }
}

/// Restarts members that trust none of the CAs in use, as happens when a CA expires before it is replaced.
///
/// Nobody can open a connection to such a member, the operator included, so it cannot be rolled in the usual way.
pub fn restart_cut_off(view: &View) -> Option<Step> {
    if view.want.problem.is_some() || hibernate::is_due(view) {
        return None;
    }
    let lacks = |trust: &BTreeSet<String>, anchors: &BTreeSet<String>| {
        !trust.is_empty() && !anchors.is_empty() && trust.is_disjoint(anchors)
    };
    let protection = &view.want.protection;
    let is_out_of_touch =
        view.seen.clocks.quorum_for(false, view.seen.now) >= CUT_OFF_PATIENCE || view.quorum.is_some();
    let silent = view.members.iter().filter(|member| is_out_of_touch && !member.healthy && member.loss.is_none());
    let steps = silent.filter(|member| !founding::must_stop(view, member)).filter_map(|member| {
        let (name, pod) = (member.name(), member.pod.filter(|pod| !pod.terminating)?);
        let from_peers = lacks(&pod.security.peer_trust, &protection.peer_anchors);
        if !from_peers && !lacks(&pod.security.client_trust, &protection.client_anchors) {
            return None;
        }
        if !member.survives_restart() {
            return (view.quorum.is_none()).then(|| {
                Reason::CertificateInvalid.wait(format!(
                    "{name} trusts no CA that is in use, and deleting its Pod would lose its emptyDir. Restore a \
                     backup, or restart its container from its node"
                ))
            });
        }
        let note = Reason::RollingOut.because(format!("restarting {name}, which trusts no CA that is in use"));
        let others_serve = view.voters().all(|voter| voter.pod.is_some_and(|pod| pod.ready && !pod.terminating));
        Some(if view.ledger.settings_of(member.record).security != view.want.settings.security {
            roll::retarget(view, member).saying(note)
        } else if from_peers || !pod.ready {
            Action::DeletePod(name.to_owned()).announcing("MemberRestarted", note)
        } else if others_serve {
            // Its peers still accept it, so there is a quorum to keep.
            Action::EvictPod(name.to_owned()).announcing("MemberRestarted", note)
        } else {
            return None;
        })
    });
    steps.min_by_key(|step| matches!(step, Step::Wait(_))).filter(|step| {
        // A restore must be able to get past members that cannot be restarted.
        !matches!(step, Step::Wait(_)) || (view.seen.restores.is_empty() && view.header.founding.is_none())
    })
}

pub fn set_accounts(view: &View) -> Option<Step> {
    // Before that, the operator has only root's password, which this may change.
    let key = &view.want.settings.security.token_key;
    view.members.iter().all(|member| always(view, member, |it| it.token_key == *key)).then_some(())?;
    set_accounts_of(view, view.quorum?)
}

/// Also asked of founders, so that none serves a client with authentication off or with a backup's old passwords.
pub fn set_accounts_of(view: &View, quorum: Quorum) -> Option<Step> {
    let wanted = (quorum.report.status.cluster_id, view.want.protection.accounts?);
    (view.seen.accounts_set != Some(wanted)).then(|| match view.seen.refused.get(&Subject::Accounts) {
        Some(why) => Reason::Refused.wait(why),
        None => quorum.call(Call::SetAccounts).quietly(),
    })
}

/// A bad certificate is the likeliest cause of members that run and cannot be asked.
pub fn name_hold(view: &View, step: Step) -> Step {
    let (Step::Wait(note), Some(hold)) = (&step, &view.want.protection.hold) else { return step };
    let is_blind = view.quorum.is_none() && view.members.iter().any(MemberView::is_slow);
    let says_less =
        matches!(note.reason, Reason::Ready | Reason::RollingOut) || (is_blind && note.reason != Reason::InvalidSpec);
    if says_less { Step::Wait(hold.clone()) } else { step }
}
