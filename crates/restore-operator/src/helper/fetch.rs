use std::{
    fs::File,
    io::{self, Read, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::ensure;
use bytes::{Buf, Bytes};
use etcd_operator_runtime::http;
use etcd_operator_store::Verifier;
use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use tokio::runtime::Handle;

const SILENCE_LIMIT: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Fetch {
    #[arg(long)]
    file: PathBuf,
    /// Do nothing: the member has its data
    #[arg(long, action = clap::ArgAction::Set)]
    skip: bool,
    #[arg(long)]
    url: String,
    #[arg(long)]
    sha256: String,
    #[arg(long)]
    key_file: PathBuf,
}

impl Fetch {
    /// kubelet starts it again if it fails.
    pub async fn run(self) -> anyhow::Result<()> {
        if self.skip {
            return Ok(());
        }
        let key = super::read_key(&self.key_file)?;
        let chunks = http::get_stream(&self.url, SILENCE_LIMIT).await?.boxed();
        let body = Blocking {
            chunks,
            unread: Bytes::new(),
            runtime: Handle::current(),
        };
        let sha256 = tokio::task::spawn_blocking(move || decrypt(body, &key, &self.file)).await??;
        ensure!(
            sha256 == self.sha256,
            "the snapshot at {} is not the one that was staged",
            self.url
        );
        Ok(())
    }
}

/// Returns the snapshot's SHA-256.
fn decrypt(body: impl Read, key: &dyn age::Identity, into: &Path) -> anyhow::Result<String> {
    let mut plain = age::Decryptor::new(body)?.decrypt(std::iter::once(key))?;
    let (mut file, mut verifier, mut chunk) =
        (File::create(into)?, Verifier::default(), vec![0; 64 << 10]);
    while let length @ 1.. = plain.read(&mut chunk)? {
        verifier.update(&chunk[..length]);
        file.write_all(&chunk[..length])?;
    }
    Ok(verifier.finish()?.sha256)
}

/// A response body, for age's blocking reader.
struct Blocking {
    chunks: BoxStream<'static, io::Result<Bytes>>,
    unread: Bytes,
    runtime: Handle,
}

impl Read for Blocking {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            let Some(chunk) = self.runtime.block_on(self.chunks.try_next())? else {
                break;
            };
            self.unread = chunk;
        }
        (&mut self.unread).reader().read(into)
    }
}
