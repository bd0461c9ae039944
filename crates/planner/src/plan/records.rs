//! Keeps the ledger true: it follows etcd and the scheduler, and survives the loss of its ConfigMap.

use std::sync::Arc;

use etcd_operator_etcd::Peer;

use super::{MemberView, View, view::Quorum};
use crate::model::{
    Action, DEFAULT_CLAIM_BYTES, Ledger, Loss, Member, Observation, Stage, Step, Storage,
};

/// Puts the ConfigMap back, from the newest copy if it is missing, older or edited.
pub fn restore_ledger(seen: &Observation) -> Option<Step> {
    let stored = seen.ledger.as_ref();
    let newest = seen
        .ledger_copies()
        .map(|(_, copy)| copy)
        .max_by_key(|copy| copy.sequence);
    let better = newest.filter(|copy| {
        stored.is_none_or(|stored| copy.sequence >= stored.sequence && !is_same(copy, stored))
    });
    let base = better.or(stored)?;
    // A volume that turns up after its member was forgotten, say from a backup of the namespace.
    let forgotten = seen
        .ledger_copies()
        .filter(|(name, _)| base.member(name).is_none())
        .find_map(|(name, copy)| copy.member(name));
    if better.is_none() && forgotten.is_none() && !seen.ledger_drifted {
        return None;
    }
    let mut ledger = Ledger {
        sequence: base.sequence + 1,
        ..Ledger::clone(base)
    };
    ledger.members.extend(forgotten.map(|member| {
        Arc::new(Member {
            stage: Stage::Retired,
            ..Member::clone(member)
        })
    }));
    Some(Action::Record(ledger).quietly())
}

fn is_same(one: &Arc<Ledger>, other: &Arc<Ledger>) -> bool {
    Arc::ptr_eq(one, other) || one == other
}

pub fn pin_defaults(view: &View) -> Option<Step> {
    let want = view.want;
    let resized = want.size != 0 && want.size != view.header.size;
    // Leaving the claims out of the spec is no request to give them up.
    let held = view
        .voters()
        .map(|voter| &voter.record.storage)
        .find(|storage| **storage != Storage::Ephemeral);
    let would_lose_claims =
        held.is_some() && want.storage.is_none() && view.storage() == Some(&Storage::Ephemeral);
    let needs_storage = view.storage().is_none() || would_lose_claims;
    if want.problem.is_some() || !(resized || needs_storage) {
        return None;
    }
    let pin = view.record(|ledger| {
        let header = ledger.header_mut();
        if resized {
            header.size = want.size;
        }
        if needs_storage {
            // Room for the database, its copy during a defragmentation, a snapshot from the leader, and the log.
            let bytes = DEFAULT_CLAIM_BYTES.max(want.settings.quota_bytes().saturating_mul(4));
            let claim = Storage::Claim {
                class: None,
                bytes,
                options: String::new(),
            };
            let usual = if view.seen.has_default_class {
                claim
            } else {
                Storage::Ephemeral
            };
            header.default_storage = Some(held.cloned().unwrap_or(usual));
        }
    });
    Some(pin.quietly())
}

/// Membership calls are never recorded directly, so a lost reply or a crash after one changes nothing.
pub fn follow_etcd(view: &View) -> Option<Step> {
    let quorum = view.quorum?;
    view.members.iter().find_map(|member| {
        let peer = quorum.peer_of(member.record);
        let (stage, id) = (
            stage_in_etcd(view, quorum, member, peer),
            peer.map(|peer| peer.id).or(member.record.id),
        );
        let changed = stage != member.record.stage || id != member.record.id;
        changed.then(|| {
            view.record_member(member, |record| {
                (record.stage, record.id) = (stage.clone(), id)
            })
            .quietly()
        })
    })
}

fn stage_in_etcd(view: &View, quorum: Quorum, member: &MemberView, peer: Option<&Peer>) -> Stage {
    let worth_keeping =
        member.record.votes() && !matches!(member.loss, Some(Loss::Blank | Loss::MissedFounding));
    match (peer, &member.record.stage) {
        (None, Stage::Reserved) => Stage::Reserved,
        (None, _) if worth_keeping => Stage::Retired,
        (None, _) => Stage::Discarded,
        (Some(peer), _) if peer.name.is_empty() && !member.record.votes() => Stage::Joining {
            peers: peer_list(view, quorum),
        },
        (Some(peer), Stage::Leaving) if !peer.is_learner => Stage::Leaving,
        (Some(peer), _) if !peer.is_learner => Stage::Voter,
        // Having a name means having started, so this seals it.
        (Some(_), _) => Stage::Learner,
    }
}

/// etcd refuses to join with any list but the present one, so this is kept current until the member has started.
fn peer_list(view: &View, quorum: Quorum) -> String {
    let entries = quorum.peers.iter().map(|peer| {
        match view
            .members
            .iter()
            .find(|it| it.record.peer_url == peer.peer_url)
        {
            Some(member) => format!("{}={}", member.name(), peer.peer_url),
            None => format!("{:x}={}", peer.id, peer.peer_url),
        }
    });
    entries.collect::<Vec<_>>().join(",")
}

pub fn follow_scheduler(view: &View) -> Option<Step> {
    view.members
        .iter()
        .chain(&view.founders)
        .find_map(|member| {
            let node = member
                .pod?
                .node
                .as_ref()
                .filter(|node| member.record.node.as_ref() != Some(*node))?;
            Some(
                view.record_member(member, |record| record.node = Some(node.clone()))
                    .quietly(),
            )
        })
}

/// Even while paused, since pausing is what a careful user does before deleting a cluster.
pub fn release_claims(seen: &Observation) -> Option<Step> {
    let ledger = seen
        .ledger
        .as_ref()
        .filter(|_| seen.desired.retain && restore_ledger(seen).is_none())?;
    let is_held = |name: &&String| {
        seen.claims
            .get(*name)
            .is_some_and(|claim| !claim.marked && !claim.terminating)
    };
    Some(
        Action::MarkClaim(
            ledger
                .members
                .iter()
                .map(|member| &member.name)
                .find(is_held)?
                .clone(),
        )
        .quietly(),
    )
}

/// Comes before every rule that acts on the ledger, so the copies lack nothing that was acted on.
pub fn copy_to_volumes(view: &View) -> Option<Step> {
    let ledger = view.seen.ledger.as_ref()?;
    let is_current =
        |copy: &Option<Arc<Ledger>>| copy.as_ref().is_some_and(|copy| is_same(copy, ledger));
    ledger.members.iter().find_map(|member| {
        if member.is_ephemeral() {
            let pod = view.seen.pods.get(&member.name)?;
            (!is_current(&pod.ledger_copy)).then(|| Action::MarkPod(member.name.clone()).quietly())
        } else {
            let claim = view.seen.claims.get(&member.name)?;
            let is_marked = claim.marked || claim.terminating;
            (!is_marked || !is_current(&claim.ledger_copy))
                .then(|| Action::MarkClaim(member.name.clone()).quietly())
        }
    })
}
