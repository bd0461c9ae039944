//! Paths that hold more than one cluster's data, and restores that come back after their moment.

use std::{collections::BTreeSet, fs};

use etcd_operator_api::{
    EtcdBackup, EtcdRestore,
    backup::EtcdBackupStatus,
    cluster::EtcdClusterStatus,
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

const RUNBOOK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/disaster-recovery.md");

/// The spec of a continuous backup that prunes all but its latest snapshot.
fn keeping_one(s3: Value) -> Value {
    let mut spec = continuous(s3);
    spec["backupPolicy"] = json!({"maxBackups": 1});
    spec
}

/// The spec of a restore that names a path, and no EtcdBackup.
fn by_location(s3: &Value) -> Value {
    json!({"etcdCluster": {"name": "main"}, "backupStorageType": "S3", "s3": s3})
}

/// The snapshots, manifests and segments on a path.
async fn data_on(space: &Namespace, path: &str) -> BTreeSet<String> {
    let is_data = |key: &String| {
        !key.contains(".writers/") && !key.contains(".pins/") && !key.ends_with("head.json")
    };
    let keys = bucket::list(space, path).await;
    keys.into_iter().filter(is_data).collect()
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

    let is_pruned = |status: &EtcdBackupStatus| {
        let own = status.own_lineage.as_ref();
        own.is_some_and(|own| own.snapshots == 1 && own.from_time >= status.last_success_date)
    };
    space.backup_when("log", "the pruning", is_pruned).await;
}

#[tokio::test]
async fn the_same_manifests_after_a_disaster_prune_nothing_and_the_runbook_brings_the_data_back() {
    let space = Namespace::new().await;
    let key_pair = age::key_pair("");
    let s3 = bucket::location(&space, "log");
    let mut spec = keeping_one(s3.clone());
    spec["encryption"] = json!({"secret": "age"});
    space.secret("age", key_pair.clone());

    // A cluster with real data is backed up, and then lost.
    let cluster = space.cluster(json!({"size": 1})).await;
    let real = space.start_log(spec.clone()).await.lineage.unwrap();
    let mut client = cluster.client().await;
    for nth in 0..100 {
        client.put(format!("key{nth}"), "real", None).await.unwrap();
    }
    assert_eq!(cluster.all_logged().await, 101);
    space.kubectl("delete etcdbackup/log etcd/main --cascade=foreground");
    let before = data_on(&space, "log").await;

    // The same manifests make an empty cluster, whose backup leaves the real data alone.
    space.cluster(json!({"size": 1})).await;
    let status = space.start_log(spec).await;
    let empty = status.lineage.unwrap();
    let other = &status.other_lineages[0];
    assert_eq!(other.id, real);
    assert_eq!(other.to_revision, 101);
    assert_eq!(other.keys, Some(100));
    snapshot_and_prune(&space, "again").await;
    assert!(data_on(&space, "log").await.is_superset(&before));

    // A restore does not guess between the two.
    let by_name = json!({"etcdCluster": {"name": "main"}, "backup": {"name": "log"}});
    for spec in [by_location(&s3), by_name] {
        let reason = space.restore("main", spec).await.reason.unwrap();
        assert!(reason.starts_with("Ambiguous"), "{reason}");
        assert!(reason.contains(&real), "{reason}");
        assert!(reason.contains(&empty), "{reason}");
        assert!(reason.contains("revisions 1 to 101"), "{reason}");
        assert!(reason.contains("100 keys"), "{reason}");
    }

    // The plugin shows what there is to choose from.
    let errors = space
        .plugin("restore --dry-run --lineage nothing", "")
        .errors;
    assert!(errors.contains("no lineage nothing"), "{errors}");
    assert!(errors.contains(&real), "{errors}");
    let from = format!(
        "--from s3://{}/ --secret aws --endpoint {}",
        s3["path"].as_str().unwrap(),
        s3["endpoint"].as_str().unwrap()
    );
    let listing = space.plugin_output(&format!("backups {from}"));
    assert!(listing.contains(&real), "{listing}");

    // It deletes no lineage that is still written, and none on a mere "yes".
    let in_use = space.plugin(&format!("delete-lineage {empty} --yes"), "");
    let errors = in_use.errors;
    assert!(errors.contains("writes the lineage"), "{errors}");
    let unconfirmed = space.plugin(&format!("delete-lineage {real}"), "yes\n");
    assert_eq!(unconfirmed.code, 4);

    space.kubectl("delete etcdbackup,etcdrestore,etcd --all");
    let rebuilt = Namespace::new().await;
    let output = follow_runbook(&rebuilt, &s3, &key_pair, &real, &empty);
    assert!(output.contains("\n101 20"), "{output}");
    assert!(output.contains("key0"), "{output}");
    assert!(output.contains("is deleted"), "{output}");

    let restored = Cluster {
        space: &rebuilt,
        name: "main".into(),
    };
    assert_eq!(restored.get("key99").await.unwrap(), "real");
    assert_eq!(restored.status().await.parent.unwrap().lineage, real);
    assert!(data_on(&space, "log").await.is_superset(&before));

    // What is left is a chain, whose end needs no name.
    let spec = json!({"backup": {"name": "main"}, "encryption": {"secret": "private-key"}});
    let dry_run = rebuilt.rehearse(spec).await;
    assert_eq!(dry_run.lineage, restored.status().await.lineage);
    assert_eq!(rebuilt.list::<EtcdBackup>().await.len(), 1);
}

/// The runbook's `sh` blocks, without those that only set variables.
fn runbook_commands() -> String {
    let only_sets_variables = |block: &str| {
        block
            .lines()
            .all(|line| line.contains('=') && !line.contains(' '))
    };
    let page = fs::read_to_string(RUNBOOK).unwrap();
    let mut commands = String::new();
    for rest in page.split("```sh\n").skip(1) {
        let (block, _) = rest.split_once("```").unwrap();
        if !only_sets_variables(block) {
            commands.push_str(block);
        }
    }
    commands
}

/// Runs the runbook's commands, with the test's values for its variables. Returns their output.
fn follow_runbook(
    space: &Namespace,
    s3: &Value,
    key_pair: &Value,
    lineage: &str,
    unwanted: &str,
) -> String {
    let commands = runbook_commands();

    let home = tempfile::tempdir().unwrap();
    let write = |file: &str, text: &Value| {
        fs::write(home.path().join(file), text.as_str().unwrap()).unwrap();
    };
    write("credentials", &bucket::credentials()["credentials"]);
    write("identity", &key_pair["identity"]);

    let settings = format!(
        "set -eu; cd {}; PATH={}:$PATH NAMESPACE={} BACKUP=s3://{} ENDPOINT={} \
         LINEAGE={lineage} UNWANTED={unwanted}",
        home.path().display(),
        setting("E2E_BINARIES"),
        space.name,
        s3["path"].as_str().unwrap(),
        s3["endpoint"],
    );
    let script = format!("{settings}\n{commands}");
    let confirmation = format!("{unwanted}\n");
    target::try_run("bash", &["-c", &script], &confirmation).unwrap()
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

    // The clone starts from production's backup, and both go on.
    staging.secret("aws", bucket::credentials());
    let clone = Cluster::apply(&staging, "main", json!({"size": 1, "restoreFrom": "main"}));
    let cloning = staging.restore("main", by_location(&s3)).await;
    assert_eq!(cloning.lineage, lineage);
    clone.put("whose", "the clone").await;
    original.put("later", "production").await;
    original.all_logged().await;

    // It backs up to production's path.
    let before = data_on(&production, "log").await;
    staging.start_log(keeping_one(s3.clone())).await;
    snapshot_and_prune(&staging, "again").await;
    assert!(data_on(&production, "log").await.is_superset(&before));

    let spec = json!({"etcdCluster": {"name": "main"}, "backup": {"name": "log"}});
    let restore = production.restore("main", spec).await;
    assert!(restore.succeeded, "{restore:?}");
    assert_eq!(restore.lineage, lineage, "{restore:?}");
    assert!(restore.restored_time.is_some(), "{restore:?}");
    assert_eq!(original.get("whose").await.unwrap(), "production");
    assert_eq!(original.status().await.lineage, lineage);

    // Both are warned that they share the path.
    for space in [&production, &staging] {
        space
            .backup_when("log", "the warning", |status| {
                condition::find(&status.conditions, PATH_SHARED).is_some()
            })
            .await;
        eventually("its Event", async || space.events("PathShared").await.pop()).await;
    }
    let listing = production.plugin_output("backups");
    let other_writer = format!("{}/log", staging.name);
    assert!(listing.contains(&other_writer), "{listing}");
}

#[tokio::test]
async fn a_restore_that_has_failed_does_not_run_when_its_object_comes_back() {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 1})).await;
    space.back_up("one").await;

    // The restore fails for a cause that is then mended.
    space.kubectl("delete secret aws");
    assert_eq!(space.plugin("restore --yes", "").code, 1);
    space.secret("aws", bucket::credentials());
    cluster.put("later", "write").await;

    let failed = space.list::<EtcdRestore>().await.remove(0);
    let name = failed.name_any();
    let has_noted_failure = |status: &EtcdClusterStatus| {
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
    assert_stays_ended(&space, &name).await;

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
        assert_stays_ended(&space, &name).await;
    }

    assert_eq!(cluster.get("later").await.unwrap(), "write");
}

/// Waits for the restore to be refused as one that has had its turn.
async fn assert_stays_ended(space: &Namespace, name: &str) {
    let has_failed = |restore: &EtcdRestore| {
        let status = restore.status.as_ref();
        status.is_some_and(|status| status.phase == Some(RestorePhase::Failed))
    };
    let restore = space.until(name, "the refusal", has_failed).await;
    let reason = restore.status.unwrap().reason.unwrap();
    assert!(reason.starts_with("AlreadyEnded"), "{reason}");
    assert!(reason.contains("spec.attempt"), "{reason}");
}
