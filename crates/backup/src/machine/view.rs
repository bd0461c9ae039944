//! What a look at the path and the cluster has found, and what follows from it.

use std::{sync::Arc, time::Duration};

use etcd_operator_store::{Catalog, LastSnapshot, Lineage, Placement, Position, Subject, Writer};
use jiff::{SignedDuration, Timestamp};

/// A snapshot that is dated further ahead than this had a wrong clock, and must not put off the
/// next.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_secs(300);

/// What a look starts from.
pub struct LookOrder {
    /// The last look's catalog, which spares reading its manifests again.
    pub earlier: Option<Arc<Catalog>>,
    /// False while nothing may be written, so that a suspended backup leaves etcd alone.
    pub wants_cluster: bool,
    /// The lineage that status names.
    pub lineage: Option<String>,
    /// The last snapshot that status describes.
    pub last: Option<LastSnapshot>,
    /// The last look's placement, whose new lineage keeps its ID until it has a snapshot.
    pub placed: Option<Placed>,
    /// The name of the log that this worker is writing.
    pub open_log: Option<String>,
}

/// What a look has found.
pub struct View {
    /// The uptime at which the look ended.
    pub at: Duration,
    /// All that the path holds, of every lineage.
    pub catalog: Arc<Catalog>,
    /// Where the cluster belongs in that.
    pub cluster: ClusterAnswer,
    /// This backup's lineage, as far as the path has it.
    pub own: Option<Lineage>,
    /// For a continuous backup, the log that it could go on with.
    pub checked_log: Option<CheckedLog>,
}

/// What came of asking etcd during a look.
pub enum ClusterAnswer {
    /// The backup is suspended, or only lists its path.
    NotAsked,
    /// With the reason, in words for status.
    Failed(String),
    /// It has answered, and has its place among the lineages.
    Placed(Box<Placed>),
}

/// The cluster, and where its next objects belong.
#[derive(Clone)]
pub struct Placed {
    /// As etcd gives it. The subject has it in hexadecimal.
    pub cluster_id: u64,
    /// What the placement was worked out from.
    pub subject: Subject,
    /// When the cluster had the subject's revision.
    pub seen_at: Timestamp,
    /// The lineage and history that its next snapshot continues or begins.
    pub placement: Placement,
    /// The ID that was on offer for a new lineage, whether or not one was needed.
    pub fresh_id: String,
    /// This backup, as its marker names it.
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
    /// As its bases' manifests give it.
    pub name: String,
    /// It is whole up to here.
    pub end: Position,
    /// A segment after `end` is missing.
    pub is_broken: bool,
    /// How many were written since that snapshot, merged ones included.
    pub segments: usize,
}

impl ClusterAnswer {
    /// The placement, even if this backup must give way to another.
    pub fn placed(&self) -> Option<&Placed> {
        match self {
            Self::Placed(placed) => Some(placed),
            Self::NotAsked | Self::Failed(_) => None,
        }
    }
}

impl Placed {
    /// Where the cluster was when it was asked.
    pub fn position(&self) -> Position {
        Position {
            revision: self.subject.revision,
            time: self.seen_at,
        }
    }

    /// This backup as manifests and heads name it: `namespace/name`.
    pub fn writer_name(&self) -> String {
        format!("{}/{}", self.writer.namespace, self.writer.name)
    }
}

impl View {
    /// The placement, if this backup may write.
    pub fn writable(&self) -> Option<&Placed> {
        let placed = self.cluster.placed();
        placed.filter(|placed| placed.yields_to.is_none())
    }

    /// The EtcdBackup that this one gives way to.
    pub fn yields_to(&self) -> Option<&Writer> {
        self.cluster.placed()?.yields_to.as_ref()
    }

    /// Why this backup may not write, although it has asked the cluster.
    pub fn obstacle(&self) -> Option<String> {
        if let ClusterAnswer::Failed(why) = &self.cluster {
            return Some(why.clone());
        }
        let rival = self.yields_to()?;
        Some(format!(
            "another EtcdBackup, {}/{}, backs up this cluster to this path. Give each its own \
             path, or delete one",
            rival.namespace, rival.name
        ))
    }

    /// False if the store refused to list the path, so that the catalog shows too little.
    pub fn is_listed(&self) -> bool {
        self.catalog.refusal.is_none()
    }

    /// Whether the lineage with this ID is this backup's.
    pub fn is_own(&self, id: &str) -> bool {
        self.own.as_ref().is_some_and(|own| own.id == id)
    }

    /// Whether the cluster did not answer, and older objects wait for it to give them their
    /// lineage.
    pub fn awaits_cluster(&self) -> bool {
        let has_unnamed_lineage = self.own.as_ref().is_some_and(|own| !own.is_named());
        matches!(self.cluster, ClusterAnswer::Failed(_)) && has_unnamed_lineage
    }

    /// When the last own snapshot was taken.
    pub fn last_taken(&self, now: Timestamp) -> Option<Timestamp> {
        let snapshots = self.own.as_ref()?.dated();
        snapshots
            .map(|snapshot| snapshot.start.time)
            .filter(|time| *time < now + CLOCK_SLACK)
            .max()
    }

    /// The other lineages, the latest to arrive first.
    pub fn others(&self) -> impl Iterator<Item = &Lineage> {
        let latest_first = self.catalog.lineages.iter().rev();
        latest_first.filter(|lineage| !self.is_own(&lineage.id))
    }

    /// Whether every marker on the path is of a writer whose snapshots the look has seen. Any other
    /// is about to store its first.
    pub fn knows_every_writer(&self) -> bool {
        self.catalog.writers.iter().all(|writer| self.knows(writer))
    }

    fn knows(&self, writer: &Writer) -> bool {
        if let Some(placed) = self.writable() {
            if placed.writer == *writer {
                return true;
            }
            let is_rival = self.is_own(&writer.lineage);
            if is_rival {
                return false;
            }
        }
        self.catalog.lineage(&writer.lineage).is_some()
    }
}
