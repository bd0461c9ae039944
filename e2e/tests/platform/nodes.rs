//! Nodes that are drained, lose power, or are cut off from the network.

use etcd_operator_api::cluster::MemberDetail;
use etcd_operator_e2e::{
    Acknowledged, Cluster, Namespace, Writer, claims, eventually,
    lab::{self, NODES, SPARE_NODE},
    target, throughout,
};
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use serde_json::json;

use crate::turn;

/// Mends the nodes, also when the test fails.
struct Mender;

impl Drop for Mender {
    fn drop(&mut self) {
        lab::mend();
        let _ = target::try_line("kubectl wait node --all --for condition=Ready --timeout 3m");
    }
}

/// The members that share no node with the cluster operator.
async fn away_from_operator(cluster: &Cluster<'_>) -> Vec<MemberDetail> {
    let operators_node = eventually("one operator", async || {
        match target::pod_fields("etcd-operator", ".spec.nodeName").as_slice() {
            [node] => Some(node.clone()),
            _ => None,
        }
    })
    .await;

    let mut members = cluster.members().await;
    members.retain(|member| member.node.as_ref() != Some(&operators_node));
    members
}

fn node_of(member: &MemberDetail) -> &str {
    member.node.as_deref().unwrap()
}

#[tokio::test]
async fn lab_restored_members_return_from_a_total_power_loss_with_no_operator() {
    let _turn = turn().await;
    let _mender = Mender;
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 3})).await;

    // The Pods of restored members still have the containers that seeded them, which kubelet runs
    // again.
    space.back_up("one").await;
    let restore = json!({"etcdCluster": {"name": "main"}, "backup": {"name": "one"}});
    assert!(space.restore("main", restore).await.succeeded);
    cluster.ready().await;
    let writer = Writer::start(&cluster).await;
    let members = cluster.identities().await;

    target::helm_install("--set clusterOperator.replicas=0");
    eventually("no operator", async || {
        let pods = target::pod_fields("etcd-operator", ".metadata.name");
        pods.is_empty().then_some(())
    })
    .await;

    for node in NODES {
        lab::power(node, false);
    }
    for node in NODES.into_iter().rev() {
        lab::power(node, true);
    }
    writer.makes_progress().await;

    target::helm_install("");
    writer.verify(&cluster).await;
    assert_eq!(cluster.identities().await, members);
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_each_node_is_drained_in_turn() {
    let _turn = turn().await;
    let _mender = Mender;
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 3, "version": "3.5.37"})).await;
    let writer = Writer::start(&cluster).await;
    let members = cluster.identities().await;

    for node in NODES {
        target::run(&format!(
            "kubectl drain {node} --delete-emptydir-data --timeout 5m"
        ));
        writer.makes_progress().await;
        target::run(&format!("kubectl uncordon {node}"));
    }

    writer.verify(&cluster).await;
    assert_eq!(cluster.identities().await, members);
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_a_drain_that_outlasts_the_failover_is_reported_and_then_undone() {
    let _turn = turn().await;
    let _mender = Mender;
    let space = Namespace::new().await;
    let cluster = space
        .cluster(json!({"size": 3, "failover": {"after": "20s"}}))
        .await;
    assert_eq!(cluster.status().await.survives.unwrap(), "Zone");
    let writer = Writer::start(&cluster).await;
    let drained = away_from_operator(&cluster).await.remove(0);
    let node = node_of(&drained);

    target::run(&format!(
        "kubectl drain {node} --delete-emptydir-data --timeout 5m"
    ));
    let message = cluster.reason("WaitingForNode").await;
    assert!(
        message.contains(node) && message.contains("it is replaced at 2"),
        "{message}"
    );
    let crowded = cluster.replaced(&drained.name).await;
    assert_eq!(crowded.survives.unwrap(), "Nothing");
    assert!(
        space
            .plugin_output("status")
            .contains("would end the quorum")
    );

    target::run(&format!("kubectl uncordon {node}"));
    cluster
        .until("the voters to be apart", |status| {
            status.size == 3 && status.survives.as_deref() == Some("Zone")
        })
        .await;
    writer.verify(&cluster).await;
    assert_eq!(space.events("ReplacingMember").await.len(), 2);
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_a_node_that_arrives_late_takes_a_drained_member_with_its_zonal_volume() {
    let _turn = turn().await;
    let _mender = Mender;
    let space = Namespace::new().await;
    let pod = json!({"antiAffinity": true, "persistentVolumeClaimSpec": claims("zonal", "1Gi")});
    let cluster = space.cluster(json!({"size": 3, "pod": pod})).await;
    let writer = Writer::start(&cluster).await;
    let members = cluster.identities().await;

    target::run("kubectl drain node1 --delete-emptydir-data --timeout 5m");
    cluster.reason("WaitingForNode").await;
    lab::add_spare_node();
    cluster.ready().await;
    writer.makes_progress().await;
    let moved = cluster.members().await;
    assert!(moved.iter().any(|member| node_of(member) == SPARE_NODE));
    assert_eq!(cluster.identities().await, members);

    // With a node to spare, required anti-affinity lets the members change their volumes.
    target::run("kubectl uncordon node1");
    cluster
        .change(json!({"pod": {"persistentVolumeClaimSpec": claims("standard", "1Gi")}}))
        .await;
    writer.verify(&cluster).await;
    let successors = cluster.identities().await;
    assert!(members.iter().all(|member| !successors.contains(member)));
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_a_node_that_is_gone_for_good_costs_one_member() {
    let _turn = turn().await;
    let _mender = Mender;
    let space = Namespace::new().await;
    let spec = json!({"size": 3, "failover": {"after": "25s"}});
    let cluster = space.cluster(spec).await;
    let writer = Writer::start(&cluster).await;
    let lost = away_from_operator(&cluster).await.remove(0);

    lab::power(node_of(&lost), false);
    assert_eq!(cluster.replaced(&lost.name).await.size, 3);
    writer.makes_progress().await;

    lab::power(node_of(&lost), true);
    eventually("its claim to go", async || {
        (space.list::<PersistentVolumeClaim>().await.len() == 3).then_some(())
    })
    .await;
    writer.verify(&cluster).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_a_hidden_majority_is_recovered_from_only_once_it_is_fenced() {
    let _turn = turn().await;
    let _mender = Mender;
    let space = Namespace::new().await;
    let spec = json!({"size": 3, "quorumRecovery": {"policy": "Automatic", "after": "1s"}});
    let cluster = space.cluster(spec).await;
    let writer = Writer::start(&cluster).await;
    let members = cluster.identities().await;
    let hidden = away_from_operator(&cluster).await;
    let old_id = cluster.status().await.cluster_id.unwrap();
    assert_eq!(hidden.len(), 2);

    // Members that are only cut off may still be running, so even consent starts no recovery.
    for member in &hidden {
        lab::link(node_of(member), false);
    }
    space.kubectl(&format!(
        "annotate etcd main etcd.database.coreos.com/recover-quorum={old_id}"
    ));
    let message = cluster.reason("FencingUnproven").await;
    assert!(message.contains("out-of-service"), "{message}");
    throughout(12, async || {
        assert_eq!(space.events("FoundingStarted").await.len(), 1)
    })
    .await;

    for member in &hidden {
        lab::link(node_of(member), true);
    }
    writer.verify(&cluster).await;
    assert_eq!(cluster.identities().await, members);

    // Once their nodes are declared out of service, the policy alone starts one.
    space.kubectl("annotate etcd main etcd.database.coreos.com/recover-quorum-");
    let writer = Writer::start(&cluster).await;
    for member in &hidden {
        lab::power(node_of(member), false);
    }
    for member in &hidden {
        lab::declare_out_of_service(node_of(member));
    }
    let recovery = cluster.replaced(&hidden[0].name).await.recovery.unwrap();

    lab::mend();
    assert!(recovery.revision >= writer.acknowledged()[10].revision);
    let is_kept = |write: &Acknowledged| {
        format!("{:x}", write.cluster_id) != old_id || write.revision <= recovery.revision
    };
    let cluster_ids = writer.verify_kept(&cluster, is_kept).await;
    assert_eq!(cluster_ids.len(), 2);
}
