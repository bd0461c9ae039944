//! The step that the operator takes, and the status that it writes, in a spread of situations.

use etcd_operator_api::{EtcdRestore, endpoints::AllowedEndpoints};
use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

use super::{
    assert_golden,
    fixtures::{self, POD_NAME, backup, by_backup, by_location, cluster, restore},
};
use crate::decide::{
    model::{Answer, Observation, ObservedPod, State, Step},
    plan::plan,
    progress,
    status::status,
};

/// One line, in words that do not depend on this crate's private types.
fn describe(seen: &Observation) -> String {
    match plan(seen) {
        Step::Stage(order) => format!("stage {} on etcd {}", json!(order.wanted), order.version),
        Step::Restage => "delete the Pod".into(),
        Step::Annotate(value) => format!("annotate with {value}"),
        Step::EnsureSecret(state) => format!("create the Secret; {}", describe_state(seen, state)),
        Step::Report(state) => describe_state(seen, state),
    }
}

fn describe_state(seen: &Observation, state: State) -> String {
    let is_blocked = matches!(state, State::Blocked(_));
    let status = status(seen.restore, state, seen.now);
    let ready = &status.conditions[0];
    let mut line = format!(
        "{} {}: {}",
        json!(status.phase),
        json!(ready.reason),
        json!(ready.message)
    );
    if is_blocked {
        line += " (blocked)";
    }
    let fields = json!(status);
    for field in [
        "succeeded",
        "staged",
        "restoredRevision",
        "restoredTime",
        "lineage",
        "endedAt",
    ] {
        if !matches!(fields[field], Value::Null | Value::Bool(false)) {
            line += &format!(" {field}={}", fields[field]);
        }
    }
    line
}

/// The entries of a JSON object that maps the names of cases to their values.
fn cases(table: Value) -> serde_json::Map<String, Value> {
    serde_json::from_value(table).unwrap()
}

fn container(name: &str, state: Value) -> Value {
    json!([{"name": name, "image": "etcd:v3", "state": state}])
}

fn ended(name: &str, exit_code: i32, reason: &str) -> Value {
    let state =
        json!({"terminated": {"exitCode": exit_code, "reason": reason, "message": "why\n"}});
    json!({"phase": "Failed", "initContainerStatuses": container(name, state)})
}

fn pending(name: &str, state: Value) -> Value {
    json!({"phase": "Pending", "initContainerStatuses": container(name, state)})
}

fn running() -> Value {
    json!({"phase": "Running", "podIP": "192.0.2.7"})
}

fn pod_statuses() -> Value {
    let waiting = |reason: &str| pending("load", json!({"waiting": {"reason": reason}}));
    let unscheduled = json!({"type": "PodScheduled", "status": "False", "message": "no room"});
    json!({
        "new": {},
        "unschedulable": {"conditions": [unscheduled]},
        "initializing": waiting("PodInitializing"),
        "no image": waiting("ImagePullBackOff"),
        "misconfigured": waiting("CreateContainerConfigError"),
        "downloading": pending("download", json!({"running": {}})),
        "downloaded": pending("download", json!({"terminated": {"exitCode": 0}})),
        "loading": {"phase": "Pending", "podIP": "192.0.2.7"},
        "running": running(),
        "evicted": {"phase": "Failed", "reason": "Evicted", "message": "no disk"},
        "drained": {"conditions": [{"type": "DisruptionTarget", "status": "True"}]},
        "completed": {"phase": "Succeeded"},
        "download failed": ended("download", 1, "Error"),
        "download ambiguous": ended("download", 3, "Error"),
        "serve panicked": ended("serve", 101, "Error"),
        "serve terminated": ended("serve", 143, "Error"),
        "load failed": ended("load", 3, "Error"),
        "etcd out of memory": ended("etcd", 137, "OOMKilled"),
        "etcd completed": ended("etcd", 0, "Completed"),
        "sidecar failed": ended("istio-init", 1, "Error"),
        "sidecar killed": ended("istio-init", 137, "OOMKilled"),
    })
}

fn observe_pod(seen: &mut Observation, status: &Value) {
    let pod: Pod = serde_json::from_value(json!({"status": status})).unwrap();
    seen.pod = Some(ObservedPod {
        name: POD_NAME.into(),
        progress: progress::of(&pod),
        answer: Answer::NotAsked,
    });
}

/// `answer` is a proof, `"timeout"`, or null for a connection that was refused.
fn observe_answer(seen: &mut Observation, answer: &Value) {
    seen.pod.as_mut().unwrap().answer = match answer {
        Value::Null => Answer::NoProof,
        Value::String(_) => Answer::TimedOut,
        proof => Answer::Proof(serde_json::from_value(proof.clone()).unwrap()),
    };
}

/// A restore that has offered the snapshot of the staging Pod `pod_name` to the cluster operator.
fn offered_by(pod_name: &str) -> EtcdRestore {
    let mut restore = restore(by_location(json!({})));
    let staged = json!({
        "run": restore.run(),
        "url": "http://earlier",
        "keySecret": pod_name,
        "sha256": "earlier",
        "revision": 5,
        "image": "earlier",
    });
    let status = json!({
        "phase": "Restoring",
        "staged": staged,
        "lineage": "earlier",
        "restoredTime": "2030-01-01T01:00:00.000Z",
    });
    restore.status = serde_json::from_value(status).unwrap();
    restore
}

#[test]
fn the_staging_pods_status_decides_the_step() {
    let endpoints = AllowedEndpoints::default();
    let mut lines = String::new();
    for (stage, restore) in [
        ("unproven", restore(by_location(json!({})))),
        ("offered", offered_by(POD_NAME)),
    ] {
        for (name, status) in cases(pod_statuses()) {
            let mut seen = fixtures::alone(&restore, &endpoints);
            seen.cluster = Some(cluster(&restore, json!({}), json!({})));
            observe_pod(&mut seen, &status);
            lines += &format!("{stage}, {name} => {}\n", describe(&seen));
        }
    }
    assert_golden("steps-by-pod.txt", &lines);
}

#[test]
fn the_proof_decides_what_is_offered() {
    let proof = |fields: Value| {
        let plain = json!({"pod": POD_NAME, "sha256": "5a5a", "revision": 7});
        fixtures::merged(plain, fields)
    };
    let origin = json!({"lineage": "proven", "history": 1, "revision": 7});
    let answers = cases(json!({
        "refused": null,
        "timeout": "timeout",
        "proof": proof(json!({"origin": origin, "time": "2030-01-01T05:00:00.5Z"})),
        "proof with auth": proof(json!({"has_auth": true})),
        "another Pod's proof": proof(json!({"pod": "other", "time": "2030-01-01T04:00:00Z"})),
    }));
    let dry_run = by_location(json!({"dryRun": true, "target": {"time": "2030-01-01T06:00:00Z"}}));
    let endpoints = AllowedEndpoints::default();
    let mut lines = String::new();
    for (stage, restore) in [
        ("unproven", restore(by_location(json!({})))),
        ("dry run", restore(dry_run)),
        ("offered", offered_by(POD_NAME)),
        ("offered by an earlier Pod", offered_by("earlier")),
    ] {
        for (auth, status) in cases(json!({"no auth": {}, "auth": {"rootSecret": "root"}})) {
            for (name, answer) in &answers {
                let mut seen = fixtures::alone(&restore, &endpoints);
                seen.cluster = Some(cluster(&restore, json!({}), status.clone()));
                observe_pod(&mut seen, &running());
                observe_answer(&mut seen, answer);
                lines += &format!("{stage}, {auth}, {name} => {}\n", describe(&seen));
            }
        }
    }
    assert_golden("steps-by-proof.txt", &lines);
}

fn cluster_statuses(restore: &EtcdRestore) -> Value {
    let founding = |run: &str, phase: &str, irreversible: bool| {
        json!({"restore": {
            "name": "main",
            "run": run,
            "phase": phase,
            "irreversible": irreversible,
            "message": "the cluster's words",
        }})
    };
    let own = restore.fingerprint();
    let applied = |uid: &str, fingerprint: &str| {
        json!({
            "name": "main",
            "uid": uid,
            "fingerprint": fingerprint,
            "revision": 7,
        })
    };
    let known = |uid: &str, failed_generation: Option<i64>| {
        json!([{
            "fingerprint": own,
            "uid": uid,
            "failedGeneration": failed_generation,
        }])
    };
    json!({
        "has not reported": {"observedGeneration": null},
        "has not noted it": {"knownRestores": []},
        "noted another object": {"knownRestores": known("other", None)},
        "noted its failure": {"knownRestores": known("restore-uid", Some(1))},
        "awaits its first data": {"clusterID": null, "knownRestores": known("other", None)},
        "is founding": founding("restore-uid/1", "Founding", false),
        "is founding irreversibly": founding("restore-uid/0", "Founding", true),
        "is founding for another": founding("other/1", "Founding", true),
        "failed to found": founding("restore-uid/1", "Failed", false),
        "applied it": {"appliedRestores": [applied("restore-uid", &own)]},
        "applied its twin": {"appliedRestores": [applied("other", &own)]},
        "applied it, then an edit": {
            "appliedRestores": [applied("restore-uid", &own), applied("restore-uid", "edited")],
        },
    })
}

#[test]
fn the_clusters_status_comes_before_the_staging_pod() {
    let mut unannotated = restore(by_location(json!({})));
    unannotated.metadata.annotations = None;
    let mut named_otherwise = unannotated.clone();
    named_otherwise.metadata.name = Some("other".into());
    let endpoints = AllowedEndpoints::default();
    let mut lines = String::new();
    for (stage, restore) in [
        ("unannotated", unannotated),
        ("named otherwise", named_otherwise),
        ("annotated", restore(by_location(json!({})))),
        ("offered", offered_by(POD_NAME)),
    ] {
        let mut seen = fixtures::alone(&restore, &endpoints);
        if restore.staged().is_some() {
            observe_pod(&mut seen, &running());
        }
        lines += &format!("{stage}, no cluster => {}\n", describe(&seen));
        for (name, status) in cases(cluster_statuses(&restore)) {
            seen.cluster = Some(cluster(&restore, json!({"restoreFrom": "main"}), status));
            lines += &format!("{stage}, the cluster {name} => {}\n", describe(&seen));
        }
    }
    assert_golden("steps-by-cluster.txt", &lines);
}

#[test]
fn the_spec_and_the_backup_decide_what_is_downloaded() {
    let targets = cases(json!({
        "no target": null,
        "an empty target": {},
        "a revision and a time": {"revision": 5, "time": "2030-01-01T06:00:00Z"},
        "a revision and a bad time": {"revision": 5, "time": "noon"},
    }));
    let recurring = json!({"backupPolicy": {"backupIntervalInSecond": 60}});
    let backups = [
        ("new", backup(json!({}), json!(null))),
        (
            "retrying",
            backup(
                json!({}),
                json!({"phase": "Retrying", "Reason": "no route"}),
            ),
        ),
        (
            "failed",
            backup(json!({}), json!({"phase": "Failed", "Reason": "no bucket"})),
        ),
        ("succeeded", backup(json!({}), json!({"succeeded": true}))),
        (
            "recurring",
            backup(recurring, json!({"lineage": "backup-lineage"})),
        ),
        (
            "sourceless",
            backup(json!({"etcdCluster": null}), json!(null)),
        ),
        (
            "invalid",
            backup(json!({"storageType": "FTP"}), json!(null)),
        ),
    ];
    let endpoints = AllowedEndpoints::default();
    let mut lines = String::new();
    for (point, target) in targets {
        let fields = json!({"dryRun": true, "target": target});
        let nowhere = restore(fields.clone());
        let seen = fixtures::alone(&nowhere, &endpoints);
        lines += &format!("{point}, no location => {}\n", describe(&seen));

        let restore = restore(by_backup(fields));
        let mut seen = fixtures::alone(&restore, &endpoints);
        lines += &format!("{point}, no backup yet => {}\n", describe(&seen));
        seen.now += jiff::SignedDuration::from_secs(20);
        lines += &format!("{point}, no backup after 30s => {}\n", describe(&seen));
        for (name, backup) in &backups {
            seen.backup = Some(backup.clone());
            lines += &format!("{point}, the backup is {name} => {}\n", describe(&seen));
        }
    }
    assert_golden("steps-by-backup.txt", &lines);
}
