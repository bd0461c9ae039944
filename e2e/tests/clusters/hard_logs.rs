//! Logs and drills that meet etcd's limits, a quota, or another kind of store.

use etcd_client::{AlarmAction, AlarmOptions, AlarmType, DeleteOptions, PutOptions};
use etcd_operator_api::{EtcdBackup, backup::EtcdBackupStatus};
use etcd_operator_e2e::{
    Namespace, Writer, age, backups::continuous, bucket, emulators::Emulator, eventually, lab,
};
use serde_json::json;

#[tokio::test]
async fn a_log_catches_up_on_80_megabytes_in_one_message_and_on_a_mass_deletion() {
    let space = Namespace::new().await;
    let spec = json!({"size": 1, "etcd": {"extraArgs": {"max-request-bytes": "104857600"}}});
    let cluster = space.cluster(spec).await;
    let log = continuous(bucket::location(&space, "log"));
    space.start_log(log).await;
    let set_suspended = async |suspend: bool| {
        let patch = json!({"spec": {"backupPolicy": {"suspend": suspend}}});
        space.patch::<EtcdBackup>("log", patch).await;
        space.backup_when("log", "the change", |_| true).await;
    };

    // etcd sends all that a watch has missed at once.
    set_suspended(true).await;
    let mut client = cluster.client().await;
    for nth in 0..80 {
        let key = format!("large{nth}");
        client.put(key, vec![nth; 1 << 20], None).await.unwrap();
    }
    set_suspended(false).await;
    assert_eq!(cluster.all_logged().await, 81);

    cluster.fill_with_keys("short/", 300_000).await;
    let by_prefix = DeleteOptions::new().with_prefix();
    let deletion = client.delete("short/", Some(by_prefix)).await.unwrap();
    assert_eq!(deletion.deleted(), 300_000);
    cluster.put("after", "the deletion").await;

    let revision = cluster.all_logged().await;
    let status = space.logged_up_to(revision).await;
    assert_eq!(status.gap, None);
    assert_eq!(status.recoverable.unwrap().from_revision, 1);
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn a_revision_that_is_too_large_to_log_ends_in_a_gap_and_a_snapshot() {
    let space = Namespace::new().await;
    let spec = json!({"size": 1, "etcd": {"extraArgs": {"max-request-bytes": "104857600"}}});
    let cluster = space.cluster(spec).await;
    let log = continuous(bucket::location(&space, "log"));
    space.start_log(log).await;

    let mut client = cluster
        .client()
        .await
        .kv_client()
        .max_encoding_message_size(usize::MAX);
    client.put("huge", vec![1; 70 << 20], None).await.unwrap();
    cluster.all_logged().await;

    let gap = eventually("the Event", async || space.events("LogGap").await.pop()).await;
    assert!(gap.contains("too large"), "{gap}");
    let dry_run = space.rehearse(json!({"backup": {"name": "log"}})).await;
    assert_eq!(dry_run.restored_revision, Some(2));
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn a_gigabyte_with_a_two_second_lease_and_300_large_overwrites_is_staged_exactly() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 1})).await;
    let mut client = cluster.client().await;
    for nth in 0..1000 {
        let key = format!("large{nth}");
        client.put(key, vec![1; 1 << 20], None).await.unwrap();
    }
    let lease = client.lease_grant(2, None).await.unwrap().id();
    let (mut keeper, _answers) = client.lease_keep_alive(lease).await.unwrap();
    let renewing = tokio::spawn(async move {
        while keeper.keep_alive().await.is_ok() {
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        }
    });
    let leased = PutOptions::new().with_lease(lease);
    client.put("leader", "me", Some(leased)).await.unwrap();
    let log = continuous(bucket::location(&space, "log"));
    space.start_log(log).await;
    for nth in 0..300 {
        let value = vec![nth as u8; 1 << 20];
        client.put("large0", value, None).await.unwrap();
    }
    let latest = cluster.all_logged().await;
    renewing.abort();

    let spec = json!({"backup": {"name": "log"}, "target": {"revision": latest}});
    let dry_run = space.rehearse(spec).await;
    assert_eq!(dry_run.restored_revision, Some(latest), "{dry_run:?}");
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn old_segments_are_merged_and_every_revision_stays_in_reach() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 1})).await;
    space.secret("age", age::key_pair(""));
    let mut spec = continuous(bucket::location(&space, "log"));
    spec["encryption"] = json!({"secret": "age"});
    space.start_log(spec).await;

    let _writer = Writer::start(&cluster).await;
    eventually("a merge", async || {
        let keys = bucket::list(&space, "log.log/").await;
        let has_merged = keys.iter().any(|key| key.ends_with(".merged"));
        (has_merged && keys.len() < 60).then_some(())
    })
    .await;

    let latest = cluster.all_logged().await;
    for revision in [2, 700, latest] {
        let spec = json!({"backup": {"name": "log"}, "target": {"revision": revision}});
        assert_eq!(space.rehearse(spec).await.restored_revision, Some(revision));
    }
}

#[tokio::test]
async fn a_drill_whose_pod_is_refused_fails_with_the_cause_by_its_timeout_or_its_next_slot() {
    let space = Namespace::new().await;
    space.cluster(json!({"size": 1})).await;
    space.limit_pods(1);
    let drill_fails_by = async |deadline: &str| {
        let has_failed = |status: &EtcdBackupStatus| {
            let drill = status.drill.as_ref();
            drill.is_some_and(|drill| drill.result == "Failed" && drill.message.contains(deadline))
        };
        let status = space
            .backup_when("log", "the drill to fail", has_failed)
            .await;
        let message = status.drill.unwrap().message;
        assert!(message.contains("exceeded quota"), "{message}");
    };

    let mut spec = continuous(bucket::location(&space, "log"));
    spec["drill"] = json!({"schedule": "@yearly", "timeout": "3s"});
    space.start_log(spec).await;
    drill_fails_by("spec.drill.timeout").await;

    let patch = json!({"spec": {"drill": {"schedule": "*/5 * * * * *", "timeout": null}}});
    space.patch::<EtcdBackup>("log", patch).await;
    drill_fails_by("next slot").await;
}

#[tokio::test]
async fn a_member_with_a_corrupt_alarm_is_not_backed_up() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 1})).await;
    cluster.edit(json!({"paused": true})).await;
    cluster.reason("Paused").await;

    let mut client = cluster.client().await;
    let member_id = client.status().await.unwrap().header().unwrap().member_id();
    let mut options = AlarmOptions::new();
    options.with_member(member_id);
    client
        .alarm(AlarmAction::Activate, AlarmType::Corrupt, Some(options))
        .await
        .unwrap();

    space.secret("aws", bucket::credentials());
    let log = continuous(bucket::location(&space, "log"));
    space.create("EtcdBackup", "log", log);
    let refused = space
        .backup_when("log", "the refusal", |status| status.reason.is_some())
        .await;
    let reason = refused.reason.as_ref().unwrap();
    assert!(reason.contains("CORRUPT alarm"), "{refused:?}");
    assert_eq!(bucket::list(&space, "log").await, Vec::<String>::new());
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_azure_and_google_storage_work_through_the_operators() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 1})).await;

    for emulator in [
        Emulator::azure(lab::hub()).await,
        Emulator::google(lab::hub()).await,
    ] {
        space.secret("own", emulator.secret());
        let mut spec = json!({
            "etcdCluster": {"name": "main"},
            "storageType": emulator.storage_type,
            "continuous": {},
        });
        spec[emulator.storage_type.to_lowercase()] = emulator.location("log");
        space.start_log(spec).await;

        cluster.put("store", emulator.storage_type).await;
        let revision = cluster.all_logged().await;
        let dry_run = space.rehearse(json!({"backup": {"name": "log"}})).await;
        assert_eq!(dry_run.restored_revision, Some(revision));

        space.kubectl("delete etcdbackup log");
    }
}
