//! Finds what a restore needs, from the bucket alone: first the lineage, then the snapshot, then
//! its log.

mod base;
#[cfg(test)]
mod tests;
mod whose;

use base::MOST_OFFERED;
use etcd_operator_api::lineage::Origin;
use jiff::Timestamp;
pub use whose::Whose;

use crate::{
    error::Error,
    layout,
    lineage::{Catalog, Entry, Lineage},
    log::Chain,
    position::{Position, Target},
    store::Store,
};

/// What to download.
pub struct Selection {
    /// The snapshot's key, for [`Store::download`].
    pub key: String,
    /// The segments to play on top of it, for [`Store::play`]. `None` if it has no log.
    pub chain: Option<Chain>,
    /// The snapshot's lineage, history and least revision. `None` for an object that is no known
    /// snapshot.
    pub origin: Option<Origin>,
    /// When the snapshot's own state was the latest, if that is known.
    pub time: Option<Timestamp>,
}

impl Selection {
    fn of_snapshot(lineage: &Lineage, base: &Entry, chain: Option<Chain>) -> Self {
        let origin = Origin {
            lineage: lineage.id.clone(),
            history: base.history,
            revision: base.start.revision,
        };
        let time = base.bound().time;
        let is_time_known = time != Timestamp::UNIX_EPOCH;
        Self {
            key: base.key.clone(),
            chain,
            origin: Some(origin),
            time: is_time_known.then_some(time),
        }
    }

    /// A time at which the restored state was the latest. `last` is the last revision that was
    /// played.
    pub fn time_reached(&self, target: Target, last: Option<Position>) -> Option<Timestamp> {
        match (target, &self.chain) {
            (Target::Time(time), Some(_)) => Some(time),
            (Target::Latest, Some(chain)) => Some(chain.end.time),
            _ => last.map(|last| last.time).or(self.time),
        }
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
        if catalog.lineages.is_empty() && target.is_none() && whose.named.is_none() {
            // Its download will say what is wrong with it.
            return self.select_single(catalog, None);
        }
        let path = self.path(&self.key);
        let needs_listing = target.is_some() || catalog.lineages.is_empty();
        if needs_listing && let Some(why) = &catalog.refusal {
            return Err(Error::Refused {
                path,
                why: why.clone(),
            });
        }
        let lineage = catalog.choose(whose, &path)?;
        self.select_point(lineage, target.unwrap_or(Target::Latest))
            .await
    }

    /// The object with the path's own key, whatever else is there, unless it is not of the lineage
    /// that is named.
    pub fn select_single(
        &self,
        catalog: &Catalog,
        named: Option<&str>,
    ) -> Result<Selection, Error> {
        let holder = catalog.holder_of_key();
        if let Some(named) = named
            && holder.is_none_or(|holder| holder.id != named)
        {
            let available = match holder {
                Some(holder) => holder.summary().to_string(),
                None => "no backup".into(),
            };
            return Err(Error::UnknownLineage {
                path: self.path(&self.key),
                lineage: named.to_owned(),
                available,
            });
        }

        if let Some(holder) = holder
            && let Some(single) = holder.single()
        {
            return Ok(Selection::of_snapshot(holder, single, None));
        }
        Ok(Selection {
            key: self.key.clone(),
            chain: None,
            origin: None,
            time: None,
        })
    }

    /// The snapshot and the log that lead to a point of one lineage.
    pub async fn select_point(
        &self,
        lineage: &Lineage,
        target: Target,
    ) -> Result<Selection, Error> {
        let Some(base) = lineage.base_for(target) else {
            return Err(Error::OutOfRange {
                path: self.path(&self.key),
                available: lineage.describe_miss(target),
            });
        };
        let Some(log) = base.log() else {
            return Ok(Selection::of_snapshot(lineage, base, None));
        };
        let chain = self
            .chain_to(log, base, lineage.reach(base), target)
            .await?;
        Ok(Selection::of_snapshot(lineage, base, Some(chain)))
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
            let folder = layout::log_prefix(&self.key, log);
            return Err(Error::MissingSegment {
                log: self.path(folder.trim_end_matches('/')),
                end: chain.end.max(base.bound()),
            });
        }
        Ok(chain)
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
        if !is_damage {
            return error;
        }
        let origin = selection.origin.as_ref();
        let Some(lineage) = origin.and_then(|origin| catalog.lineage(&origin.lineage)) else {
            return error;
        };
        let others: Vec<_> = lineage
            .snapshots
            .iter()
            .rev()
            .filter(|other| other.key != selection.key)
            .take(MOST_OFFERED)
            .map(|other| other.bound().to_string())
            .collect();
        if others.is_empty() {
            return error;
        }
        let others = others.join("; ");
        let why = format!("{error}. Other snapshots can be restored, at these targets: {others}");
        self.unreadable(&selection.key, why)
    }
}
