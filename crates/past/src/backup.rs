//! Reads the keys at one point of a backup in a store.

use std::{fs, path::PathBuf};

use etcd_operator_api::lineage::Origin;
use etcd_operator_database::{Keyspace, Scope, Snapshot};
use etcd_operator_etcd::Revision;
use etcd_operator_store::{
    self as store, Catalog, Chain, Checksum, Keys, Lineage, Position, Selection, Store, Target,
    Whose,
};
use jiff::Timestamp;

use crate::{
    error::Error,
    protocol::{Listener, Point},
};

/// The steps in which progress through a log is told.
const PERCENT_STEP: u64 = 10;

/// A backup's path, as it was listed a moment ago.
pub struct Backup<'a> {
    /// The store, and the path in it.
    pub store: &'a Store,
    /// What the path holds.
    pub catalog: Catalog,
    /// The private keys that may open its objects.
    pub keys: &'a Keys,
    /// What chooses among its lineages.
    pub whose: &'a Whose,
    /// Set if just the single snapshot with this digest is meant.
    pub sha256: Option<&'a str>,
    /// Whether a path with no listed snapshot is an error. Otherwise it is read as one object.
    pub is_recurring: bool,
    /// Whether the snapshot may be a member's own file, which has no checksum.
    pub checksum: Checksum,
    /// A directory with room for a snapshot and the values of its log.
    pub scratch: PathBuf,
}

/// The keys at one point.
pub struct State {
    /// Those within the scope that was asked for.
    pub keyspace: Keyspace,
    /// Where in the backup they are from.
    pub origin: Option<Origin>,
    /// A time at which they were the latest, if that is known.
    pub time: Option<Timestamp>,
}

impl State {
    /// Its revision and its time.
    pub fn point(&self) -> Point {
        Point {
            revision: self.keyspace.revision(),
            time: self.time,
        }
    }
}

impl Backup<'_> {
    /// The state at a point that the backup offers for a restore.
    pub async fn restorable_state(
        &self,
        target: Target,
        scope: Scope,
        listener: &mut dyn Listener,
    ) -> Result<State, Error> {
        let selection = self.select(target).await?;
        let snapshot = self.download_selected(&selection, listener).await?;
        let mut keyspace = Keyspace::load(snapshot, scope, None, &self.scratch)?;
        let mut log_end = None;
        if let Some(chain) = &selection.chain {
            let apply = |revision: &Revision, _: &mut dyn Listener| Ok(keyspace.apply(revision)?);
            log_end = self.play(chain, target, listener, apply).await?;
        }

        let revision = keyspace.revision();
        if matches!(target, Target::Revision(wanted) if wanted != revision) {
            return Err(Error::MissesTarget(revision));
        }
        Ok(State {
            keyspace,
            time: selection.time_reached(target, log_end),
            origin: selection.origin.map(|origin| Origin { revision, ..origin }),
        })
    }

    /// The same, or else at a revision that no log covers, but that etcd had not compacted when a
    /// snapshot was taken.
    pub async fn state_at(
        &self,
        target: Target,
        scope: Scope,
        listener: &mut dyn Listener,
    ) -> Result<State, Error> {
        let Target::Revision(revision) = target else {
            return self.restorable_state(target, scope, listener).await;
        };
        let Some(key) = self.only_snapshot_with(revision)? else {
            return self.restorable_state(target, scope, listener).await;
        };
        let snapshot = self.download(key, listener).await?;
        Ok(State {
            keyspace: Keyspace::load(snapshot, scope, Some(revision), &self.scratch)?,
            origin: None,
            time: None,
        })
    }

    /// The key of the first snapshot after a revision that cannot be restored.
    fn only_snapshot_with(&self, revision: i64) -> Result<Option<&str>, Error> {
        let Some(lineage) = self.lineage()? else {
            return Ok(Some(&self.store.key));
        };
        if lineage.base_for(Target::Revision(revision)).is_some() {
            return Ok(None);
        }
        let mut snapshots = lineage.snapshots.iter();
        let next = snapshots.find(|snapshot| snapshot.bound().revision >= revision);
        Ok(next.map(|snapshot| snapshot.key.as_str()))
    }

    /// `None` if the backup is just the object with the path's own key.
    pub(crate) fn lineage(&self) -> Result<Option<&Lineage>, Error> {
        let is_unlisted = self.catalog.lineages.is_empty() || self.catalog.refusal.is_some();
        if self.sha256.is_some() || (is_unlisted && !self.is_recurring) {
            return Ok(None);
        }
        let path = self.store.path(&self.store.key);
        if let Some(why) = self.catalog.refusal.clone() {
            return Err(store::Error::Refused { path, why }.into());
        }
        Ok(Some(self.catalog.choose(self.whose, &path)?))
    }

    async fn select(&self, target: Target) -> Result<Selection, Error> {
        if self.sha256.is_none() {
            let is_implied = target == Target::Latest && !self.is_recurring;
            let named_target = (!is_implied).then_some(target);
            let selection = self
                .store
                .select_in(&self.catalog, self.whose, named_target);
            return Ok(selection.await?);
        }
        let named_lineage = self.whose.named.as_deref();
        let single = self.store.select_single(&self.catalog, named_lineage)?;
        match target {
            Target::Time(time) if single.time.is_none_or(|taken| taken > time) => {
                Err(Error::NoTimes)
            }
            _ => Ok(single),
        }
    }

    async fn download_selected(
        &self,
        selection: &Selection,
        listener: &mut dyn Listener,
    ) -> Result<Snapshot, Error> {
        match self.download(&selection.key, listener).await {
            Err(Error::Store(error)) => {
                let advised = self
                    .store
                    .with_alternatives(error, &self.catalog, selection);
                Err(advised.into())
            }
            outcome => outcome,
        }
    }

    /// The file has no name once it is open, so its space is freed with the snapshot.
    pub(crate) async fn download(
        &self,
        key: &str,
        listener: &mut dyn Listener,
    ) -> Result<Snapshot, Error> {
        listener.progress("downloading the snapshot", 0)?;
        let file = self.scratch.join("download");
        let stored = self
            .store
            .download_with(key, self.keys, self.checksum, &file)
            .await?;
        if self.sha256.is_some_and(|sha256| sha256 != stored.sha256) {
            return Err(Error::Overwritten(self.store.path(key)));
        }
        let snapshot = Snapshot::open_trusting(&file);
        fs::remove_file(&file)?;
        listener.progress("reading the snapshot", 0)?;
        let snapshot = snapshot?;
        if self.checksum == Checksum::Optional {
            snapshot.check_pages()?;
        }
        Ok(snapshot)
    }

    /// Visits each revision up to the target, and returns the last one's position.
    pub(crate) async fn play(
        &self,
        chain: &Chain,
        target: Target,
        listener: &mut dyn Listener,
        mut visit: impl FnMut(&Revision, &mut dyn Listener) -> Result<(), Error>,
    ) -> Result<Option<Position>, Error> {
        let mut told_percent = None;
        let mut visit_all = |revisions: Vec<Revision>| {
            for revision in &revisions {
                let percent = percent_of(chain, revision);
                if told_percent.replace(percent) != Some(percent) {
                    listener.progress("reading the log", percent)?;
                }
                visit(revision, listener)?;
            }
            Ok(())
        };
        // The store can be stopped only by an error of its own kind.
        let mut failure: Option<Error> = None;
        let take = |revisions| {
            failure = visit_all(revisions).err();
            match failure {
                Some(_) => Err(std::io::Error::other("stopped").into()),
                None => Ok(()),
            }
        };
        let played = self.store.play(chain, self.keys, target, take).await;
        match failure {
            Some(error) => Err(error),
            None => Ok(played?),
        }
    }
}

fn percent_of(chain: &Chain, revision: &Revision) -> u64 {
    let length = chain.end.revision.abs_diff(chain.after).max(1);
    let percent = revision.number.abs_diff(chain.after) * 100 / length;
    percent.min(100) / PERCENT_STEP * PERCENT_STEP
}
