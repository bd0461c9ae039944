//! What the commands that ask about the past share: their flags, and the ways to an answer.

mod answer;
mod backup;
mod keys;
pub mod moment;
mod pod;

use std::{collections::BTreeMap, fs, path::PathBuf};

use anyhow::{Context, bail};
use etcd_operator_database::Error::NoChecksum;
use etcd_operator_past::{self as past, Question, SnapshotFile, Source};
use etcd_operator_store::Keys;

pub use self::{
    answer::{Answer, Collector},
    backup::BackupFlags,
    keys::{KeyFlags, advice_if_empty},
    pod::ask_pod,
};
use crate::connection::Connection;

/// The flags that say where the past is read from.
#[derive(clap::Args)]
#[command(next_help_heading = "Source")]
pub struct SourceFlags {
    #[command(flatten)]
    pub backup: BackupFlags,
    /// A snapshot on this machine, in place of a backup. No Kubernetes is needed
    #[arg(long, conflicts_with_all = ["backup", "location", "lineage", "encryption_secret"])]
    pub file: Option<PathBuf>,
    /// The age keys, for a file that is encrypted
    #[arg(long, requires = "file", value_name = "FILE")]
    identity: Option<PathBuf>,
    /// Read a file that ends in no checksum, such as a stopped member's member/snap/db
    #[arg(long, requires = "file")]
    skip_hash_check: bool,
}

impl SourceFlags {
    /// Asks the file, or else the backup of the cluster that is named or implied.
    pub async fn ask(
        &self,
        connection: &Connection,
        cluster_name: Option<&str>,
        question: Question,
    ) -> anyhow::Result<Answer> {
        let Some(path) = &self.file else {
            let session = connection.open(None).await?;
            let reading = self.backup.reading(&session, cluster_name).await?;
            return ask_pod(&session, &reading, question).await;
        };
        let keys = self.keys()?;
        let scratch = tempfile::tempdir()?;
        let mut collector = Collector::new()?;
        let answering = async {
            collector.show_progress("reading the snapshot", 0);
            let file = SnapshotFile::open(path, &keys, !self.skip_hash_check, scratch.path())?;
            Source::File(file).answer(question, &mut collector).await
        };
        let path = path.display();
        match answering.await {
            Ok(()) => Ok(collector.into_answer()),
            Err(error @ past::Error::Database(NoChecksum)) => {
                bail!("{path}: {error}. For a copy of member/snap/db, give --skip-hash-check")
            }
            Err(error) => bail!("{path}: {error}"),
        }
    }

    fn keys(&self) -> anyhow::Result<Keys> {
        let Some(path) = &self.identity else {
            return Ok(Keys::default());
        };
        let text = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let entries = BTreeMap::from([("identity".to_owned(), text)]);
        let keys = Keys::read("", &entries).ok();
        keys.with_context(|| format!("{} holds no private age keys", path.display()))
    }
}
