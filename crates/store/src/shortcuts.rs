//! One-call forms of surveying and then deciding, for programs that use this crate on a path of their own.

use jiff::Timestamp;

use crate::{
    Chain, Error, Manifest, Position, Retention, Selection, Snapshot, Store, Target, Whose,
};

impl Store {
    /// As a restore by location does, except that a revision which only one lineage holds settles the choice.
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

    /// Prunes the lineage of `stored`, which must be verified. Returns false if a restore made it hold off.
    pub async fn prune(
        &self,
        retention: &Retention,
        stored: &str,
        now: Timestamp,
    ) -> Result<bool, Error> {
        if self.is_pinned(now).await? {
            return Ok(false);
        }
        for lineage in self.survey(None).await?.lineages {
            let deletion = retention.prune(&lineage, stored);
            while !self.carry_out(&deletion, || true).await? {}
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
            let Some(log) = &manifest.log else { continue };
            let start = Position {
                revision: snapshot.revision,
                ..manifest.bound()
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
        Ok(head
            .filter(|_| chain.segments.is_empty())
            .map_or(chain.end, |head| head.end))
    }

    /// The earliest point that a log can be restored to.
    pub async fn start_of(
        &self,
        log: &str,
        snapshots: &[Snapshot],
    ) -> Result<Option<Position>, Error> {
        for snapshot in snapshots {
            let manifest = self.manifest_of(snapshot).await?;
            if let Some(manifest) = manifest.filter(|manifest| manifest.log.as_deref() == Some(log))
            {
                return Ok(Some(manifest.bound()));
            }
        }
        Ok(None)
    }
}
