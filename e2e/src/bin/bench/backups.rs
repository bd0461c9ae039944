//! Backups and restores of a large database, beside etcd's own tools.

use std::time::{Duration, Instant};

use etcd_operator_api::{names::BACKUP_OPERATOR, version::DEFAULT_VERSION};
use etcd_operator_e2e::{Cluster, Namespace, age, bucket, daemon::tool, target};
use futures::StreamExt;
use serde_json::{Value, json};

use crate::{
    RUNS,
    figures::{Figures, timed},
    load::{Pulse, fill},
    process::Process,
};

const VALUE_BYTES: usize = 100_000;
const REVISIONS: usize = 100_000;
const LOAD_SECONDS: u32 = 15;
const WRITES_A_SECOND: u32 = 1000;

async fn filled(space: &Namespace, size: usize, megabytes: usize) -> Cluster<'_> {
    space.secret("aws", bucket::credentials());
    space.secret("age", age::key_pair(""));
    let cluster = space
        .cluster(json!({"size": size, "etcd": {"quotaBackendBytes": "8Gi"}}))
        .await;
    fill(
        &cluster.client().await,
        "data",
        megabytes * 1_000_000 / VALUE_BYTES,
        VALUE_BYTES,
    )
    .await;
    cluster
}

async fn back_up(space: &Namespace, name: &str, continuous: Value) {
    let spec = json!({
        "etcdCluster": {"name": "main"}, "storageType": "S3", "s3": bucket::location(space, name),
        "compression": "zstd", "encryption": {"secret": "age"}, "continuous": continuous,
    });
    space.create("EtcdBackup", name, spec);
    space
        .backup_when(name, "the backup", |status| status.succeeded)
        .await;
}

async fn time_backup(figures: &mut Figures, space: &Namespace, size: &str) {
    let operator = Process::of(BACKUP_OPERATOR);
    space.kubectl("delete etcdbackup --all");
    operator.forget_peak();
    let mut took = Duration::ZERO;
    let cores = operator
        .cores_during(async { took = timed(back_up(space, "one", Value::Null)).await })
        .await;
    figures.time(&format!("Backup of {size}"), took);
    figures.time(
        &format!("Backup of {size}, the operator's CPU time"),
        took.mul_f64(cores),
    );
    figures.add(
        &format!("Backup of {size}, peak memory"),
        operator.peak(),
        "MiB",
    );
}

async fn stage(space: &Namespace, backup: &str) -> Duration {
    let spec = json!({"backup": {"name": backup}, "dryRun": true});
    let took =
        timed(async { assert!(space.restore("try", spec).await.restored_revision.is_some()) })
            .await;
    space.kubectl("delete etcdrestore try --cascade=foreground");
    took
}

pub async fn run(figures: &mut Figures) {
    let space = Namespace::new().await;
    let (cluster, folder) = (
        filled(&space, 3, 500).await,
        tempfile::tempdir_in("/var/tmp").unwrap(),
    );
    let (at, tools, url) = (
        folder.path().display(),
        tool(&format!("etcd/{DEFAULT_VERSION}")),
        cluster.client_url().await,
    );
    for nth in 0..RUNS {
        let baseline = |line: String| timed(async move { target::run(&line) });
        figures.time(
            "etcdctl snapshot save of 500 MB",
            baseline(format!(
                "{tools}/etcdctl --endpoints {url} snapshot save {at}/db"
            ))
            .await,
        );
        figures.time(
            "etcdutl snapshot restore of 500 MB",
            baseline(format!(
                "{tools}/etcdutl snapshot restore {at}/db --data-dir {at}/{nth}"
            ))
            .await,
        );
        time_backup(figures, &space, "500 MB").await;
    }
    back_up(&space, "log", json!({})).await;
    fill(&cluster.client().await, "change", REVISIONS, 1000).await;
    let last = cluster
        .client()
        .await
        .status()
        .await
        .unwrap()
        .header()
        .unwrap()
        .revision();
    space
        .backup_when("log", "the log", |it| {
            it.recoverable
                .as_ref()
                .is_some_and(|it| it.to_revision >= last)
        })
        .await;
    for _ in 0..RUNS {
        let (alone, replayed) = (stage(&space, "one").await, stage(&space, "log").await);
        figures.time("Staging 500 MB", alone);
        figures.time("Staging 500 MB and 100,000 revisions", replayed);
        figures.add(
            "Replay, from that difference",
            REVISIONS as f64 / (replayed - alone).as_secs_f64(),
            "revisions/s",
        );
    }
    for _ in 0..RUNS {
        figures.time(
            "Acknowledged to in the bucket, p99 at 1,000 writes a second",
            exposure(&cluster).await,
        );
    }
    space.kubectl("delete etcdbackup log");
    let pulse = Pulse::start(url);
    for attempt in 0..RUNS {
        let spec =
            json!({"etcdCluster": {"name": "main"}, "backup": {"name": "one"}, "attempt": attempt});
        let restore = async { assert!(space.restore("main", spec).await.succeeded) };
        figures.time(
            "Write outage of a restore of 500 MB",
            pulse.longest_gap_in(restore).await,
        );
        cluster.ready().await;
    }
}

pub async fn run_large(figures: &mut Figures) {
    let space = Namespace::new().await;
    filled(&space, 1, 5000).await;
    for _ in 0..RUNS {
        time_backup(figures, &space, "5 GB").await;
    }
}

/// A segment's name starts with its last revision.
async fn exposure(cluster: &Cluster<'_>) -> Duration {
    let (client, started) = (cluster.client().await, tokio::time::Instant::now());
    let write = |nth: u32| {
        let mut client = client.kv_client();
        async move {
            tokio::time::sleep_until(started + Duration::from_secs(1) * nth / WRITES_A_SECOND)
                .await;
            let answer = client
                .put(format!("paced{}", nth % 100), [0; 100], None)
                .await
                .unwrap();
            (answer.header().unwrap().revision(), Instant::now())
        }
    };
    let watch = async {
        let mut sightings = Vec::new();
        while started.elapsed().as_secs() < (LOAD_SECONDS + 5).into() {
            let keys = bucket::list(cluster.space, "log.log/").await;
            let last = |key: &String| {
                key.rsplit('/')
                    .next()?
                    .split('-')
                    .next()?
                    .parse::<i64>()
                    .ok()
            };
            sightings.push((
                keys.iter().filter_map(last).max().unwrap_or(0),
                Instant::now(),
            ));
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        sightings
    };
    let writes = futures::stream::iter(0..LOAD_SECONDS * WRITES_A_SECOND)
        .map(write)
        .buffer_unordered(256)
        .collect::<Vec<_>>();
    let (written, sightings) = tokio::join!(writes, watch);
    let delay = |(revision, at): &(i64, Instant)| {
        sightings
            .iter()
            .find(|it| it.0 >= *revision)
            .expect("the load kept its pace")
            .1
            - *at
    };
    let mut delays: Vec<_> = written.iter().map(delay).collect();
    delays.sort();
    delays[delays.len() * 99 / 100]
}
