//! What a restore is given, for paths that are written to a bucket in memory and then surveyed.
//!
//! The clock follows the revisions: revision 7 is made in second 70.

use std::ops::RangeInclusive;

use bytes::Bytes;
use etcd_operator_etcd::{Change, Revision};

use super::*;
use crate::{
    layout::{SegmentName, Snapshot},
    manifest::Manifest,
    packing::Packing,
    testing::{Bucket, at, run, time},
};

const LOG: &str = "19700101T000000Z-c1_a_00000000";

fn made(revision: i64) -> Position {
    at(revision, revision * 10)
}

/// Describes a snapshot in the first history of the first lineage on its path.
fn manifest(lineage: &str, revision: i64) -> Manifest {
    Manifest {
        format: Manifest::FORMAT,
        sha256: "ab".into(),
        revision,
        taken_at: made(revision).time,
        backup_uid: format!("uid-of-{lineage}"),
        lineage: Some(lineage.into()),
        history: Some(1),
        arrival: Some(1),
        ..Manifest::default()
    }
}

/// A snapshot of the lineage `a` that [`LOG`] continues.
fn with_log(revision: i64) -> Manifest {
    Manifest {
        log: Some(LOG.into()),
        ..manifest("a", revision)
    }
}

fn origin(lineage: &str, revision: i64) -> Origin {
    Origin {
        lineage: lineage.into(),
        history: 1,
        revision,
    }
}

/// A snapshot of a cluster that has not changed since it was restored from `parent`.
fn restored(lineage: &str, arrival: Option<i64>, parent: Origin) -> Manifest {
    let rest = manifest(lineage, parent.revision);
    Manifest {
        arrival,
        parent: Some(parent),
        ..rest
    }
}

fn named(lineage: &str) -> Whose {
    Whose {
        named: Some(lineage.into()),
        ..Whose::default()
    }
}

fn of_backup(lineage: &str) -> Whose {
    Whose {
        of_backup: Some(lineage.into()),
        ..Whose::default()
    }
}

fn message(selected: Result<Selection, Error>) -> String {
    selected.err().expect("it is refused").to_string()
}

struct Path(Store);

impl Path {
    fn new() -> Self {
        Self(Bucket::default().into_store())
    }

    fn put(&self, key: &str, manifest: &Manifest) {
        run(self.0.put(key, "a snapshot".into())).unwrap();
        run(self.0.put_json(&layout::manifest_key(key), manifest)).unwrap();
    }

    /// Stores a dated snapshot, and returns its key.
    fn snapshot(&self, manifest: Manifest) -> String {
        let tag = etcd_operator_api::digest(&manifest.lineage);
        let packing = Packing::default();
        let key = Snapshot::tagged_key(
            "etcd",
            manifest.revision,
            manifest.taken_at,
            Some(&tag),
            &packing,
        );
        self.put(&key, &manifest);
        key
    }

    /// Adds a segment to [`LOG`].
    fn segment(&self, numbers: RangeInclusive<i64>) -> SegmentName {
        let revision = |number| Revision {
            number,
            received_at: made(number).time.as_millisecond(),
            changes: vec![Change {
                key: Bytes::from("key"),
                value: None,
                lease: 0,
            }],
            ..Revision::default()
        };
        let revisions: Vec<_> = numbers.map(revision).collect();
        run(self.0.append(LOG, &revisions, &Packing::default())).unwrap();
        crate::segment::name(&revisions).unwrap()
    }

    fn catalog(&self) -> Catalog {
        run(self.0.survey(None)).unwrap()
    }

    fn select(&self, whose: &Whose, target: Option<Target>) -> Result<Selection, Error> {
        run(self.0.select_in(&self.catalog(), whose, target))
    }

    /// Restores by location.
    fn to(&self, target: Target) -> Result<Selection, Error> {
        self.select(&Whose::default(), Some(target))
    }

    /// The ID of the lineage that is restored. `None` if that is ambiguous.
    fn chosen(&self, whose: &Whose) -> Option<String> {
        match self.select(whose, None) {
            Ok(selection) => Some(selection.origin.unwrap().lineage),
            Err(Error::Ambiguous { .. }) => None,
            Err(error) => panic!("{error}"),
        }
    }
}

#[test]
fn on_an_empty_path_the_own_key_is_tried_unless_more_is_asked_for() {
    let path = Path::new();
    let selection = path.select(&Whose::default(), None).unwrap();
    assert_eq!(selection.key, "etcd");
    assert_eq!(selection.origin, None);

    assert_eq!(
        message(path.to(Target::Latest)),
        "the target is outside what bucket/etcd holds: no snapshot of a recurring backup"
    );
    assert_eq!(
        message(path.select(&named("a"), None)),
        "bucket/etcd holds no lineage a. It holds: no backup"
    );
}

#[test]
fn credentials_that_may_not_list_restore_the_single_snapshot_but_no_target() {
    let path = Path(Bucket::refusing_to_list().into_store());
    let refusal = "the store refused bucket/etcd: AccessDenied";
    assert_eq!(message(path.select(&named("a"), None)), refusal);

    path.put("etcd", &manifest("a", 5));
    assert_eq!(path.chosen(&Whose::default()).unwrap(), "a");
    assert_eq!(message(path.to(Target::Revision(5))), refusal);
}

#[test]
fn a_later_stranger_is_restored_only_by_its_id_or_by_its_drill() {
    let path = Path::new();
    path.snapshot(manifest("real", 90));
    path.snapshot(Manifest {
        arrival: Some(2),
        ..manifest("empty", 1)
    });
    let drill = Whose {
        is_drill: true,
        ..of_backup("empty")
    };
    let by_uid = |uid: &str| Whose {
        backup_uid: Some(uid.into()),
        ..Whose::default()
    };

    assert_eq!(path.chosen(&Whose::default()), None);
    assert_eq!(path.chosen(&of_backup("empty")), None);
    assert_eq!(path.chosen(&by_uid("uid-of-empty")), None);
    assert_eq!(path.chosen(&named("empty")).unwrap(), "empty");
    assert_eq!(path.chosen(&drill).unwrap(), "empty");
    assert_eq!(path.chosen(&of_backup("real")).unwrap(), "real");
    assert_eq!(path.chosen(&by_uid("uid-of-real")).unwrap(), "real");
}

#[test]
fn a_backup_whose_lineage_is_gone_is_not_given_another() {
    let path = Path::new();
    path.snapshot(manifest("a", 5));
    assert_eq!(path.chosen(&of_backup("gone")), None);
}

#[test]
fn a_chain_of_restores_has_an_end_until_an_ancestor_goes_on() {
    let path = Path::new();
    path.snapshot(manifest("a", 5));
    path.snapshot(restored("b", Some(2), origin("a", 5)));
    path.snapshot(restored("c", Some(3), origin("b", 5)));
    assert_eq!(path.chosen(&Whose::default()).unwrap(), "c");

    // A later history counts as going on, even at a lower revision.
    path.snapshot(Manifest {
        history: Some(2),
        ..manifest("a", 3)
    });
    assert_eq!(path.chosen(&Whose::default()), None);
    assert_eq!(path.chosen(&of_backup("c")).unwrap(), "c");
}

#[test]
fn two_lineages_that_were_restored_from_each_other_have_no_end() {
    let path = Path::new();
    path.snapshot(restored("a", Some(1), origin("b", 5)));
    path.snapshot(restored("b", Some(2), origin("a", 5)));
    assert_eq!(path.chosen(&Whose::default()), None);
}

#[test]
fn a_lineage_of_unknown_arrival_counts_as_older_unless_it_is_a_clone() {
    let path = Path::new();
    path.snapshot(manifest("a", 5));
    path.snapshot(restored("clone", None, origin("a", 5)));
    assert_eq!(path.chosen(&of_backup("a")).unwrap(), "a");

    path.snapshot(Manifest {
        arrival: None,
        ..manifest("stranger", 1)
    });
    assert_eq!(path.chosen(&of_backup("a")), None);
}

#[test]
fn the_latest_state_is_the_newest_snapshot_and_the_rest_of_its_log() {
    let path = Path::new();
    path.snapshot(with_log(1));
    path.segment(2..=4);
    let newest = path.snapshot(with_log(5));
    let needed = [path.segment(5..=7), path.segment(8..=9)];
    run(path.0.set_head(LOG, at(9, 500))).unwrap();

    let selection = path.to(Target::Latest).unwrap();
    assert_eq!(selection.key, newest);
    assert_eq!(selection.origin, Some(origin("a", 5)));
    assert_eq!(
        selection.time_reached(Target::Latest, Some(made(9))),
        Some(time(500))
    );
    assert_eq!(selection.chain.unwrap().segments, needed);
}

#[test]
fn a_log_that_goes_further_beats_a_newer_snapshot() {
    let path = Path::new();
    let logged = path.snapshot(with_log(1));
    path.segment(2..=9);
    path.snapshot(manifest("a", 5));
    assert_eq!(path.to(Target::Latest).unwrap().key, logged);
}

#[test]
fn a_target_starts_from_a_snapshot_that_certainly_holds_nothing_beyond_it() {
    let path = Path::new();
    let early = path.snapshot(with_log(1));
    let late = path.snapshot(Manifest {
        at_most: Some(made(7)),
        ..with_log(5)
    });
    let up_to_6 = [path.segment(2..=4), path.segment(5..=6)];
    path.segment(7..=9);

    let selection = path.to(Target::Revision(6)).unwrap();
    assert_eq!(selection.key, early);
    assert_eq!(selection.chain.unwrap().segments, up_to_6);
    assert_eq!(path.to(Target::Revision(7)).unwrap().key, late);
    assert_eq!(path.to(Target::Time(time(69))).unwrap().key, early);
    assert_eq!(path.to(Target::Time(time(70))).unwrap().key, late);
}

#[test]
fn a_revision_is_taken_from_a_log_before_a_snapshot_and_from_the_later_history() {
    let path = Path::new();
    let logged = path.snapshot(with_log(1));
    path.segment(2..=9);
    path.snapshot(manifest("a", 5));
    assert_eq!(path.to(Target::Revision(5)).unwrap().key, logged);

    let after_a_restore = path.snapshot(Manifest {
        history: Some(2),
        taken_at: time(200),
        ..manifest("a", 5)
    });
    assert_eq!(path.to(Target::Revision(5)).unwrap().key, after_a_restore);
    assert_eq!(path.to(Target::Revision(6)).unwrap().key, logged);
}

#[test]
fn without_a_log_a_time_gets_the_snapshot_before_it_and_a_revision_must_match() {
    let path = Path::new();
    let early = path.snapshot(manifest("a", 1));
    path.snapshot(manifest("a", 5));

    let between = Target::Time(time(30));
    let selection = path.to(between).unwrap();
    assert_eq!(selection.key, early);
    assert_eq!(selection.time_reached(between, None), Some(time(10)));
    assert_eq!(
        message(path.to(Target::Revision(3))),
        "the target is outside what bucket/etcd holds: revision 5 at 1970-01-01T00:00:50.000Z; \
         revision 1 at 1970-01-01T00:00:10.000Z. It is in a gap that no log covers"
    );
    assert!(message(path.to(Target::Time(time(9)))).ends_with(
        "It is too early, since the backup starts with revision 1 at 1970-01-01T00:00:10.000Z"
    ));
}

#[test]
fn a_log_reaches_a_time_only_once_its_head_says_so() {
    let path = Path::new();
    path.snapshot(with_log(1));
    path.snapshot(with_log(2));
    path.segment(2..=4);
    let later = Target::Time(time(45));
    assert_eq!(
        message(path.to(later)),
        "the target is outside what bucket/etcd holds: revision 1 at 1970-01-01T00:00:10.000Z to \
         revision 4 at 1970-01-01T00:00:40.000Z. It is too late"
    );

    run(path.0.set_head(LOG, at(4, 45))).unwrap();
    let selection = path.to(later).unwrap();
    assert_eq!(selection.time_reached(later, Some(made(4))), Some(time(45)));
}

#[test]
fn a_hole_in_a_log_fails_only_the_targets_beyond_it() {
    let path = Path::new();
    path.snapshot(with_log(1));
    path.segment(2..=4);
    path.segment(7..=9);
    assert!(path.to(Target::Revision(4)).is_ok());
    for target in [Target::Revision(5), Target::Revision(8), Target::Latest] {
        assert_eq!(
            message(path.to(target)),
            format!(
                "bucket/etcd.log/{LOG} lacks a segment. It can be restored up to {}",
                made(4)
            )
        );
    }
}

#[test]
fn a_last_segment_that_goes_after_the_survey_is_missed() {
    let path = Path::new();
    path.snapshot(with_log(1));
    path.segment(2..=4);
    let last = path.segment(5..=6);
    let catalog = path.catalog();
    run(path.0.delete(&last.key("etcd", LOG))).unwrap();

    let selected = run(path.0.select_in(&catalog, &Whose::default(), None));
    assert!(matches!(selected, Err(Error::MissingSegment { end, .. }) if end == made(4)));
}

#[test]
fn a_single_snapshot_that_is_being_replaced_serves_no_exact_target() {
    let path = Path::new();
    path.put(
        "etcd",
        &Manifest {
            sha256: String::new(),
            ..manifest("a", 5)
        },
    );
    assert_eq!(path.to(Target::Latest).unwrap().key, "etcd");
    for target in [Target::Revision(5), Target::Time(time(99))] {
        assert!(matches!(path.to(target), Err(Error::OutOfRange { .. })));
    }
}

#[test]
fn the_single_snapshot_is_taken_as_it_is_unless_another_lineage_is_named() {
    let path = Path::new();
    path.put("etcd", &with_log(1));
    path.segment(2..=4);
    path.snapshot(manifest("b", 9));
    let catalog = path.catalog();

    for lineage in [None, Some("a")] {
        let selection = path.0.select_single(&catalog, lineage).unwrap();
        assert_eq!(selection.origin, Some(origin("a", 1)));
        assert!(selection.chain.is_none());
    }
    let refusal = message(path.0.select_single(&catalog, Some("b")));
    assert!(
        refusal.starts_with("bucket/etcd holds no lineage b. It holds: a ("),
        "{refusal}"
    );
}

#[test]
fn a_single_snapshot_without_a_manifest_has_no_time() {
    let path = Path::new();
    let packed = Packing::plain(true).pack(b"a snapshot").unwrap();
    run(path.0.put("etcd", packed.into())).unwrap();

    let selection = path.to(Target::Latest).unwrap();
    assert_eq!(selection.time_reached(Target::Latest, None), None);
    assert!(selection.origin.unwrap().lineage.starts_with("unlabelled-"));
}

#[test]
fn a_damaged_snapshots_error_offers_the_four_newest_others() {
    let path = Path::new();
    let explain = |error: Error| {
        let selection = path.to(Target::Latest).unwrap();
        path.0.with_alternatives(error, &path.catalog(), &selection)
    };
    let newest = path.snapshot(manifest("a", 6));
    assert!(matches!(explain(Error::Empty), Error::Empty));

    for revision in 1..=5 {
        path.snapshot(manifest("a", revision));
    }
    let others = [5, 4, 3, 2]
        .map(|revision| made(revision).to_string())
        .join("; ");
    assert_eq!(
        explain(Error::Empty).to_string(),
        format!(
            "bucket/{newest} cannot be read: the snapshot is empty. Other snapshots can be \
             restored, at these targets: {others}"
        )
    );
    assert!(matches!(explain(Error::LeaseLost), Error::LeaseLost));
}
