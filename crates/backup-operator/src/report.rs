//! An EtcdBackup's status and Events.

use etcd_operator_api::{
    EtcdBackup,
    backup::{BackupPhase, EtcdBackupStatus, StoredBackup},
    condition::{Condition, READY},
};
use etcd_operator_runtime::Context;
use etcd_operator_store::Manifest;

pub enum Outcome<'a> {
    /// The snapshot of this member is about to be read.
    Reading(&'a str),
    Stored {
        path: &'a str,
        manifest: &'a Manifest,
    },
    Retrying(&'a str),
    Refused(&'a str),
}

/// Writes the status if it differs, and keeps `backup` in step with it.
pub async fn write(context: &Context, backup: &mut EtcdBackup, outcome: Outcome<'_>) -> anyhow::Result<()> {
    let (previous, generation) = (backup.status.clone().unwrap_or_default(), backup.metadata.generation);
    let mut status = EtcdBackupStatus { observed_generation: generation, ..Default::default() };
    let (phase, reason, message) = match outcome {
        Outcome::Reading(member) => {
            status.source_member = Some(member.to_owned());
            (BackupPhase::Running, "Uploading", format!("reading a snapshot from {member}"))
        }
        Outcome::Stored { path, manifest } => {
            describe(&mut status, path, manifest);
            (BackupPhase::Succeeded, "Stored", format!("stored revision {} as {path}", manifest.revision))
        }
        Outcome::Retrying(why) => (BackupPhase::Retrying, "AttemptFailed", why.to_owned()),
        Outcome::Refused(why) => (BackupPhase::Failed, "InvalidSpec", why.to_owned()),
    };
    let has_failed = matches!(phase, BackupPhase::Retrying | BackupPhase::Failed);
    (status.phase, status.reason) = (Some(phase), has_failed.then(|| message.clone()));
    let ready = Condition::new(READY, status.succeeded, reason, &message);
    status.conditions = vec![ready.succeeding(&previous.conditions, generation, jiff::Timestamp::now())];
    if status == previous {
        return Ok(());
    }
    context.reporter.status(backup, &status).await?;
    if has_failed {
        context.reporter.warning(backup, reason, &message).await;
    } else if status.succeeded {
        context.reporter.normal(backup, reason, &message).await;
    }
    backup.status = Some(status);
    Ok(())
}

fn describe(status: &mut EtcdBackupStatus, path: &str, manifest: &Manifest) {
    status.succeeded = true;
    status.etcd_version = Some(manifest.etcd_version.clone());
    status.etcd_revision = Some(manifest.revision);
    status.last_success_date = Some(format!("{:.0}", manifest.taken_at));
    status.source_member = Some(manifest.source_member.clone());
    status.last_backup = Some(StoredBackup {
        path: path.to_owned(),
        size: manifest.size as i64,
        sha256: manifest.sha256.clone(),
        revision: manifest.revision,
    });
}
