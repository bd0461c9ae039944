//! Which of a path's lineages a restore takes. Pure.

use etcd_operator_api::lineage::Origin;
use serde::{Deserialize, Serialize};

use crate::{
    error::Error,
    lineage::{Catalog, Lineage},
};

/// What a restore knows of whose data it wants.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Whose {
    /// The lineage that a person has named.
    pub named: Option<String>,
    /// The lineage in the status of the EtcdBackup that is restored.
    pub of_backup: Option<String>,
    /// That EtcdBackup's UID, which finds its lineage if it has lost its status.
    pub backup_uid: Option<String>,
    /// A drill proves its backup's own lineage, whatever else the path holds.
    pub is_drill: bool,
    /// The lineage of the cluster whose data is to be replaced.
    pub of_cluster: Option<String>,
}

impl Catalog {
    /// The lineage to restore. It never guesses. `path` is for messages.
    pub fn choose(&self, whose: &Whose, path: &str) -> Result<&Lineage, Error> {
        if let Some(id) = &whose.named {
            return self.lineage(id).ok_or_else(|| Error::UnknownLineage {
                path: path.into(),
                lineage: id.clone(),
                available: self.describe(),
            });
        }
        if self.lineages.is_empty() {
            return Err(Error::OutOfRange {
                path: path.into(),
                available: "no snapshot of a recurring backup".into(),
            });
        }
        self.beyond_doubt(whose).ok_or_else(|| Error::Ambiguous {
            earlier: path.into(),
            available: self.describe(),
        })
    }

    /// The lineage that a restore must mean, though nobody has named it.
    fn beyond_doubt(&self, whose: &Whose) -> Option<&Lineage> {
        let written = whose
            .backup_uid
            .as_deref()
            .and_then(|uid| self.written_by(uid));
        let own = match (&whose.of_backup, written) {
            (Some(id), _) => self.lineage(id)?,
            (None, Some(written)) => written,
            (None, None) => return self.end_of_chain(whose.of_cluster.as_deref()),
        };
        if whose.is_drill || !self.has_older_stranger(own) {
            return Some(own);
        }
        None
    }

    /// Whether an unrelated lineage may have been on the path first.
    ///
    /// After a disaster the same manifests make an empty cluster, whose backup then has a lineage
    /// of its own.
    fn has_older_stranger(&self, own: &Lineage) -> bool {
        self.lineages.iter().any(|other| {
            let may_be_older = other.arrival().unwrap_or(0) <= own.arrival().unwrap_or(i64::MAX);
            // A clone that could not list the path does not know that it came later, but it does
            // know its parent.
            let is_related = other.id == own.id
                || self.descends_from(own, other)
                || self.descends_from(other, own);
            may_be_older && !is_related
        })
    }

    fn descends_from(&self, lineage: &Lineage, ancestor: &Lineage) -> bool {
        self.ancestry(lineage)
            .iter()
            .any(|origin| origin.lineage == ancestor.id)
    }

    /// The one lineage that all the others led up to. `living` is that of the restore's own
    /// cluster.
    fn end_of_chain(&self, living: Option<&str>) -> Option<&Lineage> {
        let ends: Vec<_> = self
            .lineages
            .iter()
            .filter(|lineage| self.is_end_of_chain(lineage, living))
            .collect();
        match ends[..] {
            [end] => Some(end),
            _ => None,
        }
    }

    fn is_end_of_chain(&self, lineage: &Lineage, living: Option<&str>) -> bool {
        let ancestry = self.ancestry(lineage);
        let descends_from_all_others = ancestry.len() + 1 == self.lineages.len();
        descends_from_all_others
            && !ancestry
                .iter()
                .any(|origin| self.has_gone_on(origin, living))
    }

    /// Whether a parent went on after its child left it at `origin`. A parent that is the restore's
    /// own cluster lives, so it has gone on.
    fn has_gone_on(&self, origin: &Origin, living: Option<&str>) -> bool {
        if living == Some(&origin.lineage) {
            return true;
        }
        let Some(parent) = self.lineage(&origin.lineage) else {
            return false;
        };
        (parent.newest().history, parent.end().revision) > (origin.history, origin.revision)
    }

    /// Where each generation left the one before it, for those that are on the path.
    fn ancestry<'a>(&'a self, lineage: &'a Lineage) -> Vec<&'a Origin> {
        let mut origins = Vec::<&Origin>::new();
        let mut child = lineage;
        while let Some(origin) = child.parent()
            && let Some(parent) = self.lineage(&origin.lineage)
        {
            // Two clusters may each have been restored from the other.
            let is_circle =
                parent.id == lineage.id || origins.iter().any(|known| known.lineage == parent.id);
            if is_circle {
                break;
            }
            origins.push(origin);
            child = parent;
        }
        origins
    }
}
