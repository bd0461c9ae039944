//! One try at a backup. A failure at any point leaves what the store held before.

use std::time::Duration;

use anyhow::{Context as _, anyhow, bail, ensure};
use etcd_operator_api::{EtcdBackup, location::S3Location};
use etcd_operator_runtime::{Context, cache::get_custom};
use etcd_operator_store::{Error, Manifest, Object, Upload};
use futures::TryStreamExt;
use kube::{Api, ResourceExt};

use crate::{
    report::{self, Outcome},
    secrets,
    source::{self, Source},
};

pub async fn attempt(
    context: &Context,
    backup: &mut EtcdBackup,
    location: &S3Location,
    limit: Option<Duration>,
) -> anyhow::Result<Manifest> {
    let secrets = Api::namespaced(context.client.clone(), &backup.namespace().unwrap_or_default());
    let object = Object::at(location, secrets::credentials(&secrets, location.secret()?).await?)?;
    let earlier = match object.manifest().await {
        Ok(Some(earlier)) if Some(&earlier.backup_uid) == backup.metadata.uid.as_ref() => return Ok(earlier),
        Err(Error::BadManifest { .. }) => None,
        found => found?,
    };
    let source = source::choose(context, &secrets, backup).await?;
    // After a disaster, the same manifests applied again make an empty cluster and then this backup of it.
    let cluster_id = format!("{:x}", source.status.cluster_id);
    if let Some(earlier) = earlier.filter(|it| it.cluster_id != cluster_id && it.revision > source.status.revision) {
        bail!(
            "{} holds revision {} of another etcd cluster, which is later than this one's. Choose another path, or \
             delete its manifest to overwrite it",
            location.path,
            earlier.revision
        );
    }

    let mut upload = Upload::begin(&object).await?;
    let transfer = async {
        // The cluster operator holds back a defragmentation of the member that this names.
        report::write(context, backup, Outcome::Reading(&source.member)).await?;
        let limit = limit.unwrap_or(Duration::MAX);
        let sent = tokio::time::timeout(limit, send(source, &mut upload, backup.uid().unwrap_or_default())).await;
        let manifest = sent.map_err(|_| anyhow!("it took longer than spec.backupPolicy.timeoutInSecond"))??;
        ensure!(is_still_wanted(context, backup).await?, "the EtcdBackup was edited or deleted meanwhile");
        upload.complete(&manifest).await?;
        Ok(manifest)
    };
    let result = transfer.await;
    if result.is_err() {
        upload.abort().await;
    }
    result
}

/// Deleting a backup that names the wrong key must save what that key holds.
async fn is_still_wanted(context: &Context, backup: &EtcdBackup) -> anyhow::Result<bool> {
    let namespace = backup.namespace().unwrap_or_default();
    let live: Option<EtcdBackup> = get_custom(&context.client, &namespace, &backup.name_any()).await?;
    Ok(live.is_some_and(|live| (live.uid(), live.metadata.generation) == (backup.uid(), backup.metadata.generation)))
}

async fn send(mut source: Source, upload: &mut Upload<'_>, backup_uid: String) -> anyhow::Result<Manifest> {
    let (taken_at, cannot_read) = (jiff::Timestamp::now(), format!("cannot read a snapshot from {}", source.member));
    let snapshot = source.client.snapshot().await.context(cannot_read.clone())?;
    let fingerprint = upload.send(snapshot.map_err(|error| anyhow!("{cannot_read}: {error}"))).await?;
    Ok(Manifest {
        format: Manifest::FORMAT,
        size: fingerprint.size,
        sha256: fingerprint.sha256,
        revision: source.status.revision,
        etcd_version: source.status.version,
        cluster_id: format!("{:x}", source.status.cluster_id),
        source_member: source.member,
        taken_at,
        backup_uid,
    })
}
