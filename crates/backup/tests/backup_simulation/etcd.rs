//! A model of etcd. Its data is one number, which each revision mixes with the value that it writes.

use std::{collections::HashSet, time::Duration};

use bytes::Bytes;
use etcd_operator_api::lineage::Origin;
use etcd_operator_backup::Cluster;
use etcd_operator_etcd::{Change, Revision};
use sha2::{Digest, Sha256};

use crate::world::State;

const FILE_BYTES: usize = 512;
const BBOLT_MAGIC: u32 = 0xED0C_DAED;
/// What the cluster operator adds at a restore or a recovery.
pub const BUMP: i64 = 1_001_000_000;

/// The truth about one EtcdCluster's data.
pub struct Life {
    /// The lives that it has been restored from.
    pub parents: Vec<usize>,
    pub founded_at: Duration,
    /// When its first snapshot was stored.
    pub first_stored_at: Option<Duration>,
    /// Each revision that it has had, with its data.
    pub states: HashSet<(i64, u64)>,
    /// The furthest history and revision that have been restorable.
    pub best_stored: Option<(u64, i64)>,
}

/// The contents of a cluster at one revision.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub life: usize,
    /// Counts its restores and recoveries.
    pub epoch: u64,
    pub revision: i64,
    pub data: u64,
}

pub struct Etcd {
    pub cluster_id: u64,
    pub parent: Option<Origin>,
    pub point: Point,
    /// The revisions that have not been compacted away, oldest first.
    pub history: Vec<Write>,
}

#[derive(Clone, Copy)]
pub struct Write {
    pub revision: i64,
    pub value: u64,
    pub at: Duration,
}

impl Point {
    pub fn apply(&mut self, revision: &Revision) {
        let value = revision.changes[0].value.as_deref().unwrap();
        self.write(u64::from_le_bytes(value.try_into().unwrap()));
        assert_eq!(
            self.revision, revision.number,
            "a log has skipped or repeated a revision"
        );
    }

    fn write(&mut self, value: u64) {
        self.revision += 1;
        self.data = (self.data ^ value)
            .wrapping_mul(0x9E37_79B9_7F4A_7C15)
            .rotate_left(17);
    }

    /// A file that passes for etcd's.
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
    pub fn as_revision(&self, received_at: jiff::Timestamp) -> Revision {
        let value = Some(Bytes::copy_from_slice(&self.value.to_le_bytes()));
        let changes = vec![Change {
            key: Bytes::from_static(b"key"),
            value,
            lease: 0,
        }];
        Revision {
            number: self.revision,
            received_at: received_at.as_millisecond(),
            changes,
            ..Revision::default()
        }
    }
}

impl Etcd {
    pub fn lineage(&self) -> String {
        format!("life{}", self.point.life)
    }

    pub fn as_seen(&self, is_managed: bool) -> Cluster {
        Cluster {
            lineage: is_managed.then(|| self.lineage()),
            parent: if is_managed {
                self.parent.clone()
            } else {
                None
            },
            cluster_id: self.cluster_id,
            revision: self.point.revision,
        }
    }

    /// `None` if they have been compacted away.
    pub fn writes_after(&self, revision: i64) -> Option<&[Write]> {
        let count = usize::try_from(self.point.revision - revision).ok()?;
        self.history.get(self.history.len().checked_sub(count)?..)
    }
}

impl State {
    /// A new EtcdCluster: empty, or from a backup.
    pub fn found(&mut self, namespace: usize, from: Option<(Point, Origin)>) {
        let life = self.lives.len();
        let (source, parent) = from.unzip();
        self.lives.push(Life {
            parents: source.iter().map(|source| source.life).collect(),
            founded_at: self.now,
            first_stored_at: None,
            states: HashSet::new(),
            best_stored: None,
        });
        let point = match source {
            Some(source) => Point {
                life,
                epoch: 0,
                revision: source.revision + BUMP,
                data: source.data,
            },
            None => Point {
                life,
                epoch: 0,
                revision: 1,
                data: self.random.u64(..),
            },
        };
        self.begin_history(namespace, point, parent);
    }

    /// A restore in place, or a quorum recovery. An old etcd cannot bump the revision.
    pub fn refound(&mut self, namespace: usize, source: Point, origin: Option<Origin>) {
        let Some(old) = self.clusters[namespace].take() else {
            return;
        };
        let life = old.point.life;
        let foreign = origin.filter(|origin| origin.lineage != old.lineage());
        if source.life != life {
            self.lives[life].parents.push(source.life);
        }
        let revision = match self.random.u8(..4) {
            0 => source.revision,
            _ => source.revision.max(old.point.revision) + BUMP,
        };
        let point = Point {
            life,
            epoch: old.point.epoch + 1,
            revision,
            data: source.data,
        };
        self.begin_history(namespace, point, foreign.or(old.parent));
    }

    fn begin_history(&mut self, namespace: usize, point: Point, parent: Option<Origin>) {
        self.lives[point.life]
            .states
            .insert((point.revision, point.data));
        let cluster_id = self.random.u64(1..);
        self.tell(|| format!("namespace {namespace} has the cluster {cluster_id:x} at {point:?}"));
        self.clusters[namespace] = Some(Etcd {
            cluster_id,
            parent,
            point,
            history: Vec::new(),
        });
    }

    pub fn write(&mut self, namespace: usize) {
        let value = self.random.u64(..);
        let Some(etcd) = &mut self.clusters[namespace] else {
            return;
        };
        etcd.point.write(value);
        etcd.history.push(Write {
            revision: etcd.point.revision,
            value,
            at: self.now,
        });
        self.lives[etcd.point.life]
            .states
            .insert((etcd.point.revision, etcd.point.data));
        self.replicas
            .iter_mut()
            .filter_map(|replica| replica.reader.take())
            .for_each(std::task::Waker::wake);
    }
}
