//! What the cluster operator and the clients do to the clusters: found, restore, recover and write.

use etcd_operator_api::lineage::Origin;

use crate::{
    etcd::{Etcd, Life, Point, Restored, Write},
    world::State,
};

/// What the cluster operator adds to the revision at a restore or a recovery.
const BUMP: i64 = 1_001_000_000;

impl State {
    /// A new EtcdCluster that starts empty. It takes the place of any that the namespace had.
    pub fn found(&mut self, namespace: usize) {
        let point = Point {
            life: self.begin_life(Vec::new()),
            epoch: 0,
            revision: 1,
            data: self.random.u64(..),
        };
        self.begin_history(namespace, point, None);
    }

    /// A new EtcdCluster that starts from a backup.
    pub fn found_from(&mut self, namespace: usize, restored: Restored) {
        let source = restored.point;
        let point = Point {
            life: self.begin_life(vec![source.life]),
            epoch: 0,
            revision: source.revision + BUMP,
            data: source.data,
        };
        self.begin_history(namespace, point, Some(restored.origin));
    }

    /// A restore in place, or a quorum recovery, which has no origin.
    pub fn refound(&mut self, namespace: usize, source: Point, origin: Option<Origin>) {
        let Some(old) = self.clusters[namespace].take() else {
            return;
        };
        let life = old.point.life;
        if source.life != life {
            self.lives[life].parents.push(source.life);
        }
        let is_too_old_to_bump = self.one_in(4);
        let revision = if is_too_old_to_bump {
            source.revision
        } else {
            source.revision.max(old.point.revision) + BUMP
        };
        let point = Point {
            life,
            epoch: old.point.epoch + 1,
            revision,
            data: source.data,
        };
        let parent = match origin {
            Some(origin) if origin.lineage != old.lineage() => Some(origin),
            _ => old.parent,
        };
        self.begin_history(namespace, point, parent);
    }

    fn begin_life(&mut self, parents: Vec<usize>) -> usize {
        self.lives.push(Life::new(parents, self.now));
        self.lives.len() - 1
    }

    fn begin_history(&mut self, namespace: usize, point: Point, parent: Option<Origin>) {
        self.lives[point.life].record(point);
        let cluster_id = self.random.u64(1..);
        self.tell(|| format!("namespace {namespace} has the cluster {cluster_id:x} at {point:?}"));
        self.clusters[namespace] = Some(Etcd {
            cluster_id,
            parent,
            point,
            history: Vec::new(),
        });
    }

    /// A client makes one revision, if the namespace has a cluster.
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
        self.lives[etcd.point.life].record(etcd.point);
        for replica in &mut self.replicas {
            if let Some(reader) = replica.reader.take() {
                reader.wake();
            }
        }
    }
}
