//! A restore equals its source at the target, for random histories on real etcd.

use std::{fs, time::Duration};

use etcd_client::PutOptions;
use etcd_operator_e2e::{
    age,
    history::{Entry, History, revision, state_at},
    lone_etcd::{Etcd, read_snapshot},
    minio::Minio,
    target,
};
use etcd_operator_etcd::{Access, Change, Client, Received, Revision, Watch};
use etcd_operator_store::{Manifest, Packing, Position, Snapshot, Store, Target, log_name};
use jiff::Timestamp;
use serde_json::json;

use crate::{
    staging::{Backup, stage},
    support::{LOOPBACK, entries, list, location, manifest, open, seed, upload},
};

#[tokio::test]
async fn on_etcd_3_4() {
    restores_exactly("3.4.23").await;
}

#[tokio::test]
async fn on_etcd_3_5() {
    restores_exactly("3.5.37").await;
}

#[tokio::test]
async fn on_etcd_3_6() {
    restores_exactly("3.6.18").await;
}

#[tokio::test]
async fn on_etcd_3_7() {
    restores_exactly("3.7.5").await;
}

async fn restores_exactly(version: &str) {
    let minio = Minio::new(LOOPBACK, false).await;
    let age_keys = age::key_pair("");
    let home = tempfile::tempdir().unwrap();
    let location = location("S3", minio.location("etcd"));
    let packing = Packing::encrypting(true, "keys", &entries(&age_keys)).unwrap();
    let store = open(&location, &minio.secret());
    let mut source = Etcd::fresh(version, home.path()).await;
    let mut history = History::new(seed());
    let mut recorder = Recorder::start(&mut source, &store, &packing).await;

    let first = write_and_record(&mut source, &mut history, &mut recorder).await;
    let last = recorder.logged_up_to;

    let backup = Backup {
        location: &location,
        credentials: &minio.secret(),
        age_keys: &age_keys,
    };
    let mut targets: Vec<_> = (0..4).map(|_| history.random.i64(first..last)).collect();
    targets.extend([first, last]);
    for target in targets {
        assert_restore_equals_source(version, &backup, &mut source, target).await;
    }

    let damaged = damage_last_object(&store, &recorder.log).await;
    let why = stage(version, &backup, Target::Latest).await.err().unwrap();
    assert!(
        why.contains(&damaged) && why.contains("can be restored up to revision"),
        "{why}"
    );
}

/// Six rounds of random writes, with two snapshots. Returns the first revision that can be
/// restored.
async fn write_and_record(
    source: &mut Etcd,
    history: &mut History,
    recorder: &mut Recorder<'_>,
) -> i64 {
    let mut first_restorable = None;
    for round in 0..6 {
        let before_round = revision(&mut source.client).await;
        for _ in 0..150 {
            history.step(&mut source.client).await;
        }
        match round {
            // Its name and manifest say less than it holds, as when writes go on meanwhile.
            0 | 3 => {
                let at_most = recorder.store_snapshot(source, before_round).await;
                first_restorable.get_or_insert(at_most);
            }
            4 => History::fill_and_sweep(&mut source.client, 6000).await,
            // The short leases expire.
            _ => tokio::time::sleep(Duration::from_millis(1700)).await,
        }
        let after_round = revision(&mut source.client).await;
        recorder.log_up_to(after_round, &mut history.random).await;
    }
    first_restorable.unwrap()
}

/// Does a continuous backup's work, one step at a time.
struct Recorder<'a> {
    watch: Watch,
    reader: Client,
    store: &'a Store,
    packing: &'a Packing,
    log: String,
    logged_up_to: i64,
}

impl<'a> Recorder<'a> {
    async fn start(source: &mut Etcd, store: &'a Store, packing: &'a Packing) -> Self {
        let reader = Client::new(&source.url, &Access::default()).await.unwrap();
        let log = log_name(Timestamp::now(), 1);
        let logged_up_to = revision(&mut source.client).await;
        let watch = reader.watch_after(logged_up_to).await.unwrap();
        Self {
            watch,
            reader,
            store,
            packing,
            log,
            logged_up_to,
        }
    }

    /// Names the snapshot after the revision `at_least`. Returns the one that it holds at most.
    async fn store_snapshot(&mut self, source: &mut Etcd, at_least: i64) -> i64 {
        let bytes = read_snapshot(&mut self.reader).await;
        let at_most = Position {
            revision: revision(&mut source.client).await,
            time: Timestamp::now(),
        };
        let key = Snapshot::key_for("etcd", at_least, at_most.time, self.packing);
        let manifest = Manifest {
            revision: at_least,
            ..manifest(at_most, Some(&self.log))
        };
        upload(self.store, &key, &bytes, self.packing, manifest)
            .await
            .unwrap();
        at_most.revision
    }

    /// Stores segments of random lengths.
    async fn log_up_to(&mut self, end: i64, random: &mut fastrand::Rng) {
        while self.logged_up_to < end {
            let received = self.watch.receive(Duration::from_secs(60)).await.unwrap();
            let Received::Revisions(revisions) = received else {
                panic!("no changes")
            };
            for segment in revisions.chunks(random.usize(1..40)) {
                self.store
                    .append(&self.log, segment, self.packing)
                    .await
                    .unwrap();
            }
            if let Some(last) = revisions.last() {
                self.logged_up_to = last.number;
            }
        }
    }
}

async fn assert_restore_equals_source(
    version: &str,
    backup: &Backup<'_>,
    source: &mut Etcd,
    target: i64,
) {
    let mut staged = stage(version, backup, Target::Revision(target))
        .await
        .unwrap();
    let expected = state_at(&source.client, target).await;
    assert!(staged.revision == target, "at {target}");
    let restored = state_at(&staged.etcd.client, target).await;
    assert!(restored == expected, "at {target}");

    for lease in expected.iter().map(lease_of).filter(|lease| *lease != 0) {
        let granted = granted_ttl(source, lease).await;
        // A short lease may have expired by now, and a revoked one is gone.
        if granted >= 600 {
            assert_eq!(granted_ttl(&mut staged.etcd, lease).await, granted);
        }
    }
}

fn lease_of((.., lease): &Entry) -> i64 {
    *lease
}

async fn granted_ttl(etcd: &mut Etcd, lease: i64) -> i64 {
    let response = etcd.client.lease_time_to_live(lease, None).await.unwrap();
    response.granted_ttl()
}

/// Flips one bit in the log, and returns the key of the object that it is in.
async fn damage_last_object(store: &Store, log: &str) -> String {
    let key = list(store, format!("etcd.log/{log}/")).await.pop().unwrap();
    let mut bytes = store.read(&key, usize::MAX).await.unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    store.put(&key, bytes.into()).await.unwrap();
    key
}

#[tokio::test]
async fn short_leases_keep_their_keys_through_the_proof() {
    let minio = Minio::new(LOOPBACK, false).await;
    let age_keys = age::key_pair("");
    let home = tempfile::tempdir().unwrap();
    let location = location("S3", minio.location("etcd"));
    let plain = Packing::default();
    let store = open(&location, &minio.secret());
    let mut source = Etcd::fresh("3.6.18", home.path()).await;

    // One lease of two seconds is in the snapshot.
    let in_snapshot = source.client.lease_grant(2, None).await.unwrap().id();
    let leased = PutOptions::new().with_lease(in_snapshot);
    source.client.put("leased", "", Some(leased)).await.unwrap();
    let mut reader = Client::new(&source.url, &Access::default()).await.unwrap();
    let bytes = read_snapshot(&mut reader).await;
    let at_most = Position {
        revision: 2,
        time: Timestamp::now(),
    };
    let key = Snapshot::key_for("etcd", 2, at_most.time, &plain);
    upload(&store, &key, &bytes, &plain, manifest(at_most, Some("log")))
        .await
        .unwrap();

    // Another is at the start of a long log.
    let in_log = 7;
    let mut revisions = vec![Revision {
        lease_ttls: [(in_log, 2)].into(),
        ..put(3, "leased later", in_log)
    }];
    revisions.extend((4..6000).map(|number| put(number, "busy", 0)));
    store.append("log", &revisions, &plain).await.unwrap();

    let backup = Backup {
        location: &location,
        credentials: &minio.secret(),
        age_keys: &age_keys,
    };
    let staged = stage("3.6.18", &backup, Target::Latest).await.unwrap();
    let restored = state_at(&staged.etcd.client, 5999).await;
    let leases: Vec<_> = restored.iter().map(lease_of).collect();
    assert_eq!(staged.revision, 5999);
    assert_eq!(leases, [0, in_snapshot, in_log]);
}

/// A revision that writes one key, with an empty value.
fn put(number: i64, key: &'static str, lease: i64) -> Revision {
    Revision {
        number,
        changes: vec![Change {
            key: key.into(),
            value: Some("".into()),
            lease,
        }],
        ..Default::default()
    }
}

#[tokio::test]
async fn format_1_is_restored_by_every_release() {
    let states = restore_fixture("format-1.tar", &[Target::Revision(4), Target::Latest]).await;
    assert_eq!(
        states,
        [
            ["a=2 2 4 2 false", "b=1 3 3 1 false"],
            ["a=2 2 4 2 false", "c=1 6 6 1 true"]
        ]
    );
}

/// One key was written 135 times, a segment each, and the first 128 are merged.
#[tokio::test]
async fn format_2_is_restored_by_every_release() {
    let states = restore_fixture("format-2.tar", &[Target::Revision(51), Target::Latest]).await;
    assert_eq!(states, [["a=50 2 51 50 false"], ["a=135 2 136 135 false"]]);
}

/// Puts a stored release's objects into a store, and restores them to each target. Returns the
/// keys of each, as [`describe`] has them.
async fn restore_fixture(archive: &str, targets: &[Target]) -> Vec<Vec<String>> {
    let minio = Minio::new(LOOPBACK, false).await;
    let files = tempfile::tempdir().unwrap();
    let location = location("S3", minio.location("fixture"));
    let store = open(&location, &minio.secret());
    let unpacked = target::run(&format!(
        "tar -xvf {}/tests/stores/{archive} -C {}",
        env!("CARGO_MANIFEST_DIR"),
        files.path().display()
    ));
    for name in unpacked.lines().filter(|name| !name.ends_with('/')) {
        let bytes = fs::read(files.path().join(name)).unwrap();
        store.put(name, bytes.into()).await.unwrap();
    }

    let identity = fs::read_to_string(files.path().join("identity")).unwrap();
    let backup = Backup {
        location: &location,
        credentials: &minio.secret(),
        age_keys: &json!({"identity": identity}),
    };
    let mut states = Vec::new();
    for target in targets {
        let staged = stage("3.6.18", &backup, *target).await.unwrap();
        let restored = state_at(&staged.etcd.client, staged.revision).await;
        states.push(restored.into_iter().map(describe).collect());
    }
    states
}

fn describe((key, value, create_revision, mod_revision, version, lease): Entry) -> String {
    let key = String::from_utf8(key).unwrap();
    let value = String::from_utf8(value).unwrap();
    let has_lease = lease != 0;
    format!("{key}={value} {create_revision} {mod_revision} {version} {has_lease}")
}
