//! The objects that the goldens start from.

use etcd_operator_api::{
    EtcdBackup, EtcdCluster, EtcdRestore, endpoints::AllowedEndpoints, names::FIRST_SEEN_ANNOTATION,
};
use jiff::Timestamp;
use kube::ResourceExt;
use serde_json::{Value, json};

use crate::decide::model::Observation;

/// The staging Pod of the present run.
pub const POD_NAME: &str = "main-staging-0000abcd";
/// The operator's image.
pub const OWN_IMAGE: &str = "registry.example/etcd-restore-operator:v1";

/// When each pass takes place.
pub fn now() -> Timestamp {
    "2030-01-01T12:00:00Z".parse().unwrap()
}

/// `base`, with the top-level fields of `overrides` in place of its own.
pub fn merged(mut base: Value, overrides: Value) -> Value {
    for (field, value) in overrides.as_object().unwrap() {
        base[field] = value.clone();
    }
    base
}

/// A spec that names a location, with these fields added.
pub fn by_location(fields: Value) -> Value {
    let location = json!({
        "backupStorageType": "S3",
        "s3": {"path": "bucket/key", "awsSecret": "aws"},
    });
    merged(location, fields)
}

/// A spec that names the EtcdBackup of [`backup`], with these fields added.
pub fn by_backup(fields: Value) -> Value {
    merged(json!({"backup": {"name": "nightly"}}), fields)
}

/// A restore of the cluster `main`, ten seconds old, which the operator has annotated already.
pub fn restore(spec: Value) -> EtcdRestore {
    let object = json!({
        "metadata": {
            "name": "main",
            "namespace": "team",
            "uid": "restore-uid",
            "generation": 1,
            "creationTimestamp": "2030-01-01T11:59:50Z",
        },
        "spec": merged(json!({"etcdCluster": {"name": "main"}}), spec),
    });
    let mut restore: EtcdRestore = serde_json::from_value(object).unwrap();
    let first_seen = format!("{}/restore-uid", restore.fingerprint());
    restore
        .annotations_mut()
        .insert(FIRST_SEEN_ANNOTATION.into(), first_seen);
    restore
}

/// A founded cluster that has taken note of `restore`, with these fields added.
pub fn cluster(restore: &EtcdRestore, spec: Value, status: Value) -> EtcdCluster {
    let running = json!({
        "observedGeneration": 1,
        "reason": "Ready",
        "clusterID": "c1",
        "currentVersion": "3.6.5",
        "lineage": "cluster-lineage",
        "knownRestores": [{"fingerprint": restore.fingerprint(), "uid": "restore-uid"}],
    });
    let object = json!({
        "metadata": {"name": "main", "namespace": "team"},
        "spec": merged(json!({"size": 3}), spec),
        "status": merged(running, status),
    });
    serde_json::from_value(object).unwrap()
}

/// A single snapshot of the cluster `main`, unless these fields make it something else.
pub fn backup(spec: Value, status: Value) -> EtcdBackup {
    let single = json!({
        "etcdCluster": {"name": "main"},
        "storageType": "S3",
        "s3": {"path": "bucket/nightly", "awsSecret": "aws"},
    });
    let object = json!({
        "metadata": {"name": "nightly", "namespace": "team", "uid": "backup-uid", "generation": 1},
        "spec": merged(single, spec),
        "status": status,
    });
    serde_json::from_value(object).unwrap()
}

/// What a pass sees of a restore that has no cluster, no backup and no staging Pod.
pub fn alone<'a>(restore: &'a EtcdRestore, endpoints: &'a AllowedEndpoints) -> Observation<'a> {
    Observation {
        now: now(),
        restore,
        cluster: None,
        backup: None,
        pod: None,
        own_image: OWN_IMAGE,
        allowed_endpoints: endpoints,
    }
}
