//! The last step of a staging Pod: prove that the backup opens in the scratch etcd, and serve the
//! proof to the operator and the encrypted snapshot to the founders.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    net::SocketAddr,
    path::PathBuf,
    pin::pin,
    time::Duration,
};

use anyhow::ensure;
use bytes::{Bytes, BytesMut};
use etcd_operator_api::lineage::Origin;
use etcd_operator_etcd::{Access, Client, Error, Replay};
use etcd_operator_runtime::http::{self, StatusCode};
use etcd_operator_store::Verifier;
use futures::{Stream, TryStreamExt};
use tokio::io::AsyncReadExt;

use super::{
    protocol::Proof,
    replay::{ReplayPlan, ensure_no_lease_expired},
    staging_key,
};

const CHUNK_BYTES: usize = 256 << 10;
const STARTUP_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The flags of `serve`.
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
    /// Listens only once it has the proof, and then until the Pod is deleted.
    pub async fn run(self) -> anyhow::Result<()> {
        let proof = serde_json::to_string(&self.prove().await?)?;
        let listener = http::listen(self.listen_addr)?;
        http::serve(listener, move |path| match path {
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

    /// Takes a new snapshot, since a lease that expires here moves the revision past the
    /// download's.
    async fn prove(&self) -> anyhow::Result<Proof> {
        let has_auth = has_auth(&self.etcd).await?;
        ensure!(
            self.signs_tokens || !has_auth,
            "the backup has etcd's authentication on, so it needs a cluster on etcd 3.4 or later, \
             with spec.auth"
        );
        let mut etcd = self.connect().await?;
        let plan = ReplayPlan::read(&self.file)?;
        let replay = if plan.is_exact() {
            Some(self.replay(&mut etcd, &plan, has_auth).await?)
        } else {
            None
        };

        let revision = etcd.status().await?.revision;
        let snapshot = etcd.snapshot().await?;
        if let Some(replay) = replay {
            // The snapshot is fixed by now.
            let current = etcd.status().await?.revision;
            ensure!(
                current == replay.revision,
                "revision {} has moved on to {current}",
                replay.revision
            );
        }
        let sha256 = self.save_encrypted(snapshot).await?;
        Ok(Proof {
            pod: self.pod.clone(),
            sha256,
            revision,
            has_auth,
            origin: plan.origin.map(|origin| Origin { revision, ..origin }),
            time: plan.time,
        })
    }

    async fn connect(&self) -> anyhow::Result<Client> {
        let mut access = Access::default();
        if self.signs_tokens {
            access.token_key = Some(fs::read(&self.key_file)?);
        }
        Ok(Client::new(&self.etcd, &access).await?)
    }

    async fn replay(
        &self,
        etcd: &mut Client,
        plan: &ReplayPlan,
        has_auth: bool,
    ) -> anyhow::Result<Replay> {
        // Some versions check a token against each lease that is renewed, in a way that ours does
        // not pass.
        if has_auth {
            etcd.set_auth(false).await?;
        }
        let outcome = plan.replay(etcd, &self.etcd, &self.file).await;
        // An expired lease also fails the replay, and is the better explanation.
        ensure_no_lease_expired(&self.etcd).await?;
        let replay = outcome?;
        if has_auth {
            etcd.set_auth(true).await?;
        }
        Ok(replay)
    }

    /// Writes the snapshot over the download, and returns the SHA-256 of its plain bytes.
    async fn save_encrypted(
        &self,
        snapshot: impl Stream<Item = Result<impl AsRef<[u8]>, Error>>,
    ) -> anyhow::Result<String> {
        let public_key = staging_key::read(&self.key_file)?.to_public();
        let recipients = std::iter::once(&public_key as &dyn age::Recipient);
        let encryptor = age::Encryptor::with_recipients(recipients)?;
        let file = BufWriter::new(File::create(&self.file)?);
        let mut encrypted = encryptor.wrap_output(file)?;

        let mut verifier = Verifier::default();
        let mut snapshot = pin!(snapshot);
        while let Some(chunk) = snapshot.try_next().await? {
            verifier.update(chunk.as_ref());
            encrypted.write_all(chunk.as_ref())?;
        }
        encrypted.finish()?.flush()?;
        Ok(verifier.finish()?.sha256)
    }
}

/// Waits for as long as it takes. If etcd cannot open the data it exits, and the operator sees
/// that.
async fn has_auth(url: &str) -> anyhow::Result<bool> {
    loop {
        let mut etcd = Client::new(url, &Access::default()).await?;
        match etcd.read_through_quorum().await {
            Ok(()) => return Ok(false),
            Err(Error::Denied(_)) => return Ok(true),
            Err(_) => tokio::time::sleep(STARTUP_POLL_INTERVAL).await,
        }
    }
}

fn chunks(file: tokio::fs::File) -> impl Stream<Item = io::Result<Bytes>> {
    futures::stream::try_unfold(file, async |mut file| {
        let mut chunk = BytesMut::with_capacity(CHUNK_BYTES);
        if file.read_buf(&mut chunk).await? == 0 {
            return Ok(None);
        }
        Ok(Some((chunk.freeze(), file)))
    })
}
