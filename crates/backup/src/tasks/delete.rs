//! Deleting from the path: old snapshots of the backup's own, or a lineage that a person has named.

use etcd_operator_store::{Deletion, Lineage, Writer};

use super::Tasks;
use crate::{machine::Progress, world::Freshness};

impl Tasks<'_> {
    /// Deletes what the retention no longer keeps.
    pub async fn prune(self, deletion: Deletion) -> anyhow::Result<Progress> {
        self.delete(&[deletion]).await
    }

    /// Deletes a whole lineage and then its writers' markers, unless one of those writers lives.
    pub async fn remove(self, lineage: &Lineage, writers: Vec<Writer>) -> anyhow::Result<Progress> {
        for writer in &writers {
            if self.world.lives(writer).await? {
                return Ok(Progress::StillWritten(writer.clone()));
            }
        }
        let progress = self.delete(&Deletion::of_lineage(lineage)).await?;
        if progress == Progress::Done {
            let destination = self.world.destination(Freshness::AsOpened).await?;
            let store = &destination.store;
            for writer in writers {
                store.delete(&writer.key(&store.key)).await?;
            }
        }
        Ok(progress)
    }

    /// Deletes nothing while a restore has pinned the path.
    async fn delete(self, deletions: &[Deletion]) -> anyhow::Result<Progress> {
        let destination = self.world.destination(Freshness::AsOpened).await?;
        let store = &destination.store;
        if store.is_pinned(self.world.now().wall).await? {
            return Ok(Progress::Pinned);
        }
        for deletion in deletions {
            let is_done = store.carry_out(deletion, || self.world.may_write()).await?;
            if !is_done {
                return Ok(Progress::MoreToDo);
            }
        }
        Ok(Progress::Done)
    }
}
