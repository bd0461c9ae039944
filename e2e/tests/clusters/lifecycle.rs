//! A cluster's ordinary life: created, resized, paused and deleted.

use std::collections::BTreeSet;

use etcd_operator_api::EtcdCluster;
use etcd_operator_e2e::{Cluster, Namespace, Writer, eventually, throughout};
use k8s_openapi::api::{
    core::v1::{ConfigMap, PersistentVolumeClaim, Pod, Service},
    policy::v1::PodDisruptionBudget,
};
use kube::api::Patch;
use serde_json::json;

#[tokio::test]
async fn a_size_alone_gives_a_durable_spread_cluster_and_deleting_it_leaves_nothing() {
    let space = Namespace::new().await;
    let cluster = Cluster::apply(&space, "main", json!({"size": 3}));
    space.kubectl("wait --for=condition=Ready --timeout=7m etcd/main");

    let table = space.kubectl("get etcd");
    let words: Vec<_> = table.split_whitespace().collect();
    assert_eq!(
        words[..11].join(" "),
        "NAME READY VERSION PHASE REASON AGE main 3/3 3.6.18 Running Ready"
    );

    // Status agrees with etcd itself.
    let status = cluster.status().await;
    let answer = cluster.client().await.status().await.unwrap();
    let cluster_id = answer.header().unwrap().cluster_id();
    assert_eq!(status.cluster_id.unwrap(), format!("{cluster_id:x}"));
    assert_eq!(answer.version(), "3.6.18");

    // The defaults: a node and a PVC for each member, a PodDisruptionBudget, and compaction.
    let members = status.members.details;
    let nodes: BTreeSet<_> = members.iter().map(|member| &member.node).collect();
    assert_eq!(nodes.len(), 3);
    assert_eq!(space.list::<PersistentVolumeClaim>().await.len(), 3);
    let min_available = space.kubectl("get pdb main -o jsonpath={.spec.minAvailable}");
    assert_eq!(min_available, "2");
    let flags = space.kubectl("get pod -o jsonpath={..args}");
    assert!(flags.contains("--auto-compaction-retention=1h"), "{flags}");
    assert_eq!(space.events("Founded").await.len(), 1);

    space.kubectl("delete etcd main");
    eventually("everything to go", async || {
        let leftovers = space.kubectl("get pod,pvc,service,pdb,configmap -l app=etcd -o name");
        leftovers.is_empty().then_some(())
    })
    .await;
}

#[tokio::test]
async fn it_grows_and_shrinks_through_learners() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 3, "version": "3.5.37"})).await;
    let writer = Writer::start(&cluster).await;

    space.kubectl("scale etcd main --replicas 5");
    assert_eq!(cluster.ready().await.size, 5);
    assert_eq!(space.events("MemberPromoted").await.len(), 2);

    assert_eq!(cluster.change(json!({"size": 1})).await.size, 1);
    writer.verify(&cluster).await;
    eventually("the claims to go", async || {
        (space.list::<PersistentVolumeClaim>().await.len() == 1).then_some(())
    })
    .await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn growth_that_is_blocked_costs_no_quorum() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 1, "version": "3.4.23"})).await;
    let writer = Writer::start(&cluster).await;

    space.limit_pods(1);
    cluster.edit(json!({"size": 3})).await;
    let message = cluster.reason("Refused").await;
    assert!(message.contains("exceeded quota"), "{message}");
    writer.makes_progress().await;

    space.kubectl("delete quota pods");
    assert_eq!(cluster.ready().await.size, 3);
    writer.verify(&cluster).await;
}

#[tokio::test]
async fn nothing_changes_while_paused_and_all_is_put_back_after() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 3, "version": "3.5.37"})).await;
    cluster.put("kept", "yes").await;
    let members = cluster.identities().await;
    let pods = space.identities::<Pod>().await;

    cluster.edit(json!({"paused": true})).await;
    cluster.reason("Paused").await;

    // Objects are deleted, edited and stripped of their labels, and stay so.
    let (first, _) = &members[0];
    space.kubectl(&format!(
        "delete service/main service/{first} pdb/main configmap/main-etcd-members"
    ));
    let wrong_selector = json!({"spec": {"selector": {"app": "other"}}});
    space.patch::<Service>("main-client", wrong_selector).await;
    let (second, _) = &members[1];
    space.kubectl(&format!(
        "label pod/{second} pvc/{second} app- etcd_cluster-"
    ));
    throughout(3, async || {
        assert!(space.list::<PodDisruptionBudget>().await.is_empty())
    })
    .await;

    let no_status = Patch::Merge(json!({"status": null}));
    space
        .api::<EtcdCluster>()
        .patch_status("main", &Default::default(), &no_status)
        .await
        .unwrap();

    cluster.change(json!({"paused": false})).await;
    assert_eq!(cluster.identities().await, members);
    assert_eq!(space.identities::<Pod>().await, pods);
    assert_eq!(space.list::<Service>().await.len(), 5);
    space.get::<PodDisruptionBudget>("main").await;
    space.get::<ConfigMap>("main-etcd-members").await;
    assert_eq!(cluster.get("kept").await.unwrap(), "yes");
    Writer::start(&cluster).await.verify(&cluster).await;
}

#[tokio::test]
async fn a_cluster_that_is_recreated_without_its_uid_and_status_keeps_its_pods() {
    let space = Namespace::new().await;
    let spec = json!({"size": 1});
    let cluster = space.cluster(spec.clone()).await;
    let writer = Writer::start(&cluster).await;
    let pods = space.identities::<Pod>().await;

    space.kubectl("delete etcd main --cascade=orphan");
    let cluster = space.cluster(spec).await;

    assert_eq!(space.identities::<Pod>().await, pods);
    writer.verify(&cluster).await;
}
