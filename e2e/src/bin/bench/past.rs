//! Reading the past: merging a log, the memory that takes, and a key's history.

use std::{fs, ops::RangeInclusive, path::Path};

use etcd_operator_api::version::DEFAULT_VERSION;
use etcd_operator_database::{Keyspace, Scope, Snapshot};
use etcd_operator_e2e::{
    Namespace, age, bucket,
    lone_etcd::{Etcd, read_snapshot},
    target,
};
use etcd_operator_etcd::{Access, Change, Client, Replay, Revision};
use etcd_operator_store::{self as store, Entries, Manifest, Packing, Store};
use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{RUNS, figures::Figures, logs::open_store, process::Process, timing::timed};

/// The argument with which this program measures one rewrite, in a process of its own.
pub const REWRITE: &str = "--rewrite";
const MILLION: i64 = 1_000_000;
/// What a log gets in one segment at a thousand writes a second.
const SEGMENT_REVISIONS: i64 = 1000;
const ORACLE_REVISIONS: i64 = 20_000;
const VALUE_BYTES: usize = 256;

pub async fn run(figures: &mut Figures) {
    let home = tempfile::tempdir_in("/var/tmp").unwrap();
    let etcd = Etcd::fresh(&DEFAULT_VERSION.to_string(), home.path()).await;
    let mut client = Client::new(&etcd.url, &Access::default()).await.unwrap();
    let empty = read_snapshot(&mut client).await;

    let log = revisions(2..=ORACLE_REVISIONS + 1);
    let mut replay = Replay::begin(&etcd.url).await.unwrap();
    let took = timed(async { replay.apply(&log, &[].into()).await.unwrap() }).await;
    let rate = ORACLE_REVISIONS as f64 / took.as_secs_f64();
    figures.add("Replay on a scratch etcd", rate, "revisions/s");
    drop(etcd);

    time_million_revisions(figures, &empty).await;
    for (size, value_bytes) in [("500 MB", 400), ("5 GB", 4900)] {
        let file = home.path().join("large");
        write_million_keys(&empty, value_bytes, &file);
        let program = std::env::current_exe().unwrap();
        let line = format!("{} {REWRITE} {}", program.display(), file.display());
        let peak = target::run(&line).trim().parse().unwrap();
        figures.memory(&format!("Rewriting a million keys in {size}"), peak);
    }
}

/// Reads a snapshot, writes it anew, and prints the peak memory.
pub fn rewrite(file: &Path) {
    load(file).save(&file.with_extension("new"), 0).unwrap();
    println!("{}", Process(std::process::id()).peak());
}

fn load(file: &Path) -> Keyspace {
    let snapshot = Snapshot::open_trusting(file).unwrap();
    Keyspace::load(snapshot, Scope::All, None, file.parent().unwrap()).unwrap()
}

/// 60 bytes, as in a Kubernetes.
fn key(nth: i64) -> String {
    format!(
        "/registry/configmaps/namespace-{:04}/some-config-map-{nth:08}",
        nth % 1000
    )
}

fn revision(number: i64, key: String, value: Option<Vec<u8>>) -> Revision {
    Revision {
        number,
        received_at: Timestamp::now().as_millisecond(),
        changes: vec![Change {
            key: key.into(),
            value: value.map(Into::into),
            lease: 0,
        }],
        ..Revision::default()
    }
}

/// Every fourth deletes the key that the one before it put. The puts are spread over 100,000 keys.
fn revisions(numbers: RangeInclusive<i64>) -> Vec<Revision> {
    let make = |number: i64| {
        if number % 4 == 0 {
            return revision(number, key((number - 1) % 100_000), None);
        }
        let mut value = vec![b'x'; VALUE_BYTES];
        fastrand::fill(&mut value[..VALUE_BYTES / 2]);
        revision(number, key(number % 100_000), Some(value))
    };
    numbers.map(make).collect()
}

fn write_million_keys(empty: &[u8], value_bytes: usize, file: &Path) {
    let base = file.with_extension("empty");
    fs::write(&base, empty).unwrap();
    let mut keyspace = load(&base);
    for number in 2..MILLION + 2 {
        let put = revision(number, key(number), Some(vec![1; value_bytes]));
        keyspace.apply(&put).unwrap();
    }
    keyspace.save(file, 0).unwrap();
}

/// Each whole, through the operator, with its Pod's start and the download.
async fn time_million_revisions(figures: &mut Figures, empty: &[u8]) {
    let space = Namespace::new().await;
    let s3 = bucket::location(&space, "million");
    let age_keys = age::key_pair("");
    store_backup(&open_store(&s3), &age_keys, empty).await;
    space.secret("aws", bucket::credentials());
    space.secret("age", age_keys);

    let history = format!(
        "history {} --location s3://{} --secret aws --endpoint {} --encryption-secret age",
        key(2),
        s3["path"].as_str().unwrap(),
        s3["endpoint"].as_str().unwrap()
    );
    let stage = async |revision: i64| {
        let spec = json!({
            "backupStorageType": "S3",
            "s3": s3,
            "encryption": {"secret": "age"},
            "target": {"revision": revision},
            "dryRun": true,
        });
        let name = format!("try-{}", fastrand::u32(..));
        let status = space.restore(&name, spec).await;
        assert_eq!(status.restored_revision, Some(revision));
    };
    for _ in 0..RUNS {
        let without_log = timed(stage(1)).await;
        let with_log = timed(stage(MILLION + 1)).await;
        figures.time("Staging an empty snapshot", without_log);
        figures.time("Staging that and a million revisions", with_log);
        let rate = MILLION as f64 / with_log.saturating_sub(without_log).as_secs_f64();
        figures.add("Replay, from that difference", rate, "revisions/s");

        let ask = async { assert_eq!(space.plugin_output(&history).lines().count(), 11) };
        figures.time("One key's history in those", timed(ask).await);
    }
}

/// A continuous backup of an empty snapshot and a million revisions, compressed and encrypted.
async fn store_backup(store: &Store, age_keys: &Value, empty: &[u8]) {
    let recipients = age_keys["recipients"].as_str().unwrap();
    let entries = Entries::from([("recipients".to_owned(), recipients.into())]);
    let packing = Packing::encrypting(true, "age", &entries).unwrap();
    let taken_at = Timestamp::now();
    let log = store::lineage_log_name(taken_at, 1, "million", 0);
    let key = store::Snapshot::key_for(&store.key, 1, taken_at, &Packing::default());
    let manifest = Manifest {
        format: Manifest::FORMAT,
        size: empty.len() as u64,
        sha256: hex::encode(Sha256::digest(empty)),
        revision: 1,
        taken_at,
        log: Some(log.clone()),
        lineage: Some("million".into()),
        arrival: Some(1),
        ..Manifest::default()
    };
    let manifest = serde_json::to_vec(&manifest).unwrap();
    let manifest_key = format!("{key}.manifest.json");
    store.put(&manifest_key, manifest.into()).await.unwrap();
    store.put(&key, empty.to_vec().into()).await.unwrap();
    for first in (2..MILLION + 2).step_by(SEGMENT_REVISIONS as usize) {
        let segment = revisions(first..=first + SEGMENT_REVISIONS - 1);
        store.append(&log, &segment, &packing).await.unwrap();
    }
}
