//! Whose data a path holds. Pure: a survey lists the objects, and this sorts them into lineages.

mod before_lineages;
mod placement;
#[cfg(test)]
pub(crate) mod tests;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use etcd_operator_api::lineage::{LineageSummary, Origin};
pub use placement::{LastSnapshot, Placement, Subject};

use crate::{Head, Inheritance, Manifest, Position, Writer, layout};

/// The number of a lineage's first history. Those that it inherits count back from here.
const FIRST_HISTORY: i64 = 1;
/// A termination message holds 2 KiB, and an Event 1.
const MOST_DESCRIBED: usize = 6;

/// One snapshot on a path.
#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    /// It holds at least this revision, and was begun then. Both are zero where nothing says.
    pub start: Position,
    pub manifest: Option<Arc<Manifest>>,
    /// It has the path's own key, and no date in its name. No retention applies to it.
    pub is_single: bool,
    pub history: i64,
}

/// The objects of one cluster's data.
#[derive(Clone, Debug, Default)]
pub struct Lineage {
    pub id: String,
    /// Oldest first, by history and revision. Never empty.
    pub snapshots: Vec<Entry>,
    /// How far each of its logs goes.
    pub logs: BTreeMap<String, Head>,
    /// Its manifests whose snapshots were never completed, or are deleted already.
    pub leftovers: Vec<Entry>,
}

/// What a path holds.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// In the order of their arrival.
    pub lineages: Vec<Lineage>,
    pub writers: BTreeSet<Writer>,
    /// Set if the credentials may not list. The catalog then has the single snapshot at most.
    pub refusal: Option<String>,
    /// What is of no lineage that has a snapshot.
    pub(crate) unclaimed: Inventory,
}

/// A path's objects, before they are sorted.
#[derive(Clone, Debug, Default)]
pub(crate) struct Inventory {
    pub snapshots: Vec<Entry>,
    pub leftovers: Vec<Entry>,
    pub logs: BTreeMap<String, Head>,
}

impl Entry {
    /// It holds nothing later than this.
    pub fn bound(&self) -> Position {
        self.manifest
            .as_ref()
            .map_or(self.start, |manifest| manifest.bound())
    }

    /// The log that continues it. A single snapshot is always restored as it is.
    pub fn log(&self) -> Option<&str> {
        if self.is_single {
            None
        } else {
            self.manifest.as_ref()?.log.as_deref()
        }
    }

    /// etcd's cluster ID, in hexadecimal.
    pub fn cluster_id(&self) -> Option<&str> {
        Some(&self.manifest.as_ref()?.cluster_id)
    }

    /// The lineage that its manifest names.
    pub fn lineage(&self) -> Option<&str> {
        self.manifest.as_ref()?.lineage.as_deref()
    }

    fn sequence(&self) -> i64 {
        self.manifest
            .as_ref()
            .and_then(|manifest| manifest.sequence)
            .unwrap_or(0)
    }

    fn backup_uid(&self) -> Option<&str> {
        Some(&self.manifest.as_ref()?.backup_uid)
    }
}

impl Lineage {
    /// Its last snapshot.
    pub fn newest(&self) -> &Entry {
        self.snapshots.last().expect("a lineage has a snapshot")
    }

    /// Those of recurring backups, oldest first.
    pub fn dated(&self) -> impl DoubleEndedIterator<Item = &Entry> + Clone {
        self.snapshots.iter().filter(|snapshot| !snapshot.is_single)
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
        let head = snapshot.log().and_then(|log| self.logs.get(log));
        match head {
            Some(head) if head.end.revision >= snapshot.start.revision => {
                head.end.max(snapshot.start)
            }
            _ => snapshot.start,
        }
    }

    /// The snapshot that leads to the latest state: the newest, unless an earlier one's log goes further.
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

    /// For status, and for people.
    pub fn summary(&self) -> LineageSummary {
        let first = self.snapshots[0].start;
        let furthest = self.furthest();
        let end = self.end();
        let is_dated = end.time != jiff::Timestamp::UNIX_EPOCH;
        let head = furthest.log().and_then(|log| self.logs.get(log));
        let counted_later = head
            .filter(|head| head.end.revision > furthest.start.revision)
            .and_then(|head| head.keys);
        LineageSummary {
            id: self.id.clone(),
            writer: self
                .manifests()
                .rev()
                .find_map(|manifest| manifest.writer.clone()),
            parent: self.parent().cloned(),
            from_revision: first.revision,
            to_revision: end.revision,
            from_time: is_dated.then(|| format!("{:.0}", first.time)),
            to_time: is_dated.then(|| format!("{:.0}", end.time)),
            keys: counted_later.or(furthest
                .manifest
                .as_ref()
                .and_then(|manifest| manifest.keys)),
            snapshots: self.snapshots.len() as i64,
        }
    }

    /// Whether its ID is in its manifests, and not one made up for objects from before lineages.
    pub fn is_named(&self) -> bool {
        self.snapshots
            .iter()
            .any(|snapshot| snapshot.lineage().is_some())
    }

    /// `None` if its writer could not see what was on the path.
    pub(crate) fn arrival(&self) -> Option<i64> {
        if self.is_named() {
            self.manifests()
                .filter_map(|manifest| manifest.arrival)
                .min()
        } else {
            Some(0)
        }
    }

    fn manifests(&self) -> impl DoubleEndedIterator<Item = &Manifest> {
        self.snapshots
            .iter()
            .filter_map(|snapshot| snapshot.manifest.as_deref())
    }

    fn inheritance(&self) -> Option<&Inheritance> {
        self.manifests()
            .rev()
            .find_map(|manifest| manifest.inherits.as_ref())
    }

    /// No clock has a say, unless the writer could not list the path and two snapshots have the same revision.
    fn put_in_order(&mut self) {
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
    fn claim(&mut self, inventory: &mut Inventory) {
        let inheritance = self.inheritance().cloned().unwrap_or_default();
        let inherited_history = |entry: &Entry| {
            let span = inheritance.snapshots.iter().find(|span| {
                entry.lineage().is_none()
                    && span.cluster_id.as_deref() == entry.cluster_id()
                    && (span.from.revision..=span.to.revision).contains(&entry.start.revision)
                    && (span.from.time..=span.to.time).contains(&entry.start.time)
            });
            span.map(|span| span.history)
        };
        for entry in inventory
            .snapshots
            .extract_if(.., |entry| inherited_history(entry).is_some())
        {
            let history = inherited_history(&entry).unwrap_or(FIRST_HISTORY);
            self.snapshots.push(Entry { history, ..entry });
        }
        let is_own = |entry: &mut Entry| {
            entry.lineage() == Some(&self.id) || inherited_history(entry).is_some()
        };
        self.leftovers
            .extend(inventory.leftovers.extract_if(.., is_own));
        let is_own_log = |log: &String| {
            layout::lineage_of_log(log) == Some(&self.id) || inheritance.logs.contains(log)
        };
        self.logs
            .extend(inventory.logs.extract_if(.., |log, _| is_own_log(log)));
        self.put_in_order();
    }
}

impl Catalog {
    pub(crate) fn sort_out(mut inventory: Inventory) -> Self {
        let mut named = BTreeMap::<String, Vec<Entry>>::new();
        for entry in inventory
            .snapshots
            .extract_if(.., |entry| entry.lineage().is_some())
        {
            let history = entry
                .manifest
                .as_ref()
                .and_then(|manifest| manifest.history)
                .unwrap_or(FIRST_HISTORY);
            named
                .entry(entry.lineage().unwrap_or_default().to_owned())
                .or_default()
                .push(Entry { history, ..entry });
        }
        let mut named: Vec<_> = named
            .into_iter()
            .map(|(id, snapshots)| Lineage {
                id,
                snapshots,
                ..Lineage::default()
            })
            .collect();
        named.iter_mut().for_each(Lineage::put_in_order);
        named.sort_by_key(|lineage| lineage.arrival().unwrap_or(i64::MAX));
        named
            .iter_mut()
            .for_each(|lineage| lineage.claim(&mut inventory));

        let mut lineages = before_lineages::group(&mut inventory);
        for blind in named
            .iter_mut()
            .filter(|lineage| lineage.arrival().is_none())
        {
            before_lineages::give_to_blind_writer(&mut lineages, blind);
        }
        lineages.extend(named);
        Self {
            lineages,
            unclaimed: inventory,
            ..Self::default()
        }
    }

    /// The lineage with this ID.
    pub fn lineage(&self, id: &str) -> Option<&Lineage> {
        self.lineages.iter().find(|lineage| lineage.id == id)
    }

    /// The last lineage to arrive of those that this EtcdBackup has written.
    pub fn written_by(&self, backup_uid: &str) -> Option<&Lineage> {
        self.lineages
            .iter()
            .rfind(|lineage| lineage.is_written_by(backup_uid))
    }

    /// The lineage whose snapshot has the path's own key.
    pub fn holder_of_key(&self) -> Option<&Lineage> {
        self.lineages
            .iter()
            .find(|lineage| lineage.snapshots.iter().any(|snapshot| snapshot.is_single))
    }

    /// Every snapshot, and every manifest that lacks its snapshot.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        let claimed = self
            .lineages
            .iter()
            .flat_map(|lineage| lineage.snapshots.iter().chain(&lineage.leftovers));
        claimed.chain(&self.unclaimed.leftovers)
    }

    /// The lineages, for a message.
    pub fn describe(&self) -> String {
        let latest = self.lineages.iter().rev().take(MOST_DESCRIBED);
        let mut descriptions: Vec<_> = latest
            .map(|lineage| lineage.summary().to_string())
            .collect();
        match self.lineages.len() {
            0 => descriptions.push("no backup".into()),
            count if count > MOST_DESCRIBED => {
                descriptions.push(format!(
                    "and {} more, which `kubectl etcd backups` lists",
                    count - MOST_DESCRIBED
                ));
            }
            _ => {}
        }
        descriptions.join("; ")
    }
}
