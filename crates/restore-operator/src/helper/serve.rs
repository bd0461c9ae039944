//! The last step of a staging Pod: prove that the backup opens in the scratch etcd, and serve the
//! proof to the operator and the encrypted snapshot to the founders.

use std::{
    fs::{self, File},
    io::{self, BufReader, Write},
    net::SocketAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, ensure};
use bytes::Bytes;
use etcd_operator_etcd::{Access, Client, Error};
use etcd_operator_runtime::http::{self, StatusCode};
use futures::Stream;
use tokio::sync::mpsc;

use super::{download::Made, protocol::Proof, staging_key};

const CHUNK_BYTES: usize = 256 << 10;
/// How far the encryption may run ahead of a founder.
const CHUNKS_AHEAD: usize = 16;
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
    /// The snapshot that the scratch etcd was loaded from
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
            "/snapshot" => http::stream(encrypted(self.file.clone(), self.key_file.clone())),
            _ => http::text(StatusCode::NOT_FOUND, "not found"),
        })
        .await;
        Ok(())
    }

    /// Reads at the snapshot's own revision, and the file is served as it is. So a lease that runs
    /// out in the scratch etcd changes neither the proof nor the data.
    async fn prove(&self) -> anyhow::Result<Proof> {
        let made = Made::read(&self.file)?;
        let has_auth = has_auth(&self.etcd).await?;
        ensure!(
            self.signs_tokens || !has_auth,
            "the backup has etcd's authentication on, so it needs a cluster on etcd 3.4 or later, \
             with spec.auth"
        );
        let revision = made.revision;
        let contents = self.read_contents(revision, has_auth).await;
        let Contents {
            keys,
            created_users,
        } = contents.with_context(|| format!("etcd cannot read revision {revision}"))?;
        ensure!(
            keys == made.keys,
            "etcd finds {keys} keys at revision {revision}, where the backup has {}",
            made.keys
        );
        Ok(Proof {
            pod: self.pod.clone(),
            sha256: made.sha256,
            revision,
            has_auth,
            created_users,
            origin: made.origin,
            time: made.time,
        })
    }

    async fn read_contents(&self, revision: i64, has_auth: bool) -> anyhow::Result<Contents> {
        let mut anonymous = Client::new(&self.etcd, &Access::default()).await?;
        if !has_auth {
            return Ok(Contents::read(&mut anonymous, revision).await?);
        }
        // Some versions take our token for anything but a read, even while authentication is off.
        let access = Access {
            token_key: Some(fs::read(&self.key_file)?),
            ..Access::default()
        };
        let mut root = Client::new(&self.etcd, &access).await?;
        root.set_auth(false).await?;
        let contents = Contents::read(&mut anonymous, revision).await?;
        anonymous.set_auth(true).await?;
        Ok(contents)
    }
}

/// What the scratch etcd finds in the backup.
struct Contents {
    keys: i64,
    created_users: Vec<String>,
}

impl Contents {
    async fn read(etcd: &mut Client, revision: i64) -> Result<Self, Error> {
        Ok(Self {
            keys: etcd.count_keys(revision).await?,
            created_users: etcd.created_users().await?,
        })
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

/// Encrypts for each founder as it reads, so that a dry run never pays for that.
fn encrypted(file: PathBuf, key_file: PathBuf) -> impl Stream<Item = io::Result<Bytes>> {
    let (sender, mut receiver) = mpsc::channel(CHUNKS_AHEAD);
    tokio::task::spawn_blocking(move || {
        if let Err(error) = encrypt(&file, &key_file, Body(sender.clone())) {
            // Fails if the founder has gone.
            let _ = sender.blocking_send(Err(io::Error::other(error)));
        }
    });
    futures::stream::poll_fn(move |context| receiver.poll_recv(context))
}

fn encrypt(file: &Path, key_file: &Path, body: Body) -> anyhow::Result<()> {
    let public_key = staging_key::read(key_file)?.to_public();
    let recipients = std::iter::once(&public_key as &dyn age::Recipient);
    let mut encrypted = age::Encryptor::with_recipients(recipients)?.wrap_output(body)?;
    let mut plain = BufReader::with_capacity(CHUNK_BYTES, File::open(file)?);
    io::copy(&mut plain, &mut encrypted)?;
    encrypted.finish()?;
    Ok(())
}

/// A response body, for age's blocking writer.
struct Body(mpsc::Sender<io::Result<Bytes>>);

impl Write for Body {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = Bytes::copy_from_slice(bytes);
        self.0.blocking_send(Ok(chunk)).map_err(io::Error::other)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
