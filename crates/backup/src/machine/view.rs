//! What a look at the path and the cluster has found, and what follows from it.

use std::{sync::Arc, time::Duration};

use etcd_operator_store::{Catalog, LastSnapshot, Lineage, Placement, Position, Subject, Writer};
use jiff::{SignedDuration, Timestamp};

/// A snapshot that is dated further ahead than this had a wrong clock, and must not put off the next.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_secs(300);

pub struct LookOrder {
    /// Spares reading its manifests again.
    pub earlier: Option<Arc<Catalog>>,
    /// False while nothing may be written, so that a suspended backup leaves etcd alone.
    pub wants_cluster: bool,
    /// From status.
    pub lineage: Option<String>,
    pub last: Option<LastSnapshot>,
    /// The last look's placement, whose new lineage keeps its ID until it has a snapshot.
    pub placed: Option<Placed>,
    pub open_log: Option<String>,
}

pub struct View {
    pub at: Duration,
    pub catalog: Arc<Catalog>,
    /// `None` if the cluster was not asked.
    pub placed: Option<Result<Placed, String>>,
    /// This backup's lineage, as far as the path has it.
    pub own: Option<Lineage>,
    pub checked_log: Option<CheckedLog>,
}

/// The cluster, and where its next objects belong.
#[derive(Clone)]
pub struct Placed {
    pub cluster_id: u64,
    pub subject: Subject,
    /// When the cluster had the subject's revision.
    pub seen_at: Timestamp,
    pub placement: Placement,
    pub fresh_id: String,
    pub writer: Writer,
    /// Nobody else writes to the path, or has left anything there.
    pub is_alone: bool,
    /// Another living EtcdBackup writes the same lineage here, and this one gives way.
    pub yields_to: Option<Writer>,
    /// For the name of a new log.
    pub nonce: u32,
}

/// A log of the backup's own, whose segments have been listed from its last snapshot on.
pub struct CheckedLog {
    pub name: String,
    /// It is whole up to here.
    pub end: Position,
    pub is_broken: bool,
    pub segments: usize,
}

impl View {
    /// The placement, if this backup may write.
    pub fn placed(&self) -> Option<&Placed> {
        self.placed
            .as_ref()?
            .as_ref()
            .ok()
            .filter(|placed| placed.yields_to.is_none())
    }

    /// Why it may not.
    pub fn obstacle(&self) -> Option<String> {
        match self.placed.as_ref()? {
            Err(why) => Some(why.clone()),
            Ok(placed) => placed.yields_to.as_ref().map(|Writer { namespace, name, .. }| {
                format!(
                    "another EtcdBackup, {namespace}/{name}, backs up this cluster to this path. Give each its own \
                     path, or delete one"
                )
            }),
        }
    }

    /// Whether the cluster did not answer, and older objects wait for it to give them their lineage.
    pub fn awaits_cluster(&self) -> bool {
        matches!(self.placed, Some(Err(_))) && self.own.as_ref().is_some_and(|own| !own.is_named())
    }

    /// When the last own snapshot was taken.
    pub fn last_taken(&self, now: Timestamp) -> Option<Timestamp> {
        let times = self
            .own
            .iter()
            .flat_map(Lineage::dated)
            .map(|snapshot| snapshot.start.time);
        times.filter(|time| *time < now + CLOCK_SLACK).max()
    }

    /// The other lineages, the latest to arrive first.
    pub fn others(&self) -> impl Iterator<Item = &Lineage> {
        self.catalog
            .lineages
            .iter()
            .rev()
            .filter(|lineage| self.own.as_ref().is_none_or(|own| own.id != lineage.id))
    }

    /// Whether every marker on the path is of a writer whose snapshots it has seen. Another is about to store its first.
    pub fn knows_every_writer(&self) -> bool {
        self.catalog.writers.iter().all(|writer| {
            let is_own = self.placed().is_some_and(|placed| placed.writer == *writer);
            let is_rival = self
                .own
                .as_ref()
                .is_some_and(|own| own.id == writer.lineage)
                && self.placed().is_some();
            is_own || (!is_rival && self.catalog.lineage(&writer.lineage).is_some())
        })
    }
}
