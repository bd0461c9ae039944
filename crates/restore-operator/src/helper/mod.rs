//! What this program does as a container of a staging Pod or a founder. None of it talks to Kubernetes.

mod download;
mod fetch;
mod serve;

use std::{
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, anyhow};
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
    /// A failure is one line on standard error, which kubelet passes on as the termination message.
    pub fn run(self) -> ExitCode {
        let result = etcd_operator_runtime::block_on(async {
            let stopped = etcd_operator_runtime::terminated()?;
            tokio::select! { result = self.work() => result, () = stopped => std::process::exit(STOPPED) }
        });
        result.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
            eprintln!("{error:#}");
            ExitCode::FAILURE
        })
    }

    async fn work(self) -> anyhow::Result<()> {
        match self {
            Self::Download(download) => download.run().await,
            Self::Serve(serve) => serve.run().await,
            Self::Fetch(fetch) => fetch.run().await,
            Self::Discard { file } => Ok(discard(&file)?),
        }
    }
}

/// The shell's code for SIGTERM. It tells an interruption from a failure.
const STOPPED: i32 = 143;

fn discard(file: &Path) -> io::Result<()> {
    std::fs::remove_file(file).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn read_key(file: &Path) -> anyhow::Result<age::pq::Identity> {
    let text = std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    text.trim().parse().map_err(|why| anyhow!("{} holds no key: {why}", file.display()))
}
