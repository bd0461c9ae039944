//! Which lineage and history a running cluster's next objects belong to. Pure.

use etcd_operator_api::lineage::Origin;
use jiff::Timestamp;

use super::{
    Catalog, Entry, FIRST_HISTORY, Lineage,
    before_lineages::{self, Link, Successor},
};
use crate::{Inheritance, InheritedSpan, Manifest, Writer};

/// The cluster to be backed up. It must be read after the catalog, or its revision could seem to have gone back.
#[derive(Clone, Debug)]
pub struct Subject {
    /// What its EtcdCluster says. An etcd that is named by its endpoints has none.
    pub lineage: Option<String>,
    pub parent: Option<Origin>,
    /// In hexadecimal.
    pub cluster_id: String,
    pub revision: i64,
    pub backup_uid: String,
    pub backup_created_at: Timestamp,
    /// What the EtcdBackup's status says. It stands in for a path that may not be listed.
    pub last: Option<LastSnapshot>,
}

/// Where a lineage was last seen.
#[derive(Clone, Debug, PartialEq)]
pub struct LastSnapshot {
    pub lineage: String,
    pub cluster_id: String,
    pub history: i64,
    pub revision: i64,
}

/// What the next manifest says of its lineage.
#[derive(Clone, Debug, PartialEq)]
pub struct Placement {
    pub lineage: String,
    pub cluster_id: String,
    pub history: i64,
    pub sequence: i64,
    pub arrival: Option<i64>,
    pub parent: Option<Origin>,
    pub inherits: Option<Inheritance>,
}

impl Placement {
    /// Completes a manifest.
    pub fn manifest(&self, rest: Manifest) -> Manifest {
        Manifest {
            format: Manifest::FORMAT,
            cluster_id: self.cluster_id.clone(),
            lineage: Some(self.lineage.clone()),
            history: Some(self.history),
            sequence: Some(self.sequence),
            arrival: self.arrival,
            parent: self.parent.clone(),
            inherits: self.inherits.clone(),
            ..rest
        }
    }
}

impl Catalog {
    /// `fresh_id` is used if a lineage has to begin that no EtcdCluster has named.
    pub fn place(&self, subject: &Subject, fresh_id: &str) -> Placement {
        let last = self.last_of(subject);
        let has_gone_back = |last: &LastSnapshot| {
            last.cluster_id == subject.cluster_id && last.revision > subject.revision
        };
        let (lineage, history) = match (last, &subject.lineage) {
            // Volumes were rolled back or copied, so two clusters may now go different ways under one cluster ID.
            (Some(last), Some(id)) if has_gone_back(&last) => {
                (format!("{id}-{fresh_id}"), FIRST_HISTORY)
            }
            (Some(last), _) if has_gone_back(&last) => (fresh_id.to_owned(), FIRST_HISTORY),
            (Some(last), _) if last.cluster_id == subject.cluster_id => {
                (last.lineage, last.history)
            }
            (Some(last), Some(_)) => (last.lineage, last.history + 1),
            (None, Some(id)) => (id.clone(), FIRST_HISTORY),
            (_, None) => (fresh_id.to_owned(), FIRST_HISTORY),
        };
        let own_entries = self
            .entries()
            .filter(|entry| entry.lineage() == Some(&lineage));
        let sequence = own_entries.map(Entry::sequence).max().unwrap_or(0) + 1;
        let own = self.lineage(&lineage);
        let last_arrival = self
            .lineages
            .iter()
            .filter_map(Lineage::arrival)
            .max()
            .unwrap_or(0);
        let inherits = match own {
            Some(own) => still_inherited(own),
            None => self.predecessor(subject).as_ref().map(inherit_all),
        };
        let arrival = match &inherits {
            _ if self.refusal.is_some() => None,
            // Its data was on the path before any lineage had a name.
            Some(_) => Some(0),
            None => Some(last_arrival + 1),
        };
        let earlier_parent = match own {
            Some(own) => own.parent().cloned(),
            None => self.written_by_endpoints(subject),
        };
        let parent = subject.parent.clone().or(earlier_parent);
        Placement {
            cluster_id: subject.cluster_id.clone(),
            history,
            sequence,
            arrival: own.and_then(Lineage::arrival).or(arrival),
            parent,
            inherits,
            lineage,
        }
    }

    /// What the path holds of a placement's lineage, with what its first snapshot will inherit.
    pub fn own_lineage(&self, placement: &Placement, subject: &Subject) -> Option<Lineage> {
        self.lineage(&placement.lineage)
            .cloned()
            .or_else(|| self.predecessor(subject))
    }

    /// The end of the named lineage that the cluster may be going on with.
    fn last_of(&self, subject: &Subject) -> Option<LastSnapshot> {
        let is_candidate = |id: &str, cluster_id: Option<&str>| match &subject.lineage {
            Some(own) => {
                id == own
                    || id
                        .strip_prefix(own)
                        .is_some_and(|fork| fork.starts_with('-'))
            }
            None => cluster_id == Some(&subject.cluster_id),
        };
        let named = self.lineages.iter().filter(|lineage| lineage.is_named());
        let candidates =
            named.filter(|lineage| is_candidate(&lineage.id, lineage.newest().cluster_id()));
        let Some(lineage) =
            candidates.max_by_key(|lineage| lineage.is_written_by(&subject.backup_uid))
        else {
            let remembered = subject
                .last
                .clone()
                .filter(|last| is_candidate(&last.lineage, Some(&last.cluster_id)));
            return if self.refusal.is_some() {
                remembered
            } else {
                None
            };
        };
        let newest = lineage.newest();
        Some(LastSnapshot {
            lineage: lineage.id.clone(),
            cluster_id: newest.cluster_id().unwrap_or_default().to_owned(),
            history: newest.history,
            revision: lineage.end().revision,
        })
    }

    /// The end of what this EtcdBackup wrote of this very cluster, before it was edited to name the EtcdCluster.
    fn written_by_endpoints(&self, subject: &Subject) -> Option<Origin> {
        let own = subject.lineage.as_ref()?;
        let earlier = self
            .written_by(&subject.backup_uid)
            .filter(|lineage| lineage.is_named() && !lineage.id.starts_with(own))?;
        let revision = earlier.end().revision;
        let goes_on = earlier.newest().cluster_id() == Some(&subject.cluster_id)
            && revision <= subject.revision;
        goes_on.then(|| Origin {
            lineage: earlier.id.clone(),
            history: earlier.newest().history,
            revision,
        })
    }

    /// The objects from before lineages that are certainly this cluster's, with their histories renumbered.
    fn predecessor(&self, subject: &Subject) -> Option<Lineage> {
        let successor = Successor {
            cluster_id: &subject.cluster_id,
            revision: subject.revision,
            backup_uid: &subject.backup_uid,
        };
        let Some((index, link)) = before_lineages::find_predecessor(&self.lineages, &successor)
        else {
            return self.written_under_original(subject);
        };
        let mut group = self.lineages[index].clone();
        let is_certain = match subject.lineage {
            // Only an etcd that is set up by hand can have the same cluster ID twice.
            None => link == Link::SameHistory && group.is_written_by(&subject.backup_uid),
            Some(_) => true,
        };
        let is_anothers = |writer: &Writer| {
            Some(&writer.lineage) != subject.lineage.as_ref()
                && writer.uid != subject.backup_uid
                && group.is_written_by(&writer.uid)
        };
        if !is_certain || self.writers.iter().any(is_anothers) {
            return None;
        }
        before_lineages::follow(&mut group, link);
        Some(group)
    }

    /// What this very EtcdBackup stored while coreos/etcd-operator ran it, if the revision has not gone back since.
    fn written_under_original(&self, subject: &Subject) -> Option<Lineage> {
        let is_unlabelled = |lineage: &&Lineage| {
            lineage
                .snapshots
                .iter()
                .all(|entry| entry.manifest.is_none())
        };
        let run = self
            .lineages
            .iter()
            .filter(is_unlabelled)
            .max_by_key(|run| run.newest().start.time)?;
        // Names have whole seconds.
        let is_in_its_life =
            |entry: &&Entry| entry.start.time.as_second() >= subject.backup_created_at.as_second();
        let snapshots: Vec<_> = run.dated().filter(is_in_its_life).cloned().collect();
        let is_first_start =
            self.written_by(&subject.backup_uid).is_none() && subject.parent.is_none();
        let goes_on = snapshots.last()?.start.revision <= subject.revision;
        (is_first_start && goes_on).then(|| Lineage {
            snapshots,
            ..run.clone()
        })
    }
}

/// `None` once pruning has taken it all.
fn still_inherited(own: &Lineage) -> Option<Inheritance> {
    let has_snapshots = own
        .snapshots
        .iter()
        .chain(&own.leftovers)
        .any(|entry| entry.lineage().is_none());
    let has_logs = own
        .logs
        .keys()
        .any(|log| crate::layout::lineage_of_log(log).is_none());
    (has_snapshots || has_logs).then(|| {
        own.inheritance()
            .cloned()
            .unwrap_or_else(|| inherit_all(own))
    })
}

fn inherit_all(group: &Lineage) -> Inheritance {
    let mut snapshots = Vec::<InheritedSpan>::new();
    for entry in group
        .snapshots
        .iter()
        .filter(|entry| entry.lineage().is_none())
    {
        let cluster_id = entry.cluster_id().map(str::to_owned);
        match snapshots
            .iter_mut()
            .find(|span| span.cluster_id == cluster_id && span.history == entry.history)
        {
            Some(span) => {
                span.from.time = span.from.time.min(entry.start.time);
                span.to = span.to.max(entry.start);
            }
            None => {
                snapshots.push(InheritedSpan {
                    cluster_id,
                    history: entry.history,
                    from: entry.start,
                    to: entry.start,
                });
            }
        }
    }
    Inheritance {
        snapshots,
        logs: group.logs.keys().cloned().collect(),
    }
}
