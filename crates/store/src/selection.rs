//! Finds what a restore needs, from the bucket alone.

use jiff::Timestamp;

use crate::{Chain, Error, Manifest, Position, Snapshot, Store, Target, layout, retention::high_water};

/// A snapshot lacks its manifest only if its operator died at the last step, which does not happen many times running.
const LOOK_BACK: usize = 3;
const MOST_RANGES: usize = 4;

pub struct Selection {
    pub key: String,
    pub chain: Option<Chain>,
}

/// What is known of a snapshot without opening it.
struct Described {
    key: String,
    least_revision: i64,
    /// It holds nothing later than this.
    bound: Position,
    manifest: Option<Manifest>,
}

impl Described {
    fn log(&self) -> Option<&str> {
        self.manifest.as_ref()?.log.as_deref()
    }
}

impl Store {
    /// Without a target, the object with this very key, unless a recurring backup has since taken the key over.
    pub async fn select(&self, target: Option<Target>) -> Result<Selection, Error> {
        let alone = || Ok(Selection { key: self.key.clone(), chain: None });
        let snapshots = match self.snapshots().await {
            Err(Error::Refused { .. }) if target.is_none() => return alone(),
            snapshots => snapshots?,
        };
        let is_alone = match (snapshots.last(), target) {
            (_, Some(_)) => false,
            (None, None) => true,
            (Some(newest), None) => match self.manifest(&self.key).await? {
                Some(manifest) => manifest.taken_at > newest.taken_at,
                None => self.exists().await?,
            },
        };
        let target = target.unwrap_or(Target::Latest);
        if is_alone {
            return alone();
        }
        if target == Target::Latest {
            self.ensure_latest_is_no_blank(&snapshots).await?;
        }
        self.select_among(&snapshots, target).await
    }

    /// After a disaster, the same manifests applied again make an empty cluster, and then back that up.
    async fn ensure_latest_is_no_blank(&self, snapshots: &[Snapshot]) -> Result<(), Error> {
        let Some((newest, earlier)) =
            snapshots.last().and_then(|newest| Some((newest, high_water(snapshots, newest)?)))
        else {
            return Ok(());
        };
        match self.manifest_of(newest).await?.zip(self.manifest_of(earlier).await?) {
            Some((one, other)) if one.cluster_id != other.cluster_id => {
                Err(Error::Ambiguous { earlier: self.path(&earlier.key), available: self.ranges(snapshots).await? })
            }
            _ => Ok(()),
        }
    }

    async fn exists(&self) -> Result<bool, Error> {
        match self.read(&self.key, 0).await {
            Err(Error::NotFound(_)) => Ok(false),
            Ok(_) | Err(Error::Unreadable { .. }) => Ok(true),
            Err(error) => Err(error),
        }
    }

    async fn describe(&self, snapshot: &Snapshot) -> Result<Described, Error> {
        let manifest = self.manifest_of(snapshot).await?;
        let bound = manifest
            .as_ref()
            .map_or(Position { revision: snapshot.revision, time: snapshot.taken_at }, Manifest::bound);
        Ok(Described { key: snapshot.key.clone(), least_revision: snapshot.revision, bound, manifest })
    }

    async fn chain_of(&self, snapshot: &Described, target: Target) -> Result<Option<Chain>, Error> {
        let Some(log) = snapshot.log() else { return Ok(None) };
        self.chain(log, Position { revision: snapshot.least_revision, ..snapshot.bound }, target).await.map(Some)
    }

    /// The newest snapshot that has a log, if it is the newest or all but, with the whole of that log.
    pub async fn newest_chain(&self, snapshots: &[Snapshot]) -> Result<Option<(Manifest, Chain)>, Error> {
        for snapshot in snapshots.iter().rev().take(LOOK_BACK) {
            let snapshot = self.describe(snapshot).await?;
            if let Some(chain) = self.chain_of(&snapshot, Target::Latest).await? {
                return Ok(snapshot.manifest.map(|manifest| (manifest, chain)));
            }
        }
        Ok(None)
    }

    /// Where the writer of this chain's log goes on. A snapshot may have got ahead of the segments.
    pub async fn end_of_log(&self, chain: &Chain, snapshots: &[Snapshot]) -> Result<Position, Error> {
        let Some(first) = self.first_of(&chain.log, snapshots).await?.filter(|_| chain.segments.is_empty()) else {
            return Ok(chain.end);
        };
        let head: Option<Position> = self.read_json(&layout::head_key(&self.key, &chain.log)).await?;
        let start = Position { revision: first.least_revision, ..first.bound };
        let start = head.filter(|head| head.revision >= start.revision).unwrap_or(start);
        Ok(self.chain(&chain.log, start, Target::Latest).await?.end)
    }

    async fn select_among(&self, snapshots: &[Snapshot], target: Target) -> Result<Selection, Error> {
        let early_enough = |it: &&Snapshot| target.includes(Position { revision: it.revision, time: it.taken_at });
        let (mut tried_log, mut fallback) = (None, None::<(usize, Described)>);
        for (nth, snapshot) in snapshots.iter().rev().filter(early_enough).enumerate() {
            if fallback.as_ref().is_some_and(|(at, _)| nth >= at + LOOK_BACK) {
                break;
            }
            let snapshot = self.describe(snapshot).await?;
            if !target.includes(snapshot.bound) || (snapshot.log().is_some() && snapshot.log() == tried_log.as_deref())
            {
                continue;
            }
            let Some(chain) = self.chain_of(&snapshot, target).await? else {
                let fits = !matches!(target, Target::Revision(revision) if revision != snapshot.bound.revision);
                fallback = fallback.or(fits.then_some((nth, snapshot)));
                continue;
            };
            let end = chain.end.max(snapshot.bound);
            let is_reached = target.is_reached_at(end) || target == Target::Time(end.time);
            if fallback.as_ref().is_some_and(|(_, newer)| end.time < newer.bound.time) {
                break;
            }
            if chain.is_broken && !is_reached {
                return Err(Error::MissingSegment { log: self.path(&format!("{}.log/{}", self.key, chain.log)), end });
            }
            if is_reached || target == Target::Latest {
                return Ok(Selection { key: snapshot.key, chain: Some(chain) });
            }
            // After a restore, an earlier history may hold the revision. No earlier one holds the time.
            if matches!(target, Target::Time(_)) {
                break;
            }
            tried_log = Some(chain.log);
        }
        match fallback {
            Some((_, snapshot)) => Ok(Selection { key: snapshot.key, chain: None }),
            None => Err(Error::OutOfRange { path: self.path(&self.key), available: self.ranges(snapshots).await? }),
        }
    }

    /// The latest few, for a person.
    async fn ranges(&self, snapshots: &[Snapshot]) -> Result<String, Error> {
        let mut ranges: Vec<(Option<String>, Position, Position)> = Vec::new();
        for snapshot in snapshots.iter().rev() {
            let snapshot = self.describe(snapshot).await?;
            if let Some((_, from, _)) =
                ranges.last_mut().filter(|(log, ..)| log.is_some() && log.as_deref() == snapshot.log())
            {
                *from = snapshot.bound;
                continue;
            }
            if ranges.len() == MOST_RANGES {
                break;
            }
            let end =
                self.chain_of(&snapshot, Target::Latest).await?.map_or(snapshot.bound, |it| it.end.max(snapshot.bound));
            ranges.push((snapshot.log().map(str::to_owned), snapshot.bound, end));
        }
        let say = |(_, from, to): &(_, Position, Position)| {
            if from == to { from.to_string() } else { format!("{from} to {to}") }
        };
        Ok(if ranges.is_empty() {
            "no snapshot of a recurring backup".into()
        } else {
            ranges.iter().map(say).collect::<Vec<_>>().join("; ")
        })
    }

    /// The earliest point that a log can be restored to.
    pub async fn start_of(&self, log: &str, snapshots: &[Snapshot]) -> Result<Option<Position>, Error> {
        Ok(self.first_of(log, snapshots).await?.map(|first| first.bound))
    }

    async fn first_of(&self, log: &str, snapshots: &[Snapshot]) -> Result<Option<Described>, Error> {
        let is_since = |taken_at: Timestamp| crate::log_name(taken_at, u64::MAX).as_str() >= log;
        for snapshot in snapshots.iter().filter(|it| it.has_manifest && is_since(it.taken_at)) {
            let snapshot = self.describe(snapshot).await?;
            if snapshot.log() == Some(log) {
                return Ok(Some(snapshot));
            }
        }
        Ok(None)
    }
}
