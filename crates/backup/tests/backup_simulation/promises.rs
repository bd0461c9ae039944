//! The promises, checked against the truth that only the simulator knows.
//!
//! 5. Nothing is destroyed before its replacement is proven.
//! 9. What status calls recoverable can be restored, exactly, and is the data of the cluster that it names.
//! 10. A backup never overwrites or prunes another lineage's objects, and a restore never guesses between lineages.

use std::collections::BTreeMap;

use etcd_operator_store::{Catalog, Error, Manifest, Store, Target, Whose};

use crate::{
    bucket::{Change, Client, KEY, Owner},
    etcd::Point,
    restore,
    world::{Sim, State, at_once},
};

const MANIFEST: &str = ".manifest.json";

/// What an object's owner is recorded under: a log's folder, or a snapshot's key.
fn unit_of(key: &str) -> Option<&str> {
    match key.split_once('/') {
        Some(("etcd.log", _)) => key.rsplit_once('/').map(|(folder, _)| folder),
        Some(_) => None,
        None => Some(key.strip_suffix(MANIFEST).unwrap_or(key)),
    }
}

fn is_dated_snapshot(key: &str) -> bool {
    key.starts_with("etcd_v") && !key.ends_with(MANIFEST)
}

/// Each request, as it is made and as it lands.
impl State {
    pub fn judge_request(&mut self, change: &Change, sender: Client) {
        let Client::Replica(index) = sender else {
            return;
        };
        let replica = &self.replicas[index];
        match change {
            Change::Put(key, _) if let Some(marker) = key.strip_prefix("etcd.writers/") => {
                let lineage = marker.split('_').next().unwrap().to_owned();
                self.bucket
                    .lives
                    .entry(lineage)
                    .or_insert(replica.seen_life.unwrap());
            }
            Change::Put(key, _) if key.starts_with("etcd.log/") => {
                let folder = unit_of(key).unwrap().to_owned();
                if !replica.logs.contains(&folder) {
                    self.replicas[index].logs.push(folder);
                }
            }
            Change::Delete(key) if unit_of(key).is_some() && replica.has_lost_lease => {
                self.fail(format!("a replica that has lost its Lease deletes {key}"));
            }
            Change::Delete(key) if is_dated_snapshot(key) && self.condemned.is_empty() => {
                // A pruning that had begun may go on, and a wrong clock may take a pin for expired.
                let stored_at = replica.stored.as_ref().map(|(_, at)| *at);
                let pinned_since = self.bucket.pinned_since.filter(|_| replica.skew.is_zero());
                let staging_since = self.backups[replica.backup].staging_since;
                if [pinned_since, staging_since]
                    .into_iter()
                    .flatten()
                    .any(|since| Some(since) < stored_at)
                {
                    self.fail(format!("{key} is pruned under a restore"));
                }
            }
            _ => {}
        }
    }

    pub fn judge_write(&mut self, key: &str, bytes: &[u8], sender: Client) {
        if key.starts_with("etcd.pins/") {
            self.bucket.pinned_since.get_or_insert(self.now);
        }
        let (Client::Replica(index), Some(unit)) = (sender, unit_of(key)) else {
            return;
        };
        if let Some(lineage) = unit
            .strip_prefix("etcd.log/")
            .and_then(|log| log.split('_').nth(1))
        {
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
            let lineage = serde_json::from_slice::<Manifest>(bytes)
                .unwrap()
                .lineage
                .unwrap();
            let life = *self
                .bucket
                .lives
                .entry(lineage.clone())
                .or_insert(self.replicas[index].seen_life.unwrap());
            let owner = Owner {
                life,
                lineage: Some(lineage),
            };
            let before = self.bucket.owners.insert(unit.to_owned(), owner.clone());
            if before.is_some_and(|before| before != owner)
                && self.bucket.objects.contains_key(unit)
            {
                self.fail(format!("{key}, of another lineage, is overwritten"));
            }
        } else if key == unit {
            let point = Point::of_snapshot(bytes);
            let Some(owner) = self
                .bucket
                .owners
                .get(unit)
                .filter(|owner| owner.life == point.life)
                .cloned()
            else {
                return self.fail(format!(
                    "{key} holds {point:?}, which is not the data of its lineage"
                ));
            };
            self.replicas[index].stored = Some((owner.lineage.clone().unwrap(), self.now));
            let has_manifest = self
                .bucket
                .objects
                .contains_key(&format!("{key}{MANIFEST}"));
            if has_manifest
                && key != KEY
                && !self.condemned.contains(owner.lineage.as_ref().unwrap())
            {
                let best = &mut self.lives[point.life].best_stored;
                let least = key["etcd_v".len()..]
                    .split('_')
                    .next()
                    .unwrap()
                    .parse()
                    .unwrap();
                *best = Some((point.epoch, least)).max(*best);
            }
        }
    }

    pub fn judge_deletion(&mut self, key: &str, sender: Client) {
        if key.starts_with("etcd.pins/") {
            self.bucket.pinned_since = None;
        }
        let (Client::Replica(index), Some(unit)) = (sender, unit_of(key)) else {
            return;
        };
        let Some(owner) = self.bucket.owners.get(unit).cloned() else {
            return;
        };
        if owner
            .lineage
            .as_ref()
            .is_some_and(|lineage| self.condemned.contains(lineage))
            || self.is_doomed(owner.life)
        {
            self.lives[owner.life].best_stored = None;
            return;
        }
        let replica = &self.replicas[index];
        let stored = replica.stored.as_ref().map(|(lineage, _)| lineage);
        let is_own = match &owner.lineage {
            Some(lineage) => stored == Some(lineage),
            None => stored.is_some_and(|lineage| self.bucket.lives[lineage] == owner.life),
        };
        let is_merging = key.starts_with("etcd.log/")
            && (replica.seen_life == Some(owner.life)
                || replica.logs.iter().any(|log| log == unit));
        if key == KEY || !(is_own || is_merging) {
            return self.fail(format!(
                "{key}, of {owner:?}, is deleted by a backup that has last stored {stored:?}"
            ));
        }
        if is_dated_snapshot(key) {
            self.happened.insert(if owner.lineage.is_some() {
                "Pruned"
            } else {
                "InheritedPruned"
            });
        }
    }

    /// Whether a person has asked to delete a lineage of this life, and so may have taken what that inherited.
    fn is_doomed(&self, life: usize) -> bool {
        self.condemned
            .iter()
            .any(|lineage| self.bucket.lives.get(lineage) == Some(&life))
    }

    pub fn ensure_true(&mut self, point: Point) {
        if !self.lives[point.life]
            .states
            .contains(&(point.revision, point.data))
        {
            self.fail(format!(
                "a restore gives {point:?}, which that cluster has never held"
            ));
        }
    }

    /// At any remove.
    fn has_been_restored_from(&self, life: usize, ancestor: usize) -> bool {
        let mut line = vec![life];
        for index in 0..self.lives.len() {
            let parents = line
                .get(index)
                .into_iter()
                .flat_map(|child| &self.lives[*child].parents);
            let new: Vec<_> = parents
                .copied()
                .filter(|parent| !line.contains(parent))
                .collect();
            line.extend(new);
        }
        line.contains(&ancestor)
    }

    fn was_stored_before_founding_of(&self, life: usize, later: usize) -> bool {
        life != later
            && self.lives[life]
                .first_stored_at
                .is_some_and(|at| at <= self.lives[later].founded_at)
    }
}

/// Restores from the path as it stands.
pub struct Inspector {
    sim: Sim,
    store: Store,
    pub catalog: Catalog,
}

/// What one EtcdBackup's status says.
struct Claim {
    whose: Whose,
    revisions: Option<[i64; 2]>,
    life: Option<usize>,
}

impl Inspector {
    pub fn new(sim: &Sim) -> Self {
        Self {
            sim: sim.clone(),
            store: crate::bucket::store(sim, Client::Inspector),
            catalog: Catalog::default(),
        }
    }

    pub fn check(&mut self) -> Result<(), String> {
        self.catalog =
            at_once(self.store.survey(Some(&self.catalog))).map_err(|error| error.to_string())?;
        let latest = self.check_nothing_is_lost()?;
        self.check_location_is_no_guess(&latest)?;
        self.claims()
            .iter()
            .try_for_each(|claim| self.check_claim(claim, &latest))
    }

    /// Returns the latest state of each lineage.
    fn check_nothing_is_lost(&self) -> Result<BTreeMap<&str, Point>, String> {
        let mut latest = BTreeMap::new();
        for lineage in &self.catalog.lineages {
            let restore = async {
                let selection = self.store.select_point(lineage, Target::Latest).await?;
                restore::apply(&self.store, &selection, Target::Latest).await
            };
            let restored = at_once(restore);
            let mut state = self.sim.state();
            let owners: Vec<_> = lineage
                .snapshots
                .iter()
                .map(|entry| state.bucket.owners[&entry.key].clone())
                .collect();
            if owners.iter().any(|owner| owner.life != owners[0].life) {
                return Err(format!(
                    "the lineage {} mixes clusters: {owners:?}",
                    lineage.id
                ));
            }
            if !lineage.is_named() && owners.iter().any(|owner| owner.lineage.is_some()) {
                return Err(format!(
                    "a snapshot of {:?} has lost its manifest",
                    owners[0]
                ));
            }
            match restored {
                Ok(point) => {
                    state.ensure_true(point);
                    if point.revision < lineage.end().revision && !lineage.furthest().is_single {
                        return Err(format!(
                            "the lineage {} reaches {}, and gives {point:?}",
                            lineage.id,
                            lineage.end()
                        ));
                    }
                    // What a snapshot holds beyond its least revision is luck, which the next need not have.
                    latest.insert(
                        lineage.id.as_str(),
                        Point {
                            revision: lineage.end().revision.min(point.revision),
                            ..point
                        },
                    );
                }
                Err(_) if state.is_doomed(owners[0].life) => {}
                Err(error) => {
                    return Err(format!(
                        "the lineage {} cannot be restored: {error}",
                        lineage.id
                    ));
                }
            }
        }
        let mut state = self.sim.state();
        for index in 0..state.lives.len() {
            let best = latest
                .values()
                .filter(|point| point.life == index)
                .map(|point| (point.epoch, point.revision))
                .max();
            if best < state.lives[index].best_stored && !state.is_doomed(index) {
                return Err(format!(
                    "life {index} was restorable to {:?}, and now to {best:?}",
                    state.lives[index].best_stored
                ));
            }
            let now = state.now;
            let life = &mut state.lives[index];
            life.best_stored = best;
            life.first_stored_at = best.map(|_| life.first_stored_at.unwrap_or(now));
        }
        Ok(latest)
    }

    fn check_location_is_no_guess(&self, latest: &BTreeMap<&str, Point>) -> Result<(), String> {
        let mut state = self.sim.state();
        match self.catalog.choose(&Whose::default(), "path") {
            Ok(chosen) => {
                let Some(chosen) = latest.get(chosen.id.as_str()) else {
                    return Ok(());
                };
                match latest
                    .values()
                    .find(|other| !state.has_been_restored_from(chosen.life, other.life))
                {
                    Some(other) => Err(format!(
                        "a restore by location takes {chosen:?}, and passes over {other:?}"
                    )),
                    None => Ok(()),
                }
            }
            Err(Error::Ambiguous { .. }) if self.catalog.lineages.len() > 1 => {
                state.happened.insert("Ambiguous");
                Ok(())
            }
            Err(_) if self.catalog.lineages.is_empty() => Ok(()),
            Err(error) => Err(format!(
                "a restore by location fails with one lineage: {error}"
            )),
        }
    }

    fn claims(&self) -> Vec<Claim> {
        let state = self.sim.state();
        let claim = |backup: &crate::world::Backup| {
            let status = backup
                .object
                .status
                .as_ref()
                .filter(|_| backup.exists && backup.object.is_recurring())?;
            let life = status
                .lineage
                .as_ref()
                .and_then(|lineage| state.bucket.lives.get(lineage))
                .copied();
            let whose = Whose {
                of_backup: status.lineage.clone(),
                backup_uid: backup.object.metadata.uid.clone(),
                ..Whose::default()
            };
            let revisions = status
                .recoverable
                .as_ref()
                .map(|range| [range.from_revision, range.to_revision]);
            life.is_none_or(|life| !state.is_doomed(life))
                .then_some(Claim {
                    whose,
                    revisions,
                    life,
                })
        };
        state.backups.iter().filter_map(claim).collect()
    }

    fn check_claim(&self, claim: &Claim, latest: &BTreeMap<&str, Point>) -> Result<(), String> {
        let by_name = self
            .catalog
            .choose(&claim.whose, "path")
            .ok()
            .and_then(|lineage| latest.get(lineage.id.as_str()));
        if let Some((point, life)) = by_name.zip(claim.life) {
            let state = self.sim.state();
            let is_older_stranger = |other: &&Point| {
                state.was_stored_before_founding_of(other.life, life)
                    && !state.has_been_restored_from(life, other.life)
                    && !state.has_been_restored_from(other.life, life)
            };
            if point.life != life {
                return Err(format!(
                    "a restore by the name of a backup of life {life} gives {point:?}"
                ));
            }
            if let Some(other) = latest.values().find(is_older_stranger) {
                return Err(format!(
                    "a restore by name takes {point:?}, and passes over the older {other:?}"
                ));
            }
        }
        let Some([from, to]) = claim.revisions else {
            return Ok(());
        };
        let between = self.sim.state().random.i64(from..=to);
        let own = Whose {
            is_drill: true,
            ..claim.whose.clone()
        };
        // The first revision and the last are the ones that a fault takes, and one in between is for the rest.
        let revision = self
            .sim
            .state()
            .random
            .choice([from, from, to, to, between])
            .unwrap();
        let staged = at_once(restore::stage(
            &self.store,
            &self.catalog,
            &own,
            Target::Revision(revision),
        ));
        let (point, _) = staged.map_err(|error| {
            format!("status offers {from} to {to}, and {revision} fails: {error}")
        })?;
        self.sim.state().ensure_true(point);
        if point.revision != revision || claim.life.is_some_and(|life| life != point.life) {
            return Err(format!(
                "revision {revision} of life {:?} is restored as {point:?}",
                claim.life
            ));
        }
        Ok(())
    }
}
