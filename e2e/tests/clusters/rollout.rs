//! Edits that restart members one by one: upgrades, downgrades and Pod settings.

use etcd_operator_api::cluster::MemberDetail;
use etcd_operator_e2e::{Cluster, Namespace, Writer, throughout};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use serde_json::{Value, json};

/// Asks each member itself.
async fn assert_runs(cluster: &Cluster<'_>, version: &str) {
    for member in cluster.members().await {
        let mut client = cluster.member_client(&member.name).await.unwrap();
        assert_eq!(client.status().await.unwrap().version(), version);
    }
}

/// An edit of the spec with which no member can run.
struct BadEdit {
    edit: Value,
    revert: Value,
    /// The reason that status must give.
    reason: &'static str,
    /// A part of that reason's message.
    cause: &'static str,
}

#[tokio::test]
async fn an_upgrade_takes_the_leader_last_and_a_bad_edit_stops_at_one_member() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 3, "version": "3.5.16"})).await;
    let writer = Writer::start(&cluster).await;
    let members = cluster.identities().await;
    let leader = cluster.status().await.leader.unwrap();

    let upgraded = cluster.change(json!({"version": "3.5.37"})).await;
    assert_eq!(upgraded.current_version, "3.5.37");
    assert_runs(&cluster, "3.5.37").await;
    let restarts = space.events("MemberRestarted").await;
    assert!(restarts.last().unwrap().contains(&leader), "{restarts:?}");

    let bad_edits = [
        BadEdit {
            edit: json!({"version": "3.5.999"}),
            revert: json!({"version": "3.5.37"}),
            reason: "CannotStart",
            cause: "v3.5.999",
        },
        BadEdit {
            edit: json!({"etcd": {"extraArgs": {"nonsense": "1"}}}),
            revert: json!({"etcd": null}),
            reason: "CrashLooping",
            cause: "exit code",
        },
        BadEdit {
            edit: json!({"pod": {"nodeSelector": {"no": "such"}}}),
            revert: json!({"pod": null}),
            reason: "Unschedulable",
            cause: "nodeSelector",
        },
    ];
    for bad in bad_edits {
        let before = space.identities::<Pod>().await;
        let untouched = async || {
            let now = space.identities::<Pod>().await;
            now.iter().filter(|pod| before.contains(pod)).count()
        };

        cluster.edit(bad.edit).await;
        let message = cluster.reason(bad.reason).await;
        assert!(message.contains(bad.cause), "{message}");
        throughout(3, async || assert_eq!(untouched().await, 2)).await;

        cluster.change(bad.revert).await;
        assert_eq!(untouched().await, 2);
    }

    writer.verify(&cluster).await;
    assert_eq!(cluster.identities().await, members);
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn one_edit_walks_from_3_4_to_3_7_and_another_back_to_3_5() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 3, "version": "3.4.23"})).await;
    let writer = Writer::start(&cluster).await;

    cluster.edit(json!({"version": "3.7.5"})).await;
    let path = cluster.until("a path", |_| true).await.version_path;
    assert_eq!(path, ["3.5.37", "3.6.18", "3.7.5"]);
    cluster.ready().await;
    assert_runs(&cluster, "3.7.5").await;

    // A downgrade that cannot be finished is not begun.
    let pods = space.identities::<Pod>().await;
    cluster.edit(json!({"version": "3.4.23"})).await;
    let message = cluster.reason("UnsupportedVersionChange").await;
    assert!(message.contains("stops at 3.5"), "{message}");
    throughout(2, async || {
        assert_eq!(space.identities::<Pod>().await, pods)
    })
    .await;

    cluster.change(json!({"version": "3.5.37"})).await;
    assert_runs(&cluster, "3.5.37").await;
    assert_eq!(space.events("DowngradeEnabled").await.len(), 2);
    writer.verify(&cluster).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn a_member_that_is_lost_during_a_downgrade_is_replaced() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 3, "version": "3.6.18"})).await;
    let writer = Writer::start(&cluster).await;

    cluster.edit(json!({"version": "3.5.37"})).await;
    let is_downgraded = |member: &MemberDetail| member.version.as_deref() == Some("3.5.37");
    let mixed = cluster
        .until("one member on 3.5", |status| {
            status.members.details.iter().any(is_downgraded)
        })
        .await;

    let members = mixed.members.details;
    let not_yet_downgraded = members.iter().rfind(|member| !is_downgraded(member));
    let lost = &not_yet_downgraded.unwrap().name;
    space.kubectl(&format!("delete pvc/{lost} pod/{lost} --wait=false"));
    cluster.replaced(lost).await;

    assert_runs(&cluster, "3.5.37").await;
    writer.verify(&cluster).await;
}

#[tokio::test]
async fn every_pod_setting_rolls_out() {
    let space = Namespace::new().await;
    let spec = json!({"size": 1, "version": "v3.5.37"});
    let cluster = space.cluster(spec).await;
    let writer = Writer::start(&cluster).await;
    space.kubectl("create serviceaccount members");

    // These reach the Pod's spec as they are, under the same names.
    let verbatim = json!({
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "serviceAccountName": "members",
        "imagePullSecrets": [{"name": "pull"}],
        "topologySpreadConstraints": [
            {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"},
        ],
    });
    let verbatim = verbatim.as_object().unwrap();
    let on_linux = json!({"key": "kubernetes.io/os", "operator": "In", "values": ["linux"]});
    let mut policy = json!({
        "labels": {"team": "a"},
        "annotations": {"note": "b"},
        "affinity": {
            "nodeAffinity": {
                "requiredDuringSchedulingIgnoredDuringExecution": {
                    "nodeSelectorTerms": [{"matchExpressions": [on_linux]}],
                },
            },
        },
        "tolerations": [{"key": "special", "operator": "Exists"}],
        "resources": {"limits": {"cpu": 1, "memory": "512Mi"}, "requests": {"cpu": 0.01}},
        "etcdEnv": [{"name": "ETCD_AUTO_COMPACTION_RETENTION", "value": "2"}],
        "securityContext": {"runAsUser": 1000660000, "fsGroup": 1000660000},
        "busyboxImage": "unused",
        "DNSTimeoutInSecond": 5,
        "persistentVolumeClaimSpec": {
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": "10Gi"}},
        },
    });
    policy.as_object_mut().unwrap().extend(verbatim.clone());

    let pvcs = space.identities::<PersistentVolumeClaim>().await;
    cluster
        .change(json!({"repository": "gcr.io/etcd-development/etcd", "pod": policy}))
        .await;

    let pod = json!(space.list::<Pod>().await[0]);
    let spec = &pod["spec"];
    let etcd = &spec["containers"][0];
    for (field, value) in verbatim {
        assert_eq!(&spec[field], value);
    }
    assert_eq!(pod["metadata"]["labels"]["team"], "a");
    assert_eq!(pod["metadata"]["annotations"]["note"], "b");
    assert_eq!(
        spec["affinity"]["nodeAffinity"],
        policy["affinity"]["nodeAffinity"]
    );
    assert_eq!(spec["tolerations"][0], policy["tolerations"][0]);
    assert_eq!(etcd["env"][0], policy["etcdEnv"][0]);
    assert_eq!(spec["securityContext"]["runAsUser"], 1000660000);
    assert_eq!(etcd["resources"]["requests"]["cpu"], "10m");
    assert_eq!(etcd["image"], "gcr.io/etcd-development/etcd:v3.5.37");

    assert_eq!(space.identities::<PersistentVolumeClaim>().await, pvcs);
    writer.verify(&cluster).await;
}
