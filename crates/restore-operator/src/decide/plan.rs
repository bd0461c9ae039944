//! Decides what an EtcdRestore needs next.

use std::net::IpAddr;

use etcd_operator_api::{
    EtcdRestore,
    cluster::{EtcdClusterStatus, ROOT, RestoreOutcome, RestoreProgress},
    names::{STAGING_PORT, http_url},
    reason::RestoreReason,
    restore::{RestorePhase, Staged},
};
use kube::ResourceExt;

use super::{
    first_seen,
    model::{Answer, Observation, ObservedPod, State, Step},
    order::order,
    progress::Progress,
};
use crate::helper::Proof;

/// A success stands until the spec names another restore. A failure stands until any edit.
pub fn is_finished(restore: &EtcdRestore) -> bool {
    let Some(status) = &restore.status else {
        return false;
    };
    match status.phase {
        Some(RestorePhase::Succeeded) => status.fingerprint == Some(restore.fingerprint()),
        Some(RestorePhase::Failed) => status.observed_generation == restore.metadata.generation,
        Some(_) => false,
        None => restore.was_finished_by_original(),
    }
}

/// The next step of a restore that has not finished.
pub fn plan(seen: &Observation) -> Step {
    // First, because no edit may hide a restore that can no longer be stopped.
    if let Some(founding) = irreversible_founding(seen) {
        return Step::Report(State::Restoring {
            staged: seen.restore.staged().cloned().map(Box::new),
            time: None,
            dropped_users: None,
            message: founding.message.clone(),
        });
    }
    // Nothing is staged for a restore that must not run. A dry run harms no cluster, so it may.
    if !seen.restore.is_dry_run() {
        if let Some(state) = settled_by_cluster(seen) {
            return Step::Report(state);
        }
        if let Some(step) = first_seen::check(seen) {
            return step;
        }
    }
    if let Some(pod) = &seen.pod {
        return follow_pod(seen, pod);
    }
    match order(seen) {
        Ok(order) => Step::Stage(Box::new(order)),
        Err(state) => Step::Report(state),
    }
}

/// A founding from this object, in any of its generations, that goes on whatever happens to it.
fn irreversible_founding<'a>(seen: &'a Observation) -> Option<&'a RestoreProgress> {
    let uid = seen.restore.uid().unwrap_or_default();
    let progress = seen.cluster_status()?.restore.as_ref();
    progress.filter(|progress| {
        progress.irreversible
            && progress.phase == RestoreOutcome::Founding
            && progress.run.starts_with(&uid)
    })
}

/// What the cluster operator reports of this object's present generation.
fn progress_of_this_run<'a>(seen: &'a Observation) -> Option<&'a RestoreProgress> {
    let progress = seen.cluster_status()?.restore.as_ref();
    progress.filter(|progress| progress.run == seen.restore.run())
}

/// What the cluster's status settles, whatever the staging Pod does.
fn settled_by_cluster(seen: &Observation) -> Option<State> {
    let name = &seen.restore.spec.etcd_cluster.name;
    let Some(cluster) = &seen.cluster else {
        let message = format!("waiting for the EtcdCluster {name}, which does not exist");
        return Some(State::Pending(message));
    };
    let Some(status) = seen.cluster_status() else {
        let message = format!("waiting for the cluster operator to report on {name}");
        return Some(State::Pending(message));
    };
    if let Some(state) = already_applied(seen.restore, status) {
        return Some(state);
    }
    if let Some(progress) = progress_of_this_run(seen)
        && progress.phase == RestoreOutcome::Failed
    {
        let message = format!("{}. The cluster keeps its old data", progress.message);
        return Some(State::failed(RestoreReason::FoundingFailed, message));
    }
    let is_founded = status.cluster_id.is_some();
    if !seen.restore.may_replace(cluster, is_founded) {
        let message = format!(
            "this would replace the data of {name}, whose name differs: set spec.overwrite to true"
        );
        return Some(State::failed(RestoreReason::OverwriteNotSet, message));
    }
    None
}

/// A restore that the cluster has applied is a success only as this object's latest. Otherwise the
/// object is a copy, or its spec has been edited back to an earlier restore.
fn already_applied(restore: &EtcdRestore, status: &EtcdClusterStatus) -> Option<State> {
    let fingerprint = restore.fingerprint();
    let history = &status.applied_restores;
    let applied = history
        .iter()
        .find(|applied| applied.fingerprint == fingerprint)?;
    let own_uid = restore.metadata.uid.as_ref();
    let own_latest = history
        .iter()
        .rfind(|applied| Some(&applied.uid) == own_uid);
    if own_latest == Some(applied) {
        return Some(State::Served {
            revision: applied.revision,
        });
    }
    let message = format!(
        "{} has applied this restore before. To run it again, change spec.attempt",
        restore.spec.etcd_cluster.name
    );
    Some(State::failed(RestoreReason::AlreadyApplied, message))
}

fn follow_pod(seen: &Observation, pod: &ObservedPod) -> Step {
    let offered = seen
        .restore
        .staged()
        .filter(|staged| staged.key_secret == pod.name);
    match &pod.progress {
        Progress::Interrupted => Step::Restage,
        Progress::Waiting(message) => Step::EnsureSecret(State::Staging(message.clone())),
        Progress::Unschedulable(message) => Step::EnsureSecret(State::Blocked(message.clone())),
        Progress::Ambiguous(message) => {
            Step::Report(State::failed(RestoreReason::Ambiguous, message))
        }
        // Once proven, the backup is not to blame.
        Progress::Failed(_) | Progress::OutOfRoom(_) if offered.is_some() => Step::Restage,
        Progress::OutOfRoom(message) => {
            Step::Report(State::failed(RestoreReason::OutOfResources, message))
        }
        Progress::Failed(message) => {
            Step::Report(State::failed(RestoreReason::BackupUnusable, message))
        }
        // One unanswered call must not withdraw the snapshot from a founding.
        _ if let Some(staged) = offered => Step::Report(restoring(seen, pod, staged.clone())),
        Progress::Running(ip) => Step::Report(judge_answer(seen, pod, *ip)),
        Progress::Blocked(message) => Step::Report(State::Blocked(message.clone())),
        Progress::Working(message) => Step::Report(State::Staging(message.clone())),
    }
}

/// For a running Pod whose snapshot is not on offer yet.
fn judge_answer(seen: &Observation, pod: &ObservedPod, ip: IpAddr) -> State {
    let proof = match &pod.answer {
        Answer::Proof(proof) if proof.pod == pod.name => proof,
        Answer::TimedOut => {
            return State::Blocked(format!(
                "the operator cannot reach port {STAGING_PORT} of {}: does a NetworkPolicy \
                 forbid it?",
                pod.name
            ));
        }
        _ => return State::Staging("checking that the backup opens".into()),
    };
    if seen.restore.is_dry_run() {
        return State::DryRunPassed(Box::new(Proof {
            created_users: dropped_users(seen, proof),
            ..proof.clone()
        }));
    }
    if proof.has_auth && !founders_get_token_key(seen) {
        return State::failed(
            RestoreReason::AuthNotDeclared,
            "the backup has etcd's authentication on, which would lock the operator out. Set \
             spec.auth on the EtcdCluster, and then change spec.attempt",
        );
    }
    let staged = Staged {
        run: seen.restore.run(),
        url: format!("{}/snapshot", http_url(ip, STAGING_PORT)),
        key_secret: pod.name.clone(),
        sha256: proof.sha256.clone(),
        revision: proof.revision,
        image: seen.own_image.to_owned(),
        origin: proof.origin.clone().map(Box::new),
        can_bump: true,
    };
    restoring(seen, pod, staged)
}

/// The cluster operator deletes the users that it has made, and that the spec does not declare.
fn dropped_users(seen: &Observation, proof: &Proof) -> Vec<String> {
    let auth = seen
        .cluster
        .as_ref()
        .and_then(|cluster| cluster.spec.auth.as_ref());
    let Some(auth) = auth.filter(|auth| auth.is_enabled()) else {
        return Vec::new();
    };
    let is_declared =
        |name: &String| name == ROOT || auth.users().iter().any(|user| user.name == *name);
    let users = proof.created_users.iter();
    users.filter(|name| !is_declared(name)).cloned().collect()
}

/// With its token key, the cluster operator can sign in whatever the backup's passwords are.
fn founders_get_token_key(seen: &Observation) -> bool {
    let declares_auth = seen
        .cluster
        .as_ref()
        .is_some_and(|cluster| cluster.spec.auth.is_some());
    let has_root_secret = seen
        .cluster_status()
        .is_some_and(|status| status.root_secret.is_some());
    declares_auth || has_root_secret
}

fn restoring(seen: &Observation, pod: &ObservedPod, staged: Staged) -> State {
    let message = match progress_of_this_run(seen) {
        Some(progress) => progress.message.clone(),
        None => {
            let reason = seen
                .cluster_status()
                .and_then(|status| status.reason.as_deref());
            format!(
                "the backup is proven; waiting for the cluster operator, which reports {}",
                reason.unwrap_or_default()
            )
        }
    };
    let proof = match &pod.answer {
        Answer::Proof(proof) => Some(proof),
        _ => None,
    };
    State::Restoring {
        staged: Some(Box::new(staged)),
        time: proof.and_then(|proof| proof.time),
        dropped_users: proof.map(|proof| dropped_users(seen, proof)),
        message,
    }
}

#[cfg(test)]
mod tests {
    use etcd_operator_api::{endpoints::AllowedEndpoints, names::FIRST_SEEN_ANNOTATION};
    use jiff::Timestamp;
    use serde_json::{Value, json};

    use super::*;

    fn restore(name: &str, status: Value) -> EtcdRestore {
        let s3 = json!({"path": "b/k", "awsSecret": "aws"});
        let spec = json!({"etcdCluster": {"name": "main"}, "backupStorageType": "S3", "s3": s3});
        let metadata = json!({"name": name, "uid": "new", "generation": 1});
        let object = json!({"metadata": metadata, "spec": spec, "status": status});
        let mut restore: EtcdRestore = serde_json::from_value(object).unwrap();
        let first_seen = format!("{}/new", restore.fingerprint());
        restore
            .annotations_mut()
            .insert(FIRST_SEEN_ANNOTATION.into(), first_seen);
        restore
    }

    /// The step beside a cluster with this status.
    fn step(restore: &EtcdRestore, status: Value) -> Step {
        let cluster = json!({"metadata": {"name": "main"}, "spec": {"size": 3}, "status": status});
        plan(&Observation {
            now: Timestamp::MAX,
            restore,
            cluster: Some(serde_json::from_value(cluster).unwrap()),
            backup: None,
            pod: None,
            own_image: "",
            allowed_endpoints: &AllowedEndpoints::default(),
        })
    }

    fn failure(step: Step) -> Option<RestoreReason> {
        match step {
            Step::Report(State::Failed { reason, .. }) => Some(reason),
            _ => None,
        }
    }

    fn applied(restore: &EtcdRestore, uid: &str, phase: &str) -> Value {
        let entry = json!({
            "name": "main",
            "uid": uid,
            "fingerprint": restore.fingerprint(),
            "revision": 7,
        });
        let progress = json!({
            "name": "main",
            "run": format!("{uid}/1"),
            "phase": phase,
            "irreversible": true,
            "message": "",
        });
        json!({"observedGeneration": 1, "appliedRestores": [entry], "restore": progress})
    }

    fn known(restore: &EtcdRestore, uid: &str, failed_generation: Option<i64>) -> Value {
        let entry = json!({
            "fingerprint": restore.fingerprint(),
            "uid": uid,
            "failedGeneration": failed_generation,
        });
        json!({
            "observedGeneration": 1,
            "clusterID": "c1",
            "currentVersion": "3.5.16",
            "knownRestores": [entry],
        })
    }

    #[test]
    fn a_restore_that_has_ended_does_not_run_from_a_copy_or_after_losing_its_status() {
        let has_ended = |step| failure(step) == Some(RestoreReason::AlreadyEnded);
        let mut restore = restore("main", json!(null));

        // GitOps makes it again, and only the cluster remembers.
        assert!(has_ended(step(&restore, known(&restore, "old", None))));
        assert!(has_ended(step(&restore, known(&restore, "new", Some(1)))));

        // An edit is how a failed restore is retried.
        restore.metadata.generation = Some(2);
        let retried = step(&restore, known(&restore, "new", Some(1)));
        assert!(matches!(retried, Step::Stage(_)));

        // Velero makes it again beside a new cluster, and only the object remembers.
        restore.metadata.uid = Some("copy".into());
        assert!(has_ended(step(&restore, known(&restore, "copy", None))));
        restore.spec.attempt = Some(2);
        let asked_anew = step(&restore, known(&restore, "copy", None));
        assert!(matches!(asked_anew, Step::Annotate(_)));
    }

    #[test]
    fn nothing_is_staged_until_the_cluster_has_said_what_it_applied() {
        let restore = restore("main", json!(null));
        let is_pending = |step| matches!(step, Step::Report(State::Pending(_)));
        assert!(is_pending(step(&restore, json!(null))));
        assert!(is_pending(step(&restore, json!({"observedGeneration": 1}))));

        let Step::Stage(order) = step(&restore, known(&restore, "new", None)) else {
            panic!("not staged")
        };
        assert_eq!(order.version.to_string(), "3.5.16");
    }

    #[test]
    fn only_a_dry_run_chooses_its_own_etcd() {
        let mut restore = restore("main", json!(null));
        restore.spec.version = Some("v3.7.5".into());
        restore.spec.repository = Some("mirror.example/etcd".into());
        let image = |restore: &EtcdRestore| match step(restore, known(restore, "new", None)) {
            Step::Stage(order) => order.version.image(&order.repository),
            other => panic!("{other:?}"),
        };
        assert_eq!(image(&restore), "quay.io/coreos/etcd:v3.5.16");
        restore.spec.dry_run = Some(true);
        assert_eq!(image(&restore), "mirror.example/etcd:v3.7.5");
    }

    #[test]
    fn a_restore_runs_once_and_succeeds_only_when_served() {
        let restore = restore("main", json!(null));
        let step_at = |uid, phase| step(&restore, applied(&restore, uid, phase));
        assert!(matches!(
            step_at("new", "Founding"),
            Step::Report(State::Restoring { .. })
        ));
        assert_eq!(
            step_at("new", "Served"),
            Step::Report(State::Served { revision: 7 })
        );
        assert_eq!(
            failure(step_at("old", "Served")),
            Some(RestoreReason::AlreadyApplied)
        );
    }

    #[test]
    fn no_edit_hides_a_restore_that_can_no_longer_be_stopped() {
        let mut restore = restore("main", json!(null));
        let status = applied(&restore, "new", "Founding");
        restore.spec.dry_run = Some(true);
        assert!(matches!(
            step(&restore, status),
            Step::Report(State::Restoring { .. })
        ));
    }

    #[test]
    fn the_originals_restores_do_nothing() {
        let succeeded = restore("main", json!({"succeeded": true}));
        assert!(is_finished(&succeeded));
        let failed = restore("main", json!({"reason": "failed long ago"}));
        assert!(is_finished(&failed));

        let named_otherwise = restore("other", json!(null));
        let refused = step(&named_otherwise, json!({"observedGeneration": 1}));
        assert_eq!(failure(refused), Some(RestoreReason::OverwriteNotSet));
    }
}
