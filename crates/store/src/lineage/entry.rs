//! The objects that a survey finds on a path.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    manifest::{Head, Manifest},
    position::Position,
};

/// The number of a lineage's first history. Those that it inherits count back from here.
pub const FIRST_HISTORY: i64 = 1;

/// One snapshot on a path.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The snapshot's whole key, without the bucket.
    pub key: String,
    /// It holds at least this revision, and was begun then. Both are zero where nothing says.
    pub start: Position,
    /// `None` if it has none, or one that cannot be read.
    pub manifest: Option<Arc<Manifest>>,
    /// It has the path's own key, and no date in its name. No retention applies to it.
    pub is_single: bool,
    /// Which of its lineage's histories it is of. It means nothing until it is sorted into one.
    pub history: i64,
}

impl Entry {
    /// It holds nothing later than this.
    pub fn bound(&self) -> Position {
        match &self.manifest {
            Some(manifest) => manifest.bound(),
            None => self.start,
        }
    }

    /// The log that continues it. A single snapshot is always restored as it is.
    pub fn log(&self) -> Option<&str> {
        if self.is_single {
            return None;
        }
        self.manifest.as_ref()?.log.as_deref()
    }

    /// etcd's cluster ID, in hexadecimal.
    pub fn cluster_id(&self) -> Option<&str> {
        Some(&self.manifest.as_ref()?.cluster_id)
    }

    /// The lineage that its manifest names.
    pub fn lineage(&self) -> Option<&str> {
        self.manifest.as_ref()?.lineage.as_deref()
    }

    /// Whether it is a single snapshot that is being replaced, and so may hold either state.
    pub(crate) fn is_pending(&self) -> bool {
        self.manifest.as_deref().is_some_and(Manifest::is_pending)
    }

    pub(crate) fn sequence(&self) -> i64 {
        self.manifest
            .as_ref()
            .and_then(|manifest| manifest.sequence)
            .unwrap_or(0)
    }

    pub(super) fn backup_uid(&self) -> Option<&str> {
        Some(&self.manifest.as_ref()?.backup_uid)
    }

    pub(super) fn in_history(self, history: i64) -> Self {
        Self { history, ..self }
    }
}

/// A path's objects, before they are sorted into lineages.
#[derive(Clone, Debug, Default)]
pub(crate) struct Inventory {
    pub snapshots: Vec<Entry>,
    /// Manifests that have no snapshot.
    pub leftovers: Vec<Entry>,
    /// How far each log goes, by its name.
    pub logs: BTreeMap<String, Head>,
}
