//! What every store must do.

use bytes::Bytes;
use etcd_operator_api::location::Location;
use etcd_operator_e2e::{
    age,
    emulators::Emulator,
    minio::{self, Minio},
    relay::Relay,
};
use etcd_operator_etcd::{Change, Revision};
use etcd_operator_store::{
    Error, Keys, Manifest, Packing, Position, Retention, Snapshot, Store, Target, Upload, log_name,
};
use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{LOOPBACK, entries, location, open};

pub fn at(second: i64) -> Timestamp {
    Timestamp::from_second(1_700_000_000 + second).unwrap()
}

/// Random pages, and their checksum.
fn snapshot(pages: usize) -> Vec<u8> {
    let mut file = vec![0; pages * 4096];
    fastrand::fill(&mut file);
    [&file[..], &Sha256::digest(&file)[..]].concat()
}

pub fn manifest(at_most: Position, log: Option<&str>) -> Manifest {
    let fields = json!({"format": 1, "size": 0, "sha256": "", "revision": at_most.revision, "etcdVersion": "", "clusterID": "1",
        "sourceMember": "", "takenAt": at_most.time, "backupUID": "", "atMost": at_most, "log": log});
    serde_json::from_value(fields).unwrap()
}

pub async fn upload(
    store: &Store,
    key: &str,
    bytes: &[u8],
    packing: &Packing,
    manifest: Manifest,
) -> Result<(), Error> {
    let mut upload = Upload::begin(store, key).await?;
    let chunks = futures::stream::iter(
        bytes
            .chunks(32 << 10)
            .map(|chunk| Ok::<_, Error>(Bytes::copy_from_slice(chunk))),
    );
    match upload.send(chunks, packing).await {
        Ok(stored) => {
            upload
                .complete(&Manifest {
                    size: stored.size,
                    sha256: stored.sha256,
                    ..manifest
                })
                .await
        }
        Err(error) => {
            upload.abort().await;
            Err(error)
        }
    }
}

async fn download(store: &Store, key: &str, keys: &Keys) -> Result<Vec<u8>, Error> {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("snapshot");
    store
        .download(key, keys, &file)
        .await
        .map(|_| std::fs::read(file).unwrap())
}

async fn whole_snapshots_come_back_and_a_broken_one_replaces_nothing(store: &Store) {
    let (pair, key) = (entries(&age::key_pair("")), &store.key);
    let (sealed, keys) = (
        Packing::encrypting(true, "age", &pair).unwrap(),
        Keys::read("age", &pair).unwrap(),
    );
    let described = || {
        manifest(
            Position {
                revision: 1,
                time: at(0),
            },
            None,
        )
    };
    assert!(matches!(
        download(store, key, &keys).await,
        Err(Error::NotFound(_))
    ));
    for (bytes, packing) in [
        (snapshot(1), Packing::plain(false)),
        (snapshot(4500), sealed),
    ] {
        upload(store, key, &bytes, &packing, described())
            .await
            .unwrap();
        let cut = &snapshot(2100)[..2100 * 4096];
        assert!(matches!(
            upload(store, key, cut, &packing, described()).await,
            Err(Error::Truncated(_))
        ));
        assert!(download(store, key, &keys).await.unwrap() == bytes);
    }
    assert!(
        download(store, key, &Keys::default())
            .await
            .unwrap_err()
            .to_string()
            .contains("spec.encryption.secret")
    );
}

/// Snapshots at revisions 10, 20 and 30, and segments up to 40. Each revision's time is its number.
async fn write_series(store: &Store) -> (String, Vec<String>) {
    let (log, plain, mut keys) = (log_name(at(10), 1), Packing::plain(false), vec![]);
    for base in [10, 20, 30] {
        keys.push(Snapshot::key_for(&store.key, base, at(base), &plain));
        let described = manifest(
            Position {
                revision: base,
                time: at(base),
            },
            Some(&log),
        );
        upload(store, keys.last().unwrap(), &snapshot(1), &plain, described)
            .await
            .unwrap();
        for first in [base + 1, base + 6] {
            let changes = vec![Change {
                key: "k".into(),
                value: None,
                lease: 0,
            }];
            let revision = |number| Revision {
                number,
                received_at: at(number).as_millisecond(),
                changes: changes.clone(),
                ..Default::default()
            };
            store
                .append(
                    &log,
                    &(first..first + 5).map(revision).collect::<Vec<_>>(),
                    &plain,
                )
                .await
                .unwrap();
        }
    }
    store
        .set_head(
            &log,
            Position {
                revision: 40,
                time: at(50),
            },
        )
        .await
        .unwrap();
    (log, keys)
}

async fn a_target_finds_its_snapshot_and_pruning_leaves_what_is_needed(store: &Store) {
    let (log, snapshots) = write_series(store).await;
    let select = async |target| {
        let found = store
            .select(Some(target))
            .await
            .map_err(|error| error.to_string())?;
        let chain = found.chain.unwrap();
        let read: Vec<_> = store
            .read_chain(&chain, &Keys::default())
            .try_collect()
            .await
            .unwrap();
        Ok::<_, String>((
            snapshots.iter().position(|key| *key == found.key).unwrap(),
            read.concat().len(),
        ))
    };
    let cases = [
        (Target::Latest, (2, 10)),
        (Target::Revision(20), (1, 0)),
        (Target::Revision(13), (0, 5)),
        (Target::Time(at(27)), (1, 10)),
        (Target::Time(at(50)), (2, 10)),
    ];
    for (target, expected) in cases {
        assert_eq!(select(target).await, Ok(expected), "{target:?}");
    }
    for outside in [
        Target::Revision(9),
        Target::Revision(41),
        Target::Time(at(9)),
        Target::Time(at(51)),
    ] {
        let refusal = select(outside).await.unwrap_err();
        assert!(
            refusal.contains("holds: revision 10 at 2023") && refusal.contains("to revision 40"),
            "{refusal}"
        );
    }

    let strangers = [
        "-other_v1_2020-01-01-00:00:00",
        "_v1_notes",
        ".log/0/notes.txt",
    ]
    .map(|ending| format!("{}{ending}", store.key));
    for key in strangers.iter().chain([&Snapshot::key_for(
        &store.key,
        9,
        at(0),
        &Packing::default(),
    )]) {
        store
            .put(key, "not ours, or the original's".into())
            .await
            .unwrap();
    }
    let (keep_two, pin) = (
        Retention {
            most: Some(2),
            longest: None,
            is_continuous: true,
        },
        store.pin("a", at(60)).await.unwrap(),
    );
    assert!(!store.prune(&keep_two, &snapshots[2], at(60)).await.unwrap());
    assert_eq!(store.snapshots().await.unwrap().len(), 4);
    store.delete(&pin).await.unwrap();
    assert!(store.prune(&keep_two, &snapshots[2], at(60)).await.unwrap());
    assert_eq!(
        store
            .snapshots()
            .await
            .unwrap()
            .iter()
            .map(|it| it.revision)
            .collect::<Vec<_>>(),
        [20, 30]
    );
    assert_eq!(select(Target::Revision(21)).await, Ok((1, 5)));
    for key in &strangers {
        store.read(key, 100).await.unwrap();
    }

    let segments: Vec<_> = store
        .list(format!("{}.log/{log}/0", store.key), None)
        .try_collect()
        .await
        .unwrap();
    assert_eq!(segments.len(), 4);
    store.delete(&segments[3]).await.unwrap();
    assert!(
        select(Target::Latest)
            .await
            .unwrap_err()
            .contains("can be restored up to revision 35")
    );
    store.delete(&segments[0]).await.unwrap();
    assert!(
        select(Target::Revision(27))
            .await
            .unwrap_err()
            .contains("can be restored up to revision 20")
    );

    // The same manifests after a disaster: an empty cluster, backed up again and again.
    for second in [70, 71, 72] {
        let (key, plain) = (
            Snapshot::key_for(&store.key, 1, at(second), &Packing::default()),
            Packing::default(),
        );
        let described = manifest(
            Position {
                revision: 1,
                time: at(second),
            },
            Some(&log_name(at(70), 2)),
        );
        upload(
            store,
            &key,
            &snapshot(1),
            &plain,
            Manifest {
                cluster_id: "2".into(),
                ..described
            },
        )
        .await
        .unwrap();
        store.prune(&keep_two, &key, at(second)).await.unwrap();
    }
    assert_eq!(select(Target::Revision(35)).await, Ok((2, 5)));
    assert!(
        select(Target::Latest)
            .await
            .unwrap_err()
            .contains("made again, empty")
    );
}

async fn a_log_goes_on_from_its_last_segment_and_not_from_a_snapshot_beyond_it(store: &Store) {
    let (log, _) = write_series(store).await;
    let (plain, ahead) = (
        Packing::default(),
        Position {
            revision: 45,
            time: at(55),
        },
    );
    upload(
        store,
        &Snapshot::key_for(&store.key, 45, at(55), &plain),
        &snapshot(1),
        &plain,
        manifest(ahead, Some(&log)),
    )
    .await
    .unwrap();
    let snapshots = store.snapshots().await.unwrap();
    let (_, chain) = store.newest_chain(&snapshots).await.unwrap().unwrap();
    assert_eq!(
        store.end_of_log(&chain, &snapshots).await.unwrap().revision,
        40
    );
}

async fn merged_segments_give_the_same_revisions_and_a_damaged_one_is_named(store: &Store) {
    let (log, _) = write_series(store).await;
    let play = async |revision| {
        let chain = store
            .chain(
                &log,
                Position {
                    revision: 10,
                    time: at(10),
                },
                Target::Revision(revision),
            )
            .await?;
        let mut numbers = Vec::new();
        let note = |revisions: Vec<Revision>| {
            numbers.extend(revisions.iter().map(|revision| revision.number));
            Ok(())
        };
        store
            .play(&chain, &Keys::default(), Target::Revision(revision), note)
            .await?;
        Ok::<_, Error>(numbers)
    };
    let before_merge = store
        .chain(
            &log,
            Position {
                revision: 10,
                time: at(10),
            },
            Target::Latest,
        )
        .await
        .unwrap();
    assert_eq!(
        store.merge(&log, 0, 4, || true).await.unwrap().done_through,
        30
    );
    let keys: Vec<_> = store
        .list(format!("{}.log/{log}/0", store.key), None)
        .try_collect()
        .await
        .unwrap();
    assert_eq!(
        keys.iter()
            .map(|key| key.ends_with(".merged"))
            .collect::<Vec<_>>(),
        [true, false, false]
    );
    for revision in [11, 23, 30, 40] {
        assert_eq!(
            play(revision).await.unwrap(),
            (11..=revision).collect::<Vec<_>>()
        );
    }
    let overtaken = store
        .play(&before_merge, &Keys::default(), Target::Latest, |_| Ok(()))
        .await;
    assert_eq!(overtaken.unwrap().unwrap().revision, 40);

    let mut bytes = store.read(&keys[0], usize::MAX).await.unwrap();
    let in_last_segment = bytes.len() - 50;
    bytes[in_last_segment] ^= 1;
    store.put(&keys[0], bytes.into()).await.unwrap();
    let why = play(40).await.unwrap_err().to_string();
    assert!(
        why.contains(".merged") && why.contains("restored up to revision 25"),
        "{why}"
    );
}

pub async fn keeps_the_contract(location: &Location, secret: &Value) {
    let bucket = location.bucket_and_key().unwrap().0;
    let store = |key| {
        open(
            &location.clone().with_path(format!("{bucket}/{key}")),
            secret,
        )
    };
    merged_segments_give_the_same_revisions_and_a_damaged_one_is_named(&store("merged")).await;
    whole_snapshots_come_back_and_a_broken_one_replaces_nothing(&store("a b+c/$(one)%41.db")).await;
    a_target_finds_its_snapshot_and_pruning_leaves_what_is_needed(&store("team/etcd")).await;
    a_log_goes_on_from_its_last_segment_and_not_from_a_snapshot_beyond_it(&store("resumed")).await;
}

async fn refusal(location: &Location, secret: Value) -> String {
    open(location, &secret)
        .snapshots()
        .await
        .unwrap_err()
        .to_string()
}

#[tokio::test]
async fn s3_with_none_of_the_newer_checksums_and_over_several_pages() {
    let minio = Minio::new(LOOPBACK, false).await;
    let (relay, mut block) = (Relay::to(minio.address), minio.location("many"));
    block["endpoint"] = json!(format!("http://{}", relay.address));
    let location = location("S3", block);
    keeps_the_contract(&location, &minio.secret()).await;

    let (store, plain) = (open(&location, &minio.secret()), Packing::default());
    let keys: Vec<_> = (0..1100)
        .map(|nth| Snapshot::key_for("many", nth, at(nth), &plain))
        .collect();
    futures::stream::iter(&keys)
        .for_each_concurrent(16, async |key| store.put(key, "old".into()).await.unwrap())
        .await;
    let abandoned = Snapshot::key_for("many", 5000, at(5000), &plain);
    drop(Upload::begin(&store, &abandoned).await.unwrap());
    let aborts = relay.count("x-id=abortmultipartupload");
    Upload::begin(&store, &keys[0]).await.unwrap().abort().await;
    assert_eq!(relay.count("x-id=abortmultipartupload"), aborts + 2);
    assert_eq!(store.select(None).await.unwrap().key, keys[1099]);
    store
        .prune(
            &Retention {
                most: Some(2),
                ..Default::default()
            },
            &keys[1099],
            at(2000),
        )
        .await
        .unwrap();
    assert_eq!(
        store
            .snapshots()
            .await
            .unwrap()
            .into_iter()
            .map(|it| it.key)
            .collect::<Vec<_>>(),
        keys[1098..]
    );

    assert!(relay.count("x-amz-content-sha256") > 1000);
    assert_eq!(
        [
            "x-amz-checksum-crc",
            "x-amz-trailer",
            "aws-chunked",
            "streaming-"
        ]
        .map(|text| relay.count(text)),
        [0; 4]
    );
}

#[tokio::test]
async fn s3_under_a_private_ca_with_no_scheme() {
    let minio = Minio::new(LOOPBACK, true).await;
    let location = location("S3", minio.location("key"));
    keeps_the_contract(&location, &minio.secret()).await;
    let why = refusal(
        &location,
        json!({"credentials": minio.secret()["credentials"]}),
    )
    .await;
    assert!(why.contains("UnknownIssuer"), "{why}");
}

#[tokio::test]
async fn oss_through_its_s3_protocol() {
    let minio = Minio::new(LOOPBACK, false).await;
    let location = location(
        "OSS",
        json!({"path": "backups/key", "ossSecret": "oss", "endpoint": format!("http://{}", minio.address)}),
    );
    keeps_the_contract(
        &location,
        &json!({"accessKeyID": minio::KEY_ID, "accessKeySecret": format!("{}\n", minio::KEY)}),
    )
    .await;
    assert!(
        refusal(
            &location,
            json!({"accessKeyID": "a", "accessKeySecret": "b"})
        )
        .await
        .contains("InvalidAccessKeyId")
    );
}

#[tokio::test]
async fn azure_blob_storage() {
    let azurite = Emulator::azure(LOOPBACK).await;
    let location = location("ABS", azurite.location("key"));
    keeps_the_contract(&location, &azurite.secret()).await;
    let why = refusal(
        &location,
        json!({"storage-account": "own", "storage-key": "d3Jvbmc="}),
    )
    .await;
    assert!(
        why.contains("refused") && why.contains("Authorization"),
        "{why}"
    );
}

#[tokio::test]
async fn google_cloud_storage() {
    let emulator = Emulator::google(LOOPBACK).await;
    keeps_the_contract(
        &location("GCS", emulator.location("key")),
        &emulator.secret(),
    )
    .await;
}
