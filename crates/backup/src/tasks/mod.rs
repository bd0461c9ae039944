//! The I/O of each task that the machine orders.

mod look;
mod upload;

use std::time::Duration;

use anyhow::{anyhow, ensure};
use etcd_operator_api::EtcdBackup;
use etcd_operator_store::{Deletion, Error, Lineage, Merging, Writer};
use futures::future::{Either, select};

use crate::{
    Freshness, Job, World,
    machine::{LogWrite, Progress, WriteFailure},
};

/// For one write to the log. A large segment gets a second more for each of these bytes.
const WRITE_LIMIT: Duration = Duration::from_secs(30);
const SLOWEST_BYTES_A_SECOND: usize = 50 << 10;
/// For a chore other than a snapshot, so that a store that never ends its answers holds up no snapshot for ever.
const CHORE_LIMIT: Duration = Duration::from_secs(900);

/// What every task works with.
#[derive(Clone, Copy)]
pub struct Tasks<'a> {
    pub world: &'a dyn World,
    pub backup: &'a EtcdBackup,
    pub job: &'a Job,
}

impl Tasks<'_> {
    /// `None` if the limit passes first.
    async fn within<T>(self, limit: Duration, work: impl Future<Output = T>) -> Option<T> {
        match select(std::pin::pin!(work), self.world.sleep(limit)).await {
            Either::Left((result, _)) => Some(result),
            Either::Right(_) => None,
        }
    }

    pub async fn bounded<T>(
        self,
        chore: impl Future<Output = anyhow::Result<T>>,
    ) -> anyhow::Result<T> {
        self.within(CHORE_LIMIT, chore)
            .await
            .unwrap_or_else(|| Err(anyhow!("the store took over 15 minutes")))
    }

    fn ensure_may_write(self) -> anyhow::Result<()> {
        ensure!(self.world.may_write(), Error::LeaseLost);
        Ok(())
    }

    pub async fn write_log(self, write: LogWrite) -> Result<(), WriteFailure> {
        let bytes: usize = match &write {
            LogWrite::Append { revisions, .. } => {
                revisions.iter().map(prost::Message::encoded_len).sum()
            }
            LogWrite::Head { .. } => 0,
        };
        let limit = WRITE_LIMIT + Duration::from_secs((bytes / SLOWEST_BYTES_A_SECOND) as u64);
        let written = self.within(limit, self.try_write_log(write)).await;
        written
            .unwrap_or_else(|| Err(anyhow!("the store did not answer in time")))
            .map_err(|error| WriteFailure {
                is_refusal: matches!(error.downcast_ref(), Some(Error::Refused { .. })),
                why: without_key(&error),
            })
    }

    /// Each head also picks up new credentials and recipients.
    async fn try_write_log(self, write: LogWrite) -> anyhow::Result<()> {
        let is_routine = matches!(write, LogWrite::Append { .. });
        let destination = self
            .world
            .destination(if is_routine {
                Freshness::AsOpened
            } else {
                Freshness::Preferred
            })
            .await?;
        self.ensure_may_write()?;
        match write {
            LogWrite::Append { log, revisions } => {
                destination
                    .store
                    .append(&log, &revisions, &destination.packing)
                    .await?
            }
            LogWrite::Head { log, head } => destination.store.put_head(&log, &head).await?,
        }
        Ok(())
    }

    pub async fn glance(self) -> anyhow::Result<std::collections::BTreeSet<Writer>> {
        Ok(self
            .world
            .destination(Freshness::AsOpened)
            .await?
            .store
            .writers()
            .await?)
    }

    pub async fn prune(self, deletion: Deletion) -> anyhow::Result<Progress> {
        self.delete(&[deletion]).await
    }

    pub async fn merge(self, log: &str, done_through: i64, size: usize) -> anyhow::Result<Merging> {
        let _turn = self.world.merge_turn().await;
        let destination = self.world.destination(Freshness::AsOpened).await?;
        self.ensure_may_write()?;
        Ok(destination
            .store
            .merge(log, done_through, size, || self.world.may_write())
            .await?)
    }

    pub async fn remove(self, lineage: &Lineage, writers: Vec<Writer>) -> anyhow::Result<Progress> {
        for writer in &writers {
            if self.world.lives(writer).await? {
                return Ok(Progress::StillWritten(writer.clone()));
            }
        }
        let progress = self.delete(&Deletion::of_lineage(lineage)).await?;
        if progress == Progress::Done {
            let destination = self.world.destination(Freshness::AsOpened).await?;
            for writer in writers {
                destination
                    .store
                    .delete(&writer.key(&destination.store.key))
                    .await?;
            }
        }
        Ok(progress)
    }

    async fn delete(self, deletions: &[Deletion]) -> anyhow::Result<Progress> {
        let destination = self.world.destination(Freshness::AsOpened).await?;
        if destination.store.is_pinned(self.world.now().wall).await? {
            return Ok(Progress::Pinned);
        }
        for deletion in deletions {
            if !destination
                .store
                .carry_out(deletion, || self.world.may_write())
                .await?
            {
                return Ok(Progress::MoreToDo);
            }
        }
        Ok(Progress::Done)
    }
}

/// Each segment has another key, and a message that named it would change the status at every attempt.
fn without_key(error: &anyhow::Error) -> String {
    match error.downcast_ref() {
        Some(Error::Refused { why, .. }) => format!("the store refused it: {why}"),
        Some(Error::Unavailable { why, .. }) => format!("the store is unavailable: {why}"),
        _ => format!("{error:#}"),
    }
}
