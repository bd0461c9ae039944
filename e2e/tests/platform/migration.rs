use etcd_operator_api::{
    EtcdBackup, EtcdCluster, EtcdRestore, backup::BackupPhase, names::BACKUP_OPERATOR,
};
use etcd_operator_e2e::{
    Cluster, Namespace, bucket,
    daemon::Daemon,
    eventually,
    original::Lock,
    target::{self, HOME, setting},
    throughout,
};
use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

use crate::turn;

/// No API server takes such a CRD any more, so it goes straight into the lab's own etcd, as an upgrade would leave it.
async fn store_originals_crd(kind: &str) {
    setting("E2E_LAB");
    let (group, plural) = (
        "etcd.database.coreos.com",
        format!("{}s", kind.to_lowercase()),
    );
    let names = json!({"kind": kind, "listKind": format!("{kind}List"), "plural": plural, "singular": kind.to_lowercase()});
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1beta1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}"), "uid": format!("{:032x}", fastrand::u128(..)), "generation": 1, "creationTimestamp": "2019-01-01T00:00:00Z"},
        "spec": {"group": group, "version": "v1beta2", "scope": "Namespaced", "names": names},
    });
    let mut etcd = etcd_client::Client::connect(["127.0.0.1:2379"], None)
        .await
        .unwrap();
    etcd.put(
        format!("/registry/apiextensions.k8s.io/customresourcedefinitions/{plural}.{group}"),
        crd.to_string(),
        None,
    )
    .await
    .unwrap();
    let is_served = async || {
        target::try_line(&format!("kubectl get --raw /apis/{group}/v1beta2/{plural}")).ok()
    };
    eventually("the CRD", is_served).await;
}

#[tokio::test]
async fn lab_our_crds_apply_over_the_originals_and_what_it_stored_stays_inert() {
    let (_turn, space) = (turn().await, Namespace::new().await);
    target::uninstall();
    target::run(&format!("kubectl delete -k {}/crd", target::CONFIG));
    for kind in ["EtcdCluster", "EtcdBackup", "EtcdRestore"] {
        store_originals_crd(kind).await;
    }
    let store = |kind: &str, name: &str, spec: Value, status: Value| {
        let mut object = Namespace::manifest(kind, name, spec);
        object["status"] = status;
        if object["spec"]["backupPolicy"].is_object() {
            object["metadata"]["finalizers"] = json!(["backup-operator-periodic"]);
        }
        let arguments = [
            "-n",
            &space.name,
            "--cache-dir=",
            "create",
            "--validate=false",
            "-f",
            "-",
        ];
        target::try_run("kubectl", &arguments, &object.to_string()).unwrap();
    };
    let available = json!({"type": "Available", "status": "True", "reason": "Cluster available"});
    let spec = json!({"size": 1, "version": "v3.5.37", "baseImage": "gone", "pod": {"resources": {}, "etcdEnv": null}, "TLS": {}});
    store(
        "EtcdCluster",
        "main",
        spec,
        json!({"phase": "Failed", "conditions": [available], "members": {"ready": null}}),
    );
    let (endpoints, s3) = (json!(["main-client:2379"]), |file| {
        bucket::location(&space, file)
    });
    let failed = json!({"succeeded": false, "Reason": "long ago", "lastSuccessDate": null});
    store(
        "EtcdBackup",
        "done",
        json!({"etcdEndpoints": endpoints, "storageType": "S3", "s3": s3("done")}),
        json!({"succeeded": true}),
    );
    store(
        "EtcdBackup",
        "failed",
        json!({"etcdEndpoints": endpoints, "storageType": "S3", "s3": s3("failed")}),
        failed.clone(),
    );
    let policy = json!({"backupIntervalInSecond": 3600});
    store(
        "EtcdBackup",
        "periodic",
        json!({"etcdEndpoints": endpoints, "storageType": "S3", "s3": s3("periodic"), "backupPolicy": policy}),
        failed.clone(),
    );
    store(
        "EtcdBackup",
        "forked",
        json!({"etcdEndpoints": endpoints, "storageType": "Disk", "disk": {}, "backupPolicy": policy}),
        failed,
    );
    store(
        "EtcdRestore",
        "main",
        json!({"etcdCluster": {"name": "main"}, "backupStorageType": "S3", "s3": s3("done")}),
        json!({"succeeded": true}),
    );
    space.secret("aws", bucket::credentials());

    let lock = Lock::hold(&space, BACKUP_OPERATOR);
    let is_schemaless = |command: &str| {
        target::run(&format!("kubectl {command} -o json"))
            .contains(r#""preserveUnknownFields": true"#)
    };
    assert!(is_schemaless("get crd"));
    assert!(!is_schemaless(&format!(
        "apply --server-side --force-conflicts --dry-run=server -k {}/migration",
        target::CONFIG
    )));
    target::helm_install("");
    assert!(!is_schemaless("get crd"));
    let cluster = Cluster {
        space: &space,
        name: "main".into(),
    };
    cluster.ready().await;
    space
        .backup_when("periodic", "the cause", |it| {
            it.reason
                .as_ref()
                .is_some_and(|it| it.contains("renewing its lock"))
        })
        .await;
    drop(lock);
    space
        .backup_when("periodic", "a snapshot", |status| status.succeeded)
        .await;
    let forked = space
        .backup_when("forked", "a refusal", |status| {
            status.phase == Some(BackupPhase::Failed)
        })
        .await;
    assert!(forked.reason.unwrap().contains("\"Disk\" is not supported"));
    assert!(
        bucket::list(&space, "")
            .await
            .iter()
            .all(|key| key.starts_with("periodic"))
    );
    assert_eq!(
        space.get::<EtcdRestore>("main").await.status.unwrap().phase,
        None
    );
    assert_eq!(space.list::<Pod>().await.len(), 1);
    space.kubectl("delete etcdbackup --all --timeout 5m");
    assert!(space.list::<EtcdBackup>().await.is_empty());
}

#[tokio::test]
async fn the_originals_flags_choose_clusters_by_scope_and_a_selector_by_label() {
    let (_turn, space) = (turn().await, Namespace::new().await);
    target::helm_install("--set clusterOperator.enabled=false");
    // It gets no further than a status, which is all that this needs.
    let spec = json!({"size": 0});
    let names = ["local", "wide", "shard"];
    let is_served = async |name| space.get::<EtcdCluster>(name).await.status.is_some();
    for (flags, served) in [
        ("-create-crd=false", "local"),
        ("-cluster-wide", "wide"),
        ("--all-namespaces --selector shard=a", "shard"),
    ] {
        space.kubectl("delete etcd --all");
        names
            .iter()
            .for_each(|name| space.create("EtcdCluster", name, spec.clone()));
        space.kubectl("annotate etcd wide etcd.database.coreos.com/scope=clusterwide");
        space.kubectl("annotate etcd shard etcd.database.coreos.com/scope=other");
        space.kubectl("label etcd shard shard=a");
        let (program, kubeconfig) = (
            format!("{}/etcd-operator", setting("E2E_BINARIES")),
            setting("E2E_KUBECONFIG"),
        );
        let _operator = Daemon::start(&format!(
            "env MY_POD_NAMESPACE={} {program} -kubeconfig {kubeconfig} -listen-addr 127.0.0.1:0 {flags}",
            space.name
        ));
        eventually("a status", async || is_served(served).await.then_some(())).await;
        for other in names.into_iter().filter(|name| *name != served) {
            throughout(1, async || {
                assert!(!is_served(other).await, "{flags} served {other}")
            })
            .await;
        }
    }
    target::helm_install("");
    for name in names {
        eventually("the chart to serve it", async || {
            is_served(name).await.then_some(())
        })
        .await;
    }
    assert!(
        target::run(&format!("kubectl -n {HOME} get deployment -o yaml"))
            .contains("--all-namespaces")
    );
}
