//! Recurring backups: their schedule, retention and timeout.

use etcd_client::Client;
use etcd_operator_api::{EtcdBackup, backup::BackupPhase, names::RUN_ANNOTATION};
use etcd_operator_e2e::{
    Namespace, bucket, eventually, lab, minio::Minio, relay::Relay, throughout,
};
use serde_json::{Value, json};

/// Writes at least once, and on until etcd has reached this revision.
async fn write_up_to(client: &mut Client, revision: i64) {
    loop {
        let written = client.put("key", "", None).await.unwrap();
        if written.header().unwrap().revision() >= revision {
            return;
        }
    }
}

#[tokio::test]
async fn a_schedule_keeps_its_latest_and_can_be_suspended_and_run_on_demand() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 1})).await;
    space.secret("aws", bucket::credentials());

    // Snapshots as the original operator names them, of this path and of one that begins alike.
    let original = "etcd_v1_2019-12-15-15:57:59";
    let stranger = "etcd-other_v1_2019-12-15-15:57:59";
    for name in [original, stranger] {
        bucket::write(&space, name, b"older").await;
    }

    let spec = json!({
        "etcdEndpoints": ["http://nobody:2379", "main-client:2379"],
        "storageType": "S3",
        "s3": bucket::location(&space, "etcd"),
        "backupPolicy": {"backupIntervalInSecond": 2, "maxBackups": 2},
    });
    space.create("EtcdBackup", "often", spec);
    let snapshots = async || {
        let mut names = bucket::list(&space, "etcd_v").await;
        names.retain(|name| !name.ends_with(".json") && name != original);
        names
    };
    let edit_policy = async |policy: Value| {
        let patch = json!({"spec": {"backupPolicy": policy}});
        space.patch::<EtcdBackup>("often", patch).await;
    };

    let mut client = cluster.client().await;
    // As text, 100 comes before 99.
    for revision in [99, 100] {
        write_up_to(&mut client, revision).await;
        space
            .backup_when("often", "a snapshot", |status| {
                status.etcd_revision == Some(revision)
            })
            .await;
    }
    eventually("the two latest", async || {
        let names = snapshots().await;
        let are_latest = names.iter().all(|name| name.starts_with("etcd_v100_"));
        (names.len() == 2 && are_latest).then_some(())
    })
    .await;

    // Nothing shows that a snapshot from before this EtcdBackup is of this cluster.
    for name in [original, stranger] {
        assert!(bucket::read(&space, name).await.is_some());
    }
    let status = space.backup_when("often", "its status", |_| true).await;
    let others = status.other_lineages;
    assert_eq!(others.len(), 1, "{others:?}");
    assert!(others[0].id.starts_with("unlabelled-"), "{others:?}");

    // A cron schedule is read in its time zone.
    edit_policy(json!({
        "backupIntervalInSecond": null,
        "schedule": "0 3 1 1 *",
        "timeZone": "Asia/Tokyo",
        "maxBackups": null,
    }))
    .await;
    space
        .backup_when("often", "the next slot", |status| {
            let next_run = status.next_run.as_ref();
            next_run.is_some_and(|time| time.ends_with("-12-31T18:00:00Z"))
        })
        .await;

    // While it is suspended, nothing is taken and nothing is pruned.
    edit_policy(json!({"schedule": "* * * * * *", "suspend": true, "maxAge": "1s"})).await;
    space
        .backup_when("often", "the suspension", |status| {
            status.phase == Some(BackupPhase::Suspended) && status.next_run.is_none()
        })
        .await;
    let before = snapshots().await;
    throughout(3, async || assert_eq!(snapshots().await, before)).await;

    // A run on demand does both.
    space.kubectl(&format!("annotate etcdbackup often {RUN_ANNOTATION}=now"));
    let status = space
        .backup_when("often", "the run", |status| {
            status.last_request.as_deref() == Some("now")
        })
        .await;
    let last = status.last_backup.unwrap();
    eventually("the old ones to go", async || {
        let names = snapshots().await;
        (names.len() == 1 && last.path.ends_with(&names[0])).then_some(())
    })
    .await;

    edit_policy(json!({"timeZone": "Nowhere"})).await;
    let refused = space
        .backup_when("often", "the refusal", |status| {
            status.phase == Some(BackupPhase::Failed)
        })
        .await;
    let reason = refused.reason.unwrap();
    assert!(reason.contains("no time zone"), "{reason}");

    // The snapshot outlives its EtcdBackup.
    space.kubectl("delete etcdbackup often");
    throughout(1, async || assert_eq!(snapshots().await.len(), 1)).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_a_slow_upload_is_cut_off_only_by_a_timeout_and_then_prunes_nothing() {
    let space = Namespace::new().await;
    let minio = Minio::new(lab::hub(), false).await;
    let cluster = space.cluster(json!({"size": 1})).await;
    for nth in 0..18 {
        cluster.put(&format!("key{nth}"), vec![nth; 1 << 20]).await;
    }

    let relay = Relay::to(minio.address);
    let mut s3 = minio.location("slow");
    s3["endpoint"] = json!(format!("http://{}", relay.address));
    // Three minutes in all.
    relay.limit(105 << 10);

    space.secret("own", minio.secret());
    let spec = json!({
        "etcdCluster": {"name": "main"},
        "storageType": "S3",
        "s3": s3,
        "backupPolicy": {"schedule": "@yearly", "maxBackups": 1},
    });
    space.create("EtcdBackup", "slow", spec);
    let succeeded = space
        .backup_when("slow", "the snapshot", |status| status.succeeded)
        .await;
    assert_eq!(space.events("AttemptFailed").await, Vec::<String>::new());

    let run_with_timeout = json!({
        "metadata": {"annotations": {RUN_ANNOTATION: "1"}},
        "spec": {"backupPolicy": {"timeoutInSecond": 2}},
    });
    space.patch::<EtcdBackup>("slow", run_with_timeout).await;
    let failed = space
        .backup_when("slow", "the timeout", |status| {
            let reason = status.reason.as_ref();
            reason.is_some_and(|reason| reason.contains("timeoutInSecond"))
        })
        .await;
    assert_eq!(failed.last_backup, succeeded.last_backup);

    let spec = json!({"dryRun": true, "backup": {"name": "slow"}});
    assert_eq!(space.restore("try", spec).await.restored_revision, Some(19));
}
