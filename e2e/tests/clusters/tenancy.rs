//! What a spec may reach, and who may reach its cluster.

use etcd_operator_api::EtcdBackup;
use etcd_operator_e2e::{Cluster, Namespace, bucket, eventually};
use k8s_openapi::api::{
    core::v1::{Pod, Service},
    networking::v1::NetworkPolicy,
};
use kube::ResourceExt;
use serde_json::json;

#[tokio::test]
async fn a_spec_reaches_nothing_of_another_namespace_and_nothing_that_its_author_may_not_have() {
    let theirs = Namespace::new().await;
    let ours = Namespace::new().await;
    theirs.secret("root", json!({"password": "theirs"}));
    theirs.cluster(json!({"size": 1})).await;

    // Not their Secret.
    let climbing = format!("../../{}/secrets/root", theirs.name);
    let spec = json!({"size": 1, "auth": {"rootPasswordSecret": climbing}});
    let thief = Cluster::apply(&ours, "thief", spec);
    let message = thief.reason("WaitingForSecret").await;
    assert!(message.contains("there is no Secret"), "{message}");

    // Not their data.
    ours.secret("aws", bucket::credentials());
    let spec = json!({
        "etcdEndpoints": [format!("http://main-client.{}.svc:2379", theirs.name)],
        "storageType": "S3",
        "s3": bucket::location(&ours, "copy"),
    });
    ours.create("EtcdBackup", "copy", spec);
    let is_refused = |backup: &EtcdBackup| {
        let status = backup.status.as_ref();
        let reason = status.and_then(|status| status.reason.as_ref());
        reason.is_some_and(|reason| reason.contains("another namespace"))
    };
    ours.until("copy", "the refusal", is_refused).await;
    assert_eq!(bucket::read(&ours, "copy").await, None);

    // No Pod that Pod Security forbids.
    let spec = json!({"size": 1, "pod": {"securityContext": {"runAsUser": 0}}});
    let root = Cluster::apply(&ours, "root", spec);
    let message = root.reason("Refused").await;
    assert!(message.contains("violates PodSecurity"), "{message}");

    // No member without the NetworkPolicy that was asked for.
    let spec = json!({"size": 1, "networkPolicy": {"clients": [{}]}});
    let unguarded = Cluster::apply(&ours, "unguarded", spec);
    let message = unguarded.reason("Refused").await;
    assert!(message.contains("must specify a peer"), "{message}");

    // No Secret that only happens to have the name of one of the cluster's.
    ours.secret("taken-etcd-ca", json!({"mine": "untouched"}));
    let taken = Cluster::apply(&ours, "taken", json!({"size": 1, "TLS": {"auto": {}}}));
    let message = taken.reason("Refused").await;
    assert!(
        message.contains("the Secret taken-etcd-ca is not this cluster's"),
        "{message}"
    );
    assert_eq!(ours.login("taken-etcd-ca").await.0.len(), 1);

    assert_eq!(ours.list::<Pod>().await.len(), 0);
}

/// What the spec decides about the client Service.
struct ClientService {
    type_: String,
    /// The keys of the test's annotations, which are one letter each, joined.
    annotations: String,
}

async fn client_service(space: &Namespace) -> ClientService {
    let service = space.get::<Service>("main-client").await;
    let keys = service.annotations().keys();
    let annotations = keys.filter(|key| key.len() == 1).cloned().collect();
    ClientService {
        type_: service.spec.unwrap().type_.unwrap(),
        annotations,
    }
}

#[tokio::test]
async fn the_client_service_and_the_policies_follow_the_spec_and_are_put_back() {
    let space = Namespace::new().await;
    let spec = json!({
        "size": 1,
        "service": {"type": "NodePort", "annotations": {"a": "1", "b": "2"}},
        "networkPolicy": {"clients": [{"podSelector": {"matchLabels": {}}}]},
    });
    let cluster = space.cluster(spec).await;
    let service = client_service(&space).await;
    assert_eq!(service.type_, "NodePort");
    assert_eq!(service.annotations, "ab");

    let policy = space.get::<NetworkPolicy>("main-etcd-members").await.spec;
    space
        .patch::<NetworkPolicy>("main-etcd-members", json!({"spec": {"ingress": [{}]}}))
        .await;
    eventually("the policy to be put back", async || {
        let now = space.get::<NetworkPolicy>("main-etcd-members").await.spec;
        (now == policy).then_some(())
    })
    .await;

    let edit = json!({
        "service": {"type": null, "annotations": {"b": null}},
        "networkPolicy": null,
    });
    cluster.change(edit).await;
    let service = client_service(&space).await;
    assert_eq!(service.type_, "ClusterIP");
    assert_eq!(service.annotations, "a");
    assert_eq!(space.list::<NetworkPolicy>().await.len(), 0);

    cluster.change(json!({"service": null})).await;
    assert_eq!(client_service(&space).await.annotations, "");
}
