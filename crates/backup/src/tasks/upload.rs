//! One try at a snapshot. A failure at any point leaves what the store held before.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use etcd_operator_store::{Entry, Manifest, Packing, Snapshot, Store, Upload, is_upload_of};
use futures::{
    channel::oneshot,
    future::{Either, select},
};

use super::Tasks;
use crate::{Destination, Freshness, SnapshotSource, machine::UploadOrder};

impl Tasks<'_> {
    /// Returns the snapshot's key and manifest. It gives up once the other end of `cancel` is dropped.
    pub async fn upload(
        self,
        order: UploadOrder,
        mut source: Box<dyn SnapshotSource>,
        cancel: oneshot::Receiver<()>,
    ) -> anyhow::Result<(String, Box<Manifest>)> {
        let destination = self.world.destination(Freshness::Preferred).await?;
        let Destination { store, packing } = &*destination;
        let key = key_for(&order, &store.key, packing);
        self.ensure_may_write()?;
        let is_left_behind = |left: &str| match &order.writer {
            Some(writer) => is_upload_of(&store.key, left, writer, order.is_alone),
            None => left == key,
        };
        store.abort_uploads(is_left_behind).await;
        let mut upload = Upload::begin_beside_others(store, &key).await?;
        let transfer = Box::pin(self.transfer(&order, &mut *source, &mut upload, &destination));
        let result = match select(transfer, cancel).await {
            Either::Left((result, _)) => result,
            Either::Right(_) => Err(anyhow!("it was stopped")),
        };
        if result.is_err() {
            upload.abort().await;
        }
        Ok((key, Box::new(result?)))
    }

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
        let sent = self
            .within(self.job.limit.unwrap_or(Duration::MAX), send)
            .await;
        let manifest = sent.context("it took longer than spec.backupPolicy.timeoutInSecond")??;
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
    let tag = (!order.is_alone).then(|| writer.tag());
    let mut time = order.manifest.taken_at;
    loop {
        let key =
            Snapshot::tagged_key(base, order.manifest.revision, time, tag.as_deref(), packing);
        if order.catalog.entries().all(|entry| entry.key != key) {
            return key;
        }
        time += Duration::from_secs(1);
    }
}

/// Leave to overwrite a single snapshot was given for what its key held at the look.
async fn ensure_key_is_as_seen(store: &Store, order: &UploadOrder) -> anyhow::Result<()> {
    let manifest_of = |entry: &Entry| entry.manifest.clone();
    let seen = order
        .catalog
        .entries()
        .find(|entry| entry.is_single)
        .map(manifest_of);
    let present = store.single().await?.as_ref().map(manifest_of);
    ensure!(
        present.is_none() || present == seen,
        "{} has just been written by another",
        store.path(&store.key)
    );
    Ok(())
}
