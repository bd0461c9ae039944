//! What this program does as a container of a staging Pod or a founder. None of it talks to Kubernetes.

mod download;
mod fetch;
mod replay;
mod serve;

use std::{
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow};
pub use download::Wanted;
pub use serve::Proof;

#[derive(clap::Subcommand)]
pub enum Helper {
    /// In a staging Pod: download and check a backup
    Download(download::Download),
    /// In a staging Pod: prove that the backup opens, and serve it encrypted
    Serve(serve::Serve),
    /// In a founder: fetch the staged snapshot
    Fetch(fetch::Fetch),
    /// In a founder: delete the fetched snapshot
    Discard {
        #[arg(long)]
        file: PathBuf,
    },
}

impl Helper {
    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Download(download) => download.run().await,
            Self::Serve(serve) => serve.run().await,
            Self::Fetch(fetch) => fetch.run().await,
            Self::Discard { file } => Ok(discard(&file)?),
        }
    }
}

fn discard(file: &Path) -> io::Result<()> {
    std::fs::remove_file(file).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn read_key(file: &Path) -> anyhow::Result<age::pq::Identity> {
    let text = std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    text.trim().parse().map_err(|why| anyhow!("{} holds no key: {why}", file.display()))
}
