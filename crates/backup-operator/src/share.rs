//! Keeps this replica's share of the backups up to date, as backups and replicas come and go.

use std::{
    collections::{BTreeSet, HashSet},
    time::Duration,
};

use etcd_operator_api::{EtcdBackup, decode::decode};
use etcd_operator_runtime::{
    cache::Cache,
    queue::{Key, Waker},
};
use kube::api::DynamicObject;
use tokio::sync::{Notify, watch};

use crate::{
    assignment::{favourite, share_out},
    replica::Replica,
};

/// So that a burst of changes is worked out once.
const LEAST_PAUSE: Duration = Duration::from_millis(200);

/// Works out which backups are this replica's, and wakes those for which that has changed. It never
/// returns.
pub async fn keep_current(
    replica: &Replica,
    backups: &Cache<DynamicObject>,
    backups_changed: &Notify,
    published: watch::Sender<HashSet<Key>>,
    waker: Waker,
) {
    let mut replicas = replica.roster.replicas();
    loop {
        let living = replicas.borrow_and_update().clone();
        let share = share_of(replica, &living, backups);
        let before = published.send_replace(share.clone());
        for key in before.symmetric_difference(&share) {
            waker.wake(key.clone());
        }
        tokio::time::sleep(LEAST_PAUSE).await;
        tokio::select! {
            _ = replicas.changed() => {}
            () = backups_changed.notified() => {}
        }
    }
}

fn share_of(
    replica: &Replica,
    living: &BTreeSet<String>,
    backups: &Cache<DynamicObject>,
) -> HashSet<Key> {
    let identity = &replica.roster.identity;
    let mut share = HashSet::new();
    let mut recurring = Vec::new();
    for (key, object) in backups.all() {
        if !replica.context.selects(&*object) {
            continue;
        }
        let backup = decode::<EtcdBackup>(&object).ok();
        if backup.as_ref().is_some_and(EtcdBackup::is_recurring) {
            recurring.push(key);
            continue;
        }
        // By path, so that two uploads to one key meet on one replica. These come and go, and must
        // move no other.
        let path = backup.as_ref().and_then(path_of).unwrap_or_default();
        if favourite(&path, living) == Some(identity) {
            share.insert(key);
        }
    }
    for (key, assignee) in share_out(recurring, living) {
        if assignee == identity {
            share.insert(key);
        }
    }
    share
}

/// `None` if the spec names no location that can work.
fn path_of(backup: &EtcdBackup) -> Option<String> {
    let spec = &backup.spec;
    let location = spec.locations.select(&spec.storage_type).ok()?;
    Some(location.path().to_owned())
}
