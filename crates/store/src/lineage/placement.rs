//! Which lineage and history a running cluster's next objects belong to. Pure.

use etcd_operator_api::lineage::Origin;
use jiff::Timestamp;

use super::{
    before_lineages::{self, Successor},
    catalog::Catalog,
    contents::Lineage,
    entry::{Entry, FIRST_HISTORY},
};
use crate::{
    layout::{self, Writer},
    manifest::{Inheritance, InheritedSpan, Manifest},
};

/// In hexadecimal digits, as long as an ID that is drawn by chance.
const ID_LENGTH: usize = 12;

/// The cluster to be backed up. It must be read after the catalog, or its revision could seem to
/// have gone back.
#[derive(Clone, Debug)]
pub struct Subject {
    /// The lineage that its EtcdCluster says it has. An etcd that is named by its endpoints has
    /// none.
    pub lineage: Option<String>,
    /// The other lineage that its EtcdCluster says it was restored from.
    pub parent: Option<Origin>,
    /// How many restores and recoveries its EtcdCluster has counted, which may be too few.
    pub earlier_histories: i64,
    /// etcd's cluster ID, in hexadecimal.
    pub cluster_id: String,
    /// The revision that etcd is at now.
    pub revision: i64,
    /// The UID of the EtcdBackup that backs it up.
    pub backup_uid: String,
    /// When that EtcdBackup was created. It can have taken no snapshot that is older.
    pub backup_created_at: Timestamp,
    /// What the EtcdBackup's status says. It stands in for a path that may not be listed.
    pub last: Option<LastSnapshot>,
}

impl Subject {
    /// The least number for a history that is new to the path. Two writers that do not see each
    /// other's snapshots still put their histories in the right order by it.
    fn least_history(&self) -> i64 {
        FIRST_HISTORY + self.earlier_histories
    }

    /// Whether it may be going on with this lineage, whose last snapshot has this cluster ID.
    fn may_continue(&self, id: &str, cluster_id: Option<&str>) -> bool {
        match &self.lineage {
            Some(own) => id == own || is_fork_of(own, id),
            None => cluster_id == Some(&self.cluster_id),
        }
    }
}

/// Where a lineage was last seen.
#[derive(Clone, Debug, PartialEq)]
pub struct LastSnapshot {
    /// The lineage's ID.
    pub lineage: String,
    /// etcd's cluster ID at the time, in hexadecimal.
    pub cluster_id: String,
    /// The lineage's history at the time.
    pub history: i64,
    /// The cluster is known to have come this far.
    pub revision: i64,
}

/// What the next manifest says of its lineage.
#[derive(Clone, Debug, PartialEq)]
pub struct Placement {
    /// The ID of the lineage that it begins or goes on with.
    pub lineage: String,
    /// etcd's cluster ID, in hexadecimal.
    pub cluster_id: String,
    /// Rises with each restore or recovery. See [`Manifest::history`].
    pub history: i64,
    /// Above that of every manifest of the lineage. See [`Manifest::sequence`].
    pub sequence: i64,
    /// The lineage's place among those on the path. See [`Manifest::arrival`].
    pub arrival: Option<i64>,
    /// The other lineage that the data was last restored from.
    pub parent: Option<Origin>,
    /// The objects from before lineages that are this one's.
    pub inherits: Option<Inheritance>,
}

impl Placement {
    /// Completes a manifest, whose other fields are taken from `rest`.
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

/// One history of one lineage.
struct History {
    lineage: String,
    number: i64,
}

impl History {
    fn first_of(lineage: String) -> Self {
        Self {
            lineage,
            number: FIRST_HISTORY,
        }
    }

    /// The history that a cluster is in now, given where its lineage was last seen.
    fn of(subject: &Subject, last: Option<LastSnapshot>, fresh_id: &str) -> Self {
        let Some(last) = last else {
            return Self {
                lineage: subject.lineage.as_deref().unwrap_or(fresh_id).to_owned(),
                number: subject.least_history(),
            };
        };
        let is_same_cluster = last.cluster_id == subject.cluster_id;
        let has_gone_back = last.revision > subject.revision;
        if is_same_cluster && !has_gone_back {
            return Self {
                lineage: last.lineage,
                number: last.history,
            };
        }
        let Some(id) = &subject.lineage else {
            // With no EtcdCluster to vouch for it, nothing says that this is the same data.
            return Self::first_of(fresh_id.to_owned());
        };
        if is_same_cluster {
            // Volumes were rolled back or copied, so two clusters may now go different ways under
            // one cluster ID.
            return Self::first_of(fork_id(id, fresh_id));
        }
        // A restore or a recovery gave it a new cluster ID.
        Self {
            lineage: last.lineage,
            number: subject.least_history().max(last.history + 1),
        }
    }
}

fn fork_id(original: &str, fresh_id: &str) -> String {
    format!("{original}-{fresh_id}")
}

fn is_fork_of(original: &str, id: &str) -> bool {
    id.strip_prefix(original)
        .is_some_and(|rest| rest.starts_with('-'))
}

impl Catalog {
    /// Decides where the subject's next snapshot belongs. `fresh_id` is used if a lineage has to
    /// begin that no EtcdCluster has named.
    pub fn place(&self, subject: &Subject, fresh_id: &str) -> Placement {
        let id_of_heir = self.id_of_heir(subject);
        let fresh_id = id_of_heir.as_deref().unwrap_or(fresh_id);
        let mut history = History::of(subject, self.last_of(subject), fresh_id);
        let own = self.lineage(&history.lineage);
        let inherits = match own {
            Some(own) => still_inherited(own),
            None => self.predecessor(subject).as_ref().map(inherit_all),
        };
        // The original's snapshots name no cluster ID, and so may be of an earlier history.
        let has_same_cluster_id = |inherited: Lineage| inherited.newest().cluster_id().is_some();
        if own.is_none() && self.predecessor(subject).is_some_and(has_same_cluster_id) {
            // It goes on with the last history of what it inherits.
            history.number = FIRST_HISTORY;
        }
        let arrival = match own.and_then(Lineage::arrival) {
            Some(recorded) => Some(recorded),
            None => self.new_arrival(inherits.as_ref()),
        };
        let earlier_parent = match own {
            Some(own) => own.parent().cloned(),
            None => self.written_by_endpoints(subject),
        };
        Placement {
            cluster_id: subject.cluster_id.clone(),
            history: history.number,
            sequence: self.next_sequence(&history.lineage),
            arrival,
            parent: subject.parent.clone().or(earlier_parent),
            inherits,
            lineage: history.lineage,
        }
    }

    /// What the path holds of a placement's lineage, with what its first snapshot will inherit.
    pub fn own_lineage(&self, placement: &Placement, subject: &Subject) -> Option<Lineage> {
        match self.lineage(&placement.lineage) {
            Some(own) => Some(own.clone()),
            None => self.predecessor(subject),
        }
    }

    /// The ID for a lineage that no EtcdCluster names, and that inherits older objects. Every
    /// replica works out the same one, so a late snapshot from one that was replaced makes no second
    /// heir.
    fn id_of_heir(&self, subject: &Subject) -> Option<String> {
        if subject.lineage.is_some() {
            return None;
        }
        let inherited = self.predecessor(subject)?;
        let heir = [&inherited.id, &subject.backup_uid, &subject.cluster_id];
        let mut id = etcd_operator_api::digest(&heir);
        id.truncate(ID_LENGTH);
        self.lineage(&id).is_none().then_some(id)
    }

    fn next_sequence(&self, lineage: &str) -> i64 {
        let own_entries = self
            .entries()
            .filter(|entry| entry.lineage() == Some(lineage));
        own_entries.map(Entry::sequence).max().unwrap_or(0) + 1
    }

    /// The arrival of a lineage that has recorded none.
    fn new_arrival(&self, inherits: Option<&Inheritance>) -> Option<i64> {
        if self.refusal.is_some() {
            return None;
        }
        if inherits.is_some() {
            // Its data was on the path before any lineage had a name.
            return Some(0);
        }
        let last_arrival = self.lineages.iter().filter_map(Lineage::arrival).max();
        Some(last_arrival.unwrap_or(0) + 1)
    }

    /// The end of the named lineage that the cluster may be going on with.
    fn last_of(&self, subject: &Subject) -> Option<LastSnapshot> {
        // One that this EtcdBackup has written goes first, and then the last to arrive.
        let candidate = self
            .lineages
            .iter()
            .filter(|lineage| lineage.is_named())
            .filter(|lineage| subject.may_continue(&lineage.id, lineage.newest().cluster_id()))
            .max_by_key(|lineage| lineage.is_written_by(&subject.backup_uid));
        if let Some(lineage) = candidate {
            let newest = lineage.newest();
            return Some(LastSnapshot {
                lineage: lineage.id.clone(),
                cluster_id: newest.cluster_id().unwrap_or_default().to_owned(),
                history: newest.history,
                revision: lineage.end().revision,
            });
        }

        if self.refusal.is_some()
            && let Some(remembered) = &subject.last
            && subject.may_continue(&remembered.lineage, Some(&remembered.cluster_id))
        {
            return Some(remembered.clone());
        }
        None
    }

    /// The end of what this EtcdBackup wrote of this very cluster, before it was edited to name the
    /// EtcdCluster.
    fn written_by_endpoints(&self, subject: &Subject) -> Option<Origin> {
        let own = subject.lineage.as_ref()?;
        let earlier = self.written_by(&subject.backup_uid)?;
        if !earlier.is_named() || earlier.id.starts_with(own) {
            return None;
        }
        let newest = earlier.newest();
        let revision = earlier.end().revision;
        if newest.cluster_id() != Some(&subject.cluster_id) || revision > subject.revision {
            return None;
        }
        Some(Origin {
            lineage: earlier.id.clone(),
            history: newest.history,
            revision,
        })
    }

    /// The objects from before lineages that are certainly this cluster's.
    fn predecessor(&self, subject: &Subject) -> Option<Lineage> {
        let successor = Successor {
            cluster_id: &subject.cluster_id,
            revision: subject.revision,
            backup_uid: &subject.backup_uid,
        };
        let found = before_lineages::find_predecessor(&self.lineages, &successor);
        let Some(index) = found else {
            return self.written_under_original(subject);
        };
        let group = &self.lineages[index];
        let is_certain = match subject.lineage {
            // Only an etcd that is set up by hand can have the same cluster ID twice.
            None => group.is_written_by(&subject.backup_uid),
            Some(_) => true,
        };
        let is_rival_heir = |writer: &Writer| {
            Some(&writer.lineage) != subject.lineage.as_ref()
                && writer.uid != subject.backup_uid
                && group.is_written_by(&writer.uid)
        };
        if !is_certain || self.writers.iter().any(is_rival_heir) {
            return None;
        }
        Some(group.clone())
    }

    /// What this very EtcdBackup stored while coreos/etcd-operator ran it, if the revision has not
    /// gone back since.
    fn written_under_original(&self, subject: &Subject) -> Option<Lineage> {
        let is_first_start =
            self.written_by(&subject.backup_uid).is_none() && subject.parent.is_none();
        if !is_first_start {
            return None;
        }
        let last_run = self
            .lineages
            .iter()
            .filter(|lineage| {
                lineage
                    .snapshots
                    .iter()
                    .all(|entry| entry.manifest.is_none())
            })
            .max_by_key(|run| run.newest().start.time)?;

        // Names have whole seconds.
        let backup_created_at = subject.backup_created_at.as_second();
        let snapshots: Vec<_> = last_run
            .dated()
            .filter(|entry| entry.start.time.as_second() >= backup_created_at)
            .cloned()
            .collect();
        let has_gone_back = snapshots.last()?.start.revision > subject.revision;
        if has_gone_back {
            return None;
        }
        Some(Lineage {
            snapshots,
            ..last_run.clone()
        })
    }
}

/// What a lineage's next manifest must go on saying that it has inherited. `None` once pruning has
/// taken it all.
fn still_inherited(own: &Lineage) -> Option<Inheritance> {
    let mut entries = own.snapshots.iter().chain(&own.leftovers);
    let has_snapshots = entries.any(|entry| entry.lineage().is_none());
    let has_logs = own
        .logs
        .keys()
        .any(|log| layout::lineage_of_log(log).is_none());
    if !has_snapshots && !has_logs {
        return None;
    }
    match own.inheritance() {
        Some(recorded) => Some(recorded.clone()),
        None => Some(inherit_all(own)),
    }
}

/// An inheritance that covers every log of a group, and every snapshot that names no lineage.
fn inherit_all(group: &Lineage) -> Inheritance {
    let mut spans = Vec::<InheritedSpan>::new();
    for entry in &group.snapshots {
        if entry.lineage().is_some() {
            continue;
        }
        let cluster_id = entry.cluster_id().map(str::to_owned);
        let same_history = spans
            .iter_mut()
            .find(|span| span.cluster_id == cluster_id && span.history == entry.history);
        match same_history {
            Some(span) => {
                span.from.time = span.from.time.min(entry.start.time);
                span.to = span.to.max(entry.start);
            }
            None => spans.push(InheritedSpan {
                cluster_id,
                history: entry.history,
                from: entry.start,
                to: entry.start,
            }),
        }
    }
    Inheritance {
        snapshots: spans,
        logs: group.logs.keys().cloned().collect(),
    }
}
