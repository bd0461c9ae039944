//! The first step of a staging Pod: download a backup, and merge its log into its snapshot.

use std::{fs, io, path::Path};

use etcd_operator_api::lineage::Origin;
use etcd_operator_past::{Reply, Scope, Target};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    source::{Attempts, SourceFlags},
    upload,
};

/// The flags of `download`.
#[derive(clap::Args)]
pub struct Download {
    #[command(flatten)]
    source: SourceFlags,
}

/// What `download` tells `serve` of the snapshot that it has made, in a file beside it.
#[derive(Deserialize, Serialize)]
pub struct Made {
    /// In hexadecimal.
    pub sha256: String,
    pub revision: i64,
    /// How many keys it has.
    pub keys: i64,
    /// Where in the backup its data is from.
    pub origin: Option<Origin>,
    /// When its state was the latest.
    pub time: Option<Timestamp>,
}

impl Made {
    /// Reads the one beside this snapshot.
    pub fn read(snapshot: &Path) -> io::Result<Self> {
        let json = fs::read(snapshot.with_extension("json"))?;
        Ok(serde_json::from_slice(&json)?)
    }

    fn write(&self, snapshot: &Path) -> io::Result<()> {
        fs::write(snapshot.with_extension("json"), serde_json::to_vec(self)?)
    }
}

impl Download {
    /// Leaves a snapshot of the target, and what was [`Made`].
    pub async fn run(self) -> anyhow::Result<()> {
        if let Some(upload) = &self.source.wanted.upload {
            upload::receive(upload, &self.source.wanted.location).await?;
        }
        let target = self.source.wanted.target.unwrap_or(Target::Latest);
        let mut unheard = |_progress: Reply| Ok(());
        let reading = self.source.read(Attempts::Several, async |backup| {
            backup
                .restorable_state(target, Scope::All, &mut unheard)
                .await
        });
        let state = reading.await?;

        let no_bump = 0;
        let sha256 = state.keyspace.save(&self.source.file, no_bump)?;
        let made = Made {
            sha256: hex::encode(sha256),
            revision: state.keyspace.revision(),
            keys: state.keyspace.entries().len() as i64,
            origin: state.origin,
            time: state.time,
        };
        Ok(made.write(&self.source.file)?)
    }
}
