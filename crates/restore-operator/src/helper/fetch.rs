//! A founder's first step: fetch the staged snapshot, decrypt it, and check its digest.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::ensure;
use bytes::{Buf, Bytes};
use etcd_operator_database::{Keyspace, Scope, Snapshot};
use etcd_operator_runtime::http;
use etcd_operator_store::Verifier;
use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use tokio::runtime::Handle;

use super::{source::directory_of, staging_key};

/// How long the staging Pod may send nothing.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
const BUFFER_BYTES: usize = 64 << 10;

/// The flags of `fetch`.
#[derive(clap::Args)]
pub struct Fetch {
    // Where the plain snapshot goes.
    #[arg(long)]
    file: PathBuf,
    /// Do nothing: the member has its data
    #[arg(long, action = clap::ArgAction::Set)]
    skip: bool,
    // This and the digest are from the EtcdRestore's `status.staged`.
    #[arg(long)]
    url: String,
    #[arg(long)]
    sha256: String,
    // The staging Pod's one-time key.
    #[arg(long)]
    key_file: PathBuf,
    /// Raise the revision by this much, for an etcd whose own tool cannot
    #[arg(long)]
    bump_revision: Option<i64>,
}

impl Fetch {
    /// Tries once, since kubelet starts it again if it fails.
    pub async fn run(self) -> anyhow::Result<()> {
        if self.skip {
            return Ok(());
        }
        let key = staging_key::read(&self.key_file)?;
        let body = BlockingBody {
            chunks: http::get_stream(&self.url, IDLE_TIMEOUT).await?.boxed(),
            unread: Bytes::new(),
            runtime: Handle::current(),
        };
        let file = self.file.clone();
        let sha256 = tokio::task::spawn_blocking(move || decrypt(body, &key, &file)).await??;
        ensure!(
            sha256 == self.sha256,
            "the snapshot at {} is not the one that was staged",
            self.url
        );
        match self.bump_revision {
            Some(bump) => bump_revision(&self.file, bump),
            None => Ok(()),
        }
    }
}

fn bump_revision(file: &Path, bump: i64) -> anyhow::Result<()> {
    let snapshot = Snapshot::open_trusting(file)?;
    let keyspace = Keyspace::load(snapshot, Scope::All, None, directory_of(file))?;
    let bumped = file.with_extension("bumped");
    keyspace.save(&bumped, bump)?;
    Ok(fs::rename(bumped, file)?)
}

/// Returns the snapshot's SHA-256.
fn decrypt(body: impl Read, key: &dyn age::Identity, destination: &Path) -> anyhow::Result<String> {
    let mut plaintext = age::Decryptor::new(body)?.decrypt(std::iter::once(key))?;
    let mut file = File::create(destination)?;
    let mut verifier = Verifier::default();
    let mut buffer = vec![0; BUFFER_BYTES];
    loop {
        let length = plaintext.read(&mut buffer)?;
        if length == 0 {
            return Ok(verifier.finish()?.sha256);
        }
        verifier.update(&buffer[..length]);
        file.write_all(&buffer[..length])?;
    }
}

/// A response body, for age's blocking reader.
struct BlockingBody {
    chunks: BoxStream<'static, io::Result<Bytes>>,
    unread: Bytes,
    runtime: Handle,
}

impl Read for BlockingBody {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            let Some(chunk) = self.runtime.block_on(self.chunks.try_next())? else {
                break;
            };
            self.unread = chunk;
        }
        (&mut self.unread).reader().read(buffer)
    }
}
