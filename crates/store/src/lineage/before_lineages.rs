//! Groups the objects that name no lineage: those of format 1, and those with no manifest, which are mostly
//! coreos/etcd-operator's. Where it is in doubt it keeps two groups apart, since that only ever costs a question.

use super::{Entry, FIRST_HISTORY, Inventory, Lineage};
use crate::layout;

/// A restore or a recovery adds at least this to the revision, where etcd can. No new cluster gets so far by chance.
const REVISION_BUMP: i64 = 1_000_000_000;

/// A snapshot, or a running cluster, that may go on from a group.
pub struct Successor<'a> {
    pub cluster_id: &'a str,
    pub revision: i64,
    pub backup_uid: &'a str,
}

/// How a successor goes on from a group.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    SameHistory,
    NextHistory,
}

/// `end` is the last revision that the group is known to have reached.
pub fn link(last: &Entry, end: i64, successor: &Successor) -> Option<Link> {
    if last.cluster_id() == Some(successor.cluster_id) && successor.revision >= end {
        return Some(Link::SameHistory);
    }
    let is_bumped = successor.revision >= end.saturating_add(REVISION_BUMP);
    (is_bumped && last.backup_uid() == Some(successor.backup_uid)).then_some(Link::NextHistory)
}

/// Takes every snapshot out of the inventory, with their logs.
pub fn group(inventory: &mut Inventory) -> Vec<Lineage> {
    let mut entries = std::mem::take(&mut inventory.snapshots);
    entries.sort_by_key(|entry| (entry.start.time, entry.start.revision));
    let (labelled, unlabelled): (Vec<_>, Vec<_>) = entries
        .into_iter()
        .partition(|entry| entry.manifest.is_some());

    let mut groups = group_format_1(labelled, inventory);
    let mut runs = Vec::<Lineage>::new();
    for entry in unlabelled {
        if let Some(group) = only(groups.iter_mut().filter(|group| encloses(group, &entry))) {
            let before = group
                .snapshots
                .iter()
                .rfind(|earlier| earlier.start.time <= entry.start.time);
            let history = before.map_or(FIRST_HISTORY, |earlier| earlier.history);
            group.snapshots.push(Entry { history, ..entry });
            group.put_in_order();
            continue;
        }
        let entry = Entry {
            history: FIRST_HISTORY,
            ..entry
        };
        match runs.last_mut() {
            Some(run)
                if !run.newest().is_single
                    && run.newest().start.revision <= entry.start.revision =>
            {
                run.snapshots.push(entry);
            }
            _ => runs.push(Lineage {
                snapshots: vec![entry],
                ..Lineage::default()
            }),
        }
    }
    let mut lineages = hand_on_from_original(runs, &mut groups);
    lineages.extend(groups);
    for lineage in &mut lineages {
        let kind = if lineage.newest().manifest.is_some() {
            "format1"
        } else {
            "unlabelled"
        };
        lineage.id = format!(
            "{kind}-{}",
            &etcd_operator_api::digest(&lineage.snapshots[0].key)[..8]
        );
    }
    lineages
}

/// `entries` is in the order of time, which is all that format 1 has.
fn group_format_1(entries: Vec<Entry>, inventory: &mut Inventory) -> Vec<Lineage> {
    let mut groups = Vec::<Lineage>::new();
    for entry in entries {
        let successor = as_successor(&entry);
        // The log that it shares with the group has gone on past it, and that is no step back.
        let end_of = |group: &Lineage| match group.furthest().log() {
            Some(log) if entry.log() == Some(log) => group.newest().start.revision,
            _ => group.end().revision,
        };
        let linked = groups.iter().enumerate().rev().find_map(|(index, group)| {
            let is_superseded = groups[index + 1..]
                .iter()
                .any(|later| has_cluster_id(later, successor.cluster_id));
            if is_superseded {
                None
            } else {
                Some((index, link(group.newest(), end_of(group), &successor)?))
            }
        });
        let group = match linked {
            Some((index, link)) => {
                follow(&mut groups[index], link);
                &mut groups[index]
            }
            None => groups.push_mut(Lineage::default()),
        };
        group
            .logs
            .extend(entry.log().and_then(|log| inventory.logs.remove_entry(log)));
        group.snapshots.push(Entry {
            history: FIRST_HISTORY,
            ..entry
        });
    }
    // A log whose snapshots the first release has pruned.
    for (log, head) in std::mem::take(&mut inventory.logs) {
        let cluster_id = layout::cluster_of_log(&log).unwrap_or_default();
        match only(
            groups
                .iter_mut()
                .filter(|group| has_cluster_id(group, cluster_id)),
        ) {
            Some(group) => group.logs.insert(log, head),
            None => inventory.logs.insert(log, head),
        };
    }
    groups
}

/// The first release took the original operator's snapshots for its own, and pruned them. That stands where its first
/// snapshot came next, at no lower revision. Returns the runs that stay lineages of their own.
fn hand_on_from_original(mut runs: Vec<Lineage>, groups: &mut [Lineage]) -> Vec<Lineage> {
    let Some(heir) = groups.first_mut() else {
        return runs;
    };
    let first = heir.snapshots[0].clone();
    let last_before = runs
        .iter()
        .rposition(|run| run.newest().start.time <= first.start.time);
    let is_continued = |run: &Lineage| {
        !run.newest().is_single && run.newest().start.revision <= first.start.revision
    };
    if let Some(index) = last_before.filter(|index| !first.is_single && is_continued(&runs[*index]))
    {
        let inherited = runs.remove(index).snapshots.into_iter();
        heir.snapshots.splice(
            ..0,
            inherited.map(|entry| Entry {
                history: first.history,
                ..entry
            }),
        );
    }
    runs
}

/// A writer that may not list cannot record what it inherits, so its reader works that out.
pub fn give_to_blind_writer(groups: &mut Vec<Lineage>, blind: &mut Lineage) {
    let successor = as_successor(&blind.snapshots[0]);
    let Some((index, link)) = find_predecessor(groups, &successor) else {
        return;
    };
    let mut group = groups.remove(index);
    follow(&mut group, link);
    blind.snapshots.append(&mut group.snapshots);
    blind.logs.append(&mut group.logs);
    blind.put_in_order();
}

/// The group of format 1 that a successor certainly goes on from.
pub fn find_predecessor(lineages: &[Lineage], successor: &Successor) -> Option<(usize, Link)> {
    let is_related = |lineage: &Lineage| {
        has_cluster_id(lineage, successor.cluster_id) || lineage.is_written_by(successor.backup_uid)
    };
    let index = lineages
        .iter()
        .rposition(|lineage| !lineage.is_named() && is_related(lineage))?;
    let group = &lineages[index];
    Some((
        index,
        link(group.newest(), group.end().revision, successor)?,
    ))
}

/// Renumbers a group's histories, so that its successor's is the first.
pub fn follow(group: &mut Lineage, link: Link) {
    if link == Link::NextHistory {
        group
            .snapshots
            .iter_mut()
            .for_each(|snapshot| snapshot.history -= 1);
    }
}

fn as_successor(entry: &Entry) -> Successor<'_> {
    Successor {
        cluster_id: entry.cluster_id().unwrap_or_default(),
        revision: entry.start.revision,
        backup_uid: entry.backup_uid().unwrap_or_default(),
    }
}

fn has_cluster_id(group: &Lineage, cluster_id: &str) -> bool {
    group
        .snapshots
        .iter()
        .any(|snapshot| snapshot.cluster_id() == Some(cluster_id))
}

/// The first release wrote the manifest last, so a kill could leave a snapshot without one among the others.
fn encloses(group: &Lineage, entry: &Entry) -> bool {
    group.snapshots.windows(2).any(|pair| {
        (pair[0].start.time..=pair[1].start.time).contains(&entry.start.time)
            && (pair[0].start.revision..=pair[1].start.revision).contains(&entry.start.revision)
    })
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next()?;
    items.next().is_none().then_some(first)
}
