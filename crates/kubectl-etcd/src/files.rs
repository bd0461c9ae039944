//! Snapshots on this machine: saving one from a member, and sending one to a staging Pod.

use std::{io::Write, path::Path, pin::pin, time::Duration};

use anyhow::{Context, anyhow, ensure};
use etcd_operator_api::{
    EtcdCluster,
    names::{BROWSE_PORT, RESTORE_LABEL},
    restore::Upload,
};
use etcd_operator_store::Verifier;
use futures::TryStreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, ResourceExt, api::ListParams};
use serde_json::json;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use tokio::{
    fs::File,
    io::{AsyncReadExt, AsyncWriteExt},
};

use crate::{
    credentials::Credentials,
    session::Session,
    tunnel::{Tunnel, least_needed_member},
    wait::Indicator,
};

const BUFFER_BYTES: usize = 256 << 10;
const POLL_INTERVAL: Duration = Duration::from_millis(300);

/// The file appears only once it is whole and checked, and only its owner may read it.
pub async fn save_snapshot(
    session: &Session,
    cluster: &EtcdCluster,
    path: &Path,
) -> anyhow::Result<()> {
    let shown = path.display();
    ensure!(!path.exists(), "{shown} exists already: name a new file");
    let folder = std::path::absolute(path)?
        .parent()
        .unwrap_or(path)
        .to_owned();
    ensure!(folder.is_dir(), "there is no folder {}", folder.display());
    let mut file = NamedTempFile::new_in(&folder)
        .map_err(|error| anyhow!("cannot write in {}: {}", folder.display(), error.kind()))?;

    let sha256 = tokio::select! {
        sha256 = stream_snapshot(session, cluster, &mut file) => sha256?,
        _ = tokio::signal::ctrl_c() => return Err(anyhow!("interrupted")),
    };
    file.as_file().sync_all()?;
    file.persist_noclobber(path)?;
    let result = json!({"file": path, "sha256": sha256});
    session.show(&result, format!("saved {shown}, which is not encrypted\n"))
}

async fn stream_snapshot(
    session: &Session,
    cluster: &EtcdCluster,
    file: &mut impl Write,
) -> anyhow::Result<String> {
    let credentials = Credentials::of(session, cluster).await?;
    let tunnel = Tunnel::to(session, &least_needed_member(cluster)?).await?;
    let mut client = tunnel.client(&credentials, &cluster.name_any()).await?;
    // It then holds every write that was acknowledged before this command.
    client.read_through_quorum().await?;
    let expected = client.status().await?.db_bytes;

    let mut indicator = Indicator::new()?;
    let mut verifier = Verifier::default();
    let mut received = 0;
    let mut chunks = pin!(client.snapshot().await?);
    while let Some(chunk) = chunks.try_next().await? {
        verifier.update(&chunk);
        file.write_all(&chunk)
            .context("cannot write the snapshot")?;
        received += chunk.len() as u64;
        indicator.show_percent(tenths(received, expected), "saving the snapshot");
    }
    Ok(verifier.finish()?.sha256)
}

/// A percentage, in steps of ten.
fn tenths(done: u64, total: u64) -> u64 {
    (done * 10 / total.max(1)).min(10) * 10
}

/// What an EtcdRestore's spec says of the file.
pub async fn describe(path: &Path) -> anyhow::Result<Upload> {
    let unreadable = || format!("cannot read {}", path.display());
    let mut file = File::open(path).await.with_context(unreadable)?;
    let is_regular = file.metadata().await?.is_file();
    ensure!(is_regular, "{} is no regular file", path.display());
    let mut hasher = Sha256::new();
    let mut size = 0;
    let mut buffer = vec![0; BUFFER_BYTES];
    while let length @ 1.. = file.read(&mut buffer).await.with_context(unreadable)? {
        hasher.update(&buffer[..length]);
        size += length as i64;
    }
    ensure!(size > 0, "{} is empty", path.display());
    let sha256 = hex::encode(hasher.finalize());
    Ok(Upload { size, sha256 })
}

/// Sends the file to each staging Pod of the restore that waits for it. It ends only in an error.
pub async fn keep_sending(
    session: &Session,
    restore: &str,
    path: &Path,
    upload: &Upload,
) -> anyhow::Result<()> {
    let pods = Api::<Pod>::namespaced(session.client.clone(), &session.namespace);
    let of_restore = ListParams::default().labels(&format!("{RESTORE_LABEL}={restore}"));
    let mut served = Vec::new();
    loop {
        for pod in pods.list(&of_restore).await? {
            let name = pod.name_any();
            if !served.contains(&name)
                && is_downloading(&pod)
                && send(session, &name, path, upload).await?
            {
                served.push(name);
            }
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

fn is_downloading(pod: &Pod) -> bool {
    let statuses = pod
        .status
        .iter()
        .flat_map(|status| &status.init_container_statuses);
    statuses.flatten().any(|container| {
        let is_running = container
            .state
            .as_ref()
            .is_some_and(|state| state.running.is_some());
        container.name == "download" && is_running
    })
}

/// Returns false if the Pod does not listen yet, or the connection breaks.
async fn send(session: &Session, pod: &str, path: &Path, upload: &Upload) -> anyhow::Result<bool> {
    let pods = Api::<Pod>::namespaced(session.tunnel_client.clone(), &session.namespace);
    let forwarding = pods.portforward(pod, &[BROWSE_PORT]).await;
    let mut forwarder = forwarding.map_err(|error| {
        anyhow!("cannot forward a port to {pod}, which needs pods/portforward: {error}")
    })?;
    let mut stream = forwarder
        .take_stream(BROWSE_PORT)
        .context("the port is not forwarded")?;

    let mut file = File::open(path).await?;
    let mut hasher = Sha256::new();
    let mut buffer = vec![0; BUFFER_BYTES];
    while let length @ 1.. = file.read(&mut buffer).await? {
        hasher.update(&buffer[..length]);
        if stream.write_all(&buffer[..length]).await.is_err() {
            return Ok(false);
        }
    }
    let is_unchanged = hex::encode(hasher.finalize()) == upload.sha256;
    ensure!(is_unchanged, "{} has changed meanwhile", path.display());
    Ok(stream.read_u8().await.is_ok())
}
