use etcd_client::GetOptions;
use etcd_operator_api::{EtcdMemberRebuild, rebuild::RebuildPhase};
use etcd_operator_e2e::{Namespace, Writer, eventually};
use k8s_openapi::api::core::v1::Pod;
use serde_json::json;

#[tokio::test]
async fn a_rebuild_moves_a_member_to_a_node_and_a_bad_one_changes_nothing() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 3, "version": "3.5.37"})).await;
    let (writer, members, pods) = (
        Writer::start(&cluster).await,
        cluster.members().await,
        space.identities::<Pod>().await,
    );
    let rebuild = async |name: &str, member: &str, node: Option<&str>| {
        space.create(
            "EtcdMemberRebuild",
            name,
            json!({"etcdCluster": {"name": "main"}, "memberName": member, "nodeName": node}),
        );
        space
            .until(name, "the rebuild to end", EtcdMemberRebuild::is_finished)
            .await
            .status
            .unwrap()
    };
    let (old, node) = (&members[0].name, members[1].node.as_deref());
    assert!(
        rebuild("unknown", "nobody", None)
            .await
            .message
            .contains("nobody is no voting member")
    );
    assert!(
        rebuild("nowhere", old, Some("no-such-node"))
            .await
            .message
            .contains("no-such-node does not exist")
    );
    assert_eq!(space.identities::<Pod>().await, pods);

    let done = rebuild("move", old, node).await;
    assert_eq!(done.phase, Some(RebuildPhase::Succeeded));
    let after = cluster.replaced(old).await.members.details;
    assert_eq!(
        after
            .iter()
            .find(|it| Some(&it.name) == done.new_member_name.as_ref())
            .unwrap()
            .node
            .as_deref(),
        node
    );
    let table = space.kubectl("get etcdmemberrebuild");
    assert!(
        ["PHASE", "MESSAGE", "Succeeded", "Failed"]
            .iter()
            .all(|word| table.contains(word)),
        "{table}"
    );
    writer.verify(&cluster).await;
}

#[tokio::test]
async fn standing_learners_serve_reads_behind_their_own_service() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 1, "learners": 2})).await;
    let writer = Writer::start(&cluster).await;
    cluster.put("key", "value").await;
    for _ in 0..6 {
        assert!(!cluster.client().await.status().await.unwrap().is_learner());
        assert!(
            cluster
                .client_of("main-learners")
                .await
                .status()
                .await
                .unwrap()
                .is_learner()
        );
    }
    let mut learner = cluster.client_of("main-learners").await;
    let local = || Some(GetOptions::new().with_serializable());
    eventually("the learner's copy", async || {
        (learner.get("key", local()).await.ok()?.count() == 1).then_some(())
    })
    .await;

    let roles = async |edit| {
        cluster
            .change(edit)
            .await
            .members
            .details
            .iter()
            .filter(|it| it.role == "Learner")
            .count()
    };
    assert_eq!(roles(json!({"size": 2})).await, 2);
    assert_eq!(roles(json!({"learners": 0})).await, 0);
    writer.verify(&cluster).await;
}
