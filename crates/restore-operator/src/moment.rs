//! A restore is for a moment. One that has ended must not run when its object is created again. Pure.
//!
//! Two records tell a copy from a new request, and both are made before anything is staged. The cluster's ledger
//! outlasts an object that GitOps makes again. An annotation goes wherever Velero takes the object.

use etcd_operator_api::{EtcdRestore, names::FIRST_SEEN_ANNOTATION};
use kube::ResourceExt;

use crate::plan::{Observation, State, Step, cluster_status, failed};

/// The annotation's value for this object, as its spec now stands.
fn own_mark(restore: &EtcdRestore) -> String {
    format!(
        "{}/{}",
        restore.fingerprint(),
        restore.uid().unwrap_or_default()
    )
}

/// The UID of the object that first had this very restore, by the annotation.
fn first_uid(restore: &EtcdRestore) -> Option<&str> {
    let (fingerprint, uid) = restore
        .annotations()
        .get(FIRST_SEEN_ANNOTATION)?
        .split_once('/')?;
    (fingerprint == restore.fingerprint()).then_some(uid)
}

/// The annotation that a restore lacks, as one does that ended under an earlier release.
pub fn missing_mark(restore: &EtcdRestore) -> Option<String> {
    (!restore.is_dry_run() && first_uid(restore).is_none()).then(|| own_mark(restore))
}

/// What must happen before the restore may go on, if anything.
pub fn check(seen: &Observation) -> Option<Step> {
    let restore = seen.restore;
    let cluster = seen.cluster.as_ref()?;
    let status = cluster_status(seen)?;
    let uid = restore.uid().unwrap_or_default();
    let known = status
        .known_restores
        .iter()
        .find(|known| known.fingerprint == restore.fingerprint());
    let is_marked = first_uid(restore) == Some(&uid);
    let is_known = known.is_some_and(|known| known.uid == uid);

    let is_copy = (first_uid(restore).is_some() && !is_marked) || (known.is_some() && !is_known);
    let has_failed = is_known
        && known.is_some_and(|known| known.failed_generation == restore.metadata.generation);
    // A cluster that waits for its first data has no write to lose.
    if (is_copy || has_failed) && !restore.seeds(cluster, status.cluster_id.is_some()) {
        let message = "this restore was asked for before and has ended, and clients may have written since. To run it \
                       now, change spec.attempt";
        return Some(Step::Say(failed("AlreadyEnded", message)));
    }
    if !is_marked {
        return Some(Step::Mark(own_mark(restore)));
    }
    if is_known || seen.pod.is_some() {
        return None;
    }
    let reason = status.reason.as_deref().unwrap_or_default();
    let message = format!(
        "waiting for the cluster operator, which reports {reason}, to take note of this restore"
    );
    Some(Step::Say(State::Pending(message)))
}
