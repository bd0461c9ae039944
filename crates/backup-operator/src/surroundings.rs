//! The real world of one worker: Kubernetes, etcd and a store.

use std::{
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::{anyhow, bail};
use async_trait::async_trait;
use bytes::Bytes;
use etcd_operator_api::{EtcdBackup, backup::EtcdBackupStatus};
use etcd_operator_backup::{
    Cluster, Destination, Freshness, Job, Notice, Now, Pressure, Read, ReadOrder, Signals,
    SnapshotSource, SourceFacts, World,
};
use etcd_operator_runtime::{
    cache::{self, get_custom},
    queue::Key,
    report::explain,
};
use etcd_operator_store::{Position, Writer};
use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, ResourceExt};
use tokio::sync::watch;
use tracing::Instrument;

use crate::{
    budget::Turn,
    changes::{self, Follower},
    metrics::Counted,
    secrets::Opened,
    source::{self, Source},
    worker::Replica,
};

pub struct Surroundings {
    pub replica: Arc<Replica>,
    pub key: Key,
    pub backup: Arc<EtcdBackup>,
    pub job: Job,
    pub secrets: Api<Secret>,
    signals: tokio::sync::Mutex<watch::Receiver<Signals>>,
    uploading: Arc<tokio::sync::Mutex<()>>,
    started: Instant,
    opened: Mutex<Option<Opened>>,
    follower: Mutex<Option<Follower>>,
    queued_bytes: AtomicUsize,
}

/// A member, with the turn to read it.
struct Prepared {
    source: Source,
    keys: Option<i64>,
    _turn: Turn,
    _uploading: tokio::sync::OwnedMutexGuard<()>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// In the API server's own words, since the machine knows nothing of kube's errors.
fn plainly(error: anyhow::Error) -> anyhow::Error {
    if error.is::<kube::Error>() {
        anyhow!(explain(&error))
    } else {
        error
    }
}

impl Surroundings {
    pub fn new(
        replica: Arc<Replica>,
        key: Key,
        backup: Arc<EtcdBackup>,
        job: Job,
        signals: watch::Receiver<Signals>,
        uploading: Arc<tokio::sync::Mutex<()>>,
    ) -> Self {
        Self {
            secrets: Api::namespaced(replica.context.client.clone(), &key.namespace),
            replica,
            key,
            backup,
            job,
            signals: signals.into(),
            uploading,
            started: Instant::now(),
            opened: Mutex::default(),
            follower: Mutex::default(),
            queued_bytes: AtomicUsize::new(0),
        }
    }

    async fn choose_member(&self) -> anyhow::Result<Source> {
        // coreos/etcd-operator's pruning takes every key that starts with the path, manifests included.
        if let Some(why) = self
            .replica
            .predecessor
            .objection(Some(&self.key.namespace), cache::Freshness::Cached)
            .await
        {
            bail!(why);
        }
        source::choose(&self.replica.context, &self.secrets, &self.backup)
            .await
            .map_err(plainly)
    }

    async fn get_backup(&self, namespace: &str, name: &str) -> anyhow::Result<Option<EtcdBackup>> {
        get_custom(&self.replica.context.client, namespace, name).await
    }
}

impl Drop for Surroundings {
    fn drop(&mut self) {
        self.account(0);
    }
}

#[async_trait]
impl World for Surroundings {
    fn now(&self) -> Now {
        Now {
            wall: Timestamp::now(),
            uptime: self.started.elapsed(),
        }
    }

    fn random(&self) -> u32 {
        fastrand::u32(..)
    }

    async fn sleep(&self, span: Duration) {
        tokio::time::sleep(span).await;
    }

    fn may_write(&self) -> bool {
        self.replica.roster.is_valid()
    }

    async fn next_signals(&self) -> Signals {
        let mut signals = self.signals.lock().await;
        if signals.changed().await.is_err() {
            // The handle is gone, which ends the task.
            std::future::pending::<()>().await;
        }
        signals.borrow_and_update().clone()
    }

    async fn is_still_wanted(&self) -> anyhow::Result<bool> {
        let live = self
            .get_backup(&self.key.namespace, &self.key.name)
            .await
            .map_err(plainly)?;
        Ok(live.is_some_and(|live| {
            live.uid() == self.backup.uid()
                && live.metadata.generation == self.backup.metadata.generation
        }))
    }

    async fn lives(&self, writer: &Writer) -> anyhow::Result<bool> {
        let served = &self.replica.context.namespaces;
        let is_served = served.is_empty() || served.contains(&writer.namespace);
        if !is_served || !cache::is_object_name(&writer.namespace) {
            return Ok(false);
        }
        let other = self
            .get_backup(&writer.namespace, &writer.name)
            .await
            .map_err(plainly)?;
        Ok(other.is_some_and(|other| {
            let location = other.spec.locations.select(&other.spec.storage_type);
            other.uid().as_ref() == Some(&writer.uid)
                && other.is_recurring()
                && location.is_ok_and(|location| location.path() == self.job.location.path())
        }))
    }

    async fn write_status(&self, status: &EtcdBackupStatus) -> anyhow::Result<()> {
        // One that only lists its path is no backup to raise alerts about.
        if self.job.has_source {
            self.replica.metrics.set(&self.key, status);
        }
        let written = self
            .replica
            .context
            .reporter
            .status(&*self.backup, status)
            .await;
        written.inspect_err(|error| tracing::warn!("cannot write the status: {error:#}"))
    }

    fn notify(&self, notice: Notice) {
        let metrics = &self.replica.metrics;
        let (is_warning, reason, message) = match notice {
            Notice::SegmentStored => return metrics.segments.inc(),
            Notice::AttemptFailed => return metrics.failed_attempts.inc(),
            Notice::SnapshotStored {
                path,
                revision,
                bytes,
            } => {
                metrics.stored.inc();
                metrics.stored_bytes.inc_by(bytes);
                (
                    false,
                    "Stored",
                    format!("stored revision {revision} as {path}"),
                )
            }
            Notice::LineageDeleted(lineage) => (
                false,
                "LineageDeleted",
                format!("deleted the lineage {lineage}"),
            ),
            Notice::Warning { reason, message } => (true, reason, message),
        };
        let reporter = self.replica.context.reporter.clone();
        let backup = self.backup.clone();
        let publish = async move {
            match is_warning {
                true => reporter.warning(&*backup, reason, &message).await,
                false => reporter.normal(&*backup, reason, &message).await,
            }
        };
        tokio::spawn(publish.in_current_span());
    }

    async fn destination(&self, freshness: Freshness) -> anyhow::Result<Arc<Destination>> {
        let open = lock(&self.opened).clone();
        let opened = match (freshness, open) {
            (Freshness::AsOpened, Some(open)) => return Ok(open.destination),
            (Freshness::Preferred, Some(open)) => {
                self.open_destination(Some(&open)).await.unwrap_or(open)
            }
            _ => self.open_destination(None).await.map_err(plainly)?,
        };
        *lock(&self.opened) = Some(opened.clone());
        Ok(opened.destination)
    }

    async fn cluster(&self) -> anyhow::Result<Cluster> {
        Ok(self.choose_member().await?.cluster())
    }

    async fn snapshot_source(&self) -> anyhow::Result<Box<dyn SnapshotSource>> {
        let location = &self.job.location;
        let (bucket, key) = location.bucket_and_key()?;
        let waiting = Counted::on(&self.replica.metrics.backlog);
        let store = format!("{}/{bucket}", location.endpoint().unwrap_or_default());
        let turn = self.replica.budget.snapshot_turn(&store, key).await;
        drop(waiting);
        let mut source = self.choose_member().await?;
        let keys = source.client.count_keys(source.status.revision).await.ok();
        Ok(Box::new(Prepared {
            source,
            keys,
            _turn: turn,
            _uploading: self.uploading.clone().lock_owned().await,
        }))
    }

    async fn merge_turn(&self) -> Box<dyn Send> {
        Box::new(self.replica.budget.merge_turn().await)
    }

    async fn read_changes(&self, order: ReadOrder) -> Read {
        let open = lock(&self.follower).take();
        let (read, follower) = changes::read(self, open, order).await;
        *lock(&self.follower) = follower;
        read
    }

    fn hang_up(&self) {
        *lock(&self.follower) = None;
    }

    fn account(&self, queued_bytes: usize) -> Pressure {
        let budget = &self.replica.budget;
        let pressure = budget.account(
            self.queued_bytes.swap(queued_bytes, Ordering::Relaxed),
            queued_bytes,
        );
        self.replica
            .metrics
            .queued_bytes
            .set(budget.queued_bytes() as i64);
        pressure
    }
}

#[async_trait]
impl SnapshotSource for Prepared {
    fn facts(&self) -> SourceFacts {
        let source = &self.source;
        SourceFacts {
            cluster: source.cluster(),
            member: source.member.clone(),
            version: source.status.version.clone(),
            keys: self.keys,
        }
    }

    async fn open(
        &mut self,
    ) -> anyhow::Result<(BoxStream<'static, anyhow::Result<Bytes>>, Position)> {
        let member = self.source.member.clone();
        let blame = move |error| anyhow!("cannot read a snapshot from {member}: {error}");
        let client = &mut self.source.client;
        let mut snapshot = Box::pin(
            client
                .snapshot()
                .await
                .map_err(&blame)?
                .map_err(blame.clone())
                .peekable(),
        );
        // With its first bytes sent, the snapshot is fixed.
        snapshot.as_mut().peek().await;
        let revision = client.status().await.map_err(blame)?.revision;
        Ok((
            snapshot,
            Position {
                revision,
                time: Timestamp::now(),
            },
        ))
    }
}
