use std::{
    fs::File,
    io::{self, BufWriter, Write},
    net::SocketAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use bytes::{Bytes, BytesMut};
use etcd_operator_api::lineage::Origin;
use etcd_operator_etcd::{Access, Client, Error};
use etcd_operator_runtime::http::{self, StatusCode};
use etcd_operator_store::Verifier;
use futures::{Stream, TryStreamExt};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncReadExt;

use super::replay::{Plan, ensure_no_lease_expired};

const CHUNK_BYTES: usize = 256 << 10;

/// What a staging Pod serves at `/proof`.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Proof {
    /// The Pod's name, because addresses are reused.
    pub pod: String,
    pub sha256: String,
    pub revision: i64,
    /// The backup has etcd's authentication on.
    #[serde(default)]
    pub has_auth: bool,
    /// Where in the backup the data is from.
    #[serde(default)]
    pub origin: Option<Origin>,
    /// When that state was the latest.
    #[serde(default)]
    pub time: Option<jiff::Timestamp>,
}

#[derive(clap::Args)]
pub struct Serve {
    /// The Pod's name
    #[arg(long)]
    pod: String,
    /// The scratch etcd that was started on the backup
    #[arg(long)]
    etcd: String,
    /// The download, which the encrypted snapshot replaces
    #[arg(long)]
    file: PathBuf,
    #[arg(long)]
    key_file: PathBuf,
    /// The scratch etcd signs its tokens with that key, so no password of the backup's is needed
    #[arg(long, action = clap::ArgAction::Set, default_value_t = true)]
    signs_tokens: bool,
    #[arg(long)]
    listen_addr: SocketAddr,
}

impl Serve {
    pub async fn run(self) -> anyhow::Result<()> {
        let proof = serde_json::to_string(&self.prove().await?)?;
        http::serve(http::listen(self.listen_addr)?, move |path| match path {
            "/proof" => http::text(StatusCode::OK, proof.clone()),
            "/snapshot" => match File::open(&self.file) {
                Ok(file) => http::stream(chunks(file.into())),
                Err(error) => http::text(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
            },
            _ => http::text(StatusCode::NOT_FOUND, "not found"),
        })
        .await;
        Ok(())
    }

    /// Takes a new snapshot, since a lease that expires here moves the revision past the download's.
    async fn prove(&self) -> anyhow::Result<Proof> {
        let has_auth = has_auth(&self.etcd).await?;
        anyhow::ensure!(
            self.signs_tokens || !has_auth,
            "the backup has etcd's authentication on, so it needs a cluster on etcd 3.4 or later, with spec.auth"
        );
        let token_key = self
            .signs_tokens
            .then(|| std::fs::read(&self.key_file))
            .transpose()?;
        let access = Access {
            token_key,
            ..Access::default()
        };
        let mut etcd = Client::new(&self.etcd, &access).await?;
        let plan = Plan::read(&self.file)?;
        let mut replay = None;
        if plan.is_exact() {
            // Some versions check a token against each lease that is renewed, in a way that ours does not pass.
            if has_auth {
                etcd.set_auth(false).await?;
            }
            let replayed = plan.replay(&mut etcd, &self.etcd, &self.file).await;
            ensure_no_lease_expired(&self.etcd).await?;
            replay = Some(replayed?);
            if has_auth {
                etcd.set_auth(true).await?;
            }
        }
        let revision = etcd.status().await?.revision;
        let mut snapshot = std::pin::pin!(etcd.snapshot().await?);
        if let Some(replay) = replay {
            // The snapshot is fixed by now.
            let got = etcd.status().await?.revision;
            anyhow::ensure!(
                got == replay.revision,
                "revision {} has moved on to {got}",
                replay.revision
            );
        }
        let (mut sealed, mut verifier) =
            (encrypt_to(&self.key_file, &self.file)?, Verifier::default());
        while let Some(chunk) = snapshot.try_next().await? {
            verifier.update(&chunk);
            sealed.write_all(&chunk)?;
        }
        sealed.finish()?.flush()?;
        let origin = plan.origin.map(|origin| Origin { revision, ..origin });
        Ok(Proof {
            pod: self.pod.clone(),
            sha256: verifier.finish()?.sha256,
            revision,
            has_auth,
            origin,
            time: plan.time,
        })
    }
}

/// Waits for as long as it takes. If etcd cannot open the data it exits, and the operator sees that.
async fn has_auth(url: &str) -> anyhow::Result<bool> {
    loop {
        let mut etcd = Client::new(url, &Access::default()).await?;
        match etcd.read_through_quorum().await {
            Ok(()) => return Ok(false),
            Err(Error::Denied(_)) => return Ok(true),
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}

fn encrypt_to(
    key_file: &Path,
    file: &Path,
) -> anyhow::Result<age::stream::StreamWriter<BufWriter<File>>> {
    let recipient = super::read_key(key_file)?.to_public();
    let encryptor =
        age::Encryptor::with_recipients(std::iter::once(&recipient as &dyn age::Recipient))?;
    Ok(encryptor.wrap_output(BufWriter::new(File::create(file)?))?)
}

fn chunks(file: tokio::fs::File) -> impl Stream<Item = io::Result<Bytes>> {
    futures::stream::try_unfold(file, async |mut file| {
        let mut chunk = BytesMut::with_capacity(CHUNK_BYTES);
        Ok((file.read_buf(&mut chunk).await? > 0).then(|| (chunk.freeze(), file)))
    })
}
