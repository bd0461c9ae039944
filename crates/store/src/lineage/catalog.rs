//! Sorts all that a path holds into lineages.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    before_lineages,
    contents::Lineage,
    entry::{Entry, FIRST_HISTORY, Inventory},
};
use crate::layout::Writer;

/// A termination message holds 2 KiB, and an Event 1.
const MOST_DESCRIBED: usize = 6;

/// What a path holds.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// In the order of their arrival.
    pub lineages: Vec<Lineage>,
    /// The EtcdBackups that have left their markers on the path.
    pub writers: BTreeSet<Writer>,
    /// Set if the credentials may not list. The catalog then has the single snapshot at most.
    pub refusal: Option<String>,
    /// What is of no lineage that has a snapshot.
    pub(crate) unclaimed: Inventory,
}

impl Catalog {
    /// Named lineages take their objects first. What is left is grouped by what evidence there is.
    pub(crate) fn sort_out(mut inventory: Inventory) -> Self {
        let mut named = take_named_snapshots(&mut inventory);
        named.sort_by_key(|lineage| lineage.arrival().unwrap_or(i64::MAX));
        for lineage in &mut named {
            lineage.take_own(&mut inventory);
        }

        let mut lineages = before_lineages::group(&mut inventory);
        for lineage in &mut named {
            let could_not_list = lineage.arrival().is_none();
            if could_not_list {
                before_lineages::give_to_blind_writer(&mut lineages, lineage);
            }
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
            .find(|lineage| lineage.single().is_some())
    }

    /// Every snapshot, and every manifest that lacks its snapshot.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        let claimed = self
            .lineages
            .iter()
            .flat_map(|lineage| lineage.snapshots.iter().chain(&lineage.leftovers));
        claimed.chain(&self.unclaimed.leftovers)
    }

    /// The last few lineages to arrive, for a message.
    pub fn describe(&self) -> String {
        if self.lineages.is_empty() {
            return "no backup".into();
        }
        let latest = self.lineages.iter().rev().take(MOST_DESCRIBED);
        let mut descriptions: Vec<_> = latest
            .map(|lineage| lineage.summary().to_string())
            .collect();
        let left_out = self.lineages.len() - descriptions.len();
        if left_out > 0 {
            descriptions.push(format!(
                "and {left_out} more, which `kubectl etcd backups` lists"
            ));
        }
        descriptions.join("; ")
    }
}

/// Makes a lineage for each ID that a snapshot's manifest names, in the order of the IDs.
fn take_named_snapshots(inventory: &mut Inventory) -> Vec<Lineage> {
    let mut by_id = BTreeMap::<String, Vec<Entry>>::new();
    for entry in inventory
        .snapshots
        .extract_if(.., |entry| entry.lineage().is_some())
    {
        let id = entry.lineage().unwrap_or_default().to_owned();
        let history = entry
            .manifest
            .as_ref()
            .and_then(|manifest| manifest.history)
            .unwrap_or(FIRST_HISTORY);
        by_id.entry(id).or_default().push(entry.in_history(history));
    }

    let mut lineages = Vec::new();
    for (id, snapshots) in by_id {
        let mut lineage = Lineage {
            id,
            snapshots,
            ..Lineage::default()
        };
        lineage.put_in_order();
        lineages.push(lineage);
    }
    lineages
}
