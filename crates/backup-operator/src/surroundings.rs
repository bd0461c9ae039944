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
use etcd_operator_api::{EtcdBackup, backup::EtcdBackupStatus, reason::BackupEvent};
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
use kube::{Api, ResourceExt};
use tokio::sync::watch;
use tracing::Instrument;

use crate::{
    budget::Turn,
    changes::{self, OpenWatch},
    destination::{self, Opened},
    metrics::Counted,
    replica::{BackupContext, Replica},
    source::{self, Source},
};

/// The [`World`] that the operator runs one backup's state machine in.
pub struct Surroundings {
    context: BackupContext,
    key: Key,
    job: Job,
    signals: tokio::sync::Mutex<watch::Receiver<Signals>>,
    /// Held while a snapshot is taken, so that the worker's handle can wait for that.
    uploading: Arc<tokio::sync::Mutex<()>>,
    started: Instant,
    opened: Mutex<Option<Opened>>,
    /// The watch on etcd, between two reads.
    watch: Mutex<Option<OpenWatch>>,
    /// What the replica's budget has on this backup's account.
    queued_bytes: AtomicUsize,
}

/// A member, with the turn to read it.
struct Prepared {
    source: Source,
    keys: Option<i64>,
    _turn: Turn,
    _uploading: tokio::sync::OwnedMutexGuard<()>,
}

enum EventType {
    Normal,
    Warning,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// In the API server's own words, since the machine knows nothing of kube's errors.
fn in_plain_words(error: anyhow::Error) -> anyhow::Error {
    if error.is::<kube::Error>() {
        anyhow!(explain(&error))
    } else {
        error
    }
}

impl Surroundings {
    /// Connects to nothing until the machine orders it.
    pub fn new(
        replica: Arc<Replica>,
        key: Key,
        backup: EtcdBackup,
        job: Job,
        signals: watch::Receiver<Signals>,
        uploading: Arc<tokio::sync::Mutex<()>>,
    ) -> Self {
        let secrets = Api::namespaced(replica.context.client.clone(), &key.namespace);
        Self {
            context: BackupContext {
                replica,
                backup: Arc::new(backup),
                secrets,
            },
            key,
            job,
            signals: signals.into(),
            uploading,
            started: Instant::now(),
            opened: Mutex::default(),
            watch: Mutex::default(),
            queued_bytes: AtomicUsize::new(0),
        }
    }

    /// The object as it was when the worker started.
    pub fn backup(&self) -> &EtcdBackup {
        &self.context.backup
    }

    /// What that object asks for.
    pub fn job(&self) -> &Job {
        &self.job
    }

    fn replica(&self) -> &Replica {
        &self.context.replica
    }

    async fn choose_member(&self) -> anyhow::Result<Source> {
        // coreos/etcd-operator's pruning takes every key that starts with the path, manifests
        // included.
        let predecessor = &self.replica().predecessor;
        let objection = predecessor.objection(Some(&self.key.namespace), cache::Freshness::Cached);
        if let Some(why) = objection.await {
            bail!(why);
        }
        source::choose(&self.context).await.map_err(in_plain_words)
    }

    /// Asks the API server, not a cache.
    async fn get_backup(&self, namespace: &str, name: &str) -> anyhow::Result<Option<EtcdBackup>> {
        let client = &self.replica().context.client;
        let backup = get_custom(client, namespace, name).await;
        backup.map_err(in_plain_words)
    }

    async fn open_destination(&self, open: Option<&Opened>) -> anyhow::Result<Opened> {
        destination::open(&self.context, &self.job.location, open).await
    }

    /// In the background, so that a slow API server holds up no backup.
    fn publish(&self, event_type: EventType, reason: &'static str, message: String) {
        let reporter = self.replica().context.reporter.clone();
        let backup = self.context.backup.clone();
        let publish = async move {
            match event_type {
                EventType::Normal => reporter.normal(&*backup, reason, &message).await,
                EventType::Warning => reporter.warning(&*backup, reason, &message).await,
            }
        };
        tokio::spawn(publish.in_current_span());
    }
}

impl Drop for Surroundings {
    /// Gives the memory of its queued changes back to the replica.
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
        self.replica().roster.is_valid()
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
        let Some(live) = self.get_backup(&self.key.namespace, &self.key.name).await? else {
            return Ok(false);
        };
        let ours = self.backup();
        Ok(live.uid() == ours.uid() && live.metadata.generation == ours.metadata.generation)
    }

    async fn lives(&self, writer: &Writer) -> anyhow::Result<bool> {
        let served = &self.replica().context.namespaces;
        let is_served = served.is_empty() || served.contains(&writer.namespace);
        if !is_served || !cache::is_object_name(&writer.namespace) {
            return Ok(false);
        }
        let Some(other) = self.get_backup(&writer.namespace, &writer.name).await? else {
            return Ok(false);
        };
        let is_same_object = other.uid().as_ref() == Some(&writer.uid);
        let location = other.spec.locations.select(&other.spec.storage_type);
        let has_same_path =
            location.is_ok_and(|location| location.path() == self.job.location.path());
        Ok(is_same_object && other.is_recurring() && has_same_path)
    }

    async fn write_status(&self, status: &EtcdBackupStatus) -> anyhow::Result<()> {
        // One that only lists its path is no backup to raise alerts about.
        if self.job.has_source {
            self.replica().metrics.set(&self.key, status);
        }
        let reporter = &self.replica().context.reporter;
        let written = reporter.status(self.backup(), status).await;
        written.inspect_err(|error| tracing::warn!("cannot write the status: {error:#}"))
    }

    fn notify(&self, notice: Notice) {
        let metrics = &self.replica().metrics;
        match notice {
            Notice::SegmentStored => metrics.segments.inc(),
            Notice::AttemptFailed => metrics.failed_attempts.inc(),
            Notice::SnapshotStored {
                path,
                revision,
                bytes,
            } => {
                metrics.stored.inc();
                metrics.stored_bytes.inc_by(bytes);
                let message = format!("stored revision {revision} as {path}");
                self.publish(EventType::Normal, BackupEvent::Stored.as_str(), message);
            }
            Notice::LineageDeleted(lineage) => {
                let reason = BackupEvent::LineageDeleted.as_str();
                let message = format!("deleted the lineage {lineage}");
                self.publish(EventType::Normal, reason, message);
            }
            Notice::Warning { reason, message } => {
                self.publish(EventType::Warning, reason, message);
            }
        }
    }

    async fn destination(&self, freshness: Freshness) -> anyhow::Result<Arc<Destination>> {
        let open = lock(&self.opened).clone();
        let opened = match (freshness, open) {
            (Freshness::AsOpened, Some(open)) => return Ok(open.destination),
            (Freshness::Preferred, Some(open)) => {
                self.open_destination(Some(&open)).await.unwrap_or(open)
            }
            (Freshness::Required, _) | (_, None) => {
                self.open_destination(None).await.map_err(in_plain_words)?
            }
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
        let store = format!("{}/{bucket}", location.endpoint().unwrap_or_default());
        let waiting = Counted::on(&self.replica().metrics.backlog);
        let turn = self.replica().budget.snapshot_turn(&store, key).await;
        drop(waiting);

        let mut source = self.choose_member().await?;
        let keys = source.client.count_keys(source.status.revision).await.ok();
        let uploading = self.uploading.clone().lock_owned().await;
        Ok(Box::new(Prepared {
            source,
            keys,
            _turn: turn,
            _uploading: uploading,
        }))
    }

    async fn merge_turn(&self) -> Box<dyn Send> {
        Box::new(self.replica().budget.merge_turn().await)
    }

    async fn read_changes(&self, order: ReadOrder) -> Read {
        // A read that is cancelled drops the watch with it.
        let mut watch = lock(&self.watch).take();
        let read = changes::read(&self.context, &mut watch, order).await;
        *lock(&self.watch) = watch;
        read
    }

    fn hang_up(&self) {
        *lock(&self.watch) = None;
    }

    fn account(&self, queued_bytes: usize) -> Pressure {
        let Replica {
            budget, metrics, ..
        } = self.replica();
        let queued_before = self.queued_bytes.swap(queued_bytes, Ordering::Relaxed);
        let pressure = budget.account(queued_before, queued_bytes);
        metrics.queued_bytes.set(budget.queued_bytes() as i64);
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
        let stream = client.snapshot().await.map_err(&blame)?;
        let mut snapshot = Box::pin(stream.map_err(blame.clone()).peekable());
        // With its first bytes sent, the snapshot is fixed.
        snapshot.as_mut().peek().await;
        let status = client.status().await.map_err(blame)?;
        let at_most = Position {
            revision: status.revision,
            time: Timestamp::now(),
        };
        Ok((snapshot, at_most))
    }
}
