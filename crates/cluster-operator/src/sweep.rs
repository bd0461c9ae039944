//! What this program does in a member's Pod on a reused volume: it deletes former members' data.

use std::{io::ErrorKind, path::PathBuf};

use anyhow::Context;

/// In a member: delete these directories, if they exist
#[derive(clap::Args)]
pub struct Sweep {
    directories: Vec<PathBuf>,
}

impl Sweep {
    /// Deletes them, with all that they hold.
    pub async fn run(self) -> anyhow::Result<()> {
        for directory in &self.directories {
            match tokio::fs::remove_dir_all(directory).await {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                outcome => {
                    outcome.with_context(|| format!("cannot delete {}", directory.display()))?
                }
            }
        }
        Ok(())
    }
}
