use etcd_operator_api::cluster::MemberDetail;
use etcd_operator_e2e::{
    Cluster, Namespace, Writer, eventually,
    lab::{self, NODES},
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
    let home = eventually("one operator", async || {
        Some(target::pod_fields("etcd-operator", ".spec.nodeName")).filter(|nodes| nodes.len() == 1)
    })
    .await;
    cluster
        .members()
        .await
        .into_iter()
        .filter(|member| member.node.as_ref() != home.first())
        .collect()
}

fn node(member: &MemberDetail) -> &str {
    member.node.as_deref().unwrap()
}

#[tokio::test]
async fn lab_restored_members_return_from_a_total_power_loss_with_no_operator() {
    let (_turn, _mender, space) = (turn().await, Mender, Namespace::new().await);
    let cluster = space.cluster(json!({"size": 3})).await;
    // Their Pods still have the containers that seeded them, which kubelet runs again.
    space.back_up("one").await;
    assert!(
        space
            .restore(
                "main",
                json!({"etcdCluster": {"name": "main"}, "backup": {"name": "one"}})
            )
            .await
            .succeeded
    );
    cluster.ready().await;
    let (writer, members) = (Writer::start(&cluster).await, cluster.identities().await);
    target::helm_install("--set clusterOperator.replicas=0");
    eventually("no operator", async || {
        target::pod_fields("etcd-operator", ".metadata.name")
            .is_empty()
            .then_some(())
    })
    .await;

    NODES.iter().for_each(|node| lab::power(node, false));
    NODES.iter().rev().for_each(|node| lab::power(node, true));
    writer.makes_progress().await;
    target::helm_install("");
    writer.verify(&cluster).await;
    assert_eq!(cluster.identities().await, members);
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_each_node_is_drained_in_turn() {
    let (_turn, _mender, space) = (turn().await, Mender, Namespace::new().await);
    let cluster = space.cluster(json!({"size": 3, "version": "3.5.37"})).await;
    let (writer, members) = (Writer::start(&cluster).await, cluster.identities().await);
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
async fn lab_a_node_that_is_gone_for_good_costs_one_member() {
    let (_turn, _mender, space) = (turn().await, Mender, Namespace::new().await);
    let cluster = space
        .cluster(json!({"size": 3, "failover": {"after": "25s"}}))
        .await;
    let (writer, lost) = (
        Writer::start(&cluster).await,
        away_from_operator(&cluster).await.remove(0),
    );
    lab::power(node(&lost), false);
    assert_eq!(cluster.replaced(&lost.name).await.size, 3);
    writer.makes_progress().await;

    lab::power(node(&lost), true);
    eventually("its claim to go", async || {
        (space.list::<PersistentVolumeClaim>().await.len() == 3).then_some(())
    })
    .await;
    writer.verify(&cluster).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_a_hidden_majority_is_recovered_from_only_once_it_is_fenced() {
    let (_turn, _mender, space) = (turn().await, Mender, Namespace::new().await);
    let cluster = space
        .cluster(json!({"size": 3, "quorumRecovery": {"policy": "Automatic", "after": "1s"}}))
        .await;
    let (writer, members) = (Writer::start(&cluster).await, cluster.identities().await);
    let (hidden, old_id) = (
        away_from_operator(&cluster).await,
        cluster.status().await.cluster_id.unwrap(),
    );
    assert_eq!(hidden.len(), 2);

    hidden
        .iter()
        .for_each(|member| lab::link(node(member), false));
    space.kubectl(&format!(
        "annotate etcd main etcd.database.coreos.com/recover-quorum={old_id}"
    ));
    assert!(
        cluster
            .reason("FencingUnproven")
            .await
            .contains("out-of-service")
    );
    throughout(12, async || {
        assert!(space.events("FoundingStarted").await.len() == 1)
    })
    .await;
    hidden
        .iter()
        .for_each(|member| lab::link(node(member), true));
    writer.verify(&cluster).await;
    assert_eq!(cluster.identities().await, members);

    space.kubectl("annotate etcd main etcd.database.coreos.com/recover-quorum-");
    let writer = Writer::start(&cluster).await;
    hidden
        .iter()
        .for_each(|member| lab::power(node(member), false));
    hidden
        .iter()
        .for_each(|member| lab::declare_out_of_service(node(member)));
    let kept = cluster.replaced(&hidden[0].name).await.recovery.unwrap();
    lab::mend();
    let is_old = |id: u64| format!("{id:x}") == old_id;
    assert!(kept.revision >= writer.acknowledged()[10].revision);
    assert_eq!(
        writer
            .verify_kept(&cluster, |it| !is_old(it.cluster_id)
                || it.revision <= kept.revision)
            .await
            .len(),
        2
    );
}
