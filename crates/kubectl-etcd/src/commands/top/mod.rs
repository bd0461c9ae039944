//! `top`: what takes the space and the writes, by prefix.

mod live;
mod tree;

use anyhow::ensure;
use etcd_operator_past::{Question, Target, TreeShape};

use crate::{
    backups::lookup::backups_of,
    connection::Connection,
    output::Format,
    past::{Answer, SourceFlags, moment},
};

/// The flags of `top`.
#[derive(clap::Args)]
pub struct Top {
    /// The EtcdCluster
    name: Option<String>,
    /// Only the keys that start with this
    #[arg(long, default_value = "", hide_default_value = true)]
    prefix: String,
    /// Also show what has grown since this time, duration ago or revision
    #[arg(long, value_parser = moment::parse, allow_hyphen_values = true, value_name = "MOMENT")]
    since: Option<Target>,
    /// How many levels of the tree to show
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..=32))]
    depth: u8,
    /// The most rows under one prefix
    #[arg(long, default_value_t = 10)]
    limit: usize,
    /// Read the running cluster, and not its backup [default: if it has no continuous backup]
    #[arg(long, conflicts_with_all = ["since", "file", "backup", "location"])]
    live: bool,
    #[command(flatten)]
    source: SourceFlags,
}

impl Top {
    /// Prints the tree.
    pub async fn run(self, connection: &Connection, format: Option<Format>) -> anyhow::Result<()> {
        let answer = self.measure(connection).await?;
        eprintln!("At {}:", answer.describe_points());
        answer.show(format, tree::text)
    }

    async fn measure(&self, connection: &Connection) -> anyhow::Result<Answer> {
        let name = self.name.as_deref();
        let shape = TreeShape {
            prefix: self.prefix.clone(),
            depth: self.depth.into(),
            limit: self.limit,
        };
        if self.source.file.is_none() && !self.source.backup.names_one() {
            let session = connection.open(None).await?;
            let cluster = session.cluster(name).await?;
            if self.live {
                return live::measure(&session, &cluster, shape).await;
            }
            let backups = backups_of(&session, &cluster).await?;
            // Snapshots alone may be hours old, and tell nothing of the writes.
            let has_log = backups
                .iter()
                .any(|backup| backup.spec.continuous.is_some());
            if !has_log && self.since.is_none() {
                return live::measure(&session, &cluster, shape).await;
            }
            ensure!(
                !backups.is_empty(),
                "--since needs a backup, and the cluster has no EtcdBackup. Leave it out to read \
                 the running cluster"
            );
        }
        let since = self.since;
        let question = Question::Top { shape, since };
        self.source.ask(connection, name, question).await
    }
}
