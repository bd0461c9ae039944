//! Repairs, restores and edits where there is no volume, node or space to spare.

use std::time::Duration;

use etcd_operator_api::{
    cluster::EtcdClusterStatus,
    condition::{self, READY, SUFFICIENT_CAPACITY},
};
use etcd_operator_e2e::{
    Cluster, Namespace, Writer, claims, eventually,
    lab::{Disk, HangingDisk, StaticVolumes},
};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use serde_json::json;

const MARKER: &str = "a value to find on the disk";

async fn on_static_volumes<'a>(space: &'a Namespace, volumes: &StaticVolumes) -> Cluster<'a> {
    let spec = json!({
        "size": 3,
        "pod": {"persistentVolumeClaimSpec": claims(&volumes.class, "10Gi")},
        "quorumRecovery": {"policy": "Automatic", "after": "1s"},
    });
    let cluster = space.cluster(spec).await;
    cluster.put("marker", MARKER).await;
    cluster
}

/// The same three PVCs hold the data, and nothing of the former members.
async fn assert_volumes_were_reused(
    cluster: &Cluster<'_>,
    volumes: &StaticVolumes,
    pvcs: &[(String, String)],
) {
    eventually("the leftovers to go", async || {
        let is_tidy = cluster.space.identities::<PersistentVolumeClaim>().await == pvcs;
        (is_tidy && volumes.directories() == 3).then_some(())
    })
    .await;
    cluster.ready().await;
    assert_eq!(cluster.get("marker").await.unwrap(), MARKER);
}

#[tokio::test]
async fn lab_a_damaged_member_is_replaced_on_its_own_static_volume() {
    let space = Namespace::new().await;
    let volumes = StaticVolumes::create(&space);
    let cluster = on_static_volumes(&space, &volumes).await;
    let pvcs = space.identities::<PersistentVolumeClaim>().await;
    let writer = Writer::start(&cluster).await;
    let damaged = cluster.members().await.remove(0).name;

    Disk::of(&space, &damaged).await.damage_log(MARKER);
    let members = cluster.replaced(&damaged).await.members.details;

    assert!(
        members
            .iter()
            .any(|member| member.claim.as_ref() == Some(&damaged))
    );
    assert_volumes_were_reused(&cluster, &volumes, &pvcs).await;
    writer.verify(&cluster).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_a_lost_majority_is_recovered_and_then_restored_on_three_static_volumes() {
    let space = Namespace::new().await;
    let volumes = StaticVolumes::create(&space);
    let cluster = on_static_volumes(&space, &volumes).await;
    let pvcs = space.identities::<PersistentVolumeClaim>().await;
    let members = cluster.members().await;
    space.back_up("one").await;
    cluster.put("later", "written").await;
    let survivor = &members[2].name;
    // A linearizable read, so the survivor has applied that write.
    let mut client = cluster.member_client(survivor).await.unwrap();
    assert_eq!(client.get("later", None).await.unwrap().count(), 1);
    // etcd commits to its database file ten times a second.
    tokio::time::sleep(Duration::from_secs(1)).await;

    Disk::of(&space, &members[0].name).await.wipe();
    Disk::of(&space, &members[1].name).await.wipe();
    let recovery = cluster.replaced(survivor).await.recovery.unwrap();
    assert_eq!(&recovery.survivor, survivor);
    assert_volumes_were_reused(&cluster, &volumes, &pvcs).await;
    assert_eq!(cluster.get("later").await.unwrap(), "written");

    let restore = json!({"etcdCluster": {"name": "main"}, "backup": {"name": "one"}});
    assert!(space.restore("main", restore).await.succeeded);
    assert_volumes_were_reused(&cluster, &volumes, &pvcs).await;
    assert_eq!(cluster.get("later").await, None);
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_a_member_whose_disk_hangs_is_replaced_even_if_it_led() {
    let space = Namespace::new().await;
    let cluster = space
        .cluster(json!({"size": 3, "failover": {"after": "20s"}}))
        .await;
    let writer = Writer::start(&cluster).await;

    for is_leader in [false, true] {
        let status = cluster.ready().await;
        let mut members = status.members.ready.into_iter();
        let member = members
            .find(|name| (Some(name) == status.leader.as_ref()) == is_leader)
            .unwrap();
        let disk = HangingDisk::under(&member).unwrap();
        cluster.replaced(&member).await;
        drop(disk);
        writer.makes_progress().await;
    }
    writer.verify(&cluster).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_a_read_replica_whose_disk_hangs_is_replaced() {
    let space = Namespace::new().await;
    let spec = json!({"size": 1, "learners": 1, "failover": {"after": "20s"}});
    let cluster = space.cluster(spec).await;
    let writer = Writer::start(&cluster).await;
    let mut members = cluster.members().await.into_iter();
    let learner = members.find(|member| member.role != "Voter").unwrap().name;

    let _disk = HangingDisk::under(&learner).unwrap();
    assert_eq!(cluster.replaced(&learner).await.members.details.len(), 2);
    writer.verify(&cluster).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_a_move_that_finds_no_node_says_why_and_holds_up_no_later_edit() {
    let space = Namespace::new().await;
    let cluster = space
        .cluster(json!({"size": 3, "pod": {"antiAffinity": true}}))
        .await;
    let writer = Writer::start(&cluster).await;
    let members = cluster.identities().await;

    cluster
        .edit(json!({"pod": {"persistentVolumeClaimSpec": claims("fixed", "10Gi")}}))
        .await;
    let message = cluster.reason("Unschedulable").await;
    assert!(message.contains("add a node"), "{message}");
    assert!(message.contains("storage has changed"), "{message}");

    cluster
        .edit(json!({"pod": {"resources": {"limits": {"memory": "600Mi"}}}}))
        .await;
    for (member, _) in &members {
        let has_limit = |pod: &Pod| {
            json!(pod)["spec"]["containers"][0]["resources"]["limits"]["memory"] == "600Mi"
        };
        space.until(member, "the edit to roll out", has_limit).await;
    }

    cluster
        .change(json!({"pod": {"persistentVolumeClaimSpec": null}}))
        .await;
    writer.verify(&cluster).await;
    assert_eq!(cluster.identities().await, members);
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_full_volumes_grow_with_no_recovery_and_a_broken_one_is_replaced() {
    let space = Namespace::new().await;
    let spec = json!({
        "size": 3,
        "pod": {"persistentVolumeClaimSpec": claims("sized", "200Mi")},
        "failover": {"after": "20s"},
        "quorumRecovery": {"policy": "Automatic", "after": "1s"},
    });
    let cluster = space.cluster(spec).await;
    let writer = Writer::start(&cluster).await;

    let mut client = cluster.client().await;
    let mut mebibytes = 0;
    while client.put("filler", vec![1; 1 << 20], None).await.is_ok() {
        mebibytes += 1;
        assert!(mebibytes < 200, "the volumes have no real size");
    }
    let names_the_cause = |status: &EtcdClusterStatus| {
        let ready = condition::find(&status.conditions, READY).unwrap();
        ready.message.as_ref().unwrap().contains("no space left")
    };
    cluster.until("the full disks", names_the_cause).await;

    cluster
        .change(json!({"pod": {"persistentVolumeClaimSpec": claims("sized", "1Gi")}}))
        .await;
    writer.makes_progress().await;
    assert_eq!(space.events("FoundingStarted").await.len(), 1);

    let broken = cluster.members().await.remove(0).name;
    Disk::of(&space, &broken).await.break_device();
    cluster.replaced(&broken).await;
    writer.verify(&cluster).await;
}

fn shortage(status: &EtcdClusterStatus) -> Option<&str> {
    condition::find(&status.conditions, SUFFICIENT_CAPACITY)?
        .reason
        .as_deref()
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn the_claims_and_the_quota_grow_with_the_data_and_warn_of_what_is_too_small() {
    let space = Namespace::new().await;
    let spec = json!({
        "size": 3,
        "etcd": {"quotaBackendBytes": "16Mi"},
        "pod": {"persistentVolumeClaimSpec": claims("standard", "64Mi")},
        "storage": {"autoGrow": {"upTo": "256Mi"}},
    });
    let cluster = space.cluster(spec).await;
    let fill = async |keys: std::ops::Range<u32>| {
        for key in keys {
            cluster.put(&key.to_string(), vec![0; 1 << 20]).await;
        }
    };

    fill(0..9).await;
    let has_grown = |status: &EtcdClusterStatus| {
        status
            .auto_grow
            .as_ref()
            .is_some_and(|grown| grown.quota_bytes == 64 << 20)
    };
    cluster.until("the quota to grow", has_grown).await;
    let grown = cluster.ready().await.auto_grow.unwrap();
    assert_eq!(grown.claim_bytes, 256 << 20);
    assert!(grown.limit_expected_at.is_some());
    let shown = space.plugin_output("status");
    assert!(shown.contains("up to claims of 256Mi, expected"), "{shown}");

    fill(9..34).await;
    let is_at_limit = |status: &EtcdClusterStatus| shortage(status) == Some("GrowthLimitReached");
    cluster.until("a warning", is_at_limit).await;
    assert_eq!(
        space.events("Compacted").await,
        [""; 0],
        "there was no NOSPACE"
    );

    let status = cluster
        .change(json!({"etcd": {"quotaBackendBytes": "1Gi"}}))
        .await;
    assert_eq!(shortage(&status), Some("VolumeTooSmall"));
    assert!(
        space
            .plugin_output("status")
            .contains("Raise spec.storage.autoGrow.upTo to 4Gi")
    );

    let raised_limit = json!({"storage": {"autoGrow": {"upTo": "8Gi"}}});
    cluster.change(raised_limit).await;
    let has_room = |status: &EtcdClusterStatus| shortage(status).is_none();
    cluster.until("the claims to fit the quota", has_room).await;
    assert_eq!(
        cluster.ready().await.auto_grow.unwrap().claim_bytes,
        4 << 30
    );
}
