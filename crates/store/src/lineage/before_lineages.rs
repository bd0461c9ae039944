//! Groups the objects that name no lineage: those of format 1, and those with no manifest, which
//! are mostly coreos/etcd-operator's. Where it is in doubt it keeps two groups apart, since that
//! only ever costs a question.
//!
//! Here a *group* is made of format 1 snapshots, and a *run* of *unlabelled* ones, which have no
//! manifest. Each becomes a lineage with a made-up ID.

use super::{
    contents::Lineage,
    entry::{Entry, FIRST_HISTORY, Inventory},
};
use crate::layout;

/// A restore or a recovery adds at least this to the revision, where etcd can. No new cluster gets
/// so far by chance.
const REVISION_BUMP: i64 = 1_000_000_000;

/// A snapshot, or a running cluster, that may go on from a group.
pub struct Successor<'a> {
    /// etcd's cluster ID, in hexadecimal.
    pub cluster_id: &'a str,
    /// The revision that it has reached.
    pub revision: i64,
    /// The EtcdBackup that took it, or that is about to back it up.
    pub backup_uid: &'a str,
}

impl<'a> Successor<'a> {
    fn of_snapshot(entry: &'a Entry) -> Self {
        Self {
            cluster_id: entry.cluster_id().unwrap_or_default(),
            revision: entry.start.revision,
            backup_uid: entry.backup_uid().unwrap_or_default(),
        }
    }

    /// Whether it is the etcd cluster of a group's last snapshot, and has not gone back. `end` is
    /// the last revision that the group is known to have reached.
    fn is_same_history(&self, group: &Lineage, end: i64) -> bool {
        group.newest().cluster_id() == Some(self.cluster_id) && self.revision >= end
    }

    /// How a snapshot of format 1 goes on from a group, if it does. The first release counted and
    /// pruned across a restore, so what it left on both sides of one stays together.
    fn link_to(&self, group: &Lineage, end: i64) -> Option<Link> {
        if self.is_same_history(group, end) {
            return Some(Link::SameHistory);
        }
        let is_bumped = self.revision >= end.saturating_add(REVISION_BUMP);
        if is_bumped && group.newest().backup_uid() == Some(self.backup_uid) {
            return Some(Link::NextHistory);
        }
        None
    }
}

/// How a successor goes on from a group.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Link {
    /// It is the same etcd cluster, at no lower revision.
    SameHistory,
    /// A restore or a recovery lies between them.
    NextHistory,
}

/// The group that a successor goes on from.
struct Predecessor {
    /// Its place among those that were searched.
    index: usize,
    /// How the successor goes on from it.
    link: Link,
}

/// Takes every snapshot out of the inventory, with their logs.
pub fn group(inventory: &mut Inventory) -> Vec<Lineage> {
    let mut entries = std::mem::take(&mut inventory.snapshots);
    entries.sort_by_key(|entry| (entry.start.time, entry.start.revision));
    let (format_1, unlabelled): (Vec<_>, Vec<_>) = entries
        .into_iter()
        .partition(|entry| entry.manifest.is_some());

    let mut groups = group_format_1(format_1, inventory);
    take_logs_without_snapshots(&mut groups, inventory);

    let mut runs = Vec::new();
    for entry in unlabelled {
        let enclosing = groups.iter_mut().filter(|group| encloses(group, &entry));
        match only(enclosing) {
            Some(group) => add_enclosed(group, entry),
            None => add_to_runs(&mut runs, entry),
        }
    }
    if let Some(first_group) = groups.first_mut() {
        inherit_from_original(first_group, &mut runs);
    }

    let mut lineages = runs;
    lineages.extend(groups);
    for lineage in &mut lineages {
        lineage.id = made_up_id(lineage);
    }
    lineages
}

/// It stays the same for as long as the oldest snapshot does.
fn made_up_id(lineage: &Lineage) -> String {
    let kind = if lineage.newest().manifest.is_some() {
        "format1"
    } else {
        "unlabelled"
    };
    let digest = etcd_operator_api::digest(&lineage.snapshots[0].key);
    format!("{kind}-{}", &digest[..8])
}

/// `entries` is in the order of time, which is all that format 1 has.
fn group_format_1(entries: Vec<Entry>, inventory: &mut Inventory) -> Vec<Lineage> {
    let mut groups = Vec::<Lineage>::new();
    for entry in entries {
        let group = match group_continued_by(&groups, &entry) {
            Some(Predecessor { index, link }) => {
                renumber_histories(&mut groups[index], link);
                &mut groups[index]
            }
            None => groups.push_mut(Lineage::default()),
        };
        if let Some(log) = entry.log()
            && let Some((log, head)) = inventory.logs.remove_entry(log)
        {
            group.logs.insert(log, head);
        }
        group.snapshots.push(entry.in_history(FIRST_HISTORY));
    }
    groups
}

/// The latest group that a snapshot of format 1 goes on from.
fn group_continued_by(groups: &[Lineage], entry: &Entry) -> Option<Predecessor> {
    let successor = Successor::of_snapshot(entry);
    for (index, group) in groups.iter().enumerate().rev() {
        // The log that it shares with the group has gone on past it, and that is no step back.
        let shares_log = entry.log().is_some() && entry.log() == group.furthest().log();
        let end = if shares_log {
            group.newest().start.revision
        } else {
            group.end().revision
        };
        if let Some(link) = successor.link_to(group, end) {
            return Some(Predecessor { index, link });
        }
        // A group with its cluster ID supersedes all the earlier ones.
        if has_cluster_id(group, successor.cluster_id) {
            return None;
        }
    }
    None
}

/// A log whose snapshots the first release has pruned goes to the only group with its cluster ID.
fn take_logs_without_snapshots(groups: &mut [Lineage], inventory: &mut Inventory) {
    for (log, head) in std::mem::take(&mut inventory.logs) {
        let cluster_id = layout::cluster_of_log(&log).unwrap_or_default();
        let candidates = groups
            .iter_mut()
            .filter(|group| has_cluster_id(group, cluster_id));
        match only(candidates) {
            Some(group) => group.logs.insert(log, head),
            None => inventory.logs.insert(log, head),
        };
    }
}

/// The first release wrote the manifest last, so a kill could leave a snapshot without one among
/// the others.
fn encloses(group: &Lineage, entry: &Entry) -> bool {
    group
        .snapshots
        .windows(2)
        .any(|pair| entry.start.is_between(pair[0].start, pair[1].start))
}

/// It is of the same history as the snapshot before it.
fn add_enclosed(group: &mut Lineage, entry: Entry) {
    let previous = group
        .snapshots
        .iter()
        .rfind(|earlier| earlier.start.time <= entry.start.time);
    let history = previous.map_or(FIRST_HISTORY, |previous| previous.history);
    group.snapshots.push(entry.in_history(history));
    group.put_in_order();
}

/// A new run begins where the revision goes back.
fn add_to_runs(runs: &mut Vec<Lineage>, entry: Entry) {
    let entry = entry.in_history(FIRST_HISTORY);
    match runs.last_mut() {
        Some(run) if leads_up_to(run, &entry) => run.snapshots.push(entry),
        _ => runs.push(Lineage {
            snapshots: vec![entry],
            ..Lineage::default()
        }),
    }
}

/// Nothing goes on from a single snapshot, whose revision is unknown.
fn leads_up_to(run: &Lineage, next: &Entry) -> bool {
    let last = run.newest();
    !last.is_single && last.start.revision <= next.start.revision
}

/// The first release took the original operator's snapshots for its own, and pruned them. That
/// stands where its first snapshot came next, at no lower revision. Such a run is moved into the
/// heir.
fn inherit_from_original(heir: &mut Lineage, runs: &mut Vec<Lineage>) {
    let first = &heir.snapshots[0];
    let last_before = runs
        .iter()
        .rposition(|run| run.newest().start.time <= first.start.time);
    let Some(index) = last_before else {
        return;
    };
    if first.is_single || !leads_up_to(&runs[index], first) {
        return;
    }
    let history = first.history;
    let run = runs.remove(index);
    let inherited = run
        .snapshots
        .into_iter()
        .map(|entry| entry.in_history(history));
    heir.snapshots.splice(..0, inherited);
}

/// A writer that may not list cannot record what it inherits, so its reader works that out.
pub fn give_to_blind_writer(groups: &mut Vec<Lineage>, blind: &mut Lineage) {
    let successor = Successor::of_snapshot(&blind.snapshots[0]);
    let Some(index) = find_predecessor(groups, &successor) else {
        return;
    };
    let mut group = groups.remove(index);
    blind.snapshots.append(&mut group.snapshots);
    blind.logs.append(&mut group.logs);
    blind.put_in_order();
}

/// The index of the group of format 1 that a named lineage certainly goes on from.
///
/// Only the same cluster ID is certain. A jump in the revision shows a restore, but the cluster may
/// have been made again before it, or have been given another's data.
pub fn find_predecessor(lineages: &[Lineage], successor: &Successor) -> Option<usize> {
    let is_related = |lineage: &Lineage| {
        has_cluster_id(lineage, successor.cluster_id) || lineage.is_written_by(successor.backup_uid)
    };
    let index = lineages
        .iter()
        .rposition(|lineage| !lineage.is_named() && is_related(lineage))?;
    let group = &lineages[index];
    let is_certain = successor.is_same_history(group, group.end().revision);
    is_certain.then_some(index)
}

/// Renumbers a group's histories, so that its successor's is the first.
fn renumber_histories(group: &mut Lineage, link: Link) {
    if link == Link::NextHistory {
        for snapshot in &mut group.snapshots {
            snapshot.history -= 1;
        }
    }
}

fn has_cluster_id(group: &Lineage, cluster_id: &str) -> bool {
    group
        .snapshots
        .iter()
        .any(|snapshot| snapshot.cluster_id() == Some(cluster_id))
}

/// The item, if there is exactly one.
fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next()?;
    match items.next() {
        Some(_) => None,
        None => Some(first),
    }
}
