//! The loop over EtcdBackups.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use etcd_operator_api::{EtcdBackup, decode::decode, location::S3Location};
use etcd_operator_runtime::{
    Context,
    cache::{Cache, Freshness, Grouping},
    queue::{Key, Next, Queue, Reconciler},
    report::explain,
};
use jiff::Timestamp;
use kube::api::DynamicObject;
use tokio::sync::{Mutex, OwnedMutexGuard, Semaphore};

use crate::{
    attempt::attempt,
    metrics::Metrics,
    plan::{Failures, Step, plan},
    report::{self, Outcome},
};

/// Each holds two parts in memory.
const UPLOADS_AT_ONCE: usize = 8;

struct Controller {
    context: Context,
    backups: Arc<Cache<DynamicObject>>,
    slots: Semaphore,
    paths: Mutex<HashMap<String, Weak<Mutex<()>>>>,
    metrics: Metrics,
}

pub async fn run(context: Context) -> anyhow::Result<()> {
    let queue = Queue::default();
    let backups = Cache::custom::<EtcdBackup>(&context, queue.waker(), Grouping::OwnName).await;
    let (slots, metrics) = (Semaphore::new(UPLOADS_AT_ONCE), Metrics::register()?);
    queue.run(Controller { context, backups, slots, paths: Mutex::default(), metrics }).await;
    Ok(())
}

impl Reconciler for Controller {
    type Memory = Option<Failures>;

    /// The cache may lag behind a success, so only a live read can start an attempt.
    async fn reconcile(&self, key: &Key, failures: &mut Self::Memory) -> anyhow::Result<Next> {
        for freshness in [Freshness::Cached, Freshness::Live] {
            let Some(object) = self.backups.get(key, freshness).await? else { break };
            let mut backup: EtcdBackup = match decode(&object) {
                Ok(backup) => backup,
                Err(error) => {
                    return self
                        .context
                        .reporter
                        .undecodable::<EtcdBackup>(&object, &error)
                        .await
                        .map(|()| Next::Never);
                }
            };
            match plan(&backup.clone(), failures.as_ref(), Timestamp::now()) {
                Step::Done => break,
                Step::Wait(pause) => return Ok(Next::After(pause)),
                _ if freshness == Freshness::Cached => {}
                Step::Refuse(why) => report::write(&self.context, &mut backup, Outcome::Refused(&why)).await?,
                Step::Attempt { location, limit } => return self.take(&mut backup, location, limit, failures).await,
            }
        }
        Ok(Next::Never)
    }
}

impl Controller {
    async fn take(
        &self,
        backup: &mut EtcdBackup,
        location: &S3Location,
        limit: Option<Duration>,
        failures: &mut Option<Failures>,
    ) -> anyhow::Result<Next> {
        let (_path, _slot) = (self.reserve(location).await, self.slots.acquire().await?);
        match attempt(&self.context, backup, location, limit).await {
            Ok(manifest) => {
                report::write(&self.context, backup, Outcome::Stored { path: &location.path, manifest: &manifest })
                    .await?;
                self.metrics.stored.inc();
                self.metrics.stored_bytes.inc_by(manifest.size);
                Ok(Next::Never)
            }
            Err(error) => {
                self.metrics.failed_attempts.inc();
                *failures = Some(Failures::one_more(failures.as_ref(), backup, Timestamp::now()));
                report::write(&self.context, backup, Outcome::Retrying(&explain(&error))).await?;
                Ok(Next::After(Duration::ZERO))
            }
        }
    }

    /// Two uploads to one key would abort each other, or pair one's snapshot with the other's manifest.
    async fn reserve(&self, location: &S3Location) -> OwnedMutexGuard<()> {
        let path = format!("{}/{}", location.endpoint.as_deref().unwrap_or_default(), location.path);
        let mut paths = self.paths.lock().await;
        paths.retain(|_, lock| lock.strong_count() > 0);
        let lock = paths.get(&path).and_then(Weak::upgrade).unwrap_or_default();
        paths.insert(path, Arc::downgrade(&lock));
        drop(paths);
        lock.lock_owned().await
    }
}
