use etcd_operator_api::EtcdBackup;
use etcd_operator_e2e::{
    Cluster, Namespace, Writer, age,
    backups::continuous,
    bucket, eventually,
    history::{History, revision, state_at},
    lab,
    minio::Minio,
    target,
};
use serde_json::{Value, json};

#[tokio::test]
async fn a_restore_reaches_any_revision_or_moment_exactly_and_a_drill_proves_the_latest() {
    let space = Namespace::new().await;
    let cluster = space
        .cluster(json!({"size": 1, "TLS": {"auto": {}}, "auth": {}}))
        .await;
    let (old, new) = (age::key_pair(""), age::key_pair(""));
    space.secret("aws", bucket::credentials());
    space.secret("public", json!({"recipients": format!("{}{}", old["recipients"].as_str().unwrap(), new["recipients"].as_str().unwrap())}));
    space.secret("private", json!({"identity": new["identity"]}));
    let mut spec = continuous(bucket::location(&space, "log"));
    (spec["compression"], spec["encryption"]) = (json!("zstd"), json!({"secret": "public"}));
    spec["continuous"]["snapshotAfterRevisions"] = json!(100);
    space.create("EtcdBackup", "log", spec);
    let first = space.logged_up_to(1).await.last_backup.unwrap();

    let (mut history, mut client) = (History::new(1), cluster.client().await);
    for _ in 0..300 {
        history.step(&mut client).await;
    }
    let later = space
        .backup_when("log", "a new snapshot", |it| it.etcd_revision > Some(100))
        .await;
    let chosen = later.etcd_revision.unwrap() - 20;
    let expected = state_at(&client, chosen).await;
    cluster.put("a moment", "before").await;
    space.logged_up_to(revision(&mut client).await).await;
    let moment = jiff::Timestamp::now();
    cluster.put("a moment", "after").await;
    space.logged_up_to(revision(&mut client).await).await;

    let restore = async |target: Value| {
        let spec = json!({"etcdCluster": {"name": "main"}, "backup": {"name": "log"}, "encryption": {"secret": "private"}, "target": target});
        space.restore("main", spec).await
    };
    assert!(
        restore(json!({"revision": 1_000_000}))
            .await
            .reason
            .unwrap()
            .contains("holds: revision 1 at")
    );
    assert_eq!(restore(json!({"time": moment})).await.reason, None);
    assert_eq!(cluster.get("a moment").await.unwrap(), "before");
    // From the first history, although the log of the second has begun.
    space.logged_up_to(1_000_000_000).await;
    assert_eq!(
        restore(json!({"revision": chosen})).await.restored_revision,
        Some(chosen)
    );
    let mut found = state_at(&cluster.client().await, 0).await;
    // A short lease may have expired since.
    found.extend(
        expected
            .iter()
            .filter(|it| it.5 != 0 && !found.contains(it))
            .cloned()
            .collect::<Vec<_>>(),
    );
    found.sort();
    assert!(found == expected);

    let drill_with = async |secret: &str, result: &str| {
        space
            .patch::<EtcdBackup>(
                "log",
                json!({"spec": {"drill": {"schedule": "*/5 * * * * *", "encryption": {"secret": secret}}}}),
            )
            .await;
        space
            .backup_when("log", result, |it| {
                it.drill
                    .as_ref()
                    .is_some_and(|drill| drill.result == result)
            })
            .await
            .drill
            .unwrap()
    };
    assert!(
        drill_with("public", "Failed")
            .await
            .message
            .contains("has no age key in a key named identity")
    );
    assert!(
        drill_with("private", "Passed")
            .await
            .message
            .contains("the backup opens at revision")
    );
    let passed = format!(
        "etcd_operator_backup_drill_passed{{name=\"log\",namespace=\"{}\"}} ",
        space.name
    );
    assert!(
        target::pod_fields("etcd-backup-operator", ".metadata.name")
            .iter()
            .any(|pod| target::metrics(pod).contains(&passed))
    );

    let by_hand = tempfile::tempdir().unwrap();
    let (home, name) = (
        by_hand.path().display(),
        first.path.rsplit('/').next().unwrap(),
    );
    std::fs::write(
        by_hand.path().join("stored"),
        bucket::read(&space, name).await.unwrap(),
    )
    .unwrap();
    std::fs::write(
        by_hand.path().join("key"),
        old["identity"].as_str().unwrap(),
    )
    .unwrap();
    let script = format!(
        "cd {home} && age -d -i key stored | zstd -d >snapshot.db && etcdutl snapshot restore snapshot.db --data-dir data"
    );
    target::try_run("sh", &["-c", &script], "").unwrap();
}

#[tokio::test]
async fn a_deleted_namespace_is_restored_from_the_bucket_alone() {
    let (source, space) = (Namespace::new().await, Namespace::new().await);
    let cluster = source.cluster(json!({"size": 3})).await;
    let (writer, s3) = (
        Writer::start(&cluster).await,
        bucket::location(&source, "log"),
    );
    source.secret("aws", bucket::credentials());
    source.create("EtcdBackup", "log", continuous(s3.clone()));
    let member = source.logged_up_to(1).await.source_member.unwrap();
    source.kubectl(&format!("delete pod {member}"));
    cluster.ready().await;
    let known = source
        .logged_up_to(writer.acknowledged().last().unwrap().revision)
        .await
        .recoverable
        .unwrap();
    target::run(&format!("kubectl delete namespace {}", source.name));

    space.secret("aws", bucket::credentials());
    let copy = Cluster::apply(&space, "main", json!({"size": 1, "restoreFrom": "main"}));
    let status = space
        .restore(
            "main",
            json!({"etcdCluster": {"name": "main"}, "backupStorageType": "S3", "s3": s3}),
        )
        .await;
    let (restored, written) = (status.restored_revision.unwrap(), writer.acknowledged());
    let keys: Vec<_> = state_at(&copy.client().await, 0)
        .await
        .into_iter()
        .map(|entry| entry.0)
        .collect();
    let mut kept = written.iter().filter(|write| write.revision <= restored);
    assert!(
        restored >= known.to_revision
            && kept.all(|write| keys.contains(&write.key.clone().into_bytes()))
    );
}

#[tokio::test]
async fn lab_the_log_outlasts_a_store_outage_and_reports_what_compaction_took() {
    let (space, mut minio) = (Namespace::new().await, Minio::new(lab::hub(), true).await);
    let cluster = space.cluster(json!({"size": 1})).await;
    let (writer, mut client) = (Writer::start(&cluster).await, cluster.client().await);
    space.secret("own", minio.secret());
    space.create("EtcdBackup", "log", continuous(minio.location("log")));
    let start = space
        .logged_up_to(1)
        .await
        .recoverable
        .unwrap()
        .from_revision;

    minio.stop();
    space
        .backup_when("log", "the outage", |it| {
            it.reason
                .as_ref()
                .is_some_and(|why| why.contains("cannot write the log"))
        })
        .await;
    writer.makes_progress().await;
    let during = revision(&mut client).await;
    minio.start().await;
    let status = space.logged_up_to(during).await;
    assert_eq!(
        (status.recoverable.unwrap().from_revision, status.gap),
        (start, None)
    );

    let suspend = async || {
        space
            .patch::<EtcdBackup>("log", json!({"spec": {"backupPolicy": {"suspend": true}}}))
            .await;
        space.kubectl("wait etcdbackup/log --for jsonpath={.status.phase}=Suspended --timeout 5m");
    };
    suspend().await;
    let unseen = jiff::Timestamp::now();
    tokio::time::sleep(std::time::Duration::from_secs(11)).await;
    space
        .patch::<EtcdBackup>("log", json!({"spec": {"backupPolicy": null}}))
        .await;
    space.logged_up_to(revision(&mut client).await).await;
    let spec = json!({"dryRun": true, "backup": {"name": "log"}, "target": {"time": unseen}});
    assert!(
        space
            .restore("by-time", spec)
            .await
            .reason
            .unwrap()
            .contains("their times are unknown")
    );

    suspend().await;
    writer.makes_progress().await;
    let compacted = revision(&mut client).await;
    client.compact(compacted, None).await.unwrap();
    space
        .patch::<EtcdBackup>("log", json!({"spec": {"backupPolicy": null}}))
        .await;
    let gap = space
        .backup_when("log", "the gap", |it| it.gap.is_some())
        .await
        .gap
        .unwrap();
    assert!(gap.from_revision < compacted - 1 && compacted <= gap.to_revision);
    eventually("its Event", async || space.events("LogGap").await.pop()).await;

    let rehearse = async |revision| {
        space.restore("try", json!({"dryRun": true, "backup": {"name": "log"}, "target": {"revision": revision}})).await
    };
    assert_eq!(rehearse(during).await.restored_revision, Some(during));
    assert!(
        rehearse(compacted - 1)
            .await
            .reason
            .unwrap()
            .contains(&format!("to revision {}", gap.from_revision))
    );
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn a_database_above_the_default_quota_is_replayed_and_restored() {
    let space = Namespace::new().await;
    let cluster = space
        .cluster(json!({"size": 1, "etcd": {"quotaBackendBytes": "4Gi"}}))
        .await;
    let mut client = cluster.client().await;
    for nth in 0..1600 {
        client
            .put(format!("large/{nth}"), vec![nth as u8; 1400 << 10], None)
            .await
            .unwrap();
    }
    assert!(client.status().await.unwrap().db_size() > 2 << 30);
    space.secret("aws", bucket::credentials());
    let mut spec = continuous(bucket::location(&space, "log"));
    spec["compression"] = json!("zstd");
    space.create("EtcdBackup", "log", spec);
    space.logged_up_to(1).await;
    cluster.put("key", "logged").await;
    space.logged_up_to(revision(&mut client).await).await;
    assert_eq!(
        space
            .restore(
                "main",
                json!({"etcdCluster": {"name": "main"}, "backup": {"name": "log"}})
            )
            .await
            .reason,
        None
    );
    assert_eq!(cluster.get("key").await.unwrap(), "logged");
    Writer::start(&cluster).await.verify(&cluster).await;
}
