use etcd_operator_api::names::{CLUSTER_OPERATOR, RESTORE_OPERATOR};
use etcd_operator_e2e::{
    Cluster, Login, Namespace, Writer, eventually,
    original::{self, Lock},
    throughout,
};
use k8s_openapi::api::core::v1::{ConfigMap, PersistentVolumeClaim, Pod};
use serde_json::{Value, json};

fn with_claims(mut spec: Value) -> Value {
    spec["pod"]["persistentVolumeClaimSpec"] =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    spec
}

/// Returns once the cluster is adopted, with a writer that began before.
async fn hand_over(space: &Namespace, spec: Value, login: Login) -> (Cluster<'_>, Writer) {
    let lock = Lock::hold(space, CLUSTER_OPERATOR);
    let cluster = original::cluster(space, spec).await;
    let (writer, pods) = (
        Writer::start_as(&cluster, Some(login)).await,
        space.identities::<Pod>().await,
    );
    cluster
        .until("the cause", |status| status.conditions.len() == 2)
        .await;
    assert!(
        cluster
            .reason("Blocked")
            .await
            .contains("still renewing its lock")
    );
    throughout(3, async || {
        assert_eq!(space.identities::<Pod>().await, pods)
    })
    .await;
    assert_eq!(
        (
            &*cluster.status().await.phase,
            space.list::<ConfigMap>().await.len()
        ),
        ("Running", 1)
    );
    drop(lock);
    cluster
        .until("the adoption", |status| status.cluster_id.is_some())
        .await;
    (cluster, writer)
}

async fn ends_with_our_members(cluster: Cluster<'_>, writer: Writer) {
    let (space, address) = (cluster.space, writer.url.clone());
    let members = cluster.ready().await.members.ready;
    assert!(
        members.iter().all(|name| !name.contains("original")),
        "{members:?}"
    );
    writer.verify(&cluster).await;
    assert_eq!(cluster.client_url().await, address);
    let left = async || {
        (
            space.list::<Pod>().await.len(),
            space.list::<PersistentVolumeClaim>().await.len(),
        )
    };
    eventually("the old Pods and claims to go", async || {
        (left().await == (members.len(), members.len())).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_cluster_on_empty_dirs_is_adopted_once_the_original_has_stopped() {
    let space = Namespace::new().await;
    let (cluster, writer) = hand_over(
        &space,
        json!({"size": 3, "version": "3.2.21"}),
        Login::default(),
    )
    .await;
    ends_with_our_members(cluster, writer).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn a_cluster_with_tls_and_claims_is_adopted_and_then_upgraded() {
    let space = Namespace::new().await;
    let (tls, login) = original::certificates(&space);
    let (cluster, writer) = hand_over(
        &space,
        with_claims(json!({"size": 3, "version": "3.3.15", "TLS": tls})),
        login,
    )
    .await;
    cluster.ready().await;
    cluster.change(json!({"version": "3.4.23"})).await;
    ends_with_our_members(cluster, writer).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn an_adopted_member_is_started_again_on_its_claim() {
    let space = Namespace::new().await;
    space.limit_pods(1);
    let (cluster, writer) = hand_over(
        &space,
        with_claims(json!({"size": 1, "version": "3.4.23"})),
        Login::default(),
    )
    .await;
    cluster.reason("Refused").await;
    cluster.edit(json!({"paused": true})).await;
    cluster.reason("Paused").await;
    space.kubectl("delete pod main-original00");
    cluster.edit(json!({"paused": false})).await;
    writer.makes_progress().await;
    space.kubectl("delete quota pods");
    ends_with_our_members(cluster, writer).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn a_lone_old_member_is_adopted_and_its_last_restore_never_runs_again() {
    let (space, restore) = (
        Namespace::new().await,
        json!({"etcdCluster": {"name": "main"}, "backupStorageType": "S3", "s3": {"path": "b/k"}}),
    );
    let lock = Lock::hold(&space, RESTORE_OPERATOR);
    space.create("EtcdRestore", "main", restore.clone());
    space.kubectl("wait etcdrestore/main --for jsonpath={.status.phase}=Pending");
    space.kubectl(r#"patch etcdrestore main --subresource status --type json -p [{"op":"add","path":"/status","value":{"succeeded":true}}]"#);
    drop(lock);
    let (cluster, writer) = hand_over(
        &space,
        json!({"size": 1, "version": "3.2.21"}),
        Login::default(),
    )
    .await;
    space.kubectl("delete etcdrestore main");
    assert!(
        space
            .restore("main", restore)
            .await
            .reason
            .unwrap()
            .starts_with("AlreadyApplied")
    );
    ends_with_our_members(cluster, writer).await;
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn a_successor_that_cannot_start_gives_its_vote_back() {
    let space = Namespace::new().await;
    let spec = json!({"size": 3, "version": "3.3.15", "etcd": {"extraArgs": {"nonsense": "1"}}});
    let (cluster, writer) = hand_over(&space, spec, Login::default()).await;
    assert!(
        cluster
            .reason("CannotStart")
            .await
            .contains("flag provided but not defined")
    );
    assert_eq!(
        cluster
            .client()
            .await
            .member_list()
            .await
            .unwrap()
            .members()
            .len(),
        3
    );
    cluster.edit(json!({"etcd": null})).await;
    ends_with_our_members(cluster, writer).await;
}
