//! Logs under strain: a mass deletion, a store that is away, and a month of segments.

use std::time::{Duration, Instant};

use etcd_client::DeleteOptions;
use etcd_operator_api::{EtcdBackup, location::Location, names::BACKUP_OPERATOR};
use etcd_operator_e2e::{
    Namespace, backups::continuous, bucket, history, lab, minio::Minio, target,
};
use etcd_operator_store::{
    Ambient, Head, Manifest, Packing, Position, SEGMENTS_PER_MERGE, Snapshot, Store, Target, Whose,
};
use futures::StreamExt;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::{
    RUNS,
    figures::{Figures, timed, until},
    process::Process,
};

const DELETED_KEYS: usize = 300_000;
const LOGS: usize = 200;
const OUTAGE: Duration = Duration::from_secs(300);
/// Each log then has 6 MB to hold, and all together more than twice the memory limit.
const BYTES_A_SECOND: usize = 20_000;
const MONTH_SECONDS: i64 = 30 * 86_400;
/// What a busy log calls for.
const SEGMENTS_PER_SNAPSHOT: i64 = 10_000;

pub async fn run(figures: &mut Figures) {
    time_mass_deletions(figures).await;
    time_month_of_log(figures).await;
}

async fn time_mass_deletions(figures: &mut Figures) {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 1})).await;
    space
        .start_log(continuous(bucket::location(&space, "log")))
        .await;
    let operator = Process::of(BACKUP_OPERATOR);
    for _ in 0..RUNS {
        cluster.fill_with_keys("short/", DELETED_KEYS).await;
        cluster.all_logged().await;
        operator.forget_peak();
        let deletion = cluster
            .client()
            .await
            .delete("short/", Some(DeleteOptions::new().with_prefix()))
            .await
            .unwrap();
        let name = format!("/{:019}-", deletion.header().unwrap().revision());
        let is_logged = async || {
            bucket::list(&space, "log.log/")
                .await
                .iter()
                .any(|key| key.contains(&name))
        };
        figures.time(
            "One deletion of 300,000 keys, acknowledged to in the bucket",
            timed(until("the segment", is_logged)).await,
        );
        figures.add(
            "That deletion, the operator's peak memory",
            operator.peak(),
            "MiB",
        );
    }
}

/// The objects have their real names and no contents, which listing and selecting do not read.
async fn time_month_of_log(figures: &mut Figures) {
    let space = Namespace::new().await;
    let s3 = bucket::location(&space, "month");
    let secret = [(
        "credentials".to_owned(),
        bucket::credentials()["credentials"]
            .as_str()
            .unwrap()
            .into(),
    )]
    .into();
    let store = Store::open(
        &Location::S3(serde_json::from_value(s3.clone()).unwrap()),
        &secret,
        &Ambient::default(),
    )
    .unwrap();
    let start = Timestamp::now() - SignedDuration::from_secs(MONTH_SECONDS);
    let at = |revision: i64| Position {
        revision,
        time: start + SignedDuration::from_secs(revision),
    };
    let log = etcd_operator_store::lineage_log_name(start, 1, "month", 0);

    let mut objects = Vec::new();
    let span = SEGMENTS_PER_MERGE as i64;
    for last in (span..=MONTH_SECONDS).step_by(SEGMENTS_PER_MERGE) {
        let name = etcd_operator_store::SegmentName {
            first: last - span + 1,
            last: at(last),
        };
        objects.push((
            name.key(&store.key, &log).replace(".segment", ".merged"),
            vec![],
        ));
    }
    for revision in (1..MONTH_SECONDS).step_by(SEGMENTS_PER_SNAPSHOT as usize) {
        let key = Snapshot::key_for(&store.key, revision, at(revision).time, &Packing::default());
        let manifest = Manifest {
            format: Manifest::FORMAT,
            sha256: "unread".into(),
            revision,
            taken_at: at(revision).time,
            log: Some(log.clone()),
            lineage: Some("month".into()),
            arrival: Some(1),
            ..Manifest::default()
        };
        objects.push((
            format!("{key}.manifest.json"),
            serde_json::to_vec(&manifest).unwrap(),
        ));
        objects.push((key, vec![]));
    }
    figures.add("30 days of a busy log", objects.len() as f64, "objects");
    let put = async |(key, bytes): (String, Vec<u8>)| store.put(&key, bytes.into()).await.unwrap();
    futures::stream::iter(objects)
        .for_each_concurrent(16, put)
        .await;
    store
        .put_head(
            &log,
            &Head {
                end: at(MONTH_SECONDS),
                lineage: None,
                writer: None,
                keys: None,
            },
        )
        .await
        .unwrap();

    space.secret("aws", bucket::credentials());
    let from = format!(
        "--from s3://{} --secret aws --endpoint {}",
        s3["path"].as_str().unwrap(),
        s3["endpoint"].as_str().unwrap()
    );
    for _ in 0..RUNS {
        for (point, target) in [
            ("the latest", Target::Latest),
            ("a time on its first day", Target::Time(at(9000).time)),
        ] {
            let select = async {
                let catalog = store.survey(None).await.unwrap();
                assert!(
                    store
                        .select_in(&catalog, &Whose::default(), Some(target))
                        .await
                        .unwrap()
                        .chain
                        .is_some()
                );
            };
            figures.time(
                &format!("Listing those and selecting {point}"),
                timed(select).await,
            );
        }
        let list = async {
            assert!(
                space
                    .plugin_output(&format!("backups {from}"))
                    .contains("month")
            )
        };
        figures.time(
            "`kubectl etcd backups --from` on that path",
            timed(list).await,
        );
    }
}

/// One run, since it takes ten minutes.
pub async fn run_outage(figures: &mut Figures) {
    let space = Namespace::new().await;
    let mut minio = Minio::new(lab::hub(), false).await;
    let cluster = space.cluster(json!({"size": 1})).await;
    space.secret("own", minio.secret());
    let backup = |nth| {
        Namespace::manifest(
            "EtcdBackup",
            &format!("b{nth}"),
            continuous(minio.location(&format!("b{nth}"))),
        )
    };
    space.apply(&json!({"apiVersion": "v1", "kind": "List", "items": (0..LOGS).map(backup).collect::<Vec<_>>()}));
    let all_have = async |revision: i64| {
        tokio::time::sleep(Duration::from_secs(2)).await;
        let statuses = space
            .list::<EtcdBackup>()
            .await
            .into_iter()
            .filter_map(|backup| backup.status);
        let whole = statuses
            .filter(|status| status.succeeded && status.gap.is_none())
            .filter_map(|status| status.recoverable);
        whole
            .filter(|range| range.from_revision == 1 && range.to_revision >= revision)
            .count()
            == LOGS
    };
    until("every log to begin", async || all_have(1).await).await;
    let operator = Process::of(BACKUP_OPERATOR);
    figures.add("200 idle logs, memory", operator.resident(), "MiB");
    operator.forget_peak();

    minio.stop();
    let mut client = cluster.client().await;
    let stopped = Instant::now();
    while stopped.elapsed() < OUTAGE {
        let mut value = vec![0; BYTES_A_SECOND];
        fastrand::fill(&mut value);
        client.put("key", value, None).await.unwrap();
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    figures.add(
        "200 logs with the store away for 5 minutes, peak memory",
        operator.peak(),
        "MiB",
    );
    minio.start().await;
    let revision = history::revision(&mut client).await;
    figures.time(
        "The store back, to all 200 caught up with no gap",
        timed(until("all to catch up", async || all_have(revision).await)).await,
    );
    figures.add("Peak memory with that catching up", operator.peak(), "MiB");
    assert_eq!(
        target::pod_fields(BACKUP_OPERATOR, ".status.containerStatuses[0].restartCount"),
        ["0"]
    );
    space.kubectl("delete etcdbackup --all --wait=false");
}
