//! A model of etcd. Its data is one number, which each revision mixes with the value that it
//! writes.

use std::{collections::HashSet, time::Duration};

use bytes::Bytes;
use etcd_operator_api::lineage::Origin;
use etcd_operator_backup::Cluster;
use etcd_operator_etcd::{Change, Revision};
use sha2::{Digest, Sha256};

const FILE_BYTES: usize = 512;
const BBOLT_MAGIC: u32 = 0xED0C_DAED;

/// The truth about one EtcdCluster's data, which its lineage is meant to name.
pub struct Life {
    /// The lives that it has been restored from.
    pub parents: Vec<usize>,
    /// When its EtcdCluster was created.
    pub founded_at: Duration,
    /// When its first snapshot was stored.
    pub first_stored_at: Option<Duration>,
    /// Each revision that it has had, with its data.
    states: HashSet<(i64, u64)>,
    /// The furthest that has been restorable.
    pub best_stored: Option<Reach>,
}

/// How far into a life something goes. A later history is further, whatever its revision.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Reach {
    /// See [`Point::epoch`].
    pub epoch: u64,
    /// Within that history.
    pub revision: i64,
}

/// The contents of a cluster at one revision.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    /// Which EtcdCluster's they are.
    pub life: usize,
    /// Counts its restores and recoveries.
    pub epoch: u64,
    /// The last one that they include.
    pub revision: i64,
    /// Depends on every write so far, and on their order.
    pub data: u64,
}

/// What a restore has made of a backup.
#[derive(Debug)]
pub struct Restored {
    /// The contents.
    pub point: Point,
    /// Where the restore says that they came from.
    pub origin: Origin,
}

/// A running cluster.
pub struct Etcd {
    /// Changes at each restore and recovery.
    pub cluster_id: u64,
    /// As its EtcdCluster's status has it.
    pub parent: Option<Origin>,
    /// What it holds now.
    pub point: Point,
    /// The revisions that have not been compacted away, oldest first.
    pub history: Vec<Write>,
}

/// One revision, which puts the one key.
#[derive(Clone, Copy)]
pub struct Write {
    /// The cluster's revision after it.
    pub revision: i64,
    /// Drawn by chance, so that no two histories have the same data.
    pub value: u64,
    /// When etcd acknowledged it.
    pub at: Duration,
}

impl Life {
    /// One that has held nothing yet.
    pub fn new(parents: Vec<usize>, founded_at: Duration) -> Self {
        Self {
            parents,
            founded_at,
            first_stored_at: None,
            states: HashSet::new(),
            best_stored: None,
        }
    }

    /// Remembers that the cluster has held this.
    pub fn record(&mut self, point: Point) {
        self.states.insert((point.revision, point.data));
    }

    /// Whether the cluster has ever had this data at this revision.
    pub fn has_held(&self, point: Point) -> bool {
        self.states.contains(&(point.revision, point.data))
    }
}

impl Point {
    /// The same history, up to this revision.
    pub fn reach_at(&self, revision: i64) -> Reach {
        let epoch = self.epoch;
        Reach { epoch, revision }
    }

    /// Replays a revision from a log, which must be the very next.
    pub fn apply(&mut self, revision: &Revision) {
        let value = revision.changes[0].value.as_deref().unwrap();
        self.write(u64::from_le_bytes(value.try_into().unwrap()));
        assert_eq!(
            self.revision, revision.number,
            "a log has skipped or repeated a revision"
        );
    }

    /// Moves on by one revision.
    pub fn write(&mut self, value: u64) {
        self.revision += 1;
        self.data = (self.data ^ value)
            .wrapping_mul(0x9E37_79B9_7F4A_7C15)
            .rotate_left(17);
    }

    /// A file that passes for etcd's: it has bbolt's magic number, and ends in its own digest.
    pub fn snapshot(&self) -> Bytes {
        let words = [
            0,
            0,
            BBOLT_MAGIC.into(),
            self.life as u64,
            self.epoch,
            self.revision as u64,
            self.data,
        ];
        let mut file: Vec<u8> = words.into_iter().flat_map(u64::to_le_bytes).collect();
        file.resize(FILE_BYTES, 0);
        file.extend(Sha256::digest(&file));
        file.into()
    }

    /// Reads back what [`Point::snapshot`] has written.
    pub fn of_snapshot(file: &[u8]) -> Self {
        let word = |index: usize| u64::from_le_bytes(file[index * 8..][..8].try_into().unwrap());
        Self {
            life: word(3) as usize,
            epoch: word(4),
            revision: word(5) as i64,
            data: word(6),
        }
    }
}

impl Write {
    /// As a watch hands it on.
    pub fn as_revision(&self, received_at: jiff::Timestamp) -> Revision {
        let change = Change {
            key: Bytes::from_static(b"key"),
            value: Some(Bytes::copy_from_slice(&self.value.to_le_bytes())),
            lease: 0,
        };
        Revision {
            number: self.revision,
            received_at: received_at.as_millisecond(),
            changes: vec![change],
            ..Revision::default()
        }
    }
}

impl Etcd {
    /// The ID that the cluster operator has given it.
    pub fn lineage(&self) -> String {
        format!("life{}", self.point.life)
    }

    /// What a backup learns that names the EtcdCluster.
    pub fn seen_by_name(&self) -> Cluster {
        Cluster {
            lineage: Some(self.lineage()),
            parent: self.parent.clone(),
            earlier_histories: self.point.epoch as i64,
            ..self.seen_by_endpoints()
        }
    }

    /// What a backup learns that can only ask etcd.
    pub fn seen_by_endpoints(&self) -> Cluster {
        Cluster {
            lineage: None,
            parent: None,
            earlier_histories: 0,
            cluster_id: self.cluster_id,
            revision: self.point.revision,
        }
    }

    /// `None` if they have been compacted away.
    pub fn writes_after(&self, revision: i64) -> Option<&[Write]> {
        let count = usize::try_from(self.point.revision - revision).ok()?;
        let first = self.history.len().checked_sub(count)?;
        Some(&self.history[first..])
    }
}
