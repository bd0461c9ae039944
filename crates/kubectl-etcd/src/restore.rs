//! `restore`.

use std::time::Duration;

use etcd_operator_api::{EtcdRestore, restore::RestorePhase};
use jiff::Timestamp;
use kube::ResourceExt;
use serde_json::json;

use crate::{
    backup::{self, BackupSummary},
    location::FromFlags,
    session::{Consent, Patience, Progress, Session, ready_message, span},
};

#[derive(clap::Args)]
pub struct Restore {
    /// The EtcdCluster
    name: Option<String>,
    /// The EtcdBackup [default: the cluster's own]
    #[arg(long)]
    backup: Option<String>,
    #[command(flatten)]
    from: FromFlags,
    /// The lineage, as `backups` shows it. Needed where the path holds several
    #[arg(long)]
    lineage: Option<String>,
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
        let name = cluster.name_any();
        let (mut spec, source, window) = match self.from.place()? {
            Some(place) => {
                let source = format!(
                    "the backup at {}",
                    place.location["path"].as_str().unwrap_or_default()
                );
                (
                    json!({"backupStorageType": place.storage_type, place.block: place.location}),
                    source,
                    None,
                )
            }
            None => {
                let backup =
                    backup::choose(session, &cluster, self.backup.as_deref(), false).await?;
                let source = format!("the EtcdBackup {}", backup.name_any());
                (
                    json!({"backup": {"name": backup.name_any()}}),
                    source,
                    BackupSummary::of(&backup).window(),
                )
            }
        };
        let time = self
            .ago
            .map(|ago| Timestamp::now().checked_sub(ago))
            .transpose()?
            .or(self.time);
        let point = match (time, self.revision) {
            (Some(time), _) => format!("its state at {time:.0}"),
            (_, Some(revision)) => format!("its revision {revision}"),
            _ => "its latest state".to_owned(),
        };
        if !self.dry_run {
            let holds = match (&self.lineage, window) {
                (Some(lineage), _) => format!("\nThe data is that of the lineage {lineage}."),
                (None, Some(window)) => format!("\nIt holds {window}."),
                (None, None) => String::new(),
            };
            let warning = format!(
                "This replaces the data of {}/{name} with {source}, in {point}. Every later write is lost.{holds}",
                session.namespace
            );
            self.consent.ask(&warning, &name)?;
        }
        spec["etcdCluster"] = json!({"name": name});
        spec["lineage"] = json!(self.lineage);
        if time.is_some() || self.revision.is_some() {
            spec["target"] = json!({"time": time, "revision": self.revision});
        }
        spec["encryption"] = json!(
            self.encryption_secret
                .map(|secret| json!({"secret": secret}))
        );
        spec["overwrite"] = json!(!self.dry_run);
        spec["dryRun"] = json!(self.dry_run);
        session
            .follow(
                &session.create::<EtcdRestore>(&name, &cluster, spec).await?,
                &self.patience,
                judge,
            )
            .await
    }
}

fn judge(restore: &EtcdRestore) -> Progress {
    let status = restore.status.clone().unwrap_or_default();
    let (saying, of) = (
        ready_message(&status.conditions),
        if restore.spec.dry_run == Some(true) {
            2
        } else {
            3
        },
    );
    match status.phase {
        None | Some(RestorePhase::Pending) => Progress::At {
            step: 0,
            of,
            saying,
        },
        Some(RestorePhase::Staging) => Progress::At {
            step: 1,
            of,
            saying,
        },
        Some(RestorePhase::Restoring) => Progress::At {
            step: 2,
            of,
            saying,
        },
        Some(RestorePhase::Succeeded) => Progress::Done(saying),
        Some(RestorePhase::Failed) => {
            Progress::Failed(saying.replace("Set spec.lineage to", "Give --lineage with"))
        }
    }
}
