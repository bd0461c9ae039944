//! An EtcdCluster's conditions, without their dates.

use etcd_operator_api::{
    condition::{AVAILABLE, Condition, DURABLE, READY, REVISION_BUMPED, SECURED, SUPPORTED},
    reason::{
        AvailableReason, DurableReason, RevisionBumpedReason, SecuredReason, SupportedReason,
    },
    version::DEFAULT_VERSION,
};
use etcd_operator_planner::{
    model::{Note, Reason, Storage},
    plan::{MemberView, View},
};

use super::warnings;

pub fn of_managed(view: &View, note: &Note) -> Vec<Condition> {
    let is_ready = note.reason == Reason::Ready;
    let mut conditions = vec![
        Condition::new(READY, is_ready, note.reason, &note.message),
        available(view, note),
    ];
    if view.header.history.is_some() {
        conditions.push(durable(view));
    }
    conditions.extend(secured(view));
    conditions.extend(revision_not_bumped(view));
    conditions.extend(unsupported(view));
    conditions.extend(warnings::not_spread(view));
    conditions.extend(warnings::insufficient_capacity(view));
    conditions
}

/// For a cluster that the operator has not taken over.
pub fn of_unmanaged(note: &Note) -> Vec<Condition> {
    vec![
        Condition::new(READY, false, note.reason, &note.message),
        availability_unknown(note.reason, "the operator does not run this cluster"),
    ]
}

fn available(view: &View, note: &Note) -> Condition {
    if view.want.outside_peers.is_some() && view.voters().next().is_none() {
        return availability_unknown(note.reason, "only the outside members take clients as yet");
    }
    if view.quorum.is_some() {
        let message = "a majority of the voters serves";
        return Condition::new(AVAILABLE, true, AvailableReason::QuorumServes, message);
    }
    let is_locked_out = match note.reason {
        Reason::CredentialsNeeded => true,
        Reason::CertificateInvalid => view.members.iter().any(MemberView::is_slow),
        _ => false,
    };
    if is_locked_out {
        return availability_unknown(note.reason, "etcd does not let the operator look");
    }
    if seems_to_serve_unseen(view) {
        let message = "a majority of the voters is ready, but none answers the operator. If its \
                       Secrets are in order, let it through any NetworkPolicy or service mesh";
        return availability_unknown(note.reason, message);
    }
    let message = "no majority of the voters answers";
    Condition::new(AVAILABLE, false, AvailableReason::NoQuorum, message)
}

/// As when the operator's certificate is lost, or a NetworkPolicy or a mesh keeps it out.
fn seems_to_serve_unseen(view: &View) -> bool {
    let is_ready = |voter: &&MemberView| {
        voter
            .pod
            .is_some_and(|pod| pod.is_ready_but_for_sidecar() && !pod.terminating)
    };
    let ready = view.voters().filter(is_ready).count();
    ready > view.voters().count() / 2 && view.voters().all(|voter| voter.report.is_none())
}

fn availability_unknown(reason: Reason, message: &str) -> Condition {
    Condition {
        status: "Unknown".into(),
        ..Condition::new(AVAILABLE, false, reason, message)
    }
}

fn durable(view: &View) -> Condition {
    if !view.voters().any(|voter| voter.record.is_ephemeral()) {
        let message = "every voter's data is on a claim";
        return Condition::new(DURABLE, true, DurableReason::Claims, message);
    }
    if matches!(view.storage(), Some(Storage::Claim { .. })) {
        let message = "some voters' data is still in emptyDir volumes, and is moving to claims";
        return Condition::new(DURABLE, false, DurableReason::MovingToClaims, message);
    }
    // The default is pinned just after an adoption.
    if view.want.storage.is_some() || view.storage().is_none() {
        let message = "data is in emptyDir volumes and dies with the Pods";
        return Condition::new(DURABLE, false, DurableReason::Ephemeral, message);
    }
    let message = "there was no default StorageClass, so data is in emptyDir volumes and dies with \
                   the Pods. Set spec.pod.persistentVolumeClaimSpec to move it to claims";
    Condition::new(
        DURABLE,
        false,
        DurableReason::NoDefaultStorageClass,
        message,
    )
}

fn secured(view: &View) -> Option<Condition> {
    if let Some(hold) = &view.want.protection.hold {
        return Some(Condition::new(SECURED, false, hold.reason, &hold.message));
    }
    if view.want.settings.security.is_off() {
        return None;
    }
    let message = "every certificate and password is usable";
    Some(Condition::new(
        SECURED,
        true,
        SecuredReason::SecretsValid,
        message,
    ))
}

fn revision_not_bumped(view: &View) -> Option<Condition> {
    if view.header.history.as_ref()?.bumped {
        return None;
    }
    let message = "etcd before 3.4.27 and 3.5.10 cannot bump the revision, so it went backwards. \
                   Restart every client that watches or caches";
    Some(Condition::new(
        REVISION_BUMPED,
        false,
        RevisionBumpedReason::EtcdTooOld,
        message,
    ))
}

fn unsupported(view: &View) -> Option<Condition> {
    let version = view.course.base;
    let (reason, fault) = if version.is_end_of_life() {
        (
            SupportedReason::EndOfLife,
            "is past its end of life, and gets no fixes",
        )
    } else if version.can_skip_writes() {
        (
            SupportedReason::KnownDataLoss,
            "can lose a member's writes in a crash",
        )
    } else {
        return None;
    };
    let message = format!(
        "etcd {version} {fault}. Set spec.version to {DEFAULT_VERSION}, and the operator walks \
         there"
    );
    Some(Condition::new(SUPPORTED, false, reason, message))
}
