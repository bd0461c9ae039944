//! One try at a snapshot. A failure at any point leaves what the store held before.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use anyhow::{Context as _, anyhow, bail, ensure};
use etcd_operator_api::EtcdBackup;
use etcd_operator_runtime::cache::{Freshness, get_custom};
use etcd_operator_store::{Manifest, Packing, Position, Snapshot, Upload};
use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use kube::ResourceExt;
use tokio::sync::OwnedMutexGuard;

use crate::{
    metrics::Counted,
    report::Activity,
    secrets::Destination,
    source::{self, Source},
    worker::Worker,
};

impl Worker {
    /// `earlier` describes what it is to overwrite.
    pub async fn take(&self, destination: &Destination, earlier: Option<&Manifest>) -> anyhow::Result<()> {
        let (Destination { store, packing, .. }, metrics) = (destination, &self.replica.metrics);
        // Its pruning takes every key that starts with the path, manifests included.
        if let Some(why) = self.replica.predecessor.objection(Some(&self.key.namespace), Freshness::Cached).await {
            bail!(why);
        }
        let turn = async {
            let _waiting = Counted::on(&metrics.backlog);
            (self.reserve_path().await, self.replica.slots.acquire().await, self.busy.lock().await)
        };
        let _turn = self.unless_stopped(turn).await.context("it was stopped")?;
        // In this order, so that the snapshot is no older than the log's start, nor than the request.
        let (log, request) = (self.log.borrow().clone().flatten(), self.signals.borrow().request.clone());
        let source = source::choose(&self.replica.context, &self.secrets, &self.backup).await?;
        ensure!(
            log.as_ref().is_none_or(|log| log.cluster_id == source.status.cluster_id),
            "the cluster has just been replaced"
        );
        let manifest = Manifest {
            format: Manifest::FORMAT,
            size: 0,
            sha256: String::new(),
            revision: source.status.revision,
            etcd_version: source.status.version.clone(),
            cluster_id: format!("{:x}", source.status.cluster_id),
            source_member: source.member.clone(),
            taken_at: Timestamp::now(),
            backup_uid: self.backup.uid().unwrap_or_default(),
            at_most: None,
            gap: log.as_ref().and_then(|log| log.gap.clone()),
            log: log.map(|log| log.name),
            request,
        };
        // After a disaster, the same manifests applied again make an empty cluster and then this backup of it.
        if let Some(earlier) =
            earlier.filter(|it| it.cluster_id != manifest.cluster_id && it.revision > manifest.revision)
        {
            bail!(
                "{} holds revision {} of another etcd cluster, which is later than this one's. Choose another path, or \
                 delete its manifest to overwrite it",
                store.path(&store.key),
                earlier.revision
            );
        }
        let dated = || Snapshot::key_for(&store.key, manifest.revision, manifest.taken_at, packing);
        let key = if self.job.is_recurring { dated() } else { store.key.clone() };

        let mut upload = Upload::begin(store, &key).await?;
        let transfer = self.unless_stopped(self.transfer(source, &mut upload, packing, manifest)).await;
        match transfer.context("it was stopped").flatten() {
            Ok(manifest) => {
                metrics.stored.inc();
                metrics.stored_bytes.inc_by(manifest.size);
                self.report.note_snapshot(store.path(&key), &manifest).await;
                self.progress
                    .send_modify(|progress| (progress.stored, progress.unpruned) = (Some(manifest), Some(key)));
                Ok(())
            }
            Err(error) => {
                upload.abort().await;
                Err(error)
            }
        }
    }

    async fn transfer(
        &self,
        source: Source,
        upload: &mut Upload<'_>,
        packing: &Packing,
        manifest: Manifest,
    ) -> anyhow::Result<Manifest> {
        // The cluster operator holds back a defragmentation of the member that this names.
        self.report.set(Activity::Reading(source.member.clone())).await;
        let sent =
            tokio::time::timeout(self.job.limit.unwrap_or(Duration::MAX), send(source, upload, packing, manifest))
                .await;
        let manifest = sent.map_err(|_| anyhow!("it took longer than spec.backupPolicy.timeoutInSecond"))??;
        ensure!(self.is_still_wanted().await?, "the EtcdBackup was edited or deleted meanwhile");
        ensure!(self.replica.roster.is_valid(), "this replica has lost its Lease");
        upload.complete(&manifest).await?;
        Ok(manifest)
    }

    /// Deleting a backup that names the wrong key must save what that key holds.
    async fn is_still_wanted(&self) -> anyhow::Result<bool> {
        let live: Option<EtcdBackup> =
            get_custom(&self.replica.context.client, &self.key.namespace, &self.key.name).await?;
        Ok(live.is_some_and(|live| {
            (live.uid(), live.metadata.generation) == (self.backup.uid(), self.backup.metadata.generation)
        }))
    }

    /// Two uploads to one key would abort each other, or pair one's snapshot with the other's manifest.
    async fn reserve_path(&self) -> OwnedMutexGuard<()> {
        let path = format!("{}/{}", self.job.location.endpoint().unwrap_or_default(), self.job.location.path());
        let mut paths = self.replica.paths.lock().await;
        paths.retain(|_, lock| lock.strong_count() > 0);
        let lock = paths.get(&path).and_then(Weak::upgrade).unwrap_or_default();
        paths.insert(path, Arc::downgrade(&lock));
        drop(paths);
        lock.lock_owned().await
    }
}

async fn send(
    mut source: Source,
    upload: &mut Upload<'_>,
    packing: &Packing,
    manifest: Manifest,
) -> anyhow::Result<Manifest> {
    let blame = |error| anyhow!("cannot read a snapshot from {}: {error}", source.member);
    let mut snapshot = std::pin::pin!(source.client.snapshot().await.map_err(blame)?.map_err(blame).peekable());
    // With its first bytes sent, the snapshot is fixed.
    snapshot.as_mut().peek().await;
    let at_most =
        Some(Position { revision: source.client.status().await.map_err(blame)?.revision, time: Timestamp::now() });
    let fingerprint = upload.send(snapshot, packing).await?;
    Ok(Manifest { size: fingerprint.size, sha256: fingerprint.sha256, at_most, ..manifest })
}
