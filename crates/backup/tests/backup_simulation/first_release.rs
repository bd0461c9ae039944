//! Objects as coreos/etcd-operator and the first release left them.

use std::time::Duration;

use etcd_operator_store::{Manifest, Packing, Position, Snapshot, log_name};
use sha2::{Digest, Sha256};

use crate::{
    bucket::{self, Client, KEY, Owner},
    world::{Sim, at_once},
};

/// Who wrote a snapshot.
pub enum Author<'a> {
    Original,
    FirstRelease { backup_uid: &'a str, has_log: bool },
}

/// Writes to the cluster in namespace 0, and leaves two snapshots of it, with their log.
pub fn leave_backups(sim: &Sim, author: &Author) {
    let store = bucket::store(sim, Client::Inspector);
    let plain = Packing::default();
    let mut log = None;
    for _ in 0..2 {
        let mut state = sim.state();
        state.now += Duration::from_secs(5);
        let time = state.wall();
        let etcd = state.clusters[0].as_ref().unwrap();
        let (point, cluster_id) = (etcd.point, etcd.cluster_id);
        let key = Snapshot::key_for(KEY, point.revision, time, &plain);
        let owner = Owner {
            life: point.life,
            lineage: None,
        };
        state.bucket.owners.insert(key.clone(), owner.clone());
        state.bucket.objects.insert(key.clone(), point.snapshot());
        (0..3).for_each(|_| state.write(0));
        let Author::FirstRelease {
            backup_uid,
            has_log,
        } = author
        else {
            continue;
        };
        if *has_log {
            let name: &String = log.get_or_insert_with(|| log_name(time, cluster_id));
            state
                .bucket
                .owners
                .insert(format!("{KEY}.log/{name}"), owner);
        }
        let manifest = Manifest {
            format: 1,
            sha256: format!("{:02x?}", Sha256::digest(point.snapshot())),
            revision: point.revision,
            cluster_id: format!("{cluster_id:x}"),
            taken_at: time,
            backup_uid: (*backup_uid).to_owned(),
            at_most: Some(Position {
                revision: point.revision,
                time,
            }),
            log: log.clone(),
            ..Manifest::default()
        };
        state.bucket.objects.insert(
            format!("{key}.manifest.json"),
            serde_json::to_vec(&manifest).unwrap().into(),
        );
        let writes = state.clusters[0]
            .as_ref()
            .unwrap()
            .writes_after(point.revision)
            .unwrap();
        let revisions: Vec<_> = writes.iter().map(|write| write.as_revision(time)).collect();
        drop(state);
        if let Some(log) = &log {
            at_once(store.append(log, &revisions, &plain)).unwrap();
        }
    }
    // Names, and an object's creation, have whole seconds.
    sim.state().now += Duration::from_secs(1);
}

/// A snapshot of the cluster in namespace 0 under the path's own key, with no manifest.
pub fn leave_single_snapshot(sim: &Sim) {
    let mut state = sim.state();
    let point = state.clusters[0].as_ref().unwrap().point;
    state.bucket.owners.insert(
        KEY.to_owned(),
        Owner {
            life: point.life,
            lineage: None,
        },
    );
    state
        .bucket
        .objects
        .insert(KEY.to_owned(), point.snapshot());
}
