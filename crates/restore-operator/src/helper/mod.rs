//! What this program does as a container of a staging Pod or a founder. None of it talks to
//! Kubernetes.

// The doc comments on clap's fields and variants are `--help`, so other notes there are plain
// comments.

mod download;
mod fetch;
mod keys;
pub(crate) mod protocol;
mod serve;
mod source;
mod staging_key;
mod upload;

use std::{
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use etcd_operator_past as past;
use etcd_operator_store as store;

use self::protocol::AMBIGUOUS_EXIT_CODE;
pub use self::protocol::{Proof, Wanted};

/// The subcommands, each of which is one container's whole work.
#[derive(clap::Subcommand)]
pub enum Helper {
    /// In a staging Pod: download a backup, and make a snapshot of the target
    Download(Box<download::Download>),
    /// In a staging Pod: prove that the backup opens, and serve it encrypted
    Serve(serve::Serve),
    /// In an EtcdKeyRestore's Pod: bring keys back, or answer a question about a backup
    Keys(Box<keys::Keys>),
    /// In a founder: fetch the staged snapshot
    Fetch(fetch::Fetch),
    /// In a founder: delete the fetched snapshot
    Discard {
        #[allow(missing_docs, reason = "a doc comment would become part of --help")]
        #[arg(long)]
        file: PathBuf,
    },
}

impl Helper {
    /// Returns once the work is done, which for `serve` is never. A download that would have to
    /// guess between lineages ends the process instead.
    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Download(download) => download.run().await.inspect_err(exit_if_ambiguous),
            Self::Serve(serve) => serve.run().await,
            Self::Keys(keys) => keys.run().await,
            Self::Fetch(fetch) => fetch.run().await,
            Self::Discard { file } => Ok(discard(&file)?),
        }
    }
}

/// An exit code is all that a container can tell the operator, beside words for people.
fn exit_if_ambiguous(error: &anyhow::Error) {
    if let Some(past::Error::Store(store::Error::Ambiguous { .. })) = error.downcast_ref() {
        eprintln!("{error}");
        std::process::exit(AMBIGUOUS_EXIT_CODE);
    }
}

fn discard(file: &Path) -> io::Result<()> {
    match std::fs::remove_file(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result,
    }
}
