//! Judges each request to the store, as it is made and as it lands, and records whose each object
//! is.

use etcd_operator_store::Manifest;

use crate::{
    bucket::{Change, Client, KEY, Owner},
    etcd::Point,
    world::{State, StoredSnapshot},
};

const DATED_SNAPSHOTS: &str = "etcd_v";
const LOGS: &str = "etcd.log/";
const MARKERS: &str = "etcd.writers/";
const PINS: &str = "etcd.pins/";
const MANIFEST: &str = ".manifest.json";

/// What an object's owner is recorded under: a log's folder, or a snapshot's key. Markers and pins
/// hold no data, and have none.
fn unit_of(key: &str) -> Option<&str> {
    if key.starts_with(LOGS) {
        let (folder, _) = key.rsplit_once('/')?;
        return Some(folder);
    }
    if key.contains('/') {
        return None;
    }
    Some(key.strip_suffix(MANIFEST).unwrap_or(key))
}

fn is_dated_snapshot(key: &str) -> bool {
    key.starts_with(DATED_SNAPSHOTS) && !key.ends_with(MANIFEST)
}

/// The revision in a dated snapshot's key. It holds at least that.
fn least_revision_of(key: &str) -> i64 {
    let name = &key[DATED_SNAPSHOTS.len()..];
    name.split('_').next().unwrap().parse().unwrap()
}

/// `None` for a snapshot, and for a log from before lineages.
fn lineage_of_log(unit: &str) -> Option<&str> {
    unit.strip_prefix(LOGS)?.split('_').nth(1)
}

impl State {
    /// Judges by what the sender could know when it made the request.
    pub fn judge_request(&mut self, change: &Change, sender: Client) {
        let Client::Replica(replica) = sender else {
            return;
        };
        match change {
            Change::Put { key, .. } => self.note_put_request(key, replica),
            Change::Delete { key } => self.judge_delete_request(key, replica),
            Change::Commit { .. } => {}
        }
    }

    fn note_put_request(&mut self, key: &str, replica: usize) {
        if let Some(marker) = key.strip_prefix(MARKERS) {
            let lineage = marker.split('_').next().unwrap();
            self.life_of_lineage(lineage, replica);
            self.backups[self.replicas[replica].backup].has_left_marker = true;
        } else if key.starts_with(LOGS) {
            let folder = unit_of(key).unwrap().to_owned();
            let logs = &mut self.replicas[replica].logs;
            if !logs.contains(&folder) {
                logs.push(folder);
            }
        }
    }

    /// A lineage that is new belongs to the cluster that this replica has last seen.
    fn life_of_lineage(&mut self, lineage: &str, replica: usize) -> usize {
        let seen_life = self.replicas[replica].seen_life.unwrap();
        let lives = &mut self.bucket.lives;
        *lives.entry(lineage.to_owned()).or_insert(seen_life)
    }

    fn judge_delete_request(&mut self, key: &str, replica: usize) {
        let owner = unit_of(key).and_then(|unit| self.bucket.owners.get(unit));
        if owner.is_some_and(|owner| self.may_prune(replica, owner)) {
            self.bucket.pruned_by_owner.insert(key.to_owned());
        }
        let is_pruning = is_dated_snapshot(key) && self.condemned.is_empty();
        if unit_of(key).is_some() && self.replicas[replica].has_lost_lease {
            self.fail(format!("a replica that has lost its Lease deletes {key}"));
        } else if is_pruning && self.must_wait_for_restore(replica) {
            self.fail(format!("{key} is pruned under a restore"));
        }
    }

    /// Whether a restore began before the replica's last snapshot. A pruning that had begun may go
    /// on.
    fn must_wait_for_restore(&self, replica: usize) -> bool {
        let replica = &self.replicas[replica];
        let Some(stored) = &replica.stored else {
            return false;
        };
        let began_earlier = |since| since < stored.at;
        let staging_since = self.backups[replica.backup].staging_since;
        // A wrong clock may take a pin for expired.
        let sees_pin =
            replica.skew.is_zero() && self.bucket.pinned_since.is_some_and(began_earlier);
        sees_pin || staging_since.is_some_and(began_earlier)
    }

    /// Judges an object that is about to appear.
    pub fn judge_write(&mut self, key: &str, bytes: &[u8], sender: Client) {
        if key.starts_with(PINS) {
            self.bucket.pinned_since.get_or_insert(self.now);
        }
        let Client::Replica(replica) = sender else {
            return;
        };
        let Some(unit) = unit_of(key) else {
            return;
        };
        if let Some(lineage) = lineage_of_log(unit) {
            let owner = Owner {
                life: self.bucket.lives[lineage],
                lineage: Some(lineage.to_owned()),
            };
            self.bucket.owners.insert(unit.to_owned(), owner);
        }
        if key.ends_with(".merged") {
            self.happened.insert("Merged");
        }
        if key.ends_with(MANIFEST) {
            self.judge_manifest(key, unit, bytes, replica);
        } else if key == unit {
            self.judge_snapshot(key, bytes, replica);
        }
    }

    /// A manifest is written before its snapshot, and says whose that will be.
    fn judge_manifest(&mut self, key: &str, snapshot_key: &str, bytes: &[u8], replica: usize) {
        let manifest: Manifest = serde_json::from_slice(bytes).unwrap();
        let lineage = manifest.lineage.unwrap();
        let owner = Owner {
            life: self.life_of_lineage(&lineage, replica),
            lineage: Some(lineage),
        };
        let owners = &mut self.bucket.owners;
        let before = owners.insert(snapshot_key.to_owned(), owner.clone());
        let was_anothers = before.is_some_and(|before| before != owner);
        if was_anothers && self.bucket.objects.contains_key(snapshot_key) {
            self.fail(format!("{key}, of another lineage, is overwritten"));
        }
    }

    fn judge_snapshot(&mut self, key: &str, bytes: &[u8], replica: usize) {
        let point = Point::of_snapshot(bytes);
        let lineage = match self.bucket.owners.get(key) {
            Some(owner) if owner.life == point.life => owner.lineage.clone().unwrap(),
            _ => {
                self.fail(format!(
                    "{key} holds {point:?}, which is not the data of its lineage"
                ));
                return;
            }
        };
        let manifest_key = format!("{key}{MANIFEST}");
        let has_manifest = self.bucket.objects.contains_key(&manifest_key);
        if has_manifest && key != KEY && !self.condemned.contains(&lineage) {
            let reach = point.reach_at(least_revision_of(key));
            let life = &mut self.lives[point.life];
            life.best_stored = life.best_stored.max(Some(reach));
        }
        let at = self.now;
        self.replicas[replica].stored = Some(StoredSnapshot { lineage, at });
    }

    /// Judges an object that has just gone.
    pub fn judge_deletion(&mut self, key: &str, sender: Client) {
        if key.starts_with(PINS) {
            self.bucket.pinned_since = None;
        }
        let Client::Replica(replica) = sender else {
            return;
        };
        let Some(unit) = unit_of(key) else {
            return;
        };
        let Some(owner) = self.bucket.owners.get(unit).cloned() else {
            return;
        };
        let lineage = owner.lineage.as_ref();
        let is_condemned = lineage.is_some_and(|lineage| self.condemned.contains(lineage));
        if is_condemned || self.is_doomed(owner.life) {
            self.lives[owner.life].best_stored = None;
            return;
        }

        let is_merging = key.starts_with(LOGS) && self.may_merge(replica, unit, &owner);
        let was_sent_by_owner = self.bucket.pruned_by_owner.contains(key);
        let may_delete = self.may_prune(replica, &owner) || was_sent_by_owner || is_merging;
        if key == KEY || !may_delete {
            let stored = self.replicas[replica].stored.as_ref();
            let stored = stored.map(|stored| &stored.lineage);
            self.fail(format!(
                "{key}, of {owner:?}, is deleted by a backup that has last stored {stored:?}"
            ));
        } else if is_dated_snapshot(key) {
            self.happened.insert(match owner.lineage {
                Some(_) => "Pruned",
                None => "InheritedPruned",
            });
        }
    }

    /// Only in the lineage of its last snapshot, which inherits the older objects of its cluster.
    fn may_prune(&self, replica: usize, owner: &Owner) -> bool {
        let Some(stored) = &self.replicas[replica].stored else {
            return false;
        };
        match &owner.lineage {
            Some(lineage) => stored.lineage == *lineage,
            None => self.bucket.lives[&stored.lineage] == owner.life,
        }
    }

    /// Only in a log of the cluster that it has last seen, or in one that it has written to.
    fn may_merge(&self, replica: usize, folder: &str, owner: &Owner) -> bool {
        let replica = &self.replicas[replica];
        let has_written_it = replica.logs.iter().any(|log| log == folder);
        replica.seen_life == Some(owner.life) || has_written_it
    }
}
