//! Objects as coreos/etcd-operator and the first release left them. All are of the cluster in
//! namespace 0.

use std::time::Duration;

use etcd_operator_store::{Manifest, Packing, Position, Snapshot, log_name};
use jiff::Timestamp;
use sha2::{Digest, Sha256};

use crate::{
    bucket::{Client, KEY, Owner},
    connection,
    etcd::{Etcd, Point},
    world::{Sim, State, at_once},
};

/// Who wrote a snapshot.
pub enum Author<'a> {
    /// coreos/etcd-operator, which left no manifest.
    Original,
    /// The first release, whose manifests name no lineage.
    FirstRelease { backup_uid: &'a str, has_log: bool },
}

/// A dated snapshot that is in the bucket.
struct Taken {
    key: String,
    point: Point,
    cluster_id: u64,
    time: Timestamp,
}

/// Writes to the cluster, and leaves two snapshots of it, with their log.
pub fn leave_backups(sim: &Sim, author: &Author) {
    let mut log = None;
    for _ in 0..2 {
        let taken = take_snapshot_and_go_on_writing(&mut sim.state());
        let Author::FirstRelease {
            backup_uid,
            has_log,
        } = *author
        else {
            continue;
        };
        if has_log && log.is_none() {
            log = Some(log_name(taken.time, taken.cluster_id));
        }
        leave_manifest(&mut sim.state(), &taken, backup_uid, log.clone());
        if let Some(log) = &log {
            leave_segment(sim, &taken, log);
        }
    }
    // Names, and an object's creation, have whole seconds.
    sim.state().now += Duration::from_secs(1);
}

/// A snapshot under the path's own key, with no manifest.
pub fn leave_single_snapshot(sim: &Sim) {
    let mut state = sim.state();
    let point = cluster(&state).point;
    leave_snapshot(&mut state, KEY, point);
}

fn cluster(state: &State) -> &Etcd {
    state.clusters[0].as_ref().unwrap()
}

fn owner_of(point: Point) -> Owner {
    Owner {
        life: point.life,
        lineage: None,
    }
}

fn leave_snapshot(state: &mut State, key: &str, point: Point) {
    let bucket = &mut state.bucket;
    bucket.owners.insert(key.to_owned(), owner_of(point));
    bucket.objects.insert(key.to_owned(), point.snapshot());
}

fn take_snapshot_and_go_on_writing(state: &mut State) -> Taken {
    state.now += Duration::from_secs(5);
    let time = state.wall();
    let point = cluster(state).point;
    let key = Snapshot::key_for(KEY, point.revision, time, &Packing::default());
    leave_snapshot(state, &key, point);
    for _ in 0..3 {
        state.write(0);
    }
    Taken {
        key,
        point,
        cluster_id: cluster(state).cluster_id,
        time,
    }
}

fn leave_manifest(state: &mut State, taken: &Taken, backup_uid: &str, log: Option<String>) {
    let manifest = Manifest {
        format: 1,
        sha256: format!("{:02x?}", Sha256::digest(taken.point.snapshot())),
        revision: taken.point.revision,
        cluster_id: format!("{:x}", taken.cluster_id),
        taken_at: taken.time,
        backup_uid: backup_uid.to_owned(),
        at_most: Some(Position {
            revision: taken.point.revision,
            time: taken.time,
        }),
        log,
        ..Manifest::default()
    };
    let key = format!("{}.manifest.json", taken.key);
    let json = serde_json::to_vec(&manifest).unwrap();
    state.bucket.objects.insert(key, json.into());
}

/// With the writes that have followed the snapshot.
fn leave_segment(sim: &Sim, taken: &Taken, log: &str) {
    let mut state = sim.state();
    let folder = format!("{KEY}.log/{log}");
    state.bucket.owners.insert(folder, owner_of(taken.point));
    let writes = cluster(&state).writes_after(taken.point.revision).unwrap();
    let revisions: Vec<_> = writes
        .iter()
        .map(|write| write.as_revision(taken.time))
        .collect();
    drop(state);
    let store = connection::store(sim, Client::Inspector);
    at_once(store.append(log, &revisions, &Packing::default())).unwrap();
}
