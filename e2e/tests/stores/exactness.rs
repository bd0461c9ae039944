//! A restore equals its source at the target, for random histories on real etcd.

use std::time::Duration;

use etcd_client::PutOptions;
use etcd_operator_e2e::{
    age,
    history::{Entry, History, revision, state_at},
    minio::Minio,
    target,
};
use etcd_operator_etcd::{Access, Client, Received};
use etcd_operator_store::{Manifest, Packing, Position, Snapshot, Target, log_name};
use futures::TryStreamExt;
use jiff::Timestamp;
use serde_json::json;

use crate::{
    LOOPBACK,
    contract::{manifest, upload},
    entries, location, open,
    staging::{Etcd, stage},
};

async fn restores_exactly(version: &str) {
    let seed = std::env::var("SEED").map_or(fastrand::u64(..), |seed| seed.parse().unwrap());
    println!("SEED={seed}");
    let (minio, pair, home) = (
        Minio::new(LOOPBACK, false).await,
        age::key_pair(""),
        tempfile::tempdir().unwrap(),
    );
    let (location, packing) = (
        location("S3", minio.location("etcd")),
        Packing::encrypting(true, "keys", &entries(&pair)).unwrap(),
    );
    let (store, mut source, mut history) = (
        open(&location, &minio.secret()),
        Etcd::fresh(version, home.path()).await,
        History::new(seed),
    );
    let (mut reader, log) = (
        Client::new(&source.url, &Access::default()).await.unwrap(),
        log_name(Timestamp::now(), 1),
    );
    let mut last = revision(&mut source.client).await;
    let mut watch = reader.watch_after(last).await.unwrap();

    let mut first = None;
    for round in 0..6 {
        let least = revision(&mut source.client).await;
        for _ in 0..150 {
            history.step(&mut source.client).await;
        }
        match round {
            // Its name and manifest say less than it holds, as when writes go on meanwhile.
            0 | 3 => {
                let bytes: Vec<_> = reader
                    .snapshot()
                    .await
                    .unwrap()
                    .try_collect()
                    .await
                    .unwrap();
                let at_most = Position {
                    revision: revision(&mut source.client).await,
                    time: Timestamp::now(),
                };
                let (key, described) = (
                    Snapshot::key_for("etcd", least, at_most.time, &packing),
                    manifest(at_most, Some(&log)),
                );
                upload(
                    &store,
                    &key,
                    &bytes.concat(),
                    &packing,
                    Manifest {
                        revision: least,
                        ..described
                    },
                )
                .await
                .unwrap();
                first.get_or_insert(at_most.revision);
            }
            4 => History::fill_and_sweep(&mut source.client, 6000).await,
            // The short leases expire.
            _ => tokio::time::sleep(Duration::from_millis(1700)).await,
        }
        let end = revision(&mut source.client).await;
        while last < end {
            let Received::Revisions(revisions) =
                watch.receive(Duration::from_secs(60)).await.unwrap()
            else {
                panic!("no changes")
            };
            for segment in revisions.chunks(history.random.usize(1..40)) {
                store.append(&log, segment, &packing).await.unwrap();
            }
            last = revisions.last().map_or(last, |it| it.number);
        }
    }

    let mut targets: Vec<_> = (0..4)
        .map(|_| history.random.i64(first.unwrap()..last))
        .collect();
    targets.extend([first.unwrap(), last]);
    for target in targets {
        let mut staged = stage(
            version,
            &location,
            [&minio.secret(), &pair],
            Target::Revision(target),
        )
        .await
        .unwrap();
        let expected = state_at(&source.client, target).await;
        assert!(
            staged.revision == target && state_at(&staged.etcd.client, target).await == expected,
            "at {target}"
        );
        for lease in expected
            .iter()
            .map(|entry| entry.5)
            .filter(|lease| *lease != 0)
        {
            let granted = source
                .client
                .lease_time_to_live(lease, None)
                .await
                .unwrap()
                .granted_ttl();
            assert!(
                granted < 600
                    || staged
                        .etcd
                        .client
                        .lease_time_to_live(lease, None)
                        .await
                        .unwrap()
                        .granted_ttl()
                        == granted
            );
        }
    }

    let key = store
        .list(format!("etcd.log/{log}/"), None)
        .try_collect::<Vec<_>>()
        .await
        .unwrap()
        .pop()
        .unwrap();
    let mut bytes = store.read(&key, usize::MAX).await.unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    store.put(&key, bytes.into()).await.unwrap();
    let why = stage(version, &location, [&minio.secret(), &pair], Target::Latest)
        .await
        .err()
        .unwrap();
    assert!(
        why.contains(&key) && why.contains("can be restored up to revision"),
        "{why}"
    );
}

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

#[tokio::test]
async fn leases_that_are_shorter_than_the_replay_outlive_it() {
    let (minio, pair, home) = (
        Minio::new(LOOPBACK, false).await,
        age::key_pair(""),
        tempfile::tempdir().unwrap(),
    );
    let (location, plain) = (location("S3", minio.location("etcd")), Packing::default());
    let (store, mut source) = (
        open(&location, &minio.secret()),
        Etcd::fresh("3.6.18", home.path()).await,
    );
    let lease = source.client.lease_grant(2, None).await.unwrap().id();
    source
        .client
        .put("leased", "", Some(PutOptions::new().with_lease(lease)))
        .await
        .unwrap();
    let mut reader = Client::new(&source.url, &Access::default()).await.unwrap();
    let (bytes, at_most): (Vec<_>, _) = (
        reader
            .snapshot()
            .await
            .unwrap()
            .try_collect()
            .await
            .unwrap(),
        Position {
            revision: 2,
            time: Timestamp::now(),
        },
    );
    upload(
        &store,
        &Snapshot::key_for("etcd", 2, at_most.time, &plain),
        &bytes.concat(),
        &plain,
        manifest(at_most, Some("log")),
    )
    .await
    .unwrap();
    let changes = |key: &'static str, lease| {
        vec![etcd_operator_etcd::Change {
            key: key.into(),
            value: Some("".into()),
            lease,
        }]
    };
    let mut revisions: Vec<_> = (3..6000)
        .map(|number| etcd_operator_etcd::Revision {
            number,
            changes: changes("busy", 0),
            ..Default::default()
        })
        .collect();
    (revisions[0].changes, revisions[0].lease_ttls) = (changes("leased later", 7), [(7, 2)].into());
    store.append("log", &revisions, &plain).await.unwrap();

    let staged = stage(
        "3.6.18",
        &location,
        [&minio.secret(), &pair],
        Target::Latest,
    )
    .await
    .unwrap();
    let leases: Vec<_> = state_at(&staged.etcd.client, 5999)
        .await
        .into_iter()
        .map(|entry| entry.5)
        .collect();
    assert_eq!((staged.revision, leases), (5999, vec![0, lease, 7]));
}

/// Puts a stored release's objects into a store, and restores them to each target. Returns the keys of each.
async fn restore_fixture(archive: &str, targets: &[Target]) -> Vec<Vec<String>> {
    let minio = Minio::new(LOOPBACK, false).await;
    let files = tempfile::tempdir().unwrap();
    let location = location("S3", minio.location("fixture"));
    let store = open(&location, &minio.secret());
    let unpack = format!(
        "tar -xvf {}/tests/stores/{archive} -C {}",
        env!("CARGO_MANIFEST_DIR"),
        files.path().display()
    );
    for name in target::run(&unpack)
        .lines()
        .filter(|name| !name.ends_with('/'))
    {
        store
            .put(name, std::fs::read(files.path().join(name)).unwrap().into())
            .await
            .unwrap();
    }
    let keys = json!({"identity": std::fs::read_to_string(files.path().join("identity")).unwrap()});
    let describe = |(key, value, created, changed, version, lease): Entry| {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        format!(
            "{}={} {created} {changed} {version} {}",
            text(key),
            text(value),
            lease != 0
        )
    };
    let mut states = Vec::new();
    for target in targets {
        let staged = stage("3.6.18", &location, [&minio.secret(), &keys], *target)
            .await
            .unwrap();
        states.push(
            state_at(&staged.etcd.client, staged.revision)
                .await
                .into_iter()
                .map(describe)
                .collect(),
        );
    }
    states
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
