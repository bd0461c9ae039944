//! Single snapshots: what is stored, and what happens when storing fails.

use std::fs;

use etcd_operator_api::{EtcdBackup, backup::BackupPhase};
use etcd_operator_e2e::{Namespace, bucket, lab, target};
use serde_json::{Value, json};

/// Waits until the backup is retrying, with `cause` in its reason.
async fn fails_with(space: &Namespace, name: &str, cause: &str) {
    let is_retrying = |backup: &EtcdBackup| {
        let status = backup.status.clone().unwrap_or_default();
        status.phase == Some(BackupPhase::Retrying) && status.reason.unwrap().contains(cause)
    };
    space.until(name, cause, is_retrying).await;
}

#[tokio::test]
async fn a_backup_is_etcds_own_snapshot_with_a_manifest_and_is_taken_once() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 3, "version": "3.5.37"})).await;
    // More than two parts.
    for nth in 0..18 {
        cluster.put(&format!("key{nth}"), vec![nth; 1 << 20]).await;
    }

    let status = space.back_up("one").await.status.unwrap();
    assert_ne!(status.source_member, cluster.status().await.leader);
    let stored = status.last_backup.unwrap();

    // Stock tools can check the object and restore from it.
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bucket::read(&space, "one").await.unwrap()).unwrap();
    let checksum = target::run(&format!("sha256sum {}", file.path().display()));
    assert!(checksum.starts_with(&stored.sha256), "{checksum}");
    let by_hand = tempfile::tempdir().unwrap();
    target::run(&format!(
        "etcdutl snapshot restore {} --data-dir {}/d",
        file.path().display(),
        by_hand.path().display()
    ));

    let manifest = bucket::read(&space, "one.manifest.json").await.unwrap();
    let manifest: Value = serde_json::from_slice(&manifest).unwrap();
    assert_eq!(manifest["sha256"], json!(stored.sha256));
    assert_eq!(manifest["revision"], json!(19));

    // A backup that loses its status finds its snapshot, and does not take another.
    cluster.put("later", "write").await;
    space.kubectl(r#"patch etcdbackup one --subresource status --type merge -p {"status":null}"#);
    let backup = space
        .until("one", "its status", EtcdBackup::is_finished)
        .await;
    assert_eq!(backup.status.unwrap().last_backup, Some(stored));

    let assert_snapshot_is_unchanged = async || {
        let in_bucket = bucket::read(&space, "one").await.unwrap();
        assert_eq!(in_bucket, fs::read(&file).unwrap());
    };

    // The same manifests, applied again after a disaster.
    space.kubectl("delete etcdbackup/one etcd/main");
    space.cluster(json!({"size": 1})).await;
    let s3 = bucket::location(&space, "one");
    let spec = json!({"etcdCluster": {"name": "main"}, "storageType": "S3", "s3": s3});
    space.create("EtcdBackup", "one", spec);
    fails_with(&space, "one", "holds revision 19 of another etcd cluster").await;
    assert_snapshot_is_unchanged().await;

    // And after a rollback of the operators.
    bucket::write(&space, "one.manifest.json", br#"{"format":3}"#).await;
    fails_with(&space, "one", "has format 3, from a later release").await;
    assert_snapshot_is_unchanged().await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn a_backup_names_each_obstacle_and_succeeds_once_they_are_gone() {
    let space = Namespace::new().await;
    let spec = json!({
        "etcdEndpoints": ["http://nobody:2379", "main-client:2379"],
        "storageType": "S3",
        "s3": bucket::location(&space, "one"),
    });
    space.create("EtcdBackup", "one", spec);
    fails_with(&space, "one", "there is no Secret aws").await;

    let wrong_credentials = "[default]\naws_access_key_id = a\naws_secret_access_key = b";
    space.secret("aws", json!({"credentials": wrong_credentials}));
    fails_with(&space, "one", "no member is in touch with a quorum").await;

    space.cluster(json!({"size": 1})).await;
    fails_with(&space, "one", "InvalidAccessKeyId").await;
    assert!(bucket::read(&space, "one").await.is_none());

    space.secret("aws", bucket::credentials());
    space.kubectl("wait --for=condition=Ready --timeout=7m etcdbackup/one");
    assert!(bucket::read(&space, "one").await.is_some());
    assert!(!space.events("AttemptFailed").await.is_empty());
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_an_upload_that_breaks_off_leaves_the_old_object_and_is_retried() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 1})).await;
    let mut client = cluster.client().await;
    for nth in 0..120 {
        let key = format!("key{nth}");
        client.put(key, vec![nth; 1 << 20], None).await.unwrap();
    }
    bucket::write(&space, "one", b"an earlier backup").await;
    space.secret("aws", bucket::credentials());
    let member = cluster.members().await.remove(0).name;

    // The member freezes as soon as the upload has begun.
    let s3 = bucket::location(&space, "one");
    let spec = json!({"etcdCluster": {"name": "main"}, "storageType": "S3", "s3": s3});
    let manifest = serde_json::from_value(Namespace::manifest("EtcdBackup", "one", spec)).unwrap();
    space
        .api::<EtcdBackup>()
        .create(&Default::default(), &manifest)
        .await
        .unwrap();
    while bucket::unfinished_uploads(&space, "one").await == 0 {}
    assert_eq!(lab::signal_member(&member, "STOP"), 1);

    fails_with(&space, "one", "").await;
    let in_bucket = bucket::read(&space, "one").await.unwrap();
    assert_eq!(in_bucket, b"an earlier backup");
    assert_eq!(bucket::unfinished_uploads(&space, "one").await, 0);

    lab::signal_member(&member, "CONT");
    let backup = space
        .until("one", "the retry", EtcdBackup::is_finished)
        .await;
    let stored = backup.status.unwrap().last_backup.unwrap();
    let in_bucket = bucket::read(&space, "one").await.unwrap();
    assert_eq!(in_bucket.len() as i64, stored.size);
}
