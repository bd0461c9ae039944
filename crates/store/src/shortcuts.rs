//! One-call forms of surveying and then deciding, for programs that use this crate on a path of
//! their own.

use jiff::Timestamp;

use crate::{
    error::Error,
    layout::Snapshot,
    log::Chain,
    manifest::Manifest,
    position::{Position, Target},
    retention::Retention,
    selection::{Selection, Whose},
    store::Store,
};

impl Store {
    /// Selects as a restore by location does, except that a revision which only one lineage holds
    /// settles the choice.
    pub async fn select(&self, target: Option<Target>) -> Result<Selection, Error> {
        let catalog = self.survey(None).await?;
        if let Some(revision @ Target::Revision(_)) = target {
            let holders: Vec<_> = catalog
                .lineages
                .iter()
                .filter(|lineage| lineage.base_for(revision).is_some())
                .collect();
            if let [holder] = holders[..] {
                return self.select_point(holder, revision).await;
            }
        }
        self.select_in(&catalog, &Whose::default(), target).await
    }

    /// Prunes the lineage of `stored`, which must be verified. Returns false if a restore made it
    /// hold off.
    pub async fn prune(
        &self,
        retention: &Retention,
        stored: &str,
        now: Timestamp,
    ) -> Result<bool, Error> {
        if self.is_pinned(now).await? {
            return Ok(false);
        }
        let catalog = self.survey(None).await?;
        for lineage in &catalog.lineages {
            // This is empty for every lineage but the one that holds `stored`.
            let deletion = retention.prune(lineage, stored);
            let mut is_done = false;
            while !is_done {
                is_done = self.carry_out(&deletion, || true).await?;
            }
        }
        Ok(true)
    }

    /// The last of these snapshots that has a log, with the whole of that log.
    pub async fn newest_chain(
        &self,
        snapshots: &[Snapshot],
    ) -> Result<Option<(Manifest, Chain)>, Error> {
        for snapshot in snapshots.iter().rev() {
            let Some(manifest) = self.manifest_of(snapshot).await? else {
                continue;
            };
            let Some(log) = &manifest.log else {
                continue;
            };
            let start = Position {
                revision: snapshot.revision,
                time: manifest.bound().time,
            };
            let chain = self.chain(log, start, Target::Latest).await?;
            return Ok(Some((manifest, chain)));
        }
        Ok(None)
    }

    /// Where the writer of this chain's log goes on. A snapshot may have got ahead of the segments.
    pub async fn end_of_log(
        &self,
        chain: &Chain,
        _snapshots: &[Snapshot],
    ) -> Result<Position, Error> {
        let catalog = self.survey(None).await?;
        let head = catalog
            .lineages
            .iter()
            .find_map(|lineage| lineage.logs.get(&chain.log));
        match head {
            Some(head) if chain.segments.is_empty() => Ok(head.end),
            _ => Ok(chain.end),
        }
    }

    /// The earliest point that a log can be restored to.
    pub async fn start_of(
        &self,
        log: &str,
        snapshots: &[Snapshot],
    ) -> Result<Option<Position>, Error> {
        for snapshot in snapshots {
            if let Some(manifest) = self.manifest_of(snapshot).await?
                && manifest.log.as_deref() == Some(log)
            {
                return Ok(Some(manifest.bound()));
            }
        }
        Ok(None)
    }
}
