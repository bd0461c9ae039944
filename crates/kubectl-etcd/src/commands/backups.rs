//! `backups`: lists the EtcdBackups as their status has them, or what one path holds now.

use anyhow::ensure;
use etcd_operator_api::EtcdBackup;
use indicatif::HumanBytes;
use jiff::Timestamp;
use serde_json::json;

use crate::{
    backups::{lineage, listing::BackupPath, lookup::backs_up, summary::BackupSummary},
    location::FromFlags,
    output::{heading, or_dash, relative, table},
    session::Session,
};

/// The flags of `backups`.
#[derive(clap::Args)]
pub struct Backups {
    /// Only those of this EtcdCluster
    name: Option<String>,
    /// Those of every namespace
    #[arg(short = 'A', long, conflicts_with = "name")]
    all_namespaces: bool,
    /// List what this EtcdBackup's path holds now
    #[arg(long, conflicts_with_all = ["name", "all_namespaces"])]
    backup: Option<String>,
    #[command(flatten)]
    from: FromFlags,
}

impl Backups {
    /// Prints the path that a flag names, or else the EtcdBackups.
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        match BackupPath::from_flags(session, self.backup.as_deref(), &self.from).await? {
            Some(path) => show_path(session, path).await,
            None => self.show_backups(session).await,
        }
    }

    async fn show_backups(&self, session: &Session) -> anyhow::Result<()> {
        let mut backups: Vec<EtcdBackup> = if self.all_namespaces {
            session.list_all_namespaces().await?
        } else {
            session.list().await?
        };
        if let Some(cluster_name) = &self.name {
            let cluster = session.get(cluster_name).await?;
            backups.retain(|backup| backs_up(backup, &cluster));
        }
        let summaries: Vec<_> = backups.iter().map(BackupSummary::of).collect();

        let mut text = self.backup_table(&summaries);
        if summaries.iter().any(|backup| !backup.lineages.is_empty()) {
            text += "\n";
            text += &self.lineage_table(&summaries);
        }
        session.show(&json!({"items": summaries}), text)
    }

    fn backup_table(&self, backups: &[BackupSummary]) -> String {
        let now = Timestamp::now();
        let mut rows = vec![heading(
            "NAME PHASE LAST REVISION SIZE DRILL RECOVERABLE PROBLEM",
        )];
        for backup in backups {
            rows.push(vec![
                self.display_name(backup),
                or_dash(backup.phase.map(|phase| format!("{phase:?}"))),
                or_dash(backup.last.as_ref().map(|time| relative(time, now))),
                or_dash(backup.revision),
                or_dash(backup.size.map(HumanBytes)),
                or_dash(backup.drill.as_ref().map(|drill| &drill.result)),
                or_dash(backup.recovery_window()),
                or_dash(backup.problem.as_ref()),
            ]);
        }
        table(&rows)
    }

    fn lineage_table(&self, backups: &[BackupSummary]) -> String {
        let mut rows = vec![heading(&format!("BACKUP OWN {}", lineage::HEADING))];
        for backup in backups {
            for held in &backup.lineages {
                let is_own = backup.lineage.as_ref() == Some(&held.id);
                let own = if is_own { "yes" } else { "no" };
                let mut row = vec![self.display_name(backup), own.to_owned()];
                row.extend(lineage::row(held));
                rows.push(row);
            }
        }
        table(&rows)
    }

    fn display_name(&self, backup: &BackupSummary) -> String {
        if self.all_namespaces {
            format!("{}/{}", backup.namespace, backup.name)
        } else {
            backup.name.clone()
        }
    }
}

async fn show_path(session: &Session, mut path: BackupPath) -> anyhow::Result<()> {
    let typed = path.path_mut().as_str().unwrap_or_default().to_owned();
    let mut lineages = path.lineages(session).await?;

    // People add a slash to a path that has none, so an empty one is tried without.
    let trimmed = typed.trim_end_matches('/');
    if lineages.is_empty() && trimmed != typed && trimmed.contains('/') {
        *path.path_mut() = json!(trimmed);
        lineages = path.lineages(session).await?;
        if !lineages.is_empty() {
            eprintln!(
                "warning: this is what {trimmed} holds. Leave out the last slash when you \
                 restore it"
            );
        }
    }
    ensure!(
        !lineages.is_empty(),
        "{typed} holds no backup. Give the path just as its EtcdBackup had it, and not a folder \
         above it"
    );
    session.show(&json!({"lineages": lineages}), lineage::table(&lineages))
}
