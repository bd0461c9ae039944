//! The last release makes clusters and backups, and Helm then upgrades it to this code.
//! `make e2e-upgrade` builds both.

use std::collections::BTreeSet;

use etcd_operator_api::{EtcdBackup, backup::EtcdBackupStatus, names::RUN_ANNOTATION};
use etcd_operator_e2e::{
    Cluster, Namespace, Writer, age,
    backups::continuous,
    bucket, eventually, history,
    target::{self, HOME, setting},
};
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use serde_json::{Value, json};

/// From before lineages, as coreos/etcd-operator named it.
const OF_THE_ORIGINAL: &str = "hourly_v1_2019-12-15-15:57:59";

#[tokio::test]
async fn no_member_restarts_the_logs_go_on_retention_prunes_and_old_backups_restore() {
    install_release();
    let secured = Namespace::beside_any_install().await;
    let plain = Namespace::beside_any_install().await;
    let users = json!([{"name": "app", "roles": ["root"]}]);
    let secured_spec = json!({"size": 3, "TLS": {"auto": {}}, "auth": {"users": users}});
    let cluster = secured.cluster(secured_spec).await;
    let small = plain.cluster(json!({"size": 1})).await;
    let writer = Writer::start(&cluster).await;
    cluster.put("key", "before").await;

    // The release makes backups of every kind, and ends one restore in success and one in failure.
    let hourly = Scheduled {
        space: &secured,
        name: "hourly",
        max_backups: 3,
    };
    let small_log = Scheduled {
        space: &plain,
        name: "log",
        max_backups: 2,
    };
    let listed = Scheduled {
        space: &plain,
        name: "listed",
        max_backups: 1,
    };
    let start_of_log = start_encrypted_log(&secured).await;
    let revision_of_once = secured.back_up("once").await.status.unwrap().etcd_revision;
    inherit_from_the_original(&hourly).await;
    log_across_a_restore(&small, &small_log).await;
    listed
        .start(json!({"etcdEndpoints": ["main-client:2379"]}))
        .await;
    assert!(!plain.restore("failed", needs_keys()).await.succeeded);
    small.ready().await;

    let old_revision = cluster.all_logged().await;
    let scheduled = [hourly, small_log, listed];
    let mut old_snapshots = Vec::new();
    for backup in &scheduled {
        let snapshots = backup.snapshots().await;
        assert_eq!(snapshots.len(), backup.max_backups, "{}", backup.name);
        old_snapshots.push(snapshots);
    }
    let old_members = [members(&secured).await, members(&plain).await];

    // The upgrade.
    target::helm_install("");

    assert_each_backup_has_one_lineage(&secured).await;
    assert_each_backup_has_one_lineage(&plain).await;
    writer.makes_progress().await;
    assert_log_goes_on(&cluster, start_of_log, old_revision).await;
    let rehearsal = secured.rehearse(json!({"backup": {"name": "once"}})).await;
    assert!(rehearsal.restored_revision >= revision_of_once);
    run_now(&secured, "once", "again").await;
    for (backup, old) in scheduled.iter().zip(&old_snapshots) {
        backup.assert_prunes(old).await;
    }
    assert_failed_restore_stays_ended(&plain).await;
    let new_members = [members(&secured).await, members(&plain).await];
    assert_eq!(new_members, old_members);
    writer.verify(&cluster).await;

    cluster.put("key", "after").await;
    let to_before_the_upgrade = json!({
        "etcdCluster": {"name": "main"},
        "backup": {"name": "log"},
        "target": {"revision": old_revision},
    });
    let status = secured.restore("main", to_before_the_upgrade).await;
    assert!(status.succeeded);
    assert_eq!(cluster.get("key").await.unwrap(), "before");
}

fn install_release() {
    // Helm leaves the CRDs behind, and the release must meet its own.
    target::uninstall();
    let crds = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../charts/etcd-operator/files/crds"
    );
    target::run(&format!("kubectl delete --ignore-not-found -f {crds}"));
    let release = setting("E2E_RELEASE");
    let registry = setting("E2E_REGISTRY");
    let build_images = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/images");
    target::run(&format!("{build_images} {registry} released {release}/bin"));
    let chart = format!("{release}/source/charts/etcd-operator");
    let image = format!("image.registry={registry},image.tag=released");
    target::run(&format!(
        "helm install etcd-operator {chart} -n {HOME} --create-namespace --wait --set {image}"
    ));
}

/// Returns the first revision that it can restore.
async fn start_encrypted_log(space: &Namespace) -> i64 {
    space.secret("age", age::key_pair(""));
    let mut spec = continuous(bucket::location(space, "log"));
    spec["encryption"] = json!({"secret": "age"});
    spec["compression"] = json!("zstd");
    let status = space.start_log(spec).await;
    status.recoverable.unwrap().from_revision
}

/// Leaves one snapshot of the original's on the path, and two of the release's.
async fn inherit_from_the_original(hourly: &Scheduled<'_>) {
    bucket::write(hourly.space, OF_THE_ORIGINAL, b"the original's").await;
    hourly.start(json!({"etcdCluster": {"name": "main"}})).await;
    run_now(hourly.space, hourly.name, "second").await;
}

/// A restore under the release leaves two cluster IDs on one path.
async fn log_across_a_restore(cluster: &Cluster<'_>, log: &Scheduled<'_>) {
    let space = cluster.space;
    space.start_log(log.spec(continuous(Value::Null))).await;
    cluster.put("key", "before").await;
    cluster.all_logged().await;
    let spec = json!({"etcdCluster": {"name": "main"}, "backup": {"name": "log"}});
    assert!(space.restore("main", spec).await.succeeded);
    cluster.all_logged().await;
}

/// The spec of a restore that fails for as long as there is no Secret `keys`.
fn needs_keys() -> Value {
    json!({
        "etcdCluster": {"name": "main"},
        "backup": {"name": "listed"},
        "overwrite": true,
        "encryption": {"secret": "keys"},
    })
}

/// It does not run when its object is created again, even though it could now succeed.
async fn assert_failed_restore_stays_ended(space: &Namespace) {
    space.secret("keys", age::key_pair(""));
    space.kubectl("delete etcdrestore failed");
    let status = space.restore("failed", needs_keys()).await;
    assert!(status.reason.unwrap().starts_with("AlreadyEnded"));
}

/// Each recurring backup takes all that the release wrote as its own, and has no gap.
async fn assert_each_backup_has_one_lineage(space: &Namespace) {
    let backups = space.list::<EtcdBackup>().await;
    for backup in backups.iter().filter(|backup| backup.is_recurring()) {
        let name = backup.name_any();
        let status = space.backup_when(&name, "a lineage", has_own_lineage).await;
        assert_eq!(status.other_lineages, vec![], "{name}");
        assert_eq!(status.gap, None, "{name}");
    }
}

fn has_own_lineage(status: &EtcdBackupStatus) -> bool {
    match (&status.lineage, &status.own_lineage) {
        (Some(lineage), Some(own)) => status.succeeded && own.id == *lineage,
        _ => false,
    }
}

/// The log still starts where it did, and restores a revision from each side of the upgrade.
async fn assert_log_goes_on(cluster: &Cluster<'_>, start_of_log: i64, old_revision: i64) {
    let latest = history::revision(&mut cluster.client().await).await;
    let status = cluster.space.logged_up_to(latest).await;
    assert_eq!(status.recoverable.unwrap().from_revision, start_of_log);
    for revision in [old_revision, latest] {
        let spec = json!({"backup": {"name": "log"}, "target": {"revision": revision}});
        let rehearsal = cluster.space.rehearse(spec).await;
        assert_eq!(rehearsal.restored_revision, Some(revision));
    }
}

/// Asks for a snapshot outside the schedule, and waits for it. `run` must be new each time.
async fn run_now(space: &Namespace, backup: &str, run: &str) {
    space.kubectl(&format!(
        "annotate --overwrite etcdbackup {backup} {RUN_ANNOTATION}={run}"
    ));
    let has_run = |status: &EtcdBackupStatus| status.last_request.as_deref() == Some(run);
    space.backup_when(backup, "the snapshot", has_run).await;
}

/// An EtcdBackup with a retention, and a schedule so slow that the test decides when it runs.
struct Scheduled<'a> {
    space: &'a Namespace,
    /// Also its path in the namespace's folder.
    name: &'static str,
    max_backups: usize,
}

impl Scheduled<'_> {
    /// `source` has the fields that say what is backed up.
    fn spec(&self, source: Value) -> Value {
        let mut spec = source;
        spec["storageType"] = json!("S3");
        spec["s3"] = bucket::location(self.space, self.name);
        spec["backupPolicy"] = json!({"schedule": "@yearly", "maxBackups": self.max_backups});
        spec
    }

    /// Applies it, and waits for its first snapshot.
    async fn start(&self, source: Value) {
        self.space
            .create("EtcdBackup", self.name, self.spec(source));
        self.space
            .backup_when(self.name, "a snapshot", |status| status.succeeded)
            .await;
    }

    /// The names of the snapshots on its path, without their manifests.
    async fn snapshots(&self) -> BTreeSet<String> {
        let keys = bucket::list(self.space, &format!("{}_v", self.name)).await;
        keys.into_iter()
            .filter(|key| !key.ends_with(".json"))
            .collect()
    }

    /// As many new snapshots as it keeps push out every one of `old`.
    async fn assert_prunes(&self, old: &BTreeSet<String>) {
        for run in 0..self.max_backups {
            run_now(self.space, self.name, &format!("after{run}")).await;
        }
        eventually(&format!("{} to be pruned", self.name), async || {
            let kept = self.snapshots().await;
            let is_pruned = kept.len() == self.max_backups && kept.is_disjoint(old);
            if is_pruned { Some(()) } else { None }
        })
        .await;
    }
}

/// What would change if a member's Pod were replaced, or its etcd restarted.
#[derive(Debug, PartialEq)]
struct MemberPod {
    name: String,
    uid: Option<String>,
    restarts: i32,
}

async fn members(space: &Namespace) -> Vec<MemberPod> {
    let pods = space.list::<Pod>().await;
    pods.iter()
        .filter(|pod| pod.labels().contains_key("etcd_node"))
        .map(|pod| MemberPod {
            name: pod.name_any(),
            uid: pod.uid(),
            restarts: restarts(pod),
        })
        .collect()
}

fn restarts(pod: &Pod) -> i32 {
    let Some(status) = &pod.status else {
        return 0;
    };
    let containers = status.container_statuses.iter().flatten();
    containers.map(|container| container.restart_count).sum()
}
