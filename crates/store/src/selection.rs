//! Finds what a restore needs, from the bucket alone: first the lineage, then the snapshot, then its log.

use std::cmp::Reverse;

use etcd_operator_api::lineage::Origin;
use serde::{Deserialize, Serialize};

use crate::{Catalog, Chain, Entry, Error, Lineage, Position, Store, Target, layout};

const MOST_RANGES: usize = 4;

/// What a restore knows of whose data it wants.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Whose {
    /// The lineage that a person has named.
    pub named: Option<String>,
    /// The lineage in the status of the EtcdBackup that is restored.
    pub of_backup: Option<String>,
    /// That EtcdBackup's UID, which finds its lineage if it has lost its status.
    pub backup_uid: Option<String>,
    /// A drill proves its backup's own lineage, whatever else the path holds.
    pub is_drill: bool,
    /// The lineage of the cluster whose data is to be replaced.
    pub of_cluster: Option<String>,
}

/// What to download.
pub struct Selection {
    pub key: String,
    pub chain: Option<Chain>,
    /// The snapshot's lineage, history and least revision. `None` for an object that is no known snapshot.
    pub origin: Option<Origin>,
    /// When the snapshot's own state was the latest, if that is known.
    pub time: Option<jiff::Timestamp>,
}

impl Selection {
    /// A time at which the restored state was the latest. `last` is the last revision that was played.
    pub fn time_reached(&self, target: Target, last: Option<Position>) -> Option<jiff::Timestamp> {
        match (target, &self.chain) {
            (Target::Time(time), Some(_)) => Some(time),
            (Target::Latest, Some(chain)) => Some(chain.end.time),
            _ => last.map(|last| last.time).or(self.time),
        }
    }
}

impl Catalog {
    /// Never guesses. `path` is for messages.
    pub fn choose(&self, whose: &Whose, path: &str) -> Result<&Lineage, Error> {
        if let Some(id) = &whose.named {
            let unknown = || Error::UnknownLineage {
                path: path.into(),
                lineage: id.clone(),
                available: self.describe(),
            };
            return self.lineage(id).ok_or_else(unknown);
        }
        if self.lineages.is_empty() {
            return Err(Error::OutOfRange {
                path: path.into(),
                available: "no snapshot of a recurring backup".into(),
            });
        }
        let written = whose
            .backup_uid
            .as_deref()
            .and_then(|uid| self.written_by(uid));
        let is_beyond_doubt = |own: &&Lineage| whose.is_drill || !self.has_older_stranger(own);
        let chosen = match (&whose.of_backup, written) {
            (Some(id), _) => self.lineage(id).filter(is_beyond_doubt),
            (None, Some(own)) => Some(own).filter(is_beyond_doubt),
            (None, None) => self.end_of_chain(whose.of_cluster.as_deref()),
        };
        chosen.ok_or_else(|| Error::Ambiguous {
            earlier: path.into(),
            available: self.describe(),
        })
    }

    /// After a disaster the same manifests make an empty cluster, whose backup then has a lineage of its own.
    fn has_older_stranger(&self, own: &Lineage) -> bool {
        let ancestors = self.ancestors(own);
        let may_be_older =
            |other: &Lineage| other.arrival().unwrap_or(0) <= own.arrival().unwrap_or(i64::MAX);
        let is_related = |other: &Lineage| {
            other.id == own.id || ancestors.iter().any(|link| link.lineage == other.id)
        };
        // A clone that could not list the path does not know that it came later, but it does know its parent.
        let is_descendant = |other: &Lineage| {
            self.ancestors(other)
                .iter()
                .any(|link| link.lineage == own.id)
        };
        self.lineages
            .iter()
            .any(|other| may_be_older(other) && !is_related(other) && !is_descendant(other))
    }

    /// The lineage that all the others led up to. A parent that is the restore's own cluster lives, so it has gone on.
    fn end_of_chain(&self, living: Option<&str>) -> Option<&Lineage> {
        let has_gone_on = |link: &Origin| {
            let parent = self.lineage(&link.lineage);
            living == Some(&link.lineage)
                || parent.is_some_and(|parent| {
                    (parent.newest().history, parent.end().revision) > (link.history, link.revision)
                })
        };
        let mut ends = self.lineages.iter().filter(|lineage| {
            let ancestors = self.ancestors(lineage);
            ancestors.len() + 1 == self.lineages.len() && !ancestors.into_iter().any(has_gone_on)
        });
        let end = ends.next()?;
        ends.next().is_none().then_some(end)
    }

    /// Where each generation left the one before it, for those that are on the path.
    fn ancestors<'a>(&'a self, lineage: &'a Lineage) -> Vec<&'a Origin> {
        let mut links = Vec::<&Origin>::new();
        let mut child = lineage;
        while let Some(link) = child.parent()
            && link.lineage != lineage.id
            && links.iter().all(|known| known.lineage != link.lineage)
            && let Some(parent) = self.lineage(&link.lineage)
        {
            links.push(link);
            child = parent;
        }
        links
    }
}

impl Lineage {
    /// The snapshot to start from. Where a revision was given out twice, the later history has it.
    pub fn base_for(&self, target: Target) -> Option<&Entry> {
        // A single snapshot that is being replaced may hold either state.
        let is_settled = |snapshot: &&Entry| {
            snapshot
                .manifest
                .as_ref()
                .is_none_or(|manifest| !manifest.is_pending())
        };
        let settled = self.snapshots.iter().rev().filter(is_settled);
        let mut early_enough = settled.filter(|snapshot| target.includes(snapshot.bound()));
        match target {
            Target::Latest => Some(self.furthest()),
            Target::Revision(revision) => {
                let holders = early_enough.filter(|snapshot| match snapshot.log() {
                    Some(_) => self.reach(snapshot).revision >= revision,
                    None => snapshot.bound().revision == revision,
                });
                // A snapshot alone may fall short of its bound, and a log cannot.
                holders.min_by_key(|snapshot| (Reverse(snapshot.history), snapshot.log().is_none()))
            }
            Target::Time(time) => {
                let newest = early_enough.clone().next()?;
                let is_covering = |snapshot: &&Entry| {
                    snapshot.history == newest.history
                        && snapshot.log().is_some()
                        && self.reach(snapshot).max(snapshot.bound()).time >= time
                };
                // A log promises the very moment, so one that ends too soon is not passed off as reaching it.
                early_enough
                    .find(is_covering)
                    .or(newest.log().is_none().then_some(newest))
            }
        }
    }

    /// The latest few stretches that can be restored, for a person.
    pub fn describe_ranges(&self) -> String {
        let mut ranges = Vec::new();
        for group in self
            .snapshots
            .chunk_by(|one, other| one.log().is_some() && one.log() == other.log())
            .rev()
        {
            let from = group[0].bound();
            let to = self.reach(&group[0]).max(from);
            ranges.push(if from == to {
                from.to_string()
            } else {
                format!("{from} to {to}")
            });
        }
        ranges.truncate(MOST_RANGES);
        ranges.join("; ")
    }
}

impl Store {
    /// Chooses a lineage and a point in it. Without a target that is its latest.
    pub async fn select_in(
        &self,
        catalog: &Catalog,
        whose: &Whose,
        target: Option<Target>,
    ) -> Result<Selection, Error> {
        let path = self.path(&self.key);
        if catalog.lineages.is_empty() && target.is_none() && whose.named.is_none() {
            // Its download will say what is wrong with it.
            return self.select_single(catalog, None);
        }
        if let Some(why) = catalog
            .refusal
            .clone()
            .filter(|_| target.is_some() || catalog.lineages.is_empty())
        {
            return Err(Error::Refused { path, why });
        }
        self.select_point(
            catalog.choose(whose, &path)?,
            target.unwrap_or(Target::Latest),
        )
        .await
    }

    /// The object with the path's own key, whatever else is there, unless it is not of the lineage that is named.
    pub fn select_single(
        &self,
        catalog: &Catalog,
        named: Option<&str>,
    ) -> Result<Selection, Error> {
        let holder = catalog.holder_of_key();
        if let Some(id) = named.filter(|id| holder.is_none_or(|holder| holder.id != *id)) {
            let available =
                holder.map_or("no backup".into(), |holder| holder.summary().to_string());
            return Err(Error::UnknownLineage {
                path: self.path(&self.key),
                lineage: id.to_owned(),
                available,
            });
        }
        let single = holder.and_then(|holder| {
            Some((
                holder,
                holder.snapshots.iter().find(|entry| entry.is_single)?,
            ))
        });
        Ok(match single {
            Some((holder, single)) => selection(holder, single, None),
            None => Selection {
                key: self.key.clone(),
                chain: None,
                origin: None,
                time: None,
            },
        })
    }

    /// Adds to the error of a damaged snapshot what else its lineage can be restored to.
    pub fn with_alternatives(
        &self,
        error: Error,
        catalog: &Catalog,
        selection: &Selection,
    ) -> Error {
        let is_damage = matches!(
            error,
            Error::Empty | Error::Truncated(_) | Error::Altered | Error::Replaced(_)
        );
        let lineage = selection
            .origin
            .as_ref()
            .and_then(|origin| catalog.lineage(&origin.lineage));
        let snapshots = lineage
            .into_iter()
            .flat_map(|lineage| lineage.snapshots.iter().rev());
        let others: Vec<_> = snapshots
            .filter(|other| other.key != selection.key)
            .take(MOST_RANGES)
            .map(|other| other.bound().to_string())
            .collect();
        if !is_damage || others.is_empty() {
            return error;
        }
        self.unreadable(
            &selection.key,
            format!(
                "{error}. Other snapshots can be restored, by spec.target: {}",
                others.join("; ")
            ),
        )
    }

    /// The snapshot and the log that lead to a point of one lineage.
    pub async fn select_point(
        &self,
        lineage: &Lineage,
        target: Target,
    ) -> Result<Selection, Error> {
        let out_of_range = || Error::OutOfRange {
            path: self.path(&self.key),
            available: lineage.describe_ranges(),
        };
        let base = lineage.base_for(target).ok_or_else(out_of_range)?;
        let chain = match base.log() {
            Some(log) => Some(
                self.chain_to(log, base, lineage.reach(base), target)
                    .await?,
            ),
            None => None,
        };
        Ok(selection(lineage, base, chain))
    }

    /// `surveyed_end` is how far the log went a moment ago, so a shorter one has lost something.
    async fn chain_to(
        &self,
        log: &str,
        base: &Entry,
        surveyed_end: Position,
        target: Target,
    ) -> Result<Chain, Error> {
        let start = Position {
            revision: base.start.revision,
            time: base.bound().time,
        };
        let chain = self.chain(log, start, target).await?;
        let is_short = chain.is_broken || chain.end.revision < surveyed_end.revision;
        if is_short && !target.is_reached_at(chain.end) {
            let log = self.path(layout::log_prefix(&self.key, log).trim_end_matches('/'));
            return Err(Error::MissingSegment {
                log,
                end: chain.end.max(base.bound()),
            });
        }
        Ok(chain)
    }
}

fn selection(lineage: &Lineage, base: &Entry, chain: Option<Chain>) -> Selection {
    let origin = Origin {
        lineage: lineage.id.clone(),
        history: base.history,
        revision: base.start.revision,
    };
    let time = Some(base.bound().time).filter(|time| *time != jiff::Timestamp::UNIX_EPOCH);
    Selection {
        key: base.key.clone(),
        chain,
        origin: Some(origin),
        time,
    }
}
