//! Members whose data is lost or damaged, from one member up to a quorum.

use etcd_operator_e2e::{Namespace, Writer, eventually, lab::Disk, target, throughout};
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use serde_json::{Value, json};

const MARKER: &str = "a value to find on the disk";

/// Runs the command with which the message of `RecoveryAwaitsConsent` ends.
fn give_consent(message: &str) {
    let start = message.find("kubectl").unwrap();
    target::run(&message[start..]);
}

#[tokio::test]
async fn a_member_without_its_claim_or_its_id_is_replaced() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 3, "version": "3.5.37"})).await;
    let writer = Writer::start(&cluster).await;
    let members = cluster.members().await;

    let lost = &members[0].name;
    space.kubectl(&format!("delete pvc/{lost} pod/{lost} --wait=false"));
    cluster.replaced(lost).await;

    let removed = &members[1];
    let id = u64::from_str_radix(removed.id.as_ref().unwrap(), 16).unwrap();
    let mut other = cluster.member_client(&members[2].name).await.unwrap();
    eventually("the removal by hand", async || {
        other.member_remove(id).await.ok()
    })
    .await;
    assert_eq!(cluster.replaced(&removed.name).await.size, 3);

    writer.verify(&cluster).await;
}

/// Each version words these failures differently.
async fn blank_and_damaged_members_are_replaced(version: &str) {
    let space = Namespace::new().await;
    let spec = json!({"size": 3, "version": version, "failover": {"after": "1h"}});
    let cluster = space.cluster(spec).await;
    cluster.put("marker", MARKER).await;
    let writer = Writer::start(&cluster).await;
    let members = cluster.members().await;

    let faults: [fn(&Disk); 3] = [
        Disk::wipe,
        |disk| disk.damage_log(MARKER),
        Disk::damage_database,
    ];
    for (member, fault) in members.iter().zip(faults) {
        fault(&Disk::of(&space, &member.name).await);
        cluster.replaced(&member.name).await;
    }

    writer.verify(&cluster).await;
    let successors = cluster.members().await;
    let disk = Disk::of(&space, &successors[0].name).await;
    assert!(disk.root.join("lost+found").exists());
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_blank_and_damaged_members_are_replaced_on_3_4() {
    blank_and_damaged_members_are_replaced("3.4.23").await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_blank_and_damaged_members_are_replaced_on_3_5() {
    blank_and_damaged_members_are_replaced("3.5.37").await;
}

#[tokio::test]
async fn lab_blank_and_damaged_members_are_replaced_on_3_6() {
    blank_and_damaged_members_are_replaced("3.6.18").await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_blank_and_damaged_members_are_replaced_on_3_7() {
    blank_and_damaged_members_are_replaced("3.7.5").await;
}

/// Alters a value on the leader's disk. Returns the namespace, for a further look at its Events.
async fn a_member_that_differs_is_replaced(spec: Value) -> Namespace {
    let space = Namespace::new().await;
    let cluster = space.cluster(spec).await;
    cluster.put("marker", MARKER).await;
    let writer = Writer::start(&cluster).await;
    let leader = cluster.status().await.leader.unwrap();

    let disk = Disk::of(&space, &leader).await;
    // Each commit copies the value's page, so one that is under way can undo an alteration.
    eventually("the altered value to be noticed", async || {
        disk.alter_value(MARKER);
        space.events("MemberDiverged").await.pop()
    })
    .await;
    cluster.replaced(&leader).await;

    writer.verify(&cluster).await;
    assert_eq!(space.events("MemberDiverged").await.len(), 1);
    assert_eq!(cluster.get("marker").await.unwrap(), MARKER);
    space
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_the_hash_check_finds_a_member_that_differs() {
    let spec = json!({"size": 3, "maintenance": {"hashCheckInterval": "2s"}});
    a_member_that_differs_is_replaced(spec).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_a_corrupt_alarm_costs_the_member_that_differs_and_is_cleared() {
    let spec = json!({"size": 3, "etcd": {"extraArgs": {"corrupt-check-time": "3s"}}});
    let cleared = a_member_that_differs_is_replaced(spec)
        .await
        .events("AlarmCleared")
        .await;
    assert!(!cleared.is_empty());
}

#[tokio::test]
async fn lab_a_lost_majority_waits_for_consent_and_then_keeps_the_survivors_data() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 3})).await;
    cluster.put("marker", MARKER).await;
    let writer = Writer::start(&cluster).await;
    let members = cluster.members().await;
    let pvcs = space.identities::<PersistentVolumeClaim>().await;
    let address = cluster.client_url().await;

    Disk::of(&space, &members[0].name).await.wipe();
    Disk::of(&space, &members[1].name).await.damage_log(MARKER);
    cluster.reason("RecoveryAwaitsConsent").await;
    throughout(12, async || {
        assert_eq!(space.identities::<PersistentVolumeClaim>().await, pvcs)
    })
    .await;

    let message = cluster.reason("RecoveryAwaitsConsent").await;
    give_consent(&message);
    let recovery = cluster.replaced(&members[2].name).await.recovery.unwrap();
    assert_eq!(recovery.survivor, members[2].name);
    assert_eq!(cluster.client_url().await, address);

    let old_id = writer.acknowledged()[0].cluster_id;
    assert!(recovery.revision >= writer.acknowledged()[10].revision);
    let cluster_ids = writer
        .verify_kept(&cluster, |write| {
            write.cluster_id != old_id || write.revision <= recovery.revision
        })
        .await;
    assert_eq!(cluster_ids.len(), 2);
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn an_ephemeral_cluster_recovers_by_itself_from_its_running_survivor() {
    let space = Namespace::new().await;
    let spec = json!({
        "size": 3,
        "version": "3.5.37",
        "storage": {"ephemeral": true},
        "quorumRecovery": {"policy": "Automatic", "after": "1s"},
    });
    let cluster = space.cluster(spec).await;
    let writer = Writer::start(&cluster).await;
    let members = cluster.members().await;

    space.kubectl(&format!(
        "delete pod {} {}",
        members[0].name, members[1].name
    ));
    let recovery = cluster.replaced(&members[2].name).await.recovery.unwrap();

    let old_id = writer.acknowledged()[0].cluster_id;
    assert!(recovery.revision >= writer.acknowledged()[10].revision);
    writer
        .verify_kept(&cluster, |write| {
            write.cluster_id != old_id || write.revision <= recovery.revision
        })
        .await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn a_lone_voter_that_was_given_a_peer_by_hand_is_recovered_only_with_consent() {
    let space = Namespace::new().await;
    let spec = json!({"size": 1, "quorumRecovery": {"policy": "Automatic", "after": "1s"}});
    let cluster = space.cluster(spec).await;
    cluster.put("marker", MARKER).await;
    let member = cluster.members().await.remove(0).name;

    cluster
        .client()
        .await
        .member_add(["http://127.0.0.1:1"], None)
        .await
        .unwrap();
    let message = cluster.reason("RecoveryAwaitsConsent").await;
    assert!(message.contains("etcd counts another"), "{message}");

    give_consent(&message);
    let recovery = cluster.replaced(&member).await.recovery.unwrap();
    assert_eq!(recovery.survivor, member);
    assert_eq!(cluster.get("marker").await.as_deref(), Some(MARKER));
}

#[tokio::test]
async fn lab_a_blank_sole_member_founds_nothing_and_a_restore_brings_it_back() {
    let space = Namespace::new().await;
    let spec = json!({"size": 1, "quorumRecovery": {"policy": "Automatic", "after": "1s"}});
    let cluster = space.cluster(spec).await;
    cluster.put("marker", MARKER).await;
    space.back_up("before").await;
    let member = cluster.members().await.remove(0).name;

    Disk::of(&space, &member).await.wipe();
    let message = cluster.reason("NoSurvivor").await;
    assert!(message.contains("Restore a backup"), "{message}");
    let answer = cluster.member_client(&member).await.unwrap().status().await;
    assert!(answer.is_err());

    let restore = json!({"etcdCluster": {"name": "main"}, "backup": {"name": "before"}});
    assert!(space.restore("main", restore).await.succeeded);
    assert_eq!(cluster.get("marker").await.unwrap(), MARKER);
}
