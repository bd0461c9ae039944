use etcd_operator_api::condition::{self, DURABLE};
use etcd_operator_e2e::{Namespace, Writer, eventually};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use serde_json::{Value, json};

fn claims(class: &str, size: &str) -> Value {
    let claim = json!({"storageClassName": class, "resources": {"requests": {"storage": size}}});
    json!({"storage": null, "pod": {"persistentVolumeClaimSpec": claim}})
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_storage_changes_under_a_live_cluster() {
    let space = Namespace::new().await;
    let cluster = space
        .cluster(json!({"size": 1, "storage": {"ephemeral": true}}))
        .await;
    let writer = Writer::start(&cluster).await;
    assert!(
        !condition::find(&cluster.status().await.conditions, DURABLE)
            .unwrap()
            .holds()
    );
    let steps = [
        (json!({"pod": {"labels": {"rolled": "yes"}}}), true, ""),
        (claims("fixed", "1Gi"), true, "fixed 1Gi"),
        (claims("fixed", "2Gi"), true, "fixed 2Gi"),
        (claims("standard", "2Gi"), true, "standard 2Gi"),
        (claims("standard", "3Gi"), false, "standard 3Gi"),
    ];
    for (edit, replaces, volumes) in steps {
        let before = cluster.identities().await;
        cluster.change(edit).await;
        assert_eq!(cluster.identities().await != before, replaces, "{volumes}");
        let describe = |claim: &Value| {
            format!(
                "{} {}",
                claim["spec"]["storageClassName"], claim["status"]["capacity"]["storage"]
            )
            .replace('"', "")
        };
        let found = async || {
            space
                .list::<PersistentVolumeClaim>()
                .await
                .iter()
                .map(|it| describe(&json!(it)))
                .collect::<String>()
        };
        eventually(volumes, async || (found().await == volumes).then_some(())).await;
    }
    writer.verify(&cluster).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn three_members_move_from_empty_dir_to_claims_one_by_one() {
    let space = Namespace::new().await;
    let cluster = space
        .cluster(json!({"size": 3, "version": "3.5.37", "storage": {"ephemeral": true}}))
        .await;
    let writer = Writer::start(&cluster).await;
    cluster.edit(json!({"storage": null})).await;
    let is_done = |status: &etcd_operator_api::cluster::EtcdClusterStatus| {
        assert!(status.size >= 3, "a member left before its successor voted");
        condition::find(&status.conditions, DURABLE)
            .unwrap()
            .holds()
    };
    cluster.until("claims", is_done).await;
    writer.verify(&cluster).await;
    assert_eq!(space.list::<PersistentVolumeClaim>().await.len(), 3);
    let nodes: std::collections::BTreeSet<_> = cluster
        .ready()
        .await
        .members
        .details
        .into_iter()
        .map(|it| it.node)
        .collect();
    assert_eq!(
        nodes.len(),
        3,
        "the successors are as well spread as the members that they replaced"
    );
}

#[tokio::test]
async fn hibernating_and_retaining_keep_the_same_members() {
    let (space, spec) = (
        Namespace::new().await,
        json!({"size": 3, "storage": {"retain": true}}),
    );
    let cluster = space.cluster(spec.clone()).await;
    let (writer, members) = (Writer::start(&cluster).await, cluster.identities().await);
    cluster.edit(json!({"size": 0})).await;
    cluster.reason("Hibernated").await;
    assert!(space.list::<Pod>().await.is_empty());
    cluster.change(json!({"size": 3})).await;
    writer.verify(&cluster).await;

    cluster.put("kept", "yes").await;
    space.kubectl("delete etcd main");
    let cluster = space.cluster(spec).await;
    assert_eq!(
        (
            cluster.identities().await,
            cluster.get("kept").await.unwrap()
        ),
        (members, "yes".into())
    );
}
