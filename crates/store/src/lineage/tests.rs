//! Stories of paths, from sorting their objects to choosing among their lineages.

use std::sync::Arc;

use etcd_operator_api::lineage::Origin;

use super::{entry::FIRST_HISTORY, *};
use crate::{
    Manifest, Retention, Target, Whose,
    testing::{time, unlabelled},
};

const BILLION: i64 = 1_000_000_000;

fn with_manifest(revision: i64, second: i64, manifest: Manifest) -> Entry {
    let manifest = Manifest {
        revision,
        taken_at: time(second),
        ..manifest
    };
    Entry {
        manifest: Some(Arc::new(manifest)),
        ..unlabelled(revision, second)
    }
}

fn format_1(cluster_id: &str, backup_uid: &str, revision: i64, second: i64) -> Entry {
    let manifest = Manifest {
        cluster_id: cluster_id.into(),
        backup_uid: backup_uid.into(),
        ..Manifest::default()
    };
    with_manifest(revision, second, manifest)
}

fn subject(lineage: Option<&str>, cluster_id: &str, backup_uid: &str, revision: i64) -> Subject {
    Subject {
        lineage: lineage.map(str::to_owned),
        parent: None,
        earlier_histories: 0,
        cluster_id: cluster_id.into(),
        revision,
        backup_uid: backup_uid.into(),
        backup_created_at: time(100),
        last: None,
    }
}

/// The snapshots on one path.
#[derive(Default)]
struct Path(Vec<Entry>);

impl Path {
    fn catalog(&self) -> Catalog {
        Catalog::sort_out(Inventory {
            snapshots: self.0.clone(),
            ..Inventory::default()
        })
    }

    /// Adds a snapshot that is taken in this second, and returns the ID of its lineage.
    fn back_up(&mut self, subject: &Subject, second: i64) -> String {
        let placement = self.catalog().place(subject, &format!("fresh{second}"));
        let manifest = placement.manifest(Manifest {
            backup_uid: subject.backup_uid.clone(),
            ..Manifest::default()
        });
        self.0
            .push(with_manifest(subject.revision, second, manifest));
        placement.lineage
    }

    /// The revisions of each lineage's snapshots.
    fn lineages(&self) -> Vec<Vec<i64>> {
        let revisions = |lineage: &Lineage| {
            lineage
                .snapshots
                .iter()
                .map(|entry| entry.start.revision)
                .collect()
        };
        self.catalog().lineages.iter().map(revisions).collect()
    }

    fn choose(&self, whose: Whose) -> Option<String> {
        self.catalog()
            .choose(&whose, "path")
            .ok()
            .map(|lineage| lineage.id.clone())
    }

    fn by_location(&self) -> Option<String> {
        self.choose(Whose::default())
    }

    fn by_backup(&self, lineage: &str) -> Option<String> {
        self.choose(Whose {
            of_backup: Some(lineage.into()),
            ..Whose::default()
        })
    }
}

fn clone_of(parent: &str, revision: i64) -> Subject {
    let parent = Some(Origin {
        lineage: parent.into(),
        history: FIRST_HISTORY,
        revision,
    });
    Subject {
        parent,
        ..subject(Some("clone"), "c2", "u2", BILLION + revision)
    }
}

#[test]
fn an_empty_cluster_from_the_same_manifests_is_never_chosen_unasked_whatever_its_clock_says() {
    let mut path = Path::default();
    path.back_up(&subject(Some("real"), "c1", "u1", 101), 500);
    path.back_up(&subject(Some("empty"), "c2", "u2", 1), 400);
    assert_eq!(path.by_location(), None);
    assert_eq!(path.by_backup("empty"), None);
    assert_eq!(path.by_backup("real").unwrap(), "real");
    let by_id = Whose {
        named: Some("real".into()),
        ..Whose::default()
    };
    assert_eq!(path.choose(by_id).unwrap(), "real");
}

#[test]
fn a_child_is_the_end_of_the_chain_only_while_its_parent_has_not_gone_on() {
    let mut path = Path::default();
    path.back_up(&subject(Some("production"), "c1", "u1", 7), 1);
    path.back_up(&clone_of("production", 7), 2);
    assert_eq!(path.by_location().unwrap(), "clone");
    let into_production = Whose {
        of_cluster: Some("production".into()),
        ..Whose::default()
    };
    assert_eq!(path.choose(into_production), None);

    path.back_up(&subject(Some("production"), "c1", "u1", 8), 3);
    assert_eq!(path.by_location(), None);
    assert_eq!(path.by_backup("production").unwrap(), "production");
    assert_eq!(path.by_backup("clone").unwrap(), "clone");
    let by_uid = Whose {
        backup_uid: Some("u1".into()),
        ..Whose::default()
    };
    assert_eq!(path.choose(by_uid).unwrap(), "production");
}

#[test]
fn order_is_by_history_and_revision_and_never_by_clock() {
    let mut path = Path::default();
    path.back_up(&subject(Some("a"), "c1", "u", 50), 9_000_000);
    path.back_up(&subject(Some("a"), "c1", "u", 60), 20);
    // A restore on an etcd that cannot bump the revision.
    path.back_up(&subject(Some("a"), "c2", "u", 55), 10);
    assert_eq!(path.lineages(), [[50, 60, 55]]);
    let catalog = path.catalog();
    let latest = catalog.lineages[0].base_for(Target::Latest).unwrap();
    assert_eq!(latest.start.revision, 55);
}

#[test]
fn endpoints_begin_a_lineage_when_the_cluster_id_changes_or_the_revision_goes_back() {
    let mut path = Path::default();
    path.back_up(&subject(None, "c1", "u", 5), 1);
    path.back_up(&subject(None, "c1", "u", 9), 2);
    path.back_up(&subject(None, "c1", "u", 2), 3);
    path.back_up(&subject(None, "c1", "u", 20), 4);
    path.back_up(&subject(None, "c2", "u", 30), 5);
    assert_eq!(path.lineages(), [vec![5, 9], vec![2, 20], vec![30]]);
}

#[test]
fn a_backup_that_changes_from_endpoints_to_its_cluster_goes_on_as_a_child() {
    let mut path = Path::default();
    path.back_up(&subject(None, "c1", "u", 5), 1);
    path.back_up(&subject(Some("a"), "c1", "u", 6), 2);
    path.back_up(&subject(Some("a"), "c1", "u", 7), 3);
    assert_eq!(path.by_backup("a").unwrap(), "a");
    assert_eq!(path.by_location().unwrap(), "a");
}

#[test]
fn a_copy_of_a_clusters_volumes_forks_its_lineage() {
    let mut path = Path::default();
    path.back_up(&subject(Some("a"), "c1", "original", 90), 1);
    let fork = path.back_up(&subject(Some("a"), "c1", "copy", 40), 2);
    assert_eq!(
        path.back_up(&subject(Some("a"), "c1", "original", 95), 3),
        "a"
    );
    assert_eq!(path.back_up(&subject(Some("a"), "c1", "copy", 99), 4), fork);
    assert_eq!(path.lineages(), [[90, 95], [40, 99]]);
}

#[test]
fn format_1_is_one_lineage_only_where_that_is_certain() {
    let path = Path(vec![
        format_1("c1", "u1", 5, 1),
        unlabelled(6, 2),
        format_1("c1", "recreated", 9, 3),
        format_1("restored", "recreated", 2 * BILLION, 4),
        format_1("empty", "recreated", 1, 5),
        format_1("clone", "u3", 4 * BILLION, 6),
        unlabelled(77, 7),
    ]);
    assert_eq!(
        path.lineages(),
        [
            vec![77],
            vec![5, 6, 9, 2 * BILLION],
            vec![1],
            vec![4 * BILLION]
        ]
    );
}

#[test]
fn an_upgraded_backup_prunes_its_own_and_the_originals_and_nothing_that_pruning_brings_near() {
    let lost = [
        unlabelled(900, 1),
        unlabelled(3, 2),
        format_1("c1", "u", 5, 3),
        format_1("c1", "u", 1000, 4),
    ];
    let mut path = Path(lost.into());
    path.back_up(&subject(Some("a"), "c1", "u", 1001), 5);
    assert_eq!(path.lineages(), [vec![900], vec![3, 5, 1000, 1001]]);

    let keep_two = Retention {
        most: Some(2),
        ..Retention::default()
    };
    let catalog = path.catalog();
    let kept = keep_two.kept(catalog.lineage("a").unwrap());
    path.0.retain(|entry| {
        let is_strangers = entry.start.revision == 900;
        is_strangers || kept.iter().any(|own| own.key == entry.key)
    });
    assert_eq!(path.lineages(), [vec![900], vec![1000, 1001]]);
}

#[test]
fn a_lineage_that_is_upgraded_late_is_still_older_than_an_empty_cluster_that_came_meanwhile() {
    let mut path = Path(vec![format_1("c1", "u1", 90, 1)]);
    path.back_up(&subject(Some("empty"), "c2", "u2", 1), 2);
    path.back_up(&subject(Some("real"), "c1", "u1", 91), 3);
    assert_eq!(path.by_backup("empty"), None);
    assert_eq!(path.by_backup("real").unwrap(), "real");
}

#[test]
fn the_originals_snapshots_are_inherited_only_by_the_backup_that_took_them() {
    let before_and_during_its_life = vec![unlabelled(3, 50), unlabelled(4, 150)];
    let mut path = Path(before_and_during_its_life.clone());
    path.back_up(&subject(None, "c1", "u", 9), 200);
    assert_eq!(path.lineages(), [vec![3], vec![4, 9]]);

    let mut made_again = Path(before_and_during_its_life);
    made_again.back_up(&subject(None, "c1", "u", 1), 200);
    assert_eq!(made_again.lineages(), [vec![3, 4], vec![1]]);
}

#[test]
fn a_jump_in_the_revision_is_no_proof_that_format_1_is_the_running_clusters() {
    // The EtcdCluster was made again under the same EtcdBackup, and then recovered.
    let mut path = Path(vec![format_1("old", "u", 90, 1)]);
    path.back_up(&subject(Some("new"), "recovered", "u", 2 * BILLION), 2);
    assert_eq!(path.lineages(), [[90], [2 * BILLION]]);
    assert_eq!(path.by_backup("new"), None);
}

#[test]
fn two_replicas_that_each_draw_an_id_make_one_heir() {
    let catalog = Path(vec![format_1("c1", "u", 5, 1)]).catalog();
    let by_endpoints = subject(None, "c1", "u", 9);
    let frozen = catalog.place(&by_endpoints, "first");
    let successor = catalog.place(&by_endpoints, "second");
    assert!(frozen.inherits.is_some());
    assert_eq!(frozen.lineage, successor.lineage);
}

#[test]
fn a_manifest_waits_for_its_snapshot_until_a_hundred_have_followed_it() {
    let numbered = |sequence: i64| {
        let manifest = Manifest {
            lineage: Some("a".into()),
            sequence: Some(sequence),
            ..Manifest::default()
        };
        with_manifest(sequence, sequence, manifest)
    };
    let proven = numbered(101);
    let lineage = Lineage {
        snapshots: vec![proven.clone()],
        leftovers: vec![numbered(1), numbered(2), format_1("c1", "u", 7, 0)],
        ..Lineage::default()
    };
    let deletion = Retention::default().prune(&lineage, &proven.key);
    assert_eq!(
        deletion.objects,
        ["v1@1.manifest.json", "v7@0.manifest.json"]
    );
}

#[test]
fn writers_that_do_not_see_each_other_order_histories_as_the_cluster_counts_them() {
    let after = |earlier_histories: i64, cluster_id: &str, revision: i64| Subject {
        earlier_histories,
        ..subject(Some("a"), cluster_id, cluster_id, revision)
    };
    let mut path = Path::default();
    path.back_up(&after(1, "recovered", BILLION), 1);
    let mut unseen = Path::default();
    unseen.back_up(&after(2, "restored", 26), 2);
    path.0.extend(unseen.0);
    assert_eq!(path.lineages(), [[BILLION, 26]]);

    // The count has gone back with old volumes.
    path.back_up(&after(1, "restored again", 20), 3);
    assert_eq!(path.lineages(), [[BILLION, 26, 20]]);
}
