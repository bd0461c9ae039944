//! The clauses of the contract: what every store must do.

use etcd_operator_api::location::Location;
use etcd_operator_e2e::age;
use etcd_operator_etcd::{Change, Revision};
use etcd_operator_store::{
    Error, Keys, Manifest, Packing, Position, Replacement, Retention, Snapshot, Store, Target,
    log_name,
};
use futures::TryStreamExt;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::support::{at, entries, list, manifest, open, upload};

const PAGE_BYTES: usize = 4096;
const KEEP_TWO: Retention = Retention {
    most: Some(2),
    longest: None,
    is_continuous: true,
};

/// Asserts every clause, each on a path of its own in the location's bucket.
pub async fn keeps_the_contract(location: &Location, secret: &Value) {
    let (bucket, _key) = location.bucket_and_key().unwrap();
    each_keeps_the_contract(|key| {
        let location = location.clone().with_path(format!("{bucket}/{key}"));
        open(&location, secret)
    })
    .await;
}

/// The same, for the stores that this opens at a key.
pub async fn each_keeps_the_contract(store: impl Fn(&str) -> Store) {
    merged_segments_give_the_same_revisions_and_a_damaged_one_is_named(&store("merged")).await;
    whole_snapshots_come_back_and_a_broken_one_replaces_nothing(&store("a b+c/$(one)%41.db")).await;
    a_single_snapshot_is_told_from_the_one_that_it_replaces(&store("replaced")).await;
    a_target_finds_its_snapshot_and_pruning_leaves_what_is_needed(&store("team/etcd")).await;
    a_log_goes_on_from_its_last_segment_and_not_from_a_snapshot_beyond_it(&store("resumed")).await;
}

async fn merged_segments_give_the_same_revisions_and_a_damaged_one_is_named(store: &Store) {
    let log = Series::write(store).await.log;
    let before_merge = store
        .chain(&log, position(10, 10), Target::Latest)
        .await
        .unwrap();

    let merging = store.merge(&log, 0, 4, || true).await.unwrap();
    assert_eq!(merging.done_through, 30);
    let keys = segment_keys(store, &log).await;
    let are_merged: Vec<_> = keys.iter().map(|key| key.ends_with(".merged")).collect();
    assert_eq!(are_merged, [true, false, false]);
    for revision in [11, 23, 30, 40] {
        let played = play_up_to(store, &log, revision).await.unwrap();
        assert_eq!(played, (11..=revision).collect::<Vec<_>>());
    }

    // This chain names segments that the merge has since deleted.
    let overtaken = store
        .play(&before_merge, &Keys::default(), Target::Latest, |_| Ok(()))
        .await;
    assert_eq!(overtaken.unwrap().unwrap().revision, 40);

    let merged = &keys[0];
    let mut bytes = store.read(merged, usize::MAX).await.unwrap();
    let in_last_segment = bytes.len() - 50;
    bytes[in_last_segment] ^= 1;
    store.put(merged, bytes.into()).await.unwrap();
    let why = play_up_to(store, &log, 40).await.unwrap_err().to_string();
    assert!(
        why.contains(".merged") && why.contains("restored up to revision 25"),
        "{why}"
    );
}

/// The numbers of the revisions that lead from the first snapshot of a [`Series`] to this one.
async fn play_up_to(store: &Store, log: &str, revision: i64) -> Result<Vec<i64>, Error> {
    let target = Target::Revision(revision);
    let chain = store.chain(log, position(10, 10), target).await?;
    let mut numbers = Vec::new();
    let note = |revisions: Vec<Revision>| {
        numbers.extend(revisions.iter().map(|revision| revision.number));
        Ok(())
    };
    store.play(&chain, &Keys::default(), target, note).await?;
    Ok(numbers)
}

async fn whole_snapshots_come_back_and_a_broken_one_replaces_nothing(store: &Store) {
    let key = &store.key;
    let key_pair = entries(&age::key_pair(""));
    let encrypted = Packing::encrypting(true, "age", &key_pair).unwrap();
    let private_keys = Keys::read("age", &key_pair).unwrap();
    let any_manifest = || manifest(position(1, 0), None);

    let missing = download(store, key, &private_keys).await;
    assert!(matches!(missing, Err(Error::NotFound(_))));

    for (bytes, packing) in [
        (snapshot(1), Packing::plain(false)),
        (snapshot(4500), encrypted),
    ] {
        upload(store, key, &bytes, &packing, any_manifest())
            .await
            .unwrap();
        let without_checksum = &snapshot(2100)[..2100 * PAGE_BYTES];
        let broken = upload(store, key, without_checksum, &packing, any_manifest()).await;
        assert!(matches!(broken, Err(Error::Truncated(_))));
        assert!(download(store, key, &private_keys).await.unwrap() == bytes);
    }

    let without_keys = download(store, key, &Keys::default()).await;
    let why = without_keys.unwrap_err().to_string();
    assert!(why.contains("spec.encryption.secret"));
}

/// As when the last write of the manifest is lost.
async fn a_single_snapshot_is_told_from_the_one_that_it_replaces(store: &Store) {
    let plain = Packing::plain(false);
    let earlier = snapshot(1);
    let later = snapshot(100);
    let pending = Manifest {
        replacement: Some(Box::new(Replacement {
            start_sha256: hex::encode(Sha256::digest(&later[..256 << 10])),
            manifest: manifest(position(9, 0), None),
        })),
        ..manifest(position(4, 0), None)
    };
    let manifest_key = format!("{}.manifest.json", store.key);
    for (bytes, revision) in [(earlier, 4), (later, 9)] {
        upload(store, &store.key, &bytes, &plain, Manifest::default())
            .await
            .unwrap();
        let json = serde_json::to_vec(&pending).unwrap();
        store.put(&manifest_key, json.into()).await.unwrap();
        let single = store.single().await.unwrap().unwrap();
        assert_eq!(single.start.revision, revision);
    }
}

async fn download(store: &Store, key: &str, keys: &Keys) -> Result<Vec<u8>, Error> {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("snapshot");
    store.download(key, keys, &file).await?;
    Ok(std::fs::read(file).unwrap())
}

/// Each step goes on from what the one before it left in the store.
async fn a_target_finds_its_snapshot_and_pruning_leaves_what_is_needed(store: &Store) {
    let series = Series::write(store).await;
    a_target_within_the_series_finds_its_snapshot(&series).await;
    a_target_outside_the_series_is_told_what_there_is(&series).await;
    pruning_waits_for_a_pin_and_spares_strangers(&series).await;
    a_missing_segment_ends_what_can_be_restored(&series).await;
    an_empty_successor_prunes_nothing_of_the_series(&series).await;
}

async fn a_target_within_the_series_finds_its_snapshot(series: &Series<'_>) {
    let cases = [
        (Target::Latest, Selected::snapshot(30).and_revisions(10)),
        (Target::Revision(20), Selected::snapshot(20)),
        (
            Target::Revision(13),
            Selected::snapshot(10).and_revisions(5),
        ),
        (
            Target::Time(at(27)),
            Selected::snapshot(20).and_revisions(10),
        ),
        (
            Target::Time(at(50)),
            Selected::snapshot(30).and_revisions(10),
        ),
    ];
    for (target, expected) in cases {
        assert_eq!(series.select(target).await, Ok(expected), "{target:?}");
    }
}

async fn a_target_outside_the_series_is_told_what_there_is(series: &Series<'_>) {
    for outside in [
        Target::Revision(9),
        Target::Revision(41),
        Target::Time(at(9)),
        Target::Time(at(51)),
    ] {
        let refusal = series.select(outside).await.unwrap_err();
        assert!(
            refusal.contains("holds: revision 10 at 2023") && refusal.contains("to revision 40"),
            "{refusal}"
        );
    }
}

async fn pruning_waits_for_a_pin_and_spares_strangers(series: &Series<'_>) {
    let store = series.store;
    let strangers = [
        "-other_v1_2020-01-01-00:00:00",
        "_v1_notes",
        ".log/0/notes.txt",
    ]
    .map(|ending| format!("{}{ending}", store.key));
    let of_the_original = Snapshot::key_for(&store.key, 9, at(0), &Packing::default());
    for key in strangers.iter().chain([&of_the_original]) {
        let bytes = "not ours, or the original's".into();
        store.put(key, bytes).await.unwrap();
    }

    let newest = &series.snapshot_keys[2];
    let pin = store.pin("a", at(60)).await.unwrap();
    assert!(!store.prune(&KEEP_TWO, newest, at(60)).await.unwrap());
    assert_eq!(store.snapshots().await.unwrap().len(), 4);

    store.delete(&pin).await.unwrap();
    assert!(store.prune(&KEEP_TWO, newest, at(60)).await.unwrap());
    let kept = store.snapshots().await.unwrap();
    let revisions: Vec<_> = kept.iter().map(|snapshot| snapshot.revision).collect();
    assert_eq!(revisions, [20, 30]);
    assert_eq!(
        series.select(Target::Revision(21)).await,
        Ok(Selected::snapshot(20).and_revisions(5))
    );
    for key in &strangers {
        store.read(key, 100).await.unwrap();
    }
}

async fn a_missing_segment_ends_what_can_be_restored(series: &Series<'_>) {
    let store = series.store;
    let segments = segment_keys(store, &series.log).await;
    assert_eq!(segments.len(), 4);

    store.delete(&segments[3]).await.unwrap();
    let why = series.select(Target::Latest).await.unwrap_err();
    assert!(why.contains("can be restored up to revision 35"));

    store.delete(&segments[0]).await.unwrap();
    let why = series.select(Target::Revision(27)).await.unwrap_err();
    assert!(why.contains("can be restored up to revision 20"));
}

/// The same manifests after a disaster: an empty cluster, backed up again and again.
async fn an_empty_successor_prunes_nothing_of_the_series(series: &Series<'_>) {
    let store = series.store;
    let plain = Packing::default();
    let log = log_name(at(70), 2);
    for second in [70, 71, 72] {
        let key = Snapshot::key_for(&store.key, 1, at(second), &plain);
        let of_another_cluster = Manifest {
            cluster_id: "2".into(),
            ..manifest(position(1, second), Some(&log))
        };
        upload(store, &key, &snapshot(1), &plain, of_another_cluster)
            .await
            .unwrap();
        store.prune(&KEEP_TWO, &key, at(second)).await.unwrap();
    }
    assert_eq!(
        series.select(Target::Revision(35)).await,
        Ok(Selected::snapshot(30).and_revisions(5))
    );
    let why = series.select(Target::Latest).await.unwrap_err();
    assert!(why.contains("made again, empty"));
}

async fn a_log_goes_on_from_its_last_segment_and_not_from_a_snapshot_beyond_it(store: &Store) {
    let log = Series::write(store).await.log;
    let plain = Packing::default();
    let key = Snapshot::key_for(&store.key, 45, at(55), &plain);
    let beyond_the_log = manifest(position(45, 55), Some(&log));
    upload(store, &key, &snapshot(1), &plain, beyond_the_log)
        .await
        .unwrap();

    let snapshots = store.snapshots().await.unwrap();
    let (_, chain) = store.newest_chain(&snapshots).await.unwrap().unwrap();
    let end = store.end_of_log(&chain, &snapshots).await.unwrap();
    assert_eq!(end.revision, 40);
}

/// Snapshots at revisions 10, 20 and 30, and segments of five revisions up to 40. Each revision's
/// time is its number, and the log's head says that nothing more happened until second 50.
struct Series<'a> {
    store: &'a Store,
    log: String,
    snapshot_keys: Vec<String>,
}

impl<'a> Series<'a> {
    const SNAPSHOT_REVISIONS: [i64; 3] = [10, 20, 30];

    async fn write(store: &'a Store) -> Self {
        let log = log_name(at(10), 1);
        let plain = Packing::plain(false);
        let mut snapshot_keys = Vec::new();
        for base in Self::SNAPSHOT_REVISIONS {
            let key = Snapshot::key_for(&store.key, base, at(base), &plain);
            let manifest = manifest(position(base, base), Some(&log));
            upload(store, &key, &snapshot(1), &plain, manifest)
                .await
                .unwrap();
            snapshot_keys.push(key);
            for first in [base + 1, base + 6] {
                let segment: Vec<_> = (first..first + 5).map(deletion).collect();
                store.append(&log, &segment, &plain).await.unwrap();
            }
        }
        store.set_head(&log, position(40, 50)).await.unwrap();
        Self {
            store,
            log,
            snapshot_keys,
        }
    }

    /// What a restore to the target would read, or why it is refused.
    async fn select(&self, target: Target) -> Result<Selected, String> {
        let selection = self.store.select(Some(target)).await;
        let selection = selection.map_err(|error| error.to_string())?;
        let chain = selection.chain.unwrap();
        let segments: Vec<_> = self
            .store
            .read_chain(&chain, &Keys::default())
            .try_collect()
            .await
            .unwrap();
        let mut keys = self.snapshot_keys.iter();
        let nth = keys.position(|key| *key == selection.key).unwrap();
        Ok(Selected {
            snapshot_revision: Self::SNAPSHOT_REVISIONS[nth],
            revisions_read: segments.concat().len(),
        })
    }
}

#[derive(Debug, PartialEq)]
struct Selected {
    snapshot_revision: i64,
    /// Whole segments are read, so this may go beyond the target.
    revisions_read: usize,
}

impl Selected {
    fn snapshot(snapshot_revision: i64) -> Self {
        Self {
            snapshot_revision,
            revisions_read: 0,
        }
    }

    fn and_revisions(self, revisions_read: usize) -> Self {
        Self {
            revisions_read,
            ..self
        }
    }
}

fn position(revision: i64, second: i64) -> Position {
    Position {
        revision,
        time: at(second),
    }
}

/// Random pages, and their checksum.
fn snapshot(pages: usize) -> Vec<u8> {
    let mut file = vec![0; pages * PAGE_BYTES];
    fastrand::fill(&mut file);
    [&file[..], &Sha256::digest(&file)[..]].concat()
}

/// A revision that deletes one key.
fn deletion(number: i64) -> Revision {
    Revision {
        number,
        received_at: at(number).as_millisecond(),
        changes: vec![Change {
            key: "k".into(),
            value: None,
            lease: 0,
        }],
        ..Default::default()
    }
}

/// Their names start with a revision that is padded with zeros, which the head's does not.
async fn segment_keys(store: &Store, log: &str) -> Vec<String> {
    list(store, format!("{}.log/{log}/0", store.key)).await
}
