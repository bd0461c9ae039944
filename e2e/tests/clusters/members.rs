//! Single members: a rebuild on request, and learners that stay learners.

use etcd_client::GetOptions;
use etcd_operator_api::{EtcdMemberRebuild, rebuild::RebuildPhase};
use etcd_operator_e2e::{Cluster, Namespace, Writer, eventually};
use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

#[tokio::test]
async fn a_rebuild_moves_a_member_to_a_node_and_a_bad_one_changes_nothing() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 3, "version": "3.5.37"})).await;
    let writer = Writer::start(&cluster).await;
    let members = cluster.members().await;
    let pods = space.identities::<Pod>().await;
    let old = &members[0].name;
    let node = members[1].node.as_deref();
    let rebuild = async |name: &str, member: &str, node: Option<&str>| {
        let spec = json!({"etcdCluster": {"name": "main"}, "memberName": member, "nodeName": node});
        space.create("EtcdMemberRebuild", name, spec);
        let ended = space
            .until(name, "the rebuild to end", EtcdMemberRebuild::is_finished)
            .await;
        ended.status.unwrap()
    };

    let message = rebuild("unknown", "nobody", None).await.message;
    assert!(message.contains("nobody is no voting member"), "{message}");
    let message = rebuild("nowhere", old, Some("no-such-node")).await.message;
    assert!(message.contains("no-such-node does not exist"), "{message}");
    assert_eq!(space.identities::<Pod>().await, pods);

    let moved = rebuild("move", old, node).await;
    assert_eq!(moved.phase, Some(RebuildPhase::Succeeded));
    let after = cluster.replaced(old).await.members.details;
    let successor = after
        .iter()
        .find(|member| Some(&member.name) == moved.new_member_name.as_ref())
        .unwrap();
    assert_eq!(successor.node.as_deref(), node);

    let table = space.kubectl("get etcdmemberrebuild");
    for word in ["PHASE", "MESSAGE", "Succeeded", "Failed"] {
        assert!(table.contains(word), "{table}");
    }
    writer.verify(&cluster).await;
}

/// Edits the spec, and counts the learners once the cluster matches it.
async fn learners_after(cluster: &Cluster<'_>, edit: Value) -> usize {
    let members = cluster.change(edit).await.members.details;
    members
        .iter()
        .filter(|member| member.role == "Learner")
        .count()
}

#[tokio::test]
async fn standing_learners_serve_reads_behind_their_own_service() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 1, "learners": 2})).await;
    let writer = Writer::start(&cluster).await;
    cluster.put("key", "value").await;

    // Several connections, since a Service picks a Pod anew for each.
    for _ in 0..6 {
        let answer = cluster.client().await.status().await;
        assert!(!answer.unwrap().is_learner());
        let answer = cluster.client_of("main-learners").await.status().await;
        assert!(answer.unwrap().is_learner());
    }

    let mut learner = cluster.client_of("main-learners").await;
    eventually("the learner's copy", async || {
        let serializable = GetOptions::new().with_serializable();
        let found = learner.get("key", Some(serializable)).await.ok()?;
        (found.count() == 1).then_some(())
    })
    .await;

    assert_eq!(learners_after(&cluster, json!({"size": 2})).await, 2);
    assert_eq!(learners_after(&cluster, json!({"learners": 0})).await, 0);
    writer.verify(&cluster).await;
}
