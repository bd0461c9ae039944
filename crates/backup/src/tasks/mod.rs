//! The I/O of each task that the machine orders.

mod delete;
mod log;
mod look;
mod upload;

use std::{pin::pin, time::Duration};

use anyhow::{anyhow, ensure};
use etcd_operator_api::EtcdBackup;
use etcd_operator_store::Error;
use futures::future::{Either, select};

use crate::{job::Job, world::World};

/// For a chore other than a snapshot, so that a store that never ends its answers holds up no
/// snapshot for ever.
const CHORE_LIMIT: Duration = Duration::from_secs(900);

/// What every task works with.
#[derive(Clone, Copy)]
pub struct Tasks<'a> {
    /// The only way to Kubernetes, etcd, the store and the time.
    pub world: &'a dyn World,
    /// The object as it was when the worker started.
    pub backup: &'a EtcdBackup,
    /// What that object asks for.
    pub job: &'a Job,
}

impl Tasks<'_> {
    /// Fails a chore that takes longer than [`CHORE_LIMIT`].
    pub async fn bounded<T>(
        self,
        chore: impl Future<Output = anyhow::Result<T>>,
    ) -> anyhow::Result<T> {
        match self.within(CHORE_LIMIT, chore).await {
            Some(result) => result,
            None => Err(anyhow!("the store took over 15 minutes")),
        }
    }

    /// `None` if the limit passes first.
    async fn within<T>(self, limit: Duration, work: impl Future<Output = T>) -> Option<T> {
        match select(pin!(work), self.world.sleep(limit)).await {
            Either::Left((result, _)) => Some(result),
            Either::Right(_) => None,
        }
    }

    fn ensure_may_write(self) -> anyhow::Result<()> {
        ensure!(self.world.may_write(), Error::LeaseLost);
        Ok(())
    }
}
