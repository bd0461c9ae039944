//! After every change, restores from the path as it stands, and compares that with the truth.

use std::collections::BTreeMap;

use etcd_operator_api::backup::Range;
use etcd_operator_store::{Catalog, Error, Lineage, Store, Target, Whose};

use crate::{
    bucket::Client,
    connection,
    etcd::Point,
    restore,
    world::{Backup, Sim, State, at_once},
};

/// Reads the store with no faults and in no time.
pub struct Inspector {
    sim: Sim,
    store: Store,
    /// What the path held at the last check.
    pub catalog: Catalog,
}

/// The latest state that each lineage can be restored to, by its ID.
type Latest<'a> = BTreeMap<&'a str, Point>;

/// What one EtcdBackup's status offers to a restore.
struct Offer {
    /// What a restore by the backup's name would ask for.
    whose: Whose,
    recoverable: Option<Range>,
    /// The cluster that the lineage in status was begun for.
    life: Option<usize>,
}

impl Offer {
    /// `None` for a backup whose status promises nothing.
    fn of(backup: &Backup, state: &State) -> Option<Self> {
        if !backup.exists || !backup.object.is_recurring() {
            return None;
        }
        let status = backup.object.status.as_ref()?;
        let lineage = status.lineage.as_ref();
        let life = lineage.and_then(|lineage| state.bucket.lives.get(lineage).copied());
        if life.is_some_and(|life| state.is_doomed(life)) {
            return None;
        }
        Some(Self {
            whose: Whose {
                of_backup: status.lineage.clone(),
                backup_uid: backup.object.metadata.uid.clone(),
                ..Whose::default()
            },
            recoverable: status.recoverable.clone(),
            life,
        })
    }
}

impl Inspector {
    /// It knows nothing of the path until its first check.
    pub fn new(sim: &Sim) -> Self {
        Self {
            sim: sim.clone(),
            store: connection::store(sim, Client::Inspector),
            catalog: Catalog::default(),
        }
    }

    /// Fails with the first promise that is broken.
    pub fn check(&mut self) -> Result<(), String> {
        let surveyed = at_once(self.store.survey(Some(&self.catalog)));
        self.catalog = surveyed.map_err(|error| error.to_string())?;

        let mut latest = Latest::new();
        for lineage in &self.catalog.lineages {
            if let Some(point) = self.check_lineage(lineage)? {
                latest.insert(&lineage.id, point);
            }
        }
        self.check_nothing_is_lost(&latest)?;
        self.check_location_is_no_guess(&latest)?;
        for offer in self.offers() {
            self.check_name_is_no_guess(&offer, &latest)?;
            self.check_recoverable(&offer)?;
        }
        Ok(())
    }

    /// Returns the latest state that it is sure to give. `None` if it cannot be restored because a
    /// person is having it deleted.
    fn check_lineage(&self, lineage: &Lineage) -> Result<Option<Point>, String> {
        let restored = at_once(async {
            let selection = self.store.select_point(lineage, Target::Latest).await?;
            restore::apply(&self.store, &selection, Target::Latest).await
        });
        let life = self.check_owners(lineage)?;
        let mut state = self.sim.state();
        let id = &lineage.id;
        let point = match restored {
            Ok(point) => point,
            Err(_) if state.is_doomed(life) => return Ok(None),
            Err(error) => return Err(format!("the lineage {id} cannot be restored: {error}")),
        };
        state.ensure_true(point);
        let end = lineage.end();
        if point.revision < end.revision && !lineage.furthest().is_single {
            return Err(format!(
                "the lineage {id} reaches {end}, and gives {point:?}"
            ));
        }
        // What a snapshot holds beyond its least revision is luck, which the next need not have.
        let revision = end.revision.min(point.revision);
        Ok(Some(Point { revision, ..point }))
    }

    /// Returns the one life that all of the lineage's snapshots are of.
    fn check_owners(&self, lineage: &Lineage) -> Result<usize, String> {
        let state = self.sim.state();
        let owners: Vec<_> = lineage
            .snapshots
            .iter()
            .map(|entry| &state.bucket.owners[&entry.key])
            .collect();
        let first = owners[0];
        if owners.iter().any(|owner| owner.life != first.life) {
            let id = &lineage.id;
            return Err(format!("the lineage {id} mixes clusters: {owners:?}"));
        }
        if !lineage.is_named() && owners.iter().any(|owner| owner.lineage.is_some()) {
            return Err(format!("a snapshot of {first:?} has lost its manifest"));
        }
        Ok(first.life)
    }

    /// Each life can be restored as far as it ever could. Also records how far that is now.
    fn check_nothing_is_lost(&self, latest: &Latest) -> Result<(), String> {
        let mut state = self.sim.state();
        let now = state.now;
        for index in 0..state.lives.len() {
            let before = state.lives[index].best_stored;
            let best = latest
                .values()
                .filter(|point| point.life == index)
                .map(|point| point.reach_at(point.revision))
                .max();
            if best < before && !state.is_doomed(index) {
                return Err(format!(
                    "life {index} was restorable to {before:?}, and now to {best:?}"
                ));
            }
            let life = &mut state.lives[index];
            life.best_stored = best;
            if best.is_some() {
                life.first_stored_at.get_or_insert(now);
            } else {
                life.first_stored_at = None;
            }
        }
        Ok(())
    }

    /// A restore that names only the path passes over nothing but ancestors, or else refuses.
    fn check_location_is_no_guess(&self, latest: &Latest) -> Result<(), String> {
        let mut state = self.sim.state();
        let lineage = match self.catalog.choose(&Whose::default(), "path") {
            Ok(lineage) => lineage,
            Err(Error::Ambiguous { .. }) if self.catalog.lineages.len() > 1 => {
                state.happened.insert("Ambiguous");
                return Ok(());
            }
            Err(_) if self.catalog.lineages.is_empty() => return Ok(()),
            Err(error) => {
                return Err(format!(
                    "a restore by location fails with one lineage: {error}"
                ));
            }
        };
        let Some(chosen) = latest.get(lineage.id.as_str()) else {
            return Ok(());
        };
        for other in latest.values() {
            if !state.has_been_restored_from(chosen.life, other.life) {
                return Err(format!(
                    "a restore by location takes {chosen:?}, and passes over {other:?}"
                ));
            }
        }
        Ok(())
    }

    fn offers(&self) -> Vec<Offer> {
        let state = self.sim.state();
        let backups = state.backups.iter();
        backups
            .filter(|backup| !self.is_superseded(backup))
            .filter_map(|backup| Offer::of(backup, &state))
            .collect()
    }

    /// A backup that has been suspended since the first release has no marker, so another of the
    /// same cluster takes its objects over. Its status learns of that only at its next glance.
    fn is_superseded(&self, backup: &Backup) -> bool {
        if backup.has_left_marker {
            return false;
        }
        let uid = backup.object.metadata.uid.as_deref().unwrap();
        let Some(written) = self.catalog.written_by(uid) else {
            return false;
        };
        let mut writers = self.catalog.writers.iter();
        writers.any(|writer| writer.lineage == written.id)
    }

    /// A restore by a backup's name gives that backup's cluster, or else refuses.
    fn check_name_is_no_guess(&self, offer: &Offer, latest: &Latest) -> Result<(), String> {
        let Ok(lineage) = self.catalog.choose(&offer.whose, "path") else {
            return Ok(());
        };
        let Some(point) = latest.get(lineage.id.as_str()) else {
            return Ok(());
        };
        let Some(life) = offer.life else {
            return Ok(());
        };
        if point.life != life {
            return Err(format!(
                "a restore by the name of a backup of life {life} gives {point:?}"
            ));
        }
        let state = self.sim.state();
        for other in latest.values() {
            // What made it the older one is gone, if a person has deleted its first lineage.
            if state.is_older_stranger(other.life, life) && !state.is_doomed(other.life) {
                return Err(format!(
                    "a restore by name takes {point:?}, and passes over the older {other:?}"
                ));
            }
        }
        Ok(())
    }

    /// Restores one of the revisions that status offers, as a drill would.
    fn check_recoverable(&self, offer: &Offer) -> Result<(), String> {
        let Some(range) = &offer.recoverable else {
            return Ok(());
        };
        let from = range.from_revision;
        let to = range.to_revision;
        let revision = self.draw_revision(from, to);
        let own = Whose {
            is_drill: true,
            ..offer.whose.clone()
        };
        let target = Target::Revision(revision);
        let staged = at_once(restore::stage(&self.store, &self.catalog, &own, target));
        let point = match staged {
            Ok(restored) => restored.point,
            Err(error) => {
                return Err(format!(
                    "status offers {from} to {to}, and {revision} fails: {error}"
                ));
            }
        };
        self.sim.state().ensure_true(point);
        if point.revision != revision || offer.life.is_some_and(|life| life != point.life) {
            return Err(format!(
                "revision {revision} of life {:?} is restored as {point:?}",
                offer.life
            ));
        }
        Ok(())
    }

    /// The first revision and the last are the ones that a fault takes, and one in between is for
    /// the rest.
    fn draw_revision(&self, from: i64, to: i64) -> i64 {
        let random = &mut self.sim.state().random;
        let between = random.i64(from..=to);
        random.choice([from, from, to, to, between]).unwrap()
    }
}
