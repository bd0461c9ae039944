//! `restore`.

use std::time::Duration;

use etcd_operator_api::{EtcdRestore, restore::RestorePhase};
use jiff::Timestamp;
use kube::ResourceExt;
use serde_json::json;

use crate::{
    backup::{self, BackupSummary},
    session::{Consent, Patience, Progress, Session, ready_message, span},
};

#[derive(clap::Args)]
pub struct Restore {
    /// The EtcdCluster
    name: Option<String>,
    /// The EtcdBackup [default: the cluster's own]
    #[arg(long)]
    backup: Option<String>,
    /// To the last state known at this time, such as 2030-01-31T12:00:00Z [default: the latest]
    #[arg(long, group = "target")]
    time: Option<Timestamp>,
    /// To the state this long ago, such as 10m
    #[arg(long, group = "target", value_parser = span)]
    ago: Option<Duration>,
    /// To exactly this revision
    #[arg(long, group = "target")]
    revision: Option<i64>,
    /// A Secret with the private keys [default: the backup's own]
    #[arg(long)]
    encryption_secret: Option<String>,
    /// Prove that the backup opens, and leave the cluster alone
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    patience: Patience,
}

impl Restore {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let cluster = session.cluster(self.name.as_deref()).await?;
        let (name, backup) =
            (cluster.name_any(), backup::choose(session, &cluster, self.backup.as_deref(), false).await?);
        let time = self.ago.map(|ago| Timestamp::now().checked_sub(ago)).transpose()?.or(self.time);
        let point = match (time, self.revision) {
            (Some(time), _) => format!("its state at {time:.0}"),
            (_, Some(revision)) => format!("its revision {revision}"),
            _ => "its latest state".to_owned(),
        };
        if !self.dry_run {
            let window = BackupSummary::of(&backup).window().map(|it| format!("\nIt holds {it}.")).unwrap_or_default();
            let warning = format!(
                "This replaces the data of {}/{name} with the EtcdBackup {}, in {point}. Every later write is lost.{window}",
                session.namespace,
                backup.name_any()
            );
            self.consent.ask(&warning, &name)?;
        }
        let spec = json!({
            "etcdCluster": {"name": name},
            "backup": {"name": backup.name_any()},
            "target": (time.is_some() || self.revision.is_some()).then(|| json!({"time": time, "revision": self.revision})),
            "encryption": self.encryption_secret.map(|secret| json!({"secret": secret})),
            "overwrite": !self.dry_run,
            "dryRun": self.dry_run,
        });
        session.follow(&session.create::<EtcdRestore>(&name, &cluster, spec).await?, &self.patience, judge).await
    }
}

fn judge(restore: &EtcdRestore) -> Progress {
    let status = restore.status.clone().unwrap_or_default();
    let (saying, of) = (ready_message(&status.conditions), if restore.spec.dry_run == Some(true) { 2 } else { 3 });
    match status.phase {
        None | Some(RestorePhase::Pending) => Progress::At { step: 0, of, saying },
        Some(RestorePhase::Staging) => Progress::At { step: 1, of, saying },
        Some(RestorePhase::Restoring) => Progress::At { step: 2, of, saying },
        Some(RestorePhase::Succeeded) => Progress::Done(saying),
        Some(RestorePhase::Failed) => Progress::Failed(saying),
    }
}
