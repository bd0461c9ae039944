//! The last release makes clusters and backups, and Helm then upgrades it to this code. `make e2e-upgrade` builds both.

use std::collections::BTreeSet;

use etcd_operator_api::{EtcdBackup, names::RUN_ANNOTATION};
use etcd_operator_e2e::{
    Namespace, Writer, age,
    backups::continuous,
    bucket, eventually, history,
    target::{self, HOME, setting},
};
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use serde_json::{Value, json};

/// From before lineages, as coreos/etcd-operator named it.
const OF_THE_ORIGINAL: &str = "hourly_v1_2019-12-15-15:57:59";

fn install_release() {
    // Helm leaves the CRDs behind, and the release must meet its own.
    target::uninstall();
    target::run("kubectl delete crd --all");
    let release = setting("E2E_RELEASE");
    let registry = setting("E2E_REGISTRY");
    target::run(&format!(
        "{}/../scripts/images {registry} released {release}/bin",
        env!("CARGO_MANIFEST_DIR")
    ));
    let chart = format!("{release}/source/charts/etcd-operator");
    let image = format!("image.registry={registry},image.tag=released");
    target::run(&format!(
        "helm install etcd-operator {chart} -n {HOME} --create-namespace --wait --set {image}"
    ));
}

/// Each member's name, UID and restarts.
async fn members(space: &Namespace) -> Vec<(String, Option<String>, i32)> {
    let restarts = |pod: &Pod| {
        pod.status
            .iter()
            .flat_map(|status| &status.container_statuses)
            .flatten()
            .map(|container| container.restart_count)
            .sum()
    };
    let pods = space.list::<Pod>().await;
    let members = pods
        .iter()
        .filter(|pod| pod.labels().contains_key("etcd_node"));
    members
        .map(|pod| (pod.name_any(), pod.uid(), restarts(pod)))
        .collect()
}

async fn snapshots(space: &Namespace, path: &str) -> BTreeSet<String> {
    bucket::list(space, &format!("{path}_v"))
        .await
        .into_iter()
        .filter(|key| !key.ends_with(".json"))
        .collect()
}

async fn run_now(space: &Namespace, backup: &str, run: &str) {
    space.kubectl(&format!(
        "annotate --overwrite etcdbackup {backup} {RUN_ANNOTATION}={run}"
    ));
    space
        .backup_when(backup, "the snapshot", |status| {
            status.last_request.as_deref() == Some(run)
        })
        .await;
}

fn scheduled(space: &Namespace, path: &str, source: Value, most: usize) -> Value {
    let mut spec = source;
    spec["storageType"] = json!("S3");
    spec["s3"] = bucket::location(space, path);
    spec["backupPolicy"] = json!({"schedule": "@yearly", "maxBackups": most});
    spec
}

#[tokio::test]
async fn no_member_restarts_the_logs_go_on_retention_prunes_and_old_backups_restore() {
    install_release();
    let secured = Namespace::beside_any_install().await;
    let plain = Namespace::beside_any_install().await;
    let users = json!([{"name": "app", "roles": ["root"]}]);
    let cluster = secured
        .cluster(json!({"size": 3, "TLS": {"auto": {}}, "auth": {"users": users}}))
        .await;
    let small = plain.cluster(json!({"size": 1})).await;
    let writer = Writer::start(&cluster).await;
    cluster.put("key", "before").await;

    secured.secret("age", age::key_pair(""));
    let mut log = continuous(bucket::location(&secured, "log"));
    log["encryption"] = json!({"secret": "age"});
    log["compression"] = json!("zstd");
    let first = secured
        .start_log(log)
        .await
        .recoverable
        .unwrap()
        .from_revision;
    let once = secured.back_up("once").await.status.unwrap().etcd_revision;
    bucket::write(&secured, OF_THE_ORIGINAL, b"the original's").await;
    secured.create(
        "EtcdBackup",
        "hourly",
        scheduled(
            &secured,
            "hourly",
            json!({"etcdCluster": {"name": "main"}}),
            3,
        ),
    );
    secured
        .backup_when("hourly", "a snapshot", |status| status.succeeded)
        .await;
    run_now(&secured, "hourly", "second").await;

    // A restore under the release leaves two cluster IDs on one path.
    plain
        .start_log(scheduled(&plain, "log", continuous(Value::Null), 2))
        .await;
    small.put("key", "before").await;
    small.all_logged().await;
    assert!(
        plain
            .restore(
                "main",
                json!({"etcdCluster": {"name": "main"}, "backup": {"name": "log"}})
            )
            .await
            .succeeded
    );
    small.all_logged().await;
    plain.create(
        "EtcdBackup",
        "listed",
        scheduled(
            &plain,
            "listed",
            json!({"etcdEndpoints": ["main-client:2379"]}),
            1,
        ),
    );
    plain
        .backup_when("listed", "a snapshot", |status| status.succeeded)
        .await;
    let failed = json!({"etcdCluster": {"name": "main"}, "backup": {"name": "listed"}, "overwrite": true, "encryption": {"secret": "keys"}});
    assert!(!plain.restore("failed", failed.clone()).await.succeeded);
    small.ready().await;

    let old_revision = cluster.all_logged().await;
    let paths = [
        (&secured, "hourly", 3),
        (&plain, "log", 2),
        (&plain, "listed", 1),
    ];
    let mut old_snapshots = Vec::new();
    for (space, path, most) in paths {
        old_snapshots.push(snapshots(space, path).await);
        assert_eq!(old_snapshots.last().unwrap().len(), most, "{path}");
    }
    let before = [members(&secured).await, members(&plain).await];

    target::helm_install("");

    for space in [&secured, &plain] {
        for backup in space
            .list::<EtcdBackup>()
            .await
            .iter()
            .filter(|backup| backup.is_recurring())
        {
            let name = backup.name_any();
            let status = space
                .backup_when(&name, "a lineage", |status| {
                    status.succeeded
                        && status.own_lineage.as_ref().map(|own| &own.id) == status.lineage.as_ref()
                        && status.lineage.is_some()
                })
                .await;
            assert_eq!(
                (status.other_lineages, status.gap),
                (vec![], None),
                "{name}"
            );
        }
    }
    writer.makes_progress().await;
    let latest = history::revision(&mut cluster.client().await).await;
    assert_eq!(
        secured
            .logged_up_to(latest)
            .await
            .recoverable
            .unwrap()
            .from_revision,
        first
    );
    for revision in [old_revision, latest] {
        let spec = json!({"backup": {"name": "log"}, "target": {"revision": revision}});
        assert_eq!(
            secured.rehearse(spec).await.restored_revision,
            Some(revision)
        );
    }
    assert!(
        secured
            .rehearse(json!({"backup": {"name": "once"}}))
            .await
            .restored_revision
            >= once
    );
    run_now(&secured, "once", "again").await;

    for ((space, path, most), old) in paths.into_iter().zip(old_snapshots) {
        for run in 0..most {
            run_now(space, path, &format!("after{run}")).await;
        }
        let is_pruned = |now: &BTreeSet<String>| now.len() == most && now.is_disjoint(&old);
        eventually(&format!("{path} to be pruned"), async || {
            Some(snapshots(space, path).await).filter(is_pruned)
        })
        .await;
    }

    plain.secret("keys", age::key_pair(""));
    plain.kubectl("delete etcdrestore failed");
    assert!(
        plain
            .restore("failed", failed)
            .await
            .reason
            .unwrap()
            .starts_with("AlreadyEnded")
    );
    assert_eq!([members(&secured).await, members(&plain).await], before);
    writer.verify(&cluster).await;

    cluster.put("key", "after").await;
    let spec = json!({"etcdCluster": {"name": "main"}, "backup": {"name": "log"}, "target": {"revision": old_revision}});
    assert!(secured.restore("main", spec).await.succeeded);
    assert_eq!(cluster.get("key").await.unwrap(), "before");
}
