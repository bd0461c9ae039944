//! Every name that is written reads back, and no other passes for one.

use fastrand::Rng;

use super::*;
use crate::testing::{damage, for_seeds, time};

/// Some look like the names that are built on them.
const BASES: [&str; 6] = [
    "etcd",
    "b/etcd",
    "b/etcd_v2",
    "a_by-b.zst",
    "x.log/y",
    "säkerhet",
];
/// Early in the year 9999.
const LAST_SECOND: i64 = 253_370_764_800;

/// Of any number of digits.
fn arbitrary_revision(random: &mut Rng) -> i64 {
    random.i64(0..i64::MAX) >> random.u32(..63)
}

fn arbitrary_word(random: &mut Rng) -> String {
    let length = random.usize(1..20);
    (0..length)
        .map(|_| char::from(*random.choice(b"abcxyz019-.").unwrap()))
        .collect()
}

fn arbitrary_writer(random: &mut Rng) -> Writer {
    Writer {
        lineage: arbitrary_word(random),
        namespace: arbitrary_word(random),
        name: arbitrary_word(random),
        uid: arbitrary_word(random),
    }
}

fn arbitrary_snapshot(random: &mut Rng, base: &str, tag: Option<&str>) -> Snapshot {
    let revision = arbitrary_revision(random);
    let taken_at = time(random.i64(0..LAST_SECOND));
    let packing = Packing::plain(random.bool());
    let mut key = Snapshot::tagged_key(base, revision, taken_at, tag, &packing);
    if random.bool() {
        key.push_str(".age");
    }
    Snapshot {
        key,
        revision,
        taken_at,
        has_manifest: false,
    }
}

fn arbitrary_piece(random: &mut Rng) -> Piece {
    let last = Position {
        revision: arbitrary_revision(random),
        time: Timestamp::from_millisecond(random.i64(0..LAST_SECOND * 1000)).unwrap(),
    };
    let first = random.i64(0..=last.revision);
    Piece {
        name: SegmentName { first, last },
        is_merged: random.bool(),
    }
}

fn file_of(piece: &Piece) -> String {
    let key = piece.key("etcd", "log");
    key.strip_prefix(&log_prefix("etcd", "log"))
        .unwrap()
        .to_owned()
}

fn damaged(random: &mut Rng, name: &str) -> String {
    let mut bytes = Vec::from(name);
    damage(random, &mut bytes);
    String::from_utf8_lossy(&bytes).into_owned()
}

#[test]
fn only_this_backups_own_snapshots_are_found_and_time_orders_them() {
    let mut keys = [
        "b/etcd_v8_2030-01-01-00:00:04_by-0123456789abcdef.zst",
        "b/etcd_v8_2030-01-01-00:00:04_by-hand",
        "b/etcd_v100_2030-01-01-00:00:02",
        "b/etcd_v99_2030-01-01-00:00:01.zst.age",
        "b/etcd_v99_2030-01-01-00:00:01.zst.age.manifest.json",
        "b/etcd_v7_2030-01-01-00:00:03.age",
        "b/etcd",
        "b/etcd-other_v1_2030-01-01-00:00:00",
        "b/etcd_v2_v1_2030-01-01-00:00:00",
        "b/etcd_v1_2030-01-01-00:00:00.keep",
        "b/etcd_v01_2030-01-01-00:00:00",
        "b/etcd_v1_2030-01-01-00:00:00_v5_2030-01-01-00:00:00",
    ];
    keys.sort();
    let found: Vec<_> = Snapshot::all_among("b/etcd", &keys.map(String::from))
        .iter()
        .map(|snapshot| (snapshot.revision, snapshot.has_manifest))
        .collect();
    assert_eq!(found, [(99, true), (100, false), (7, false), (8, false)]);
}

#[test]
fn a_snapshots_name_reads_back_on_its_own_path_and_on_no_other() {
    for_seeds(2000, |random| {
        let base = random.choice(BASES).unwrap();
        let own_tag = arbitrary_writer(random).tag();
        let tag = random.choice([None, Some(own_tag.as_str())]).unwrap();
        let snapshot = arbitrary_snapshot(random, base, tag);

        assert_eq!(
            Snapshot::parse(base, &snapshot.key).as_ref(),
            Some(&snapshot)
        );
        assert_eq!(tag_of(base, &snapshot.key), tag);
        assert_eq!(Snapshot::parse(base, &manifest_key(&snapshot.key)), None);
        for other in BASES.into_iter().filter(|other| *other != base) {
            assert_eq!(Snapshot::parse(other, &snapshot.key), None);
        }
    });
}

#[test]
fn a_damaged_name_is_a_snapshots_only_if_a_backup_could_have_written_it() {
    for_seeds(10_000, |random| {
        let sound = arbitrary_snapshot(random, "etcd", Some("0123456789abcdef"));
        let key = damaged(random, &sound.key);
        let Some(read) = Snapshot::parse("etcd", &key) else {
            return;
        };
        let tag = tag_of("etcd", &key);
        let plain = Packing::default();
        let name = Snapshot::tagged_key("etcd", read.revision, read.taken_at, tag, &plain);
        assert!(PACKING_ENDINGS.contains(&key.strip_prefix(&name).unwrap()));
    });
}

#[test]
fn a_pieces_name_reads_back_and_sorts_by_its_last_revision() {
    for_seeds(2000, |random| {
        let piece = arbitrary_piece(random);
        assert_eq!(Piece::parse(&file_of(&piece)), Some(piece));

        let last = piece.name.last.revision;
        let key = piece.key("etcd", "log");
        for revision in [last - 1, last, arbitrary_revision(random)] {
            let is_listed = key > boundary("etcd", "log", revision);
            assert_eq!(is_listed, last > revision);
        }
    });
}

#[test]
fn a_damaged_name_never_gives_a_piece_that_ends_before_it_begins() {
    for_seeds(10_000, |random| {
        let sound = file_of(&arbitrary_piece(random));
        if let Some(piece) = Piece::parse(&damaged(random, &sound)) {
            assert!((0..=piece.name.last.revision).contains(&piece.name.first));
        }
    });
}

#[test]
fn what_else_lies_in_a_logs_folder_is_no_piece() {
    let files = [
        HEAD,
        "2-1.segment",
        "2-1-0-0.segment",
        "1-2-0.segment",
        "2-1-0.merged.segment",
        "9223372036854775807-1-0.segment",
        "2-1-9223372036854775807.segment",
    ];
    for file in files {
        assert_eq!(Piece::parse(file), None, "{file}");
    }
}

#[test]
fn a_writers_marker_and_a_logs_name_read_back() {
    for_seeds(500, |random| {
        let writer = arbitrary_writer(random);
        let marker = writer.key("etcd");
        let file = marker.strip_prefix(&writers_prefix("etcd")).unwrap();
        assert_eq!(Writer::parse(file).as_ref(), Some(&writer));

        let began_at = time(random.i64(0..LAST_SECOND));
        let cluster_id = random.u64(..);
        let format_1 = log_name(began_at, cluster_id);
        assert_eq!(
            cluster_of_log(&format_1).unwrap(),
            format!("{cluster_id:x}")
        );
        assert_eq!(lineage_of_log(&format_1), None);

        let named = lineage_log_name(began_at, cluster_id, &writer.lineage, random.u32(..));
        assert_eq!(lineage_of_log(&named).unwrap(), writer.lineage);
    });
}

#[test]
fn a_writer_owns_its_tagged_uploads_and_untagged_ones_only_while_it_is_alone() {
    for_seeds(200, |random| {
        let writer = arbitrary_writer(random);
        let own = arbitrary_snapshot(random, "etcd", Some(&writer.tag()));
        let anothers = arbitrary_snapshot(random, "etcd", Some("0123456789abcdef"));
        let untagged = arbitrary_snapshot(random, "etcd", None);
        for is_alone in [false, true] {
            let owns = |key: &str| is_upload_of("etcd", key, &writer, is_alone);
            assert!(owns(&own.key));
            assert!(!owns(&anothers.key));
            assert_eq!(owns(&untagged.key), is_alone);
        }
    });
}

#[test]
fn no_jumble_of_the_parts_of_names_makes_a_parser_panic() {
    let parts: Vec<_> = "etcd _v _ - _by- .zst .age .log/ / .segment .merged 0 7 + é 💾 \
                         9223372036854775807 2030-01-01-00:00:00 9999-12-31-23:59:60 \
                         0123456789abcde"
        .split(' ')
        .collect();
    for_seeds(10_000, |random| {
        let writer = arbitrary_writer(random);
        let mut key = random
            .choice(["", "etcd_v", "etcd_v7_"])
            .unwrap()
            .to_owned();
        for _ in 0..random.usize(..8) {
            key.push_str(random.choice(&parts).unwrap());
        }
        let is_snapshot = Snapshot::parse("etcd", &key).is_some();
        let is_piece = Piece::parse(&key).is_some();
        assert!(!(is_snapshot && is_piece));
        assert_eq!(Writer::parse(&key).is_some(), key.matches('_').count() == 3);
        assert!(!is_upload_of("etcd", &key, &writer, false));
    });
}
