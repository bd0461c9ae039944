//! Finds out what a path in a store holds.
//!
//! The laptop may reach neither the store nor its keys, so the backup operator looks. It does so
//! for a *lister*: a short-lived EtcdBackup that is suspended and names no cluster.

use std::time::{Duration, Instant};

use anyhow::{anyhow, bail};
use etcd_operator_api::{EtcdBackup, backup::BackupPhase, lineage::LineageSummary, names};
use kube::{ResourceExt, api::DeleteParams};
use serde_json::{Value, json};

use crate::{location::FromFlags, session::Session, wait::ready_message};

const POLL_INTERVAL: Duration = Duration::from_millis(200);
const LISTING_TIMEOUT: Duration = Duration::from_secs(120);

/// A path to look at.
pub struct BackupPath {
    /// The storage type and its block, as an EtcdBackup's spec has them.
    spec: Value,
    /// The lister's labels, so that the same install of the operator serves it.
    labels: Value,
}

/// What the backup operator found on a path.
pub struct Listing {
    /// The name of the EtcdBackup that it looked for.
    pub lister_name: String,
    /// Empty if the path holds no backup.
    pub lineages: Vec<LineageSummary>,
}

impl BackupPath {
    /// The one that a backup writes to.
    pub fn of(backup: &EtcdBackup) -> anyhow::Result<Self> {
        let mut spec = serde_json::to_value(&backup.spec.locations)?;
        spec["storageType"] = json!(backup.spec.storage_type);
        let labels = json!(names::inherited_labels(backup.labels()));
        Ok(Self { spec, labels })
    }

    /// The one that `--from` or `--backup` names, if either is given.
    pub async fn from_flags(
        session: &Session,
        backup_name: Option<&str>,
        from: &FromFlags,
    ) -> anyhow::Result<Option<Self>> {
        if let Some(location) = from.location()? {
            return Ok(Some(Self {
                spec: location.backup_spec(),
                labels: json!({}),
            }));
        }
        let Some(backup_name) = backup_name else {
            return Ok(None);
        };
        let backup = session.get(backup_name).await?;
        Ok(Some(Self::of(&backup)?))
    }

    /// The field of the spec that holds `bucket/key`.
    pub fn path_mut(&mut self) -> &mut Value {
        let storage_type = self.spec["storageType"].as_str().unwrap_or_default();
        let block = storage_type.to_lowercase();
        &mut self.spec[block]["path"]
    }

    /// The lineages that it holds now.
    pub async fn lineages(&self, session: &Session) -> anyhow::Result<Vec<LineageSummary>> {
        self.with_listing(session, async |listing| Ok(listing.lineages))
            .await
    }

    /// Runs `work` while the lister exists. It is deleted afterwards, also at Ctrl-C.
    pub async fn with_listing<T>(
        &self,
        session: &Session,
        work: impl AsyncFnOnce(Listing) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let mut spec = self.spec.clone();
        spec["backupPolicy"] = json!({"suspend": true});
        let labels = self.labels.clone();
        let lister_name = session
            .create::<EtcdBackup>("listing", labels, spec)
            .await?;

        let list_and_work = async {
            let listing = wait_for_listing(session, &lister_name).await?;
            work(listing).await
        };
        let result = tokio::select! {
            result = list_and_work => result,
            _ = tokio::signal::ctrl_c() => Err(anyhow!("interrupted")),
        };

        let backups = session.api::<EtcdBackup>();
        if let Err(error) = backups.delete(&lister_name, &DeleteParams::default()).await {
            eprintln!("warning: cannot delete the EtcdBackup {lister_name}: {error}");
        }
        result
    }
}

async fn wait_for_listing(session: &Session, lister_name: &str) -> anyhow::Result<Listing> {
    let started = Instant::now();
    while started.elapsed() < LISTING_TIMEOUT {
        let lister: EtcdBackup = session.get(lister_name).await?;
        let status = lister.status.unwrap_or_default();
        match status.phase {
            Some(BackupPhase::Suspended) => {
                return Ok(Listing {
                    lister_name: lister_name.to_owned(),
                    lineages: status.other_lineages,
                });
            }
            Some(BackupPhase::Retrying | BackupPhase::Failed) => {
                bail!(ready_message(&status.conditions))
            }
            _ => tokio::time::sleep(POLL_INTERVAL).await,
        }
    }
    bail!("no backup operator has listed the path. Check that one runs, and serves this namespace")
}
