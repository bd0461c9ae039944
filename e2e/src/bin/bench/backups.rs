//! Backups and restores of a large database, beside etcd's own tools.

use std::{path::Path, time::Duration};

use etcd_client::DeleteOptions;
use etcd_operator_api::{
    backup::EtcdBackupStatus, names::BACKUP_OPERATOR, version::DEFAULT_VERSION,
};
use etcd_operator_e2e::{Cluster, Namespace, age, bucket, daemon::tool, target};
use serde_json::{Value, json};

use crate::{
    RUNS,
    figures::Figures,
    load::{Pulse, fill},
    process::Process,
    timing::timed,
};

const VALUE_BYTES: usize = 100_000;
const REVISIONS: usize = 100_000;
const UNDONE_KEYS: usize = 10_000;

/// With 500 MB: a backup, a continuous backup, staging each, an undo, and a restore in place.
pub async fn run(figures: &mut Figures) {
    let space = Namespace::new().await;
    let cluster = filled_cluster(&space, 3, 500).await;
    let folder = tempfile::tempdir_in("/var/tmp").unwrap();
    let tools = tool(&format!("etcd/{DEFAULT_VERSION}"));
    let url = cluster.client_url().await;
    for nth in 0..RUNS {
        time_etcd_tools(figures, &tools, &url, folder.path(), nth).await;
        time_backup(figures, &space, "500 MB").await;
    }

    log_many_revisions(&cluster).await;
    for _ in 0..RUNS {
        time_staging(figures, &space).await;
    }
    time_undos(figures, &cluster, url.clone()).await;
    space.kubectl("delete etcdbackup log");

    time_restores(figures, &cluster, url).await;
}

/// With 5 GB: only the backup.
pub async fn run_large(figures: &mut Figures) {
    let space = Namespace::new().await;
    filled_cluster(&space, 1, 5000).await;
    for _ in 0..RUNS {
        time_backup(figures, &space, "5 GB").await;
    }
}

/// A cluster that holds this much, and the Secrets that [`back_up`] needs.
pub async fn filled_cluster(space: &Namespace, size: usize, megabytes: usize) -> Cluster<'_> {
    space.secret("aws", bucket::credentials());
    space.secret("age", age::key_pair(""));
    let spec = json!({"size": size, "etcd": {"quotaBackendBytes": "8Gi"}});
    let cluster = space.cluster(spec).await;
    let keys = megabytes * 1_000_000 / VALUE_BYTES;
    fill(&cluster.client().await, "data", keys, VALUE_BYTES).await;
    cluster
}

async fn time_etcd_tools(figures: &mut Figures, tools: &str, url: &str, folder: &Path, nth: usize) {
    let folder = folder.display();

    let save = format!("{tools}/etcdctl --endpoints {url} snapshot save {folder}/db");
    let took = timed(async { target::run(&save) }).await;
    figures.time("etcdctl snapshot save of 500 MB", took);

    let restore = format!("{tools}/etcdutl snapshot restore {folder}/db --data-dir {folder}/{nth}");
    let took = timed(async { target::run(&restore) }).await;
    figures.time("etcdutl snapshot restore of 500 MB", took);
}

/// Compressed and encrypted. `continuous` is null for a single snapshot.
pub async fn back_up(space: &Namespace, name: &str, continuous: Value) {
    let spec = json!({
        "etcdCluster": {"name": "main"},
        "storageType": "S3",
        "s3": bucket::location(space, name),
        "compression": "zstd",
        "encryption": {"secret": "age"},
        "continuous": continuous,
    });
    space.create("EtcdBackup", name, spec);
    space
        .backup_when(name, "the backup", |status| status.succeeded)
        .await;
}

/// Leaves the EtcdBackup `one`.
async fn time_backup(figures: &mut Figures, space: &Namespace, size: &str) {
    let operator = Process::of(BACKUP_OPERATOR);
    space.kubectl("delete etcdbackup --all");
    operator.forget_peak();

    let mut took = Duration::ZERO;
    let backup = async { took = timed(back_up(space, "one", Value::Null)).await };
    let cores = operator.cores_during(backup).await;

    figures.time(&format!("Backup of {size}"), took);
    let cpu_time = took.mul_f64(cores);
    figures.time(
        &format!("Backup of {size}, the operator's CPU time"),
        cpu_time,
    );
    figures.memory(&format!("Backup of {size}, peak memory"), operator.peak());
}

/// Leaves the EtcdBackup `log`, with a snapshot and [`REVISIONS`] changes after it.
async fn log_many_revisions(cluster: &Cluster<'_>) {
    back_up(cluster.space, "log", json!({})).await;
    fill(&cluster.client().await, "change", REVISIONS, 1000).await;

    let etcd_status = cluster.client().await.status().await.unwrap();
    let last = etcd_status.header().unwrap().revision();
    let has_all = |status: &EtcdBackupStatus| {
        let range = status.recoverable.as_ref();
        range.is_some_and(|range| range.to_revision >= last)
    };
    cluster.space.backup_when("log", "the log", has_all).await;
}

async fn time_staging(figures: &mut Figures, space: &Namespace) {
    let snapshot_alone = time_dry_run(space, "one").await;
    let with_replay = time_dry_run(space, "log").await;
    figures.time("Staging 500 MB", snapshot_alone);
    figures.time("Staging 500 MB and 100,000 revisions", with_replay);
}

async fn time_dry_run(space: &Namespace, backup: &str) -> Duration {
    let spec = json!({"backup": {"name": backup}, "dryRun": true});
    let dry_run = async {
        let status = space.restore("try", spec).await;
        assert!(status.restored_revision.is_some());
    };
    let took = timed(dry_run).await;
    space.kubectl("delete etcdrestore try --cascade=foreground");
    took
}

/// The whole command, with its preview.
async fn time_undos(figures: &mut Figures, cluster: &Cluster<'_>, url: String) {
    let mut client = cluster.client().await;
    fill(&client, "undone/", UNDONE_KEYS, 1000).await;
    let before = cluster.all_logged().await;
    let pulse = Pulse::start(url);
    for _ in 0..RUNS {
        let by_prefix = DeleteOptions::new().with_prefix();
        client.delete("undone/", Some(by_prefix)).await.unwrap();

        let line = format!("undo --prefix undone/ --to {before} --yes");
        let undo = async {
            let output = cluster.space.plugin_output(&line);
            assert!(output.starts_with(&format!("{UNDONE_KEYS} keys created")));
        };
        let timed_undo = async { figures.time("Undo of 10,000 keys", timed(undo).await) };
        let gap = pulse.longest_gap_in(timed_undo).await;
        figures.time("The longest write gap in that undo", gap);
    }
}

async fn time_restores(figures: &mut Figures, cluster: &Cluster<'_>, url: String) {
    let pulse = Pulse::start(url);
    for attempt in 0..RUNS {
        let spec = json!({
            "etcdCluster": {"name": "main"},
            "backup": {"name": "one"},
            "attempt": attempt,
        });
        let restore = async { assert!(cluster.space.restore("main", spec).await.succeeded) };
        let outage = pulse.longest_gap_in(restore).await;
        figures.time("Write outage of a restore of 500 MB", outage);
        cluster.ready().await;
    }
}
