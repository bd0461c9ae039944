//! Writing a log's segments and its head, and merging the segments.

use std::time::Duration;

use anyhow::anyhow;
use etcd_operator_store::{Error, Merging};
use prost::Message;

use super::Tasks;
use crate::{
    machine::{LogWrite, WriteFailure},
    world::{Destination, Freshness},
};

/// For one write to the log.
const WRITE_LIMIT: Duration = Duration::from_secs(30);
/// A large segment gets a second more for each of these bytes.
const SLOWEST_BYTES_A_SECOND: usize = 50 << 10;

impl Tasks<'_> {
    /// Tries once, within a time that grows with the size of the write.
    pub async fn write_log(self, write: LogWrite) -> Result<(), WriteFailure> {
        let limit = time_limit(&write);
        let error = match self.within(limit, self.try_write_log(write)).await {
            Some(Ok(())) => return Ok(()),
            Some(Err(error)) => error,
            None => anyhow!("the store did not answer in time"),
        };
        Err(WriteFailure {
            is_refusal: matches!(error.downcast_ref(), Some(Error::Refused { .. })),
            why: without_key(&error),
        })
    }

    async fn try_write_log(self, write: LogWrite) -> anyhow::Result<()> {
        let freshness = match write {
            LogWrite::Append { .. } => Freshness::AsOpened,
            // Each head also picks up new credentials and recipients.
            LogWrite::Head { .. } => Freshness::Preferred,
        };
        let destination = self.world.destination(freshness).await?;
        let Destination { store, packing } = &*destination;
        self.ensure_may_write()?;
        match write {
            LogWrite::Append { log, revisions } => store.append(&log, &revisions, packing).await?,
            LogWrite::Head { log, head } => store.put_head(&log, &head).await?,
        }
        Ok(())
    }

    /// Waits for the memory, and merges up to `size` of the segments after `done_through`.
    pub async fn merge(self, log: &str, done_through: i64, size: usize) -> anyhow::Result<Merging> {
        let _turn = self.world.merge_turn().await;
        let destination = self.world.destination(Freshness::AsOpened).await?;
        let store = &destination.store;
        self.ensure_may_write()?;
        let may_write = || self.world.may_write();
        Ok(store.merge(log, done_through, size, may_write).await?)
    }
}

fn time_limit(write: &LogWrite) -> Duration {
    let bytes: usize = match write {
        LogWrite::Append { revisions, .. } => revisions.iter().map(Message::encoded_len).sum(),
        LogWrite::Head { .. } => 0,
    };
    WRITE_LIMIT + Duration::from_secs((bytes / SLOWEST_BYTES_A_SECOND) as u64)
}

/// Each segment has another key, and a message that named it would change the status at every
/// attempt.
fn without_key(error: &anyhow::Error) -> String {
    match error.downcast_ref() {
        Some(Error::Refused { why, .. }) => format!("the store refused it: {why}"),
        Some(Error::Unavailable { why, .. }) => format!("the store is unavailable: {why}"),
        _ => format!("{error:#}"),
    }
}
