//! One try at a snapshot. A failure at any point leaves what the store held before.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use etcd_operator_store::{Manifest, Packing, Snapshot, Store, Upload, is_upload_of};
use futures::{
    channel::oneshot,
    future::{Either, select},
};

use super::Tasks;
use crate::{
    machine::{UploadOrder, Uploaded},
    world::{Destination, Freshness, SnapshotSource},
};

impl Tasks<'_> {
    /// Streams a snapshot from the member to the store. It gives up once the other end of
    /// `cancelled` is dropped.
    pub async fn upload(
        self,
        order: UploadOrder,
        mut source: Box<dyn SnapshotSource>,
        cancelled: oneshot::Receiver<()>,
    ) -> anyhow::Result<Uploaded> {
        let destination = self.world.destination(Freshness::Preferred).await?;
        let Destination { store, packing } = &*destination;
        let key = key_for(&order, &store.key, packing);
        self.ensure_may_write()?;

        let is_left_by_this_backup = |unfinished: &str| match &order.writer {
            Some(writer) => is_upload_of(&store.key, unfinished, writer, order.is_alone),
            None => unfinished == key,
        };
        store.abort_uploads(is_left_by_this_backup).await;

        let mut upload = Upload::begin_beside_others(store, &key).await?;
        let transfer = Box::pin(self.transfer(&order, &mut *source, &mut upload, &destination));
        let result = match select(transfer, cancelled).await {
            Either::Left((result, _)) => result,
            Either::Right(_) => Err(anyhow!("it was stopped")),
        };
        if result.is_err() {
            upload.abort().await;
        }
        let manifest = Box::new(result?);
        Ok(Uploaded { key, manifest })
    }

    /// Sends the bytes, and completes the upload if it is still safe and wanted.
    async fn transfer(
        self,
        order: &UploadOrder,
        source: &mut dyn SnapshotSource,
        upload: &mut Upload<'_>,
        destination: &Destination,
    ) -> anyhow::Result<Manifest> {
        let send = async {
            let (bytes, at_most) = source.open().await?;
            let sent = upload.send(bytes, &destination.packing).await?;
            anyhow::Ok(Manifest {
                size: sent.size,
                sha256: sent.sha256,
                at_most: Some(at_most),
                ..order.manifest.clone()
            })
        };
        let limit = self.job.limit.unwrap_or(Duration::MAX);
        let in_time = self.within(limit, send).await;
        let sent = in_time.context("it took longer than spec.backupPolicy.timeoutInSecond")?;
        let manifest = sent?;

        if order.writer.is_none() {
            ensure_key_is_as_seen(&destination.store, order).await?;
        }
        // Deleting a backup that names the wrong key must save what that key holds.
        ensure!(
            self.world.is_still_wanted().await?,
            "the EtcdBackup was edited or deleted meanwhile"
        );
        self.ensure_may_write()?;
        upload.complete(&manifest).await?;
        Ok(manifest)
    }
}

/// Names have whole seconds, and one that is taken gives way to the next second's.
fn key_for(order: &UploadOrder, base: &str, packing: &Packing) -> String {
    let Some(writer) = &order.writer else {
        return base.to_owned();
    };
    let tag = if order.is_alone {
        None
    } else {
        Some(writer.tag())
    };
    let revision = order.manifest.revision;
    let mut time = order.manifest.taken_at;
    // That worker's manifest may still be on its way, and would replace this snapshot's.
    if order
        .interrupted_at
        .is_some_and(|at| at.as_second() == time.as_second())
    {
        time += Duration::from_secs(1);
    }
    loop {
        let key = Snapshot::tagged_key(base, revision, time, tag.as_deref(), packing);
        let is_taken = order.catalog.entries().any(|entry| entry.key == key);
        if !is_taken {
            return key;
        }
        time += Duration::from_secs(1);
    }
}

/// Leave to overwrite a single snapshot was given for what its key held at the look.
async fn ensure_key_is_as_seen(store: &Store, order: &UploadOrder) -> anyhow::Result<()> {
    let Some(present) = store.single().await? else {
        return Ok(());
    };
    let seen = order.catalog.entries().find(|entry| entry.is_single);
    ensure!(
        seen.is_some_and(|seen| seen.manifest == present.manifest),
        "{} has just been written by another",
        store.path(&store.key)
    );
    Ok(())
}
