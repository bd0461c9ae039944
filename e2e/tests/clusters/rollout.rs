use etcd_operator_api::cluster::MemberDetail;
use etcd_operator_e2e::{Cluster, Namespace, Writer, throughout};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use serde_json::json;

async fn assert_runs(cluster: &Cluster<'_>, version: &str) {
    for member in cluster.members().await {
        assert_eq!(
            cluster
                .member_client(&member.name)
                .await
                .unwrap()
                .status()
                .await
                .unwrap()
                .version(),
            version
        );
    }
}

#[tokio::test]
async fn an_upgrade_takes_the_leader_last_and_a_bad_edit_stops_at_one_member() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 3, "version": "3.5.16"})).await;
    let (writer, members) = (Writer::start(&cluster).await, cluster.identities().await);
    let leader = cluster.status().await.leader.unwrap();
    assert_eq!(
        cluster
            .change(json!({"version": "3.5.37"}))
            .await
            .current_version,
        "3.5.37"
    );
    assert_runs(&cluster, "3.5.37").await;
    assert!(
        space
            .events("MemberRestarted")
            .await
            .last()
            .unwrap()
            .contains(&leader)
    );

    let bad_edits = [
        (
            json!({"version": "3.5.999"}),
            json!({"version": "3.5.37"}),
            "CannotStart",
            "v3.5.999",
        ),
        (
            json!({"etcd": {"extraArgs": {"nonsense": "1"}}}),
            json!({"etcd": null}),
            "CrashLooping",
            "exit code",
        ),
        (
            json!({"pod": {"nodeSelector": {"no": "such"}}}),
            json!({"pod": null}),
            "Unschedulable",
            "selector",
        ),
    ];
    for (edit, revert, reason, cause) in bad_edits {
        let before = space.identities::<Pod>().await;
        cluster.edit(edit).await;
        assert!(cluster.reason(reason).await.contains(cause));
        let untouched = async || {
            space
                .identities::<Pod>()
                .await
                .iter()
                .filter(|pod| before.contains(pod))
                .count()
        };
        throughout(3, async || assert_eq!(untouched().await, 2)).await;
        cluster.change(revert).await;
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
    assert_eq!(
        cluster.until("a path", |_| true).await.version_path,
        ["3.5.37", "3.6.18", "3.7.5"]
    );
    cluster.ready().await;
    assert_runs(&cluster, "3.7.5").await;

    let pods = space.identities::<Pod>().await;
    cluster.edit(json!({"version": "3.4.23"})).await;
    assert!(
        cluster
            .reason("UnsupportedVersionChange")
            .await
            .contains("stops at 3.5")
    );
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
    let is_old = |member: &MemberDetail| member.version.as_deref() == Some("3.5.37");
    let mixed = cluster
        .until("one member on 3.5", |status| {
            status.members.details.iter().any(is_old)
        })
        .await;
    let lost = &mixed
        .members
        .details
        .iter()
        .rfind(|it| !is_old(it))
        .unwrap()
        .name;
    space.kubectl(&format!("delete pvc/{lost} pod/{lost} --wait=false"));
    cluster.replaced(lost).await;
    assert_runs(&cluster, "3.5.37").await;
    writer.verify(&cluster).await;
}

#[tokio::test]
async fn every_pod_setting_rolls_out() {
    let space = Namespace::new().await;
    let cluster = space
        .cluster(json!({"size": 1, "version": "v3.5.37"}))
        .await;
    let writer = Writer::start(&cluster).await;
    space.kubectl("create serviceaccount members");
    let linux = json!([{"matchExpressions": [{"key": "kubernetes.io/os", "operator": "In", "values": ["linux"]}]}]);
    let same_name = json!({
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "serviceAccountName": "members",
        "imagePullSecrets": [{"name": "pull"}],
        "topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"}],
    });
    let mut policy = json!({
        "labels": {"team": "a"},
        "annotations": {"note": "b"},
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": linux}}},
        "tolerations": [{"key": "special", "operator": "Exists"}],
        "resources": {"limits": {"cpu": 1, "memory": "512Mi"}, "requests": {"cpu": 0.01}},
        "etcdEnv": [{"name": "ETCD_AUTO_COMPACTION_RETENTION", "value": "2"}],
        "securityContext": {"runAsUser": 1000660000, "fsGroup": 1000660000},
        "busyboxImage": "unused",
        "DNSTimeoutInSecond": 5,
        "persistentVolumeClaimSpec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "10Gi"}}},
    });
    policy
        .as_object_mut()
        .unwrap()
        .extend(same_name.as_object().unwrap().clone());
    let claims = space.identities::<PersistentVolumeClaim>().await;
    cluster
        .change(json!({"repository": "gcr.io/etcd-development/etcd", "pod": policy}))
        .await;

    let pod = json!(space.list::<Pod>().await[0]);
    let (spec, etcd) = (&pod["spec"], &pod["spec"]["containers"][0]);
    same_name
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(field, value)| assert_eq!(&spec[field], value));
    assert_eq!(
        (
            &pod["metadata"]["labels"]["team"],
            &pod["metadata"]["annotations"]["note"]
        ),
        (&json!("a"), &json!("b"))
    );
    assert_eq!(
        spec["affinity"]["nodeAffinity"],
        policy["affinity"]["nodeAffinity"]
    );
    assert_eq!(
        (&spec["tolerations"][0], &etcd["env"][0]),
        (&policy["tolerations"][0], &policy["etcdEnv"][0])
    );
    assert_eq!(spec["securityContext"]["runAsUser"], 1000660000);
    assert_eq!(etcd["resources"]["requests"]["cpu"], "10m");
    assert_eq!(etcd["image"], "gcr.io/etcd-development/etcd:v3.5.37");
    assert_eq!(space.identities::<PersistentVolumeClaim>().await, claims);
    writer.verify(&cluster).await;
}
