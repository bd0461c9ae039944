//! Logs under strain: a mass deletion, a store that is away, and a month of segments.

use std::time::{Duration, Instant};

use etcd_client::{Client, DeleteOptions};
use etcd_operator_api::{EtcdBackup, location::Location, names::BACKUP_OPERATOR};
use etcd_operator_e2e::{
    Namespace, backups::continuous, bucket, history, lab, minio::Minio, target,
};
use etcd_operator_store::{
    Ambient, Entries, Head, Manifest, Packing, Position, SEGMENTS_PER_MERGE, SegmentName, Snapshot,
    Store, Target, Whose, lineage_log_name,
};
use futures::StreamExt;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    RUNS,
    figures::Figures,
    process::Process,
    timing::{timed, until},
};

const DELETED_KEYS: usize = 300_000;
const LOGS: usize = 200;
const OUTAGE: Duration = Duration::from_secs(300);
/// Each log then has 6 MB to hold, and all together more than twice the memory limit.
const BYTES_A_SECOND: usize = 20_000;
const MONTH_SECONDS: i64 = 30 * 86_400;
/// What a busy log calls for.
const SEGMENTS_PER_SNAPSHOT: i64 = 10_000;

/// The mass deletion and the month of segments. The outage is [`run_outage`].
pub async fn run(figures: &mut Figures) {
    time_mass_deletions(figures).await;
    time_month_of_log(figures).await;
}

async fn time_mass_deletions(figures: &mut Figures) {
    let space = Namespace::new().await;
    let cluster = space.cluster(json!({"size": 1})).await;
    let spec = continuous(bucket::location(&space, "log"));
    space.start_log(spec).await;
    let operator = Process::of(BACKUP_OPERATOR);
    for _ in 0..RUNS {
        cluster.fill_with_keys("short/", DELETED_KEYS).await;
        cluster.all_logged().await;
        operator.forget_peak();

        let revision = delete_prefix(cluster.client().await, "short/").await;
        let took = timed(segment_ending_at(&space, revision)).await;
        figures.time(
            "One deletion of 300,000 keys, acknowledged to in the bucket",
            took,
        );
        figures.memory("That deletion, the operator's peak memory", operator.peak());
    }
}

/// Returns the revision of the deletion.
async fn delete_prefix(mut client: Client, prefix: &str) -> i64 {
    let with_prefix = DeleteOptions::new().with_prefix();
    let response = client.delete(prefix, Some(with_prefix)).await.unwrap();
    response.header().unwrap().revision()
}

/// Waits until that segment of the EtcdBackup `log` is in the bucket.
async fn segment_ending_at(space: &Namespace, revision: i64) {
    let start_of_name = format!("/{revision:019}-");
    until("the segment", async || {
        let keys = bucket::list(space, "log.log/").await;
        keys.iter().any(|key| key.contains(&start_of_name))
    })
    .await;
}

async fn time_month_of_log(figures: &mut Figures) {
    let space = Namespace::new().await;
    let s3 = bucket::location(&space, "month");
    let store = open_store(&s3);
    let month = Month::until_now();

    let mut objects = month.merged_segments(&store.key);
    objects.extend(month.snapshots(&store.key));
    figures.add("30 days of a busy log", objects.len() as f64, "objects");
    let put = async |object: Object| store.put(&object.key, object.bytes.into()).await.unwrap();
    futures::stream::iter(objects)
        .for_each_concurrent(16, put)
        .await;
    store.put_head(&month.log, &month.head()).await.unwrap();

    space.secret("aws", bucket::credentials());
    let list_backups = format!(
        "backups --from s3://{} --secret aws --endpoint {}",
        s3["path"].as_str().unwrap(),
        s3["endpoint"].as_str().unwrap()
    );
    let on_first_day = Target::Time(month.position(9000).time);
    for _ in 0..RUNS {
        for (point, target) in [
            ("the latest", Target::Latest),
            ("a time on its first day", on_first_day),
        ] {
            let took = timed(survey_and_select(&store, target)).await;
            figures.time(&format!("Listing those and selecting {point}"), took);
        }
        let list = async { assert!(space.plugin_output(&list_backups).contains("month")) };
        let took = timed(list).await;
        figures.time("`kubectl etcd backups --from` on that path", took);
    }
}

/// `s3` is a `spec.s3` in the store under test.
pub fn open_store(s3: &Value) -> Store {
    let secret = bucket::credentials();
    let credentials = secret["credentials"].as_str().unwrap();
    let entries = Entries::from([("credentials".to_owned(), credentials.into())]);
    let location = Location::S3(serde_json::from_value(s3.clone()).unwrap());
    Store::open(&location, &entries, &Ambient::default()).unwrap()
}

async fn survey_and_select(store: &Store, target: Target) {
    let catalog = store.survey(None).await.unwrap();
    let selection = store
        .select_in(&catalog, &Whose::default(), Some(target))
        .await
        .unwrap();
    assert!(selection.chain.is_some());
}

/// Thirty days of a log that has one revision, and so one segment, each second.
///
/// Its objects have their real names and no contents, which listing and selecting do not read.
struct Month {
    start: Timestamp,
    log: String,
}

struct Object {
    key: String,
    bytes: Vec<u8>,
}

impl Object {
    fn empty(key: String) -> Self {
        Self { key, bytes: vec![] }
    }
}

impl Month {
    fn until_now() -> Self {
        let start = Timestamp::now() - SignedDuration::from_secs(MONTH_SECONDS);
        Self {
            start,
            log: lineage_log_name(start, 1, "month", 0),
        }
    }

    fn position(&self, revision: i64) -> Position {
        Position {
            revision,
            time: self.start + SignedDuration::from_secs(revision),
        }
    }

    fn merged_segments(&self, path: &str) -> Vec<Object> {
        let span = SEGMENTS_PER_MERGE as i64;
        let mut objects = Vec::new();
        for last in (span..=MONTH_SECONDS).step_by(SEGMENTS_PER_MERGE) {
            let name = SegmentName {
                first: last - span + 1,
                last: self.position(last),
            };
            let key = name.key(path, &self.log).replace(".segment", ".merged");
            objects.push(Object::empty(key));
        }
        objects
    }

    /// Each with its manifest, which is real.
    fn snapshots(&self, path: &str) -> Vec<Object> {
        let mut objects = Vec::new();
        for revision in (1..MONTH_SECONDS).step_by(SEGMENTS_PER_SNAPSHOT as usize) {
            let taken_at = self.position(revision).time;
            let key = Snapshot::key_for(path, revision, taken_at, &Packing::default());
            let manifest = Manifest {
                format: Manifest::FORMAT,
                sha256: "unread".into(),
                revision,
                taken_at,
                log: Some(self.log.clone()),
                lineage: Some("month".into()),
                arrival: Some(1),
                ..Manifest::default()
            };
            objects.push(Object {
                key: format!("{key}.manifest.json"),
                bytes: serde_json::to_vec(&manifest).unwrap(),
            });
            objects.push(Object::empty(key));
        }
        objects
    }

    fn head(&self) -> Head {
        Head {
            end: self.position(MONTH_SECONDS),
            lineage: None,
            writer: None,
            keys: None,
        }
    }
}

/// Stops the store under many logs. One run, since it takes ten minutes.
pub async fn run_outage(figures: &mut Figures) {
    let space = Namespace::new().await;
    let mut minio = Minio::new(lab::hub(), false).await;
    let cluster = space.cluster(json!({"size": 1})).await;
    space.secret("own", minio.secret());
    let backups: Vec<_> = (0..LOGS)
        .map(|nth| format!("b{nth}"))
        .map(|name| Namespace::manifest("EtcdBackup", &name, continuous(minio.location(&name))))
        .collect();
    space.apply(&json!({"apiVersion": "v1", "kind": "List", "items": backups}));
    all_logs_reach(&space, "every log to begin", 1).await;
    let operator = Process::of(BACKUP_OPERATOR);
    figures.memory("200 idle logs, memory", operator.resident());
    operator.forget_peak();

    minio.stop();
    let mut client = cluster.client().await;
    write_through_outage(&mut client).await;
    figures.memory(
        "200 logs with the store away for 5 minutes, peak memory",
        operator.peak(),
    );

    minio.start().await;
    let revision = history::revision(&mut client).await;
    let took = timed(all_logs_reach(&space, "all to catch up", revision)).await;
    figures.time("The store back, to all 200 caught up with no gap", took);
    figures.memory("Peak memory with that catching up", operator.peak());

    let restarts = target::pod_fields(BACKUP_OPERATOR, ".status.containerStatuses[0].restartCount");
    assert_eq!(restarts, ["0"]);
    space.kubectl("delete etcdbackup --all --wait=false");
}

async fn write_through_outage(client: &mut Client) {
    let stopped = Instant::now();
    while stopped.elapsed() < OUTAGE {
        let mut value = vec![0; BYTES_A_SECOND];
        fastrand::fill(&mut value);
        client.put("key", value, None).await.unwrap();
        sleep(Duration::from_secs(1)).await;
    }
}

/// Waits until every log can restore each revision from the first to this one.
async fn all_logs_reach(space: &Namespace, what: &str, revision: i64) {
    until(what, async || {
        sleep(Duration::from_secs(2)).await;
        let backups = space.list::<EtcdBackup>().await;
        let whole = backups.iter().filter(|backup| is_whole(backup, revision));
        whole.count() == LOGS
    })
    .await;
}

fn is_whole(backup: &EtcdBackup, up_to: i64) -> bool {
    let Some(status) = &backup.status else {
        return false;
    };
    let Some(range) = &status.recoverable else {
        return false;
    };
    let is_unbroken = status.succeeded && status.gap.is_none();
    is_unbroken && range.from_revision == 1 && range.to_revision >= up_to
}
