//! Where members keep their data: emptyDirs and PVCs, moves between them, and what outlasts a Pod.

use std::collections::BTreeSet;

use etcd_operator_api::{
    cluster::EtcdClusterStatus,
    condition::{self, DURABLE},
};
use etcd_operator_e2e::{Namespace, Writer, eventually};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use serde_json::{Value, json};

/// An edit of the spec that asks for PVCs of this StorageClass and size.
fn on_pvcs(class: &str, size: &str) -> Value {
    let pvc = json!({"storageClassName": class, "resources": {"requests": {"storage": size}}});
    json!({"storage": null, "pod": {"persistentVolumeClaimSpec": pvc}})
}

/// Such as `standard 2Gi`.
fn class_and_capacity(pvc: &PersistentVolumeClaim) -> String {
    let pvc = json!(pvc);
    let class = &pvc["spec"]["storageClassName"];
    let capacity = &pvc["status"]["capacity"]["storage"];
    format!("{class} {capacity}").replace('"', "")
}

fn is_durable(status: &EtcdClusterStatus) -> bool {
    let durable = condition::find(&status.conditions, DURABLE).unwrap();
    durable.holds()
}

/// An edit of the spec, and what it must lead to.
struct Step {
    edit: Value,
    replaces_member: bool,
    /// The PVCs that are left, as [`class_and_capacity`] words them.
    volumes: &'static str,
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn lab_storage_changes_under_a_live_cluster() {
    let space = Namespace::new().await;
    let spec = json!({"size": 1, "storage": {"ephemeral": true}});
    let cluster = space.cluster(spec).await;
    let writer = Writer::start(&cluster).await;
    assert!(!is_durable(&cluster.status().await));

    // Of the lab's two StorageClasses, only `standard` can expand a volume.
    let steps = [
        Step {
            edit: json!({"pod": {"annotations": {"rolled": "yes"}}}),
            replaces_member: true,
            volumes: "",
        },
        Step {
            edit: on_pvcs("fixed", "1Gi"),
            replaces_member: true,
            volumes: "fixed 1Gi",
        },
        Step {
            edit: on_pvcs("fixed", "2Gi"),
            replaces_member: true,
            volumes: "fixed 2Gi",
        },
        Step {
            edit: on_pvcs("standard", "2Gi"),
            replaces_member: true,
            volumes: "standard 2Gi",
        },
        Step {
            edit: on_pvcs("standard", "3Gi"),
            replaces_member: false,
            volumes: "standard 3Gi",
        },
    ];
    for step in steps {
        let volumes = step.volumes;
        let before = cluster.identities().await;
        cluster.change(step.edit).await;
        let was_replaced = cluster.identities().await != before;
        assert_eq!(was_replaced, step.replaces_member, "{volumes}");

        eventually(volumes, async || {
            let pvcs = space.list::<PersistentVolumeClaim>().await;
            let found: String = pvcs.iter().map(class_and_capacity).collect();
            (found == volumes).then_some(())
        })
        .await;
    }

    writer.verify(&cluster).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn three_members_move_from_empty_dir_to_claims_one_by_one() {
    let space = Namespace::new().await;
    let spec = json!({"size": 3, "version": "3.5.37", "storage": {"ephemeral": true}});
    let cluster = space.cluster(spec).await;
    let writer = Writer::start(&cluster).await;

    cluster.edit(json!({"storage": null})).await;
    let is_done = |status: &EtcdClusterStatus| {
        assert!(status.size >= 3, "a member left before its successor voted");
        is_durable(status)
    };
    cluster.until("claims", is_done).await;

    writer.verify(&cluster).await;
    assert_eq!(space.list::<PersistentVolumeClaim>().await.len(), 3);
    let members = cluster.ready().await.members.details;
    let nodes: BTreeSet<_> = members.into_iter().map(|member| member.node).collect();
    assert_eq!(
        nodes.len(),
        3,
        "the successors are as well spread as the members that they replaced"
    );
}

#[tokio::test]
async fn hibernating_and_retaining_keep_the_same_members() {
    let space = Namespace::new().await;
    let spec = json!({"size": 3, "storage": {"retain": true}});
    let cluster = space.cluster(spec.clone()).await;
    let writer = Writer::start(&cluster).await;
    let members = cluster.identities().await;

    cluster.edit(json!({"size": 0})).await;
    cluster.reason("Hibernated").await;
    assert!(space.list::<Pod>().await.is_empty());

    cluster.change(json!({"size": 3})).await;
    writer.verify(&cluster).await;

    cluster.put("kept", "yes").await;
    space.kubectl("delete etcd main");
    let cluster = space.cluster(spec).await;
    assert_eq!(cluster.identities().await, members);
    assert_eq!(cluster.get("kept").await.unwrap(), "yes");
}
