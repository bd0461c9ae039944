//! What a path holds of one lineage, and how far that can be restored.

use std::collections::BTreeMap;

use etcd_operator_api::lineage::{LineageSummary, Origin};
use jiff::Timestamp;

use super::entry::{Entry, FIRST_HISTORY, Inventory};
use crate::{
    layout,
    manifest::{Head, Inheritance, Manifest},
    position::Position,
};

/// The objects of one cluster's data.
#[derive(Clone, Debug, Default)]
pub struct Lineage {
    /// What its manifests name, or one that is made up for objects from before lineages.
    pub id: String,
    /// Oldest first, by history and revision. Never empty.
    pub snapshots: Vec<Entry>,
    /// How far each of its logs goes.
    pub logs: BTreeMap<String, Head>,
    /// Its manifests whose snapshots were never completed, or are deleted already.
    pub leftovers: Vec<Entry>,
}

impl Lineage {
    /// Its last snapshot.
    pub fn newest(&self) -> &Entry {
        self.snapshots.last().expect("a lineage has a snapshot")
    }

    /// The snapshots of recurring backups, oldest first.
    pub fn dated(&self) -> impl DoubleEndedIterator<Item = &Entry> + Clone {
        self.snapshots.iter().filter(|snapshot| !snapshot.is_single)
    }

    /// Its snapshot that has the path's own key.
    pub(crate) fn single(&self) -> Option<&Entry> {
        self.snapshots.iter().find(|snapshot| snapshot.is_single)
    }

    /// The snapshots of its last history, oldest first.
    pub fn last_history(&self) -> impl DoubleEndedIterator<Item = &Entry> + Clone {
        let history = self.newest().history;
        self.snapshots
            .iter()
            .filter(move |snapshot| snapshot.history == history)
    }

    /// How far a snapshot can be restored, with its log.
    pub fn reach(&self, snapshot: &Entry) -> Position {
        match self.head_after(snapshot) {
            Some(head) if head.end.revision >= snapshot.start.revision => {
                head.end.max(snapshot.start)
            }
            _ => snapshot.start,
        }
    }

    /// The head of the log that continues a snapshot.
    fn head_after(&self, snapshot: &Entry) -> Option<&Head> {
        self.logs.get(snapshot.log()?)
    }

    /// The snapshot that leads to the latest state: the newest, unless an earlier one's log goes
    /// further.
    pub fn furthest(&self) -> &Entry {
        self.last_history()
            .max_by_key(|snapshot| self.reach(snapshot).revision)
            .unwrap_or(self.newest())
    }

    /// The cluster is known to have come this far, in its last history.
    pub fn end(&self) -> Position {
        self.reach(self.furthest())
    }

    /// The other lineage that its data was last restored from.
    pub fn parent(&self) -> Option<&Origin> {
        self.manifests()
            .rev()
            .find_map(|manifest| manifest.parent.as_ref())
    }

    /// Whether this EtcdBackup has stored any of its snapshots.
    pub fn is_written_by(&self, backup_uid: &str) -> bool {
        self.snapshots
            .iter()
            .any(|snapshot| snapshot.backup_uid() == Some(backup_uid))
    }

    /// What status and messages say of it.
    pub fn summary(&self) -> LineageSummary {
        let start = self.snapshots[0].start;
        let end = self.end();
        let last_writer = self
            .manifests()
            .rev()
            .find_map(|manifest| manifest.writer.clone());
        let mut summary = LineageSummary {
            id: self.id.clone(),
            writer: last_writer,
            parent: self.parent().cloned(),
            from_revision: start.revision,
            to_revision: end.revision,
            from_time: None,
            to_time: None,
            keys: self.last_count_of_keys(),
            snapshots: self.snapshots.len() as i64,
        };
        // Nothing gives the time of a single snapshot that has no manifest.
        if end.time != Timestamp::UNIX_EPOCH {
            summary.from_time = Some(format!("{:.0}", start.time));
            summary.to_time = Some(format!("{:.0}", end.time));
        }
        summary
    }

    /// The log's count if it has gone past its snapshot, and otherwise the snapshot's.
    fn last_count_of_keys(&self) -> Option<i64> {
        let furthest = self.furthest();
        if let Some(head) = self.head_after(furthest)
            && head.end.revision > furthest.start.revision
            && head.keys.is_some()
        {
            return head.keys;
        }
        furthest.manifest.as_ref()?.keys
    }

    /// Whether its ID is in its manifests, and not one made up for objects from before lineages.
    pub fn is_named(&self) -> bool {
        self.snapshots
            .iter()
            .any(|snapshot| snapshot.lineage().is_some())
    }

    /// Its place in the order in which lineages came to the path. `None` if its writer could not
    /// see what was there.
    pub(crate) fn arrival(&self) -> Option<i64> {
        if !self.is_named() {
            return Some(0);
        }
        self.manifests()
            .filter_map(|manifest| manifest.arrival)
            .min()
    }

    fn manifests(&self) -> impl DoubleEndedIterator<Item = &Manifest> {
        self.snapshots
            .iter()
            .filter_map(|snapshot| snapshot.manifest.as_deref())
    }

    /// What the last of its manifests to speak of it says that it has inherited.
    pub(super) fn inheritance(&self) -> Option<&Inheritance> {
        self.manifests()
            .rev()
            .find_map(|manifest| manifest.inherits.as_ref())
    }

    /// No clock has a say, unless the writer could not list the path and two snapshots have the
    /// same revision.
    pub(super) fn put_in_order(&mut self) {
        self.snapshots.sort_by_key(|entry| {
            (
                entry.history,
                entry.start.revision,
                entry.bound().revision,
                entry.sequence(),
                entry.start.time,
            )
        });
    }

    /// Takes what it inherited, and the logs and leftovers that carry its ID.
    pub(super) fn take_own(&mut self, inventory: &mut Inventory) {
        let inheritance = self.inheritance().cloned().unwrap_or_default();
        let is_inherited = |entry: &Entry| inherited_history(&inheritance, entry).is_some();

        for entry in inventory
            .snapshots
            .extract_if(.., |entry| is_inherited(entry))
        {
            let history = inherited_history(&inheritance, &entry).unwrap_or(FIRST_HISTORY);
            self.snapshots.push(entry.in_history(history));
        }

        let leftovers = inventory.leftovers.extract_if(.., |entry| {
            entry.lineage() == Some(&self.id) || is_inherited(entry)
        });
        self.leftovers.extend(leftovers);

        let logs = inventory.logs.extract_if(.., |log, _head| {
            layout::lineage_of_log(log) == Some(&self.id) || inheritance.logs.contains(log)
        });
        self.logs.extend(logs);

        self.put_in_order();
    }
}

/// The history that an inheritance gives to a snapshot. `None` if it does not cover it.
fn inherited_history(inheritance: &Inheritance, entry: &Entry) -> Option<i64> {
    if entry.lineage().is_some() {
        return None;
    }
    let span = inheritance.snapshots.iter().find(|span| {
        span.cluster_id.as_deref() == entry.cluster_id()
            && entry.start.is_between(span.from, span.to)
    })?;
    Some(span.history)
}
