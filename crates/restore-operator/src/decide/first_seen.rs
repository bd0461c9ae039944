//! A restore is for a moment. One that has ended must not run when its object is created again.
//!
//! Two records tell a copy from a new request, and both are made before anything is staged. The
//! cluster's ledger outlasts an object that GitOps makes again. An annotation goes wherever Velero
//! takes the object.

use etcd_operator_api::{
    EtcdRestore, cluster::KnownRestore, names::FIRST_SEEN_ANNOTATION, reason::RestoreReason,
};
use kube::ResourceExt;

use super::model::{Observation, State, Step};

/// What must happen before the restore may go on, if anything.
pub fn check(seen: &Observation) -> Option<Step> {
    let restore = seen.restore;
    let cluster = seen.cluster.as_ref()?;
    let status = seen.cluster_status()?;
    let fingerprint = restore.fingerprint();
    let in_ledger = status
        .known_restores
        .iter()
        .find(|known| known.fingerprint == fingerprint);

    // A cluster that waits for its first data has no write to lose.
    let is_founded = status.cluster_id.is_some();
    if has_ended_before(restore, in_ledger) && !restore.seeds(cluster, is_founded) {
        let message = "this restore was asked for before and has ended, and clients may have \
                       written since. To run it now, change spec.attempt";
        return Some(Step::Report(State::failed(
            RestoreReason::AlreadyEnded,
            message,
        )));
    }

    let own_uid = restore.uid().unwrap_or_default();
    if first_uid(restore) != Some(&own_uid) {
        return Some(Step::Annotate(annotation(restore)));
    }

    let is_noted = in_ledger.is_some_and(|known| known.uid == own_uid);
    if is_noted || seen.pod.is_some() {
        return None;
    }
    let reason = status.reason.as_deref().unwrap_or_default();
    let message = format!(
        "waiting for the cluster operator, which reports {reason}, to take note of this restore"
    );
    Some(Step::Report(State::Pending(message)))
}

/// The annotation that a restore lacks, as one does that ended under an earlier release.
pub fn missing_annotation(restore: &EtcdRestore) -> Option<String> {
    if restore.is_dry_run() || first_uid(restore).is_some() {
        return None;
    }
    Some(annotation(restore))
}

/// Whether either record names another object, or this one has failed and lost its status.
fn has_ended_before(restore: &EtcdRestore, in_ledger: Option<&KnownRestore>) -> bool {
    let own_uid = restore.uid().unwrap_or_default();
    if first_uid(restore).is_some_and(|first| first != own_uid) {
        return true;
    }
    let Some(known) = in_ledger else {
        return false;
    };
    known.uid != own_uid || known.failed_generation == restore.metadata.generation
}

/// The annotation's value for this object, as its spec now stands.
fn annotation(restore: &EtcdRestore) -> String {
    let uid = restore.uid().unwrap_or_default();
    format!("{}/{uid}", restore.fingerprint())
}

/// The UID of the object that first had this very restore, by the annotation.
fn first_uid(restore: &EtcdRestore) -> Option<&str> {
    let annotation = restore.annotations().get(FIRST_SEEN_ANNOTATION)?;
    let (fingerprint, uid) = annotation.split_once('/')?;
    if fingerprint != restore.fingerprint() {
        return None;
    }
    Some(uid)
}
