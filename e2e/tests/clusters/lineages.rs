//! Paths that hold more than one cluster's data, and restores that come back after their moment.

use std::collections::BTreeSet;

use etcd_operator_api::{
    EtcdBackup, EtcdRestore,
    condition::{self, PATH_SHARED},
    names::RUN_ANNOTATION,
    restore::RestorePhase,
};
use etcd_operator_e2e::{
    Cluster, Namespace, age,
    backups::continuous,
    bucket, eventually,
    target::{self, setting},
};
use kube::ResourceExt;
use serde_json::{Value, json};

fn keeping_one(s3: Value) -> Value {
    let mut spec = continuous(s3);
    spec["backupPolicy"] = json!({"maxBackups": 1});
    spec
}

fn by_location(s3: &Value) -> Value {
    json!({"etcdCluster": {"name": "main"}, "backupStorageType": "S3", "s3": s3})
}

/// The snapshots, manifests and segments on a path.
async fn data_on(space: &Namespace, path: &str) -> BTreeSet<String> {
    let is_data = |key: &String| {
        !key.contains(".writers/") && !key.contains(".pins/") && !key.ends_with("head.json")
    };
    bucket::list(space, path)
        .await
        .into_iter()
        .filter(is_data)
        .collect()
}

/// Takes another snapshot, and waits for the pruning that follows it.
async fn snapshot_and_prune(space: &Namespace, run: &str) {
    space.kubectl(&format!(
        "annotate --overwrite etcdbackup log {RUN_ANNOTATION}={run}"
    ));
    space
        .backup_when("log", "the snapshot", |status| {
            status.last_request.as_deref() == Some(run)
        })
        .await;
    let is_pruned = |status: &etcd_operator_api::backup::EtcdBackupStatus| {
        status
            .own_lineage
            .as_ref()
            .is_some_and(|own| own.snapshots == 1 && own.from_time >= status.last_success_date)
    };
    space.backup_when("log", "the pruning", is_pruned).await;
}

#[tokio::test]
async fn the_same_manifests_after_a_disaster_prune_nothing_and_the_runbook_brings_the_data_back() {
    let space = Namespace::new().await;
    let keys = age::key_pair("");
    let s3 = bucket::location(&space, "log");
    let mut spec = keeping_one(s3.clone());
    spec["encryption"] = json!({"secret": "age"});
    space.secret("age", keys.clone());
    let cluster = space.cluster(json!({"size": 1})).await;
    let real = space.start_log(spec.clone()).await.lineage.unwrap();
    let mut client = cluster.client().await;
    for nth in 0..100 {
        client.put(format!("key{nth}"), "real", None).await.unwrap();
    }
    assert_eq!(cluster.all_logged().await, 101);
    space.kubectl("delete etcdbackup/log etcd/main --cascade=foreground");
    let before = data_on(&space, "log").await;

    space.cluster(json!({"size": 1})).await;
    let status = space.start_log(spec).await;
    let empty = status.lineage.unwrap();
    let other = &status.other_lineages[0];
    assert_eq!(
        (&other.id, other.to_revision, other.keys),
        (&real, 101, Some(100))
    );
    snapshot_and_prune(&space, "again").await;
    assert!(data_on(&space, "log").await.is_superset(&before));

    let by_name = json!({"etcdCluster": {"name": "main"}, "backup": {"name": "log"}});
    for spec in [by_location(&s3), by_name] {
        let reason = space.restore("main", spec).await.reason.unwrap();
        assert!(
            reason.starts_with("Ambiguous") && reason.contains(&real) && reason.contains(&empty),
            "{reason}"
        );
        assert!(
            reason.contains("revisions 1 to 101") && reason.contains("100 keys"),
            "{reason}"
        );
    }
    let unknown = space.plugin("restore --dry-run --lineage nothing", "");
    assert!(
        unknown.errors.contains("no lineage nothing") && unknown.errors.contains(&real),
        "{}",
        unknown.errors
    );
    let from = format!(
        "--from s3://{}/ --secret aws --endpoint {}",
        s3["path"].as_str().unwrap(),
        s3["endpoint"].as_str().unwrap()
    );
    assert!(
        space
            .plugin_output(&format!("backups {from}"))
            .contains(&real)
    );
    let in_use = space.plugin(&format!("delete-lineage {empty} --yes"), "");
    assert!(
        in_use.errors.contains("writes the lineage"),
        "{}",
        in_use.errors
    );
    assert_eq!(
        space
            .plugin(&format!("delete-lineage {real}"), "yes\n")
            .code,
        4
    );
    space.kubectl("delete etcdbackup,etcdrestore,etcd --all");

    let rebuilt = Namespace::new().await;
    let told = follow_runbook(&rebuilt, &s3, &keys, &real, &empty);
    assert!(
        told.contains("\n101 20") && told.contains("key0") && told.contains("is deleted"),
        "{told}"
    );
    let restored = Cluster {
        space: &rebuilt,
        name: "main".into(),
    };
    assert_eq!(restored.get("key99").await.unwrap(), "real");
    assert_eq!(restored.status().await.parent.unwrap().lineage, real);
    assert!(data_on(&space, "log").await.is_superset(&before));

    // What is left is a chain, whose end needs no name.
    let spec = json!({"backup": {"name": "main"}, "encryption": {"secret": "private-key"}});
    assert_eq!(
        rebuilt.rehearse(spec).await.lineage,
        restored.status().await.lineage
    );
    assert_eq!(rebuilt.list::<EtcdBackup>().await.len(), 1);
}

/// Runs the page's `sh` blocks, with the test's values for those that only set variables. Returns their output.
fn follow_runbook(
    space: &Namespace,
    s3: &Value,
    keys: &Value,
    lineage: &str,
    unwanted: &str,
) -> String {
    let page = std::fs::read_to_string(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../docs/disaster-recovery.md"
    ))
    .unwrap();
    let blocks = page
        .split("```sh\n")
        .skip(1)
        .map(|rest| rest.split_once("```").unwrap().0);
    let is_setting = |block: &&str| {
        block
            .lines()
            .all(|line| line.contains('=') && !line.contains(' '))
    };
    let commands: String = blocks.filter(|block| !is_setting(block)).collect();

    let home = tempfile::tempdir().unwrap();
    std::fs::write(
        home.path().join("credentials"),
        bucket::credentials()["credentials"].as_str().unwrap(),
    )
    .unwrap();
    std::fs::write(
        home.path().join("identity"),
        keys["identity"].as_str().unwrap(),
    )
    .unwrap();
    let settings = format!(
        "set -eu; cd {}; PATH={}:$PATH NAMESPACE={} BACKUP=s3://{} ENDPOINT={} LINEAGE={lineage} UNWANTED={unwanted}",
        home.path().display(),
        setting("E2E_BINARIES"),
        space.name,
        s3["path"].as_str().unwrap(),
        s3["endpoint"],
    );
    target::try_run(
        "bash",
        &["-c", &format!("{settings}\n{commands}")],
        &format!("{unwanted}\n"),
    )
    .unwrap()
}

#[tokio::test]
async fn a_clone_that_copies_productions_backup_neither_prunes_it_nor_is_restored_in_its_place() {
    let production = Namespace::new().await;
    let staging = Namespace::new().await;
    let s3 = bucket::location(&production, "log");
    let original = production.cluster(json!({"size": 1})).await;
    let lineage = production.start_log(keeping_one(s3.clone())).await.lineage;
    original.put("whose", "production").await;
    original.all_logged().await;

    staging.secret("aws", bucket::credentials());
    let clone = Cluster::apply(&staging, "main", json!({"size": 1, "restoreFrom": "main"}));
    assert_eq!(
        staging.restore("main", by_location(&s3)).await.lineage,
        lineage
    );
    clone.put("whose", "the clone").await;
    original.put("later", "production").await;
    original.all_logged().await;
    let before = data_on(&production, "log").await;
    staging.start_log(keeping_one(s3.clone())).await;
    snapshot_and_prune(&staging, "again").await;
    assert!(data_on(&production, "log").await.is_superset(&before));

    let restore = production
        .restore(
            "main",
            json!({"etcdCluster": {"name": "main"}, "backup": {"name": "log"}}),
        )
        .await;
    assert!(
        restore.succeeded && restore.lineage == lineage && restore.restored_time.is_some(),
        "{restore:?}"
    );
    assert_eq!(original.get("whose").await.unwrap(), "production");
    assert_eq!(original.status().await.lineage, lineage);
    for space in [&production, &staging] {
        space
            .backup_when("log", "the warning", |status| {
                condition::find(&status.conditions, PATH_SHARED).is_some()
            })
            .await;
        eventually("its Event", async || space.events("PathShared").await.pop()).await;
    }
    let listing = production.plugin_output("backups");
    assert!(
        listing.contains(&format!("{}/log", staging.name)),
        "{listing}"
    );
}

#[tokio::test]
async fn a_restore_that_has_failed_does_not_run_when_its_object_comes_back() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 1})).await;
    space.back_up("one").await;
    space.kubectl("delete secret aws");
    assert_eq!(space.plugin("restore --yes", "").code, 1);
    space.secret("aws", bucket::credentials());
    cluster.put("later", "write").await;

    let failed = space.list::<EtcdRestore>().await.remove(0);
    let name = failed.name_any();
    let has_failed = |restore: &EtcdRestore| {
        restore
            .status
            .as_ref()
            .is_some_and(|status| status.phase == Some(RestorePhase::Failed))
    };
    let stays_ended = async || {
        let reason = space
            .until(&name, "the refusal", has_failed)
            .await
            .status
            .unwrap()
            .reason
            .unwrap();
        assert!(
            reason.starts_with("AlreadyEnded") && reason.contains("spec.attempt"),
            "{reason}"
        );
    };
    let has_noted_failure = |status: &etcd_operator_api::cluster::EtcdClusterStatus| {
        status
            .known_restores
            .iter()
            .any(|known| known.failed_generation.is_some())
    };
    cluster
        .until("the failure to be noted", has_noted_failure)
        .await;
    space.kubectl(&format!(
        r#"patch etcdrestore {name} --subresource status --type merge -p {{"status":null}}"#
    ));
    stays_ended().await;

    // As Velero makes it again, and as a GitOps tool does.
    for annotations in [json!(failed.annotations()), json!({})] {
        space.kubectl(&format!("delete etcdrestore {name}"));
        let mut copy = Namespace::manifest("EtcdRestore", &name, json!(failed.spec));
        copy["metadata"]["annotations"] = annotations;
        space
            .api::<EtcdRestore>()
            .create(&Default::default(), &serde_json::from_value(copy).unwrap())
            .await
            .unwrap();
        stays_ended().await;
    }
    assert_eq!(cluster.get("later").await.unwrap(), "write");
}
