use etcd_operator_api::{EtcdBackup, backup::BackupPhase, names::RUN_ANNOTATION};
use etcd_operator_e2e::{
    Namespace, bucket, eventually, lab, minio::Minio, relay::Relay, throughout,
};
use serde_json::json;

#[tokio::test]
async fn a_schedule_keeps_its_latest_and_can_be_suspended_and_run_on_demand() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 1})).await;
    space.secret("aws", bucket::credentials());
    let (original, stranger) = (
        "etcd_v1_2019-12-15-15:57:59",
        "etcd-other_v1_2019-12-15-15:57:59",
    );
    for name in [original, stranger] {
        bucket::write(&space, name, b"older").await;
    }
    let (endpoints, policy) = (
        ["http://nobody:2379", "main-client:2379"],
        json!({"backupIntervalInSecond": 2, "maxBackups": 2}),
    );
    space.create("EtcdBackup", "often", json!({"etcdEndpoints": endpoints, "storageType": "S3", "s3": bucket::location(&space, "etcd"), "backupPolicy": policy}));
    let snapshots = async || {
        let is_own = |name: &String| !name.ends_with(".json") && name != original;
        bucket::list(&space, "etcd_v")
            .await
            .into_iter()
            .filter(is_own)
            .collect::<Vec<_>>()
    };
    let mut client = cluster.client().await;
    // As text, 100 comes before 99.
    for revision in [99, 100] {
        while client
            .put("key", "", None)
            .await
            .unwrap()
            .header()
            .unwrap()
            .revision()
            < revision
        {}
        space
            .backup_when("often", "a snapshot", |it| {
                it.etcd_revision == Some(revision)
            })
            .await;
    }
    let are_latest = |names: &Vec<String>| {
        names.len() == 2 && names.iter().all(|name| name.starts_with("etcd_v100_"))
    };
    eventually("the two latest", async || {
        Some(snapshots().await).filter(are_latest)
    })
    .await;
    // Nothing shows that a snapshot from before this EtcdBackup is of this cluster.
    for name in [original, stranger] {
        assert!(bucket::read(&space, name).await.is_some());
    }
    let others = space
        .backup_when("often", "its status", |_| true)
        .await
        .other_lineages;
    assert!(
        others.len() == 1 && others[0].id.starts_with("unlabelled-"),
        "{others:?}"
    );

    let policy = json!({"backupIntervalInSecond": null, "schedule": "0 3 1 1 *", "timeZone": "Asia/Tokyo", "maxBackups": null});
    space
        .patch::<EtcdBackup>("often", json!({"spec": {"backupPolicy": policy}}))
        .await;
    space
        .backup_when("often", "the next slot", |it| {
            it.next_run
                .as_ref()
                .is_some_and(|it| it.ends_with("-12-31T18:00:00Z"))
        })
        .await;
    space
        .patch::<EtcdBackup>(
            "often",
            json!({"spec": {"backupPolicy": {"schedule": "* * * * * *", "suspend": true, "maxAge": "1s"}}}),
        )
        .await;
    space
        .backup_when("often", "the suspension", |it| {
            it.phase == Some(BackupPhase::Suspended) && it.next_run.is_none()
        })
        .await;
    let before = snapshots().await;
    throughout(3, async || assert_eq!(snapshots().await, before)).await;

    space.kubectl(&format!("annotate etcdbackup often {RUN_ANNOTATION}=now"));
    let last = space
        .backup_when("often", "the run", |it| {
            it.last_request.as_deref() == Some("now")
        })
        .await
        .last_backup
        .unwrap();
    eventually("the old ones to go", async || {
        Some(snapshots().await).filter(|names| names.len() == 1 && last.path.ends_with(&names[0]))
    })
    .await;
    space
        .patch::<EtcdBackup>(
            "often",
            json!({"spec": {"backupPolicy": {"timeZone": "Nowhere"}}}),
        )
        .await;
    assert!(
        space
            .backup_when("often", "the refusal", |it| it.phase
                == Some(BackupPhase::Failed))
            .await
            .reason
            .unwrap()
            .contains("no time zone")
    );
    space.kubectl("delete etcdbackup often");
    throughout(1, async || assert_eq!(snapshots().await.len(), 1)).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_a_slow_upload_is_cut_off_only_by_a_timeout_and_then_prunes_nothing() {
    let (space, minio) = (Namespace::new().await, Minio::new(lab::hub(), false).await);
    let cluster = space.cluster(json!({"size": 1})).await;
    for nth in 0..18 {
        cluster.put(&format!("key{nth}"), vec![nth; 1 << 20]).await;
    }
    let (relay, mut s3) = (Relay::to(minio.address), minio.location("slow"));
    s3["endpoint"] = json!(format!("http://{}", relay.address));
    // Three minutes in all.
    relay.limit(105 << 10);
    space.secret("own", minio.secret());
    let policy = json!({"schedule": "@yearly", "maxBackups": 1});
    space.create(
        "EtcdBackup",
        "slow",
        json!({"etcdCluster": {"name": "main"}, "storageType": "S3", "s3": s3, "backupPolicy": policy}),
    );
    let stored = space
        .backup_when("slow", "the snapshot", |it| it.succeeded)
        .await
        .last_backup;
    assert_eq!(space.events("AttemptFailed").await, [""; 0]);

    space.patch::<EtcdBackup>("slow", json!({"metadata": {"annotations": {RUN_ANNOTATION: "1"}}, "spec": {"backupPolicy": {"timeoutInSecond": 2}}})).await;
    let failed = space
        .backup_when("slow", "the timeout", |it| {
            it.reason
                .as_ref()
                .is_some_and(|why| why.contains("timeoutInSecond"))
        })
        .await;
    assert_eq!(failed.last_backup, stored);
    assert_eq!(
        space
            .restore("try", json!({"dryRun": true, "backup": {"name": "slow"}}))
            .await
            .restored_revision,
        Some(19)
    );
}
