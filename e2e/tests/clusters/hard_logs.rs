//! Logs and drills that meet etcd's limits, a quota, or another kind of store.

use etcd_client::{AlarmAction, AlarmOptions, AlarmType, DeleteOptions};
use etcd_operator_api::EtcdBackup;
use etcd_operator_e2e::{
    Namespace, backups::continuous, bucket, emulators::Emulator, eventually, lab,
};
use serde_json::json;

#[tokio::test]
async fn a_log_catches_up_on_80_megabytes_in_one_message_and_on_a_mass_deletion() {
    let space = Namespace::new().await;
    let cluster = space
        .cluster(json!({"size": 1, "etcd": {"extraArgs": {"max-request-bytes": "104857600"}}}))
        .await;
    space
        .start_log(continuous(bucket::location(&space, "log")))
        .await;
    let suspend = async |suspend: bool| {
        space
            .patch::<EtcdBackup>(
                "log",
                json!({"spec": {"backupPolicy": {"suspend": suspend}}}),
            )
            .await;
        space.backup_when("log", "the change", |_| true).await;
    };
    suspend(true).await;
    let mut client = cluster.client().await;
    for nth in 0..80 {
        client
            .put(format!("large{nth}"), vec![nth; 1 << 20], None)
            .await
            .unwrap();
    }
    suspend(false).await;
    assert_eq!(cluster.all_logged().await, 81);

    cluster.fill_with_keys("short/", 300_000).await;
    let deleted = client
        .delete("short/", Some(DeleteOptions::new().with_prefix()))
        .await
        .unwrap()
        .deleted();
    assert_eq!(deleted, 300_000);
    cluster.put("after", "the deletion").await;
    let revision = cluster.all_logged().await;
    let status = space.logged_up_to(revision).await;
    assert_eq!(
        (status.gap, status.recoverable.unwrap().from_revision),
        (None, 1)
    );
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn a_revision_that_is_too_large_to_log_ends_in_a_gap_and_a_snapshot() {
    let space = Namespace::new().await;
    let cluster = space
        .cluster(json!({"size": 1, "etcd": {"extraArgs": {"max-request-bytes": "104857600"}}}))
        .await;
    space
        .start_log(continuous(bucket::location(&space, "log")))
        .await;
    let mut client = cluster
        .client()
        .await
        .kv_client()
        .max_encoding_message_size(usize::MAX);
    client.put("huge", vec![1; 70 << 20], None).await.unwrap();
    cluster.all_logged().await;
    let gap = eventually("the Event", async || space.events("LogGap").await.pop()).await;
    assert!(gap.contains("too large"), "{gap}");
    assert_eq!(
        space
            .rehearse(json!({"backup": {"name": "log"}}))
            .await
            .restored_revision,
        Some(2)
    );
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn old_segments_are_merged_and_every_revision_stays_in_reach() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 1})).await;
    space.secret("age", etcd_operator_e2e::age::key_pair(""));
    let mut spec = continuous(bucket::location(&space, "log"));
    spec["encryption"] = json!({"secret": "age"});
    space.start_log(spec).await;
    let _writer = etcd_operator_e2e::Writer::start(&cluster).await;
    eventually("a merge", async || {
        let keys = bucket::list(&space, "log.log/").await;
        (keys.iter().any(|key| key.ends_with(".merged")) && keys.len() < 60).then_some(())
    })
    .await;
    for revision in [2, 700, cluster.all_logged().await] {
        let spec = json!({"backup": {"name": "log"}, "target": {"revision": revision}});
        assert_eq!(space.rehearse(spec).await.restored_revision, Some(revision));
    }
}

#[tokio::test]
async fn a_drill_whose_pod_is_refused_fails_with_the_cause_by_its_timeout_or_its_next_slot() {
    let space = Namespace::new().await;
    space.cluster(json!({"size": 1})).await;
    space.limit_pods(1);
    let mut spec = continuous(bucket::location(&space, "log"));
    spec["drill"] = json!({"schedule": "@yearly", "timeout": "3s"});
    space.start_log(spec).await;
    let fails_by = async |deadline: &str| {
        let has_failed = |status: &etcd_operator_api::backup::EtcdBackupStatus| {
            status
                .drill
                .as_ref()
                .is_some_and(|drill| drill.result == "Failed" && drill.message.contains(deadline))
        };
        let message = space
            .backup_when("log", "the drill to fail", has_failed)
            .await
            .drill
            .unwrap()
            .message;
        assert!(message.contains("exceeded quota"), "{message}");
    };
    fails_by("spec.drill.timeout").await;
    space
        .patch::<EtcdBackup>(
            "log",
            json!({"spec": {"drill": {"schedule": "*/5 * * * * *", "timeout": null}}}),
        )
        .await;
    fails_by("next slot").await;
}

#[tokio::test]
async fn a_member_with_a_corrupt_alarm_is_not_backed_up() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 1})).await;
    cluster.edit(json!({"paused": true})).await;
    cluster.reason("Paused").await;
    let mut client = cluster.client().await;
    let mut options = AlarmOptions::new();
    options.with_member(client.status().await.unwrap().header().unwrap().member_id());
    client
        .alarm(AlarmAction::Activate, AlarmType::Corrupt, Some(options))
        .await
        .unwrap();
    space.secret("aws", bucket::credentials());
    space.create(
        "EtcdBackup",
        "log",
        continuous(bucket::location(&space, "log")),
    );
    let refused = space
        .backup_when("log", "the refusal", |status| status.reason.is_some())
        .await;
    assert!(
        refused.reason.as_ref().unwrap().contains("CORRUPT alarm"),
        "{refused:?}"
    );
    assert_eq!(bucket::list(&space, "log").await, [""; 0]);
}

#[tokio::test]
async fn lab_azure_and_google_storage_work_through_the_operators() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 1})).await;
    for emulator in [
        Emulator::azure(lab::hub()).await,
        Emulator::google(lab::hub()).await,
    ] {
        space.secret("own", emulator.secret());
        let mut spec = json!({"etcdCluster": {"name": "main"}, "storageType": emulator.storage_type, "continuous": {}});
        spec[emulator.storage_type.to_lowercase()] = emulator.location("log");
        space.start_log(spec).await;
        cluster.put("store", emulator.storage_type).await;
        let revision = cluster.all_logged().await;
        assert_eq!(
            space
                .rehearse(json!({"backup": {"name": "log"}}))
                .await
                .restored_revision,
            Some(revision)
        );
        space.kubectl("delete etcdbackup log");
    }
}
