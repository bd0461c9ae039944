//! Moving from the original CoreOS operator: its CRDs, the objects that it left, and its flags.

use etcd_operator_api::{
    EtcdBackup, EtcdCluster, EtcdRestore, backup::BackupPhase, names::BACKUP_OPERATOR,
};
use etcd_operator_e2e::{
    Cluster, Namespace, bucket,
    daemon::Daemon,
    eventually,
    original::Lock,
    target::{self, CONFIG, HOME, setting},
    throughout,
};
use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

use crate::turn;

/// No API server takes such a CRD any more, so it goes straight into the lab's own etcd, as an
/// upgrade would leave it.
async fn store_originals_crd(kind: &str) {
    // Panics anywhere but in the lab.
    setting("E2E_LAB");

    let group = "etcd.database.coreos.com";
    let singular = kind.to_lowercase();
    let plural = format!("{singular}s");
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1beta1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": format!("{plural}.{group}"),
            "uid": format!("{:032x}", fastrand::u128(..)),
            "generation": 1,
            "creationTimestamp": "2019-01-01T00:00:00Z",
        },
        "spec": {
            "group": group,
            "version": "v1beta2",
            "scope": "Namespaced",
            "names": {
                "kind": kind,
                "listKind": format!("{kind}List"),
                "plural": plural,
                "singular": singular,
            },
        },
    });

    let mut etcd = etcd_client::Client::connect(["127.0.0.1:2379"], None)
        .await
        .unwrap();
    let key = format!("/registry/apiextensions.k8s.io/customresourcedefinitions/{plural}.{group}");
    etcd.put(key, crd.to_string(), None).await.unwrap();

    eventually("the CRD", async || {
        target::try_line(&format!("kubectl get --raw /apis/{group}/v1beta2/{plural}")).ok()
    })
    .await;
}

/// Creates an object with its status, and with the finalizer of a periodic backup if it is one.
fn store_object(space: &Namespace, kind: &str, name: &str, spec: Value, status: Value) {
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
}

/// A cluster, four backups and a restore, as the original or a fork of it left them.
fn store_originals_objects(space: &Namespace) {
    let spec = json!({
        "size": 1,
        "version": "v3.5.37",
        "baseImage": "gone",
        "pod": {"resources": {}, "etcdEnv": null},
        "TLS": {},
    });
    let status = json!({
        "phase": "Failed",
        "conditions": [{"type": "Available", "status": "True", "reason": "Cluster available"}],
        "members": {"ready": null},
    });
    store_object(space, "EtcdCluster", "main", spec, status);

    let endpoints = json!(["main-client:2379"]);
    let s3 = |file| bucket::location(space, file);
    let hourly = json!({"backupIntervalInSecond": 3600});
    let succeeded = json!({"succeeded": true});
    let failed = json!({"succeeded": false, "Reason": "long ago", "lastSuccessDate": null});

    let spec = json!({"etcdEndpoints": endpoints, "storageType": "S3", "s3": s3("done")});
    store_object(space, "EtcdBackup", "done", spec, succeeded.clone());

    let spec = json!({"etcdEndpoints": endpoints, "storageType": "S3", "s3": s3("failed")});
    store_object(space, "EtcdBackup", "failed", spec, failed.clone());

    let spec = json!({
        "etcdEndpoints": endpoints,
        "storageType": "S3",
        "s3": s3("periodic"),
        "backupPolicy": hourly,
    });
    store_object(space, "EtcdBackup", "periodic", spec, failed.clone());

    let spec = json!({
        "etcdEndpoints": endpoints,
        "storageType": "Disk",
        "disk": {},
        "backupPolicy": hourly,
    });
    store_object(space, "EtcdBackup", "forked", spec, failed);

    let spec = json!({
        "etcdCluster": {"name": "main"},
        "backupStorageType": "S3",
        "s3": s3("done"),
    });
    store_object(space, "EtcdRestore", "main", spec, succeeded);
}

/// Whether any CRD in the output of this kubectl command has no schema, as the original's had not.
fn shows_schemaless_crd(command: &str) -> bool {
    let output = target::run(&format!("kubectl {command} -o json"));
    output.contains(r#""preserveUnknownFields": true"#)
}

#[tokio::test]
async fn lab_our_crds_apply_over_the_originals_and_what_it_stored_stays_inert() {
    let _turn = turn().await;
    let space = Namespace::new().await;

    target::uninstall();
    target::run(&format!("kubectl delete -k {CONFIG}/crd"));
    for kind in ["EtcdCluster", "EtcdBackup", "EtcdRestore"] {
        store_originals_crd(kind).await;
    }
    store_originals_objects(&space);
    space.secret("aws", bucket::credentials());
    let lock = Lock::hold(&space, BACKUP_OPERATOR);
    assert!(shows_schemaless_crd("get crd"));

    // Kustomize would give the CRDs their schemas, and the chart does.
    assert!(!shows_schemaless_crd(&format!(
        "apply --server-side --force-conflicts --dry-run=server -k {CONFIG}/migration"
    )));
    target::helm_install("");
    assert!(!shows_schemaless_crd("get crd"));
    let cluster = Cluster {
        space: &space,
        name: "main".into(),
    };
    cluster.ready().await;

    // The periodic backup goes on once the original has stopped.
    space
        .backup_when("periodic", "the cause", |status| {
            let reason = status.reason.as_ref();
            reason.is_some_and(|reason| reason.contains("coreos/etcd-operator's lock"))
        })
        .await;
    drop(lock);
    space
        .backup_when("periodic", "a snapshot", |status| status.succeeded)
        .await;

    // Nothing else runs.
    let forked = space
        .backup_when("forked", "a refusal", |status| {
            status.phase == Some(BackupPhase::Failed)
        })
        .await;
    let reason = forked.reason.unwrap();
    assert!(reason.contains("\"Disk\" is not supported"), "{reason}");
    for key in bucket::list(&space, "").await {
        assert!(key.starts_with("periodic"), "{key}");
    }
    let restore = space.get::<EtcdRestore>("main").await;
    assert_eq!(restore.status.unwrap().phase, None);
    assert_eq!(space.list::<Pod>().await.len(), 1);

    // The original's finalizer holds up no deletion.
    space.kubectl("delete etcdbackup --all --timeout 5m");
    assert!(space.list::<EtcdBackup>().await.is_empty());
}

/// Runs the cluster operator outside Kubernetes, as if its Pod were in this namespace.
fn start_operator(space: &Namespace, flags: &str) -> Daemon {
    let program = format!("{}/etcd-operator", setting("E2E_BINARIES"));
    let kubeconfig = setting("E2E_KUBECONFIG");
    Daemon::start(&format!(
        "env MY_POD_NAMESPACE={} {program} -kubeconfig {kubeconfig} \
         -listen-addr 127.0.0.1:0 {flags}",
        space.name
    ))
}

#[tokio::test]
#[ignore = "long: make e2e-all"]
async fn the_originals_flags_choose_clusters_by_scope_and_a_selector_by_label() {
    let _turn = turn().await;
    let space = Namespace::new().await;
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
        for name in names {
            space.create("EtcdCluster", name, spec.clone());
        }
        space.kubectl("annotate etcd wide etcd.database.coreos.com/scope=clusterwide");
        space.kubectl("annotate etcd shard etcd.database.coreos.com/scope=other");
        space.kubectl("label etcd shard shard=a");

        let _operator = start_operator(&space, flags);
        eventually("a status", async || is_served(served).await.then_some(())).await;
        for other in names.into_iter().filter(|name| *name != served) {
            throughout(1, async || {
                assert!(!is_served(other).await, "{flags} served {other}")
            })
            .await;
        }
    }

    // As the chart installs it, the operator serves all three.
    target::helm_install("");
    for name in names {
        eventually("the chart to serve it", async || {
            is_served(name).await.then_some(())
        })
        .await;
    }
    let deployments = target::run(&format!("kubectl -n {HOME} get deployment -o yaml"));
    assert!(deployments.contains("--all-namespaces"));
}
