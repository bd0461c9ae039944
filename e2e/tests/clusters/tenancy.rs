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
    let (theirs, ours) = (Namespace::new().await, Namespace::new().await);
    theirs.secret("root", json!({"password": "theirs"}));
    theirs.cluster(json!({"size": 1})).await;

    let climbing = format!("../../{}/secrets/root", theirs.name);
    let thief = Cluster::apply(
        &ours,
        "thief",
        json!({"size": 1, "auth": {"rootPasswordSecret": climbing}}),
    );
    assert!(
        thief
            .reason("WaitingForSecret")
            .await
            .contains("there is no Secret")
    );

    ours.secret("aws", bucket::credentials());
    let endpoints = [format!("http://main-client.{}.svc:2379", theirs.name)];
    ours.create(
        "EtcdBackup",
        "copy",
        json!({"etcdEndpoints": endpoints, "storageType": "S3", "s3": bucket::location(&ours, "copy")}),
    );
    let is_refused = |it: &EtcdBackup| {
        it.status
            .iter()
            .flat_map(|it| &it.reason)
            .any(|why| why.contains("another namespace"))
    };
    ours.until("copy", "the refusal", is_refused).await;
    assert_eq!(bucket::read(&ours, "copy").await, None);

    let root = Cluster::apply(
        &ours,
        "root",
        json!({"size": 1, "pod": {"securityContext": {"runAsUser": 0}}}),
    );
    assert!(
        root.reason("Refused")
            .await
            .contains("violates PodSecurity")
    );

    let unguarded = Cluster::apply(
        &ours,
        "unguarded",
        json!({"size": 1, "networkPolicy": {"clients": [{}]}}),
    );
    assert!(
        unguarded
            .reason("Refused")
            .await
            .contains("must specify a peer")
    );

    ours.secret("taken-etcd-ca", json!({"mine": "untouched"}));
    let taken = Cluster::apply(&ours, "taken", json!({"size": 1, "TLS": {"auto": {}}}));
    assert!(
        taken
            .reason("Refused")
            .await
            .contains("the Secret taken-etcd-ca is not this cluster's")
    );
    assert_eq!(ours.login("taken-etcd-ca").await.0.len(), 1);
    assert_eq!(ours.list::<Pod>().await.len(), 0);
}

#[tokio::test]
async fn the_client_service_and_the_policies_follow_the_spec_and_are_put_back() {
    let space = Namespace::new().await;
    let service = json!({"type": "NodePort", "annotations": {"a": "1", "b": "2"}});
    let rules = json!({"clients": [{"podSelector": {"matchLabels": {}}}]});
    let cluster = space
        .cluster(json!({"size": 1, "service": service, "networkPolicy": rules}))
        .await;
    let look = async || {
        let service = space.get::<Service>("main-client").await;
        let annotations: Vec<_> = service
            .annotations()
            .keys()
            .filter(|key| key.len() == 1)
            .cloned()
            .collect();
        (service.spec.unwrap().type_.unwrap(), annotations.concat())
    };
    assert_eq!(look().await, ("NodePort".into(), "ab".into()));
    let policy = space.get::<NetworkPolicy>("main-etcd-members").await.spec;
    space
        .patch::<NetworkPolicy>("main-etcd-members", json!({"spec": {"ingress": [{}]}}))
        .await;
    let is_back = async || space.get::<NetworkPolicy>("main-etcd-members").await.spec == policy;
    eventually("the policy to be put back", async || {
        is_back().await.then_some(())
    })
    .await;

    cluster
        .change(
            json!({"service": {"type": null, "annotations": {"b": null}}, "networkPolicy": null}),
        )
        .await;
    assert_eq!(look().await, ("ClusterIP".into(), "a".into()));
    assert_eq!(space.list::<NetworkPolicy>().await.len(), 0);
    cluster.change(json!({"service": null})).await;
    assert_eq!(look().await.1, "");
}
