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

/// How `download` ends when it would have to guess between lineages.
pub(crate) const AMBIGUOUS_EXIT_CODE: i32 = 3;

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
            Self::Download(download) => download.run().await.inspect_err(exit_if_ambiguous),
            Self::Serve(serve) => serve.run().await,
            Self::Fetch(fetch) => fetch.run().await,
            Self::Discard { file } => Ok(discard(&file)?),
        }
    }
}

/// An exit code is all that a container can tell the operator, beside words for people.
fn exit_if_ambiguous(error: &anyhow::Error) {
    if let Some(etcd_operator_store::Error::Ambiguous { .. }) = error.downcast_ref() {
        eprintln!("{error}");
        std::process::exit(AMBIGUOUS_EXIT_CODE);
    }
}

fn discard(file: &Path) -> io::Result<()> {
    std::fs::remove_file(file).or_else(|error| {
        if error.kind() == ErrorKind::NotFound {
            Ok(())
        } else {
            Err(error)
        }
    })
}

fn read_key(file: &Path) -> anyhow::Result<age::pq::Identity> {
    let text =
        std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    text.trim()
        .parse()
        .map_err(|why| anyhow!("{} holds no key: {why}", file.display()))
}
