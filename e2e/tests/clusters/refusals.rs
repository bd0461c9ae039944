//! Secrets that are deleted, writes that Kubernetes refuses, and work that takes long.

use etcd_operator_api::{
    cluster::EtcdClusterStatus,
    condition::{self, AVAILABLE},
};
use etcd_operator_e2e::{Namespace, Writer, eventually, throughout};
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::ResourceExt;
use serde_json::json;

/// Deletes a member's Pod, and waits until another of that name exists.
async fn delete_and_await_pod(space: &Namespace, member: &str) {
    let old = space.get::<Pod>(member).await.uid();
    space.kubectl(&format!("delete pod {member} --wait=false"));
    space
        .until(member, "its Pod to return", |pod: &Pod| pod.uid() != old)
        .await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn deleted_tls_secrets_restart_nobody_and_are_waited_for() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 3, "TLS": {"auto": {}}})).await;
    let writer = Writer::start(&cluster).await;
    let pods = space.identities::<Pod>().await;
    let mut saved = Vec::new();
    for name in ["main-etcd-ca", "main-etcd-tls"] {
        saved.push(space.get::<Secret>(name).await);
    }

    space.kubectl("delete secret main-etcd-ca");
    let message = cluster.reason("WaitingForSecret").await;
    assert!(message.contains("rotate-ca"), "{message}");
    space.kubectl("delete secret/main-etcd-tls configmap/main-etcd-members");
    let is_unknown = |status: &EtcdClusterStatus| {
        condition::find(&status.conditions, AVAILABLE)
            .unwrap()
            .status
            == "Unknown"
    };
    cluster.until("Available to be Unknown", is_unknown).await;
    throughout(15, async || {
        assert_eq!(space.identities::<Pod>().await, pods);
        assert!(is_unknown(&cluster.status().await));
    })
    .await;
    writer.makes_progress().await;

    // In the order that gives the operator the most room to act in between.
    for mut secret in saved.into_iter().rev() {
        secret.metadata.resource_version = None;
        secret.metadata.uid = None;
        space.apply(&json!(secret));
    }
    writer.verify(&cluster).await;
    assert_eq!(space.identities::<Pod>().await, pods);
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn a_pod_returns_under_an_oversized_spec_and_while_the_ledger_cannot_be_copied() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 3})).await;
    let member = cluster.members().await.remove(0).name;

    cluster
        .edit(json!({"pod": {"annotations": {"note": "x".repeat(300_000)}}}))
        .await;
    let message = cluster.reason("InvalidSpec").await;
    assert!(message.contains("Remove the large values"), "{message}");
    delete_and_await_pod(&space, &member).await;
    cluster.change(json!({"pod": null})).await;

    space.admit_only("UPDATE", "persistentvolumeclaims", "false");
    let probe = format!(
        "kubectl -n {} label pvc {member} a=b --dry-run=server",
        space.name
    );
    eventually("the policy", async || {
        etcd_operator_e2e::target::try_line(&probe).err()
    })
    .await;
    cluster
        .edit(json!({"pod": {"annotations": {"team": "a"}}}))
        .await;
    let message = cluster.reason("Refused").await;
    assert!(message.contains("against our policy"), "{message}");
    delete_and_await_pod(&space, &member).await;

    space.admit_all();
    cluster.ready().await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn a_deleted_pod_returns_while_many_users_are_being_set() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 3, "auth": {}})).await;
    let status = cluster.status().await;
    let mut members = status.members.ready.iter();
    let follower = members
        .find(|name| Some(*name) != status.leader.as_ref())
        .unwrap();
    let everything = json!([{"prefix": "", "access": "ReadWrite"}]);
    let user = |nth| json!({"name": format!("u{nth:03}"), "permissions": everything});
    let users: Vec<_> = (0..256).map(user).collect();

    cluster.edit(json!({"auth": {"users": users}})).await;
    let message = cluster.reason("RollingOut").await;
    assert!(message.contains("setting the users"), "{message}");
    delete_and_await_pod(&space, follower).await;
    let last_user = space.login("main-etcd-user-u255").await;
    assert!(
        cluster.write_as(&last_user, "key").await.is_err(),
        "the Pod came first"
    );

    cluster.ready().await;
    cluster.write_as(&last_user, "key").await.unwrap();
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn what_admits_the_members_admits_their_restore() {
    let space = Namespace::new().await;
    space.admit_only("CREATE", "pods", "'team' in object.metadata.labels");
    let most = json!({"cpu": "500m", "memory": "512Mi"});
    space.apply(&json!({
        "apiVersion": "v1",
        "kind": "LimitRange",
        "metadata": {"name": "small"},
        "spec": {"limits": [{"type": "Container", "max": most}, {"type": "Pod", "max": most}]},
    }));
    let pod = json!({
        "labels": {"team": "a"},
        "annotations": {"linkerd.io/inject": "disabled"},
        "resources": {"requests": {"cpu": "50m", "memory": "64Mi"}, "limits": most},
    });
    let cluster = space.cluster(json!({"size": 1, "pod": pod})).await;
    cluster.put("key", "before").await;
    space.back_up("one").await;
    cluster.put("key", "after").await;

    let restore = json!({
        "etcdCluster": {"name": "main"},
        "backup": {"name": "one"},
        "pod": {"annotations": {"note": "mine"}},
    });
    space.create("EtcdRestore", "main", restore.clone());
    let staging = eventually("the staging Pod", async || {
        let mut pods = space.list::<Pod>().await.into_iter();
        pods.find(|pod| pod.name_any().contains("-staging-"))
    })
    .await;
    assert_eq!(staging.annotations()["linkerd.io/inject"], "disabled");
    assert_eq!(staging.annotations()["note"], "mine");
    assert!(space.restore("main", restore).await.succeeded);
    assert_eq!(cluster.get("key").await.unwrap(), "before");
}
