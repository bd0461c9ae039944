use etcd_operator_api::{EtcdBackup, backup::BackupPhase};
use etcd_operator_e2e::{Namespace, bucket, lab, target};
use serde_json::{Value, json};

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

    let (stored, file) = (
        status.last_backup.clone().unwrap(),
        tempfile::NamedTempFile::new().unwrap(),
    );
    std::fs::write(&file, bucket::read(&space, "one").await.unwrap()).unwrap();
    assert!(
        target::run(&format!("sha256sum {}", file.path().display())).starts_with(&stored.sha256)
    );
    let by_hand = tempfile::tempdir().unwrap();
    target::run(&format!(
        "etcdutl snapshot restore {} --data-dir {}/d",
        file.path().display(),
        by_hand.path().display()
    ));
    let manifest: Value =
        serde_json::from_slice(&bucket::read(&space, "one.manifest.json").await.unwrap()).unwrap();
    assert_eq!(
        json!([manifest["sha256"], manifest["revision"]]),
        json!([stored.sha256, 19])
    );

    cluster.put("later", "write").await;
    space.kubectl(r#"patch etcdbackup one --subresource status --type merge -p {"status":null}"#);
    assert_eq!(
        space
            .until("one", "its status", EtcdBackup::is_finished)
            .await
            .status
            .unwrap()
            .last_backup,
        Some(stored)
    );
    space.kubectl("delete etcdbackup/one etcd/main");

    // The same manifests, applied again after a disaster.
    space.cluster(json!({"size": 1})).await;
    let s3 = bucket::location(&space, "one");
    space.create(
        "EtcdBackup",
        "one",
        json!({"etcdCluster": {"name": "main"}, "storageType": "S3", "s3": s3}),
    );
    fails_with(&space, "one", "holds revision 19 of another etcd cluster").await;
    assert_eq!(
        bucket::read(&space, "one").await.unwrap(),
        std::fs::read(&file).unwrap()
    );

    // And after a rollback of the operators.
    bucket::write(&space, "one.manifest.json", br#"{"format":3}"#).await;
    fails_with(&space, "one", "has format 3, from a later release").await;
    assert_eq!(
        bucket::read(&space, "one").await.unwrap(),
        std::fs::read(&file).unwrap()
    );
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn a_backup_names_each_obstacle_and_succeeds_once_they_are_gone() {
    let space = Namespace::new().await;
    let endpoints = ["http://nobody:2379", "main-client:2379"];
    let spec = json!({"etcdEndpoints": endpoints, "storageType": "S3", "s3": bucket::location(&space, "one")});
    space.create("EtcdBackup", "one", spec);
    fails_with(&space, "one", "there is no Secret aws").await;
    space.secret(
        "aws",
        json!({"credentials": "[default]\naws_access_key_id = a\naws_secret_access_key = b"}),
    );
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
async fn lab_an_upload_that_breaks_off_leaves_the_old_object_and_is_retried() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 1})).await;
    let mut client = cluster.client().await;
    for nth in 0..120 {
        client
            .put(format!("key{nth}"), vec![nth; 1 << 20], None)
            .await
            .unwrap();
    }
    bucket::write(&space, "one", b"an earlier backup").await;
    space.secret("aws", bucket::credentials());
    let member = cluster.members().await.remove(0).name;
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
    assert_eq!(
        bucket::read(&space, "one").await.unwrap(),
        b"an earlier backup"
    );
    assert_eq!(bucket::unfinished_uploads(&space, "one").await, 0);
    lab::signal_member(&member, "CONT");
    let stored = space
        .until("one", "the retry", EtcdBackup::is_finished)
        .await
        .status
        .unwrap()
        .last_backup
        .unwrap();
    assert_eq!(
        bucket::read(&space, "one").await.unwrap().len() as i64,
        stored.size
    );
}
