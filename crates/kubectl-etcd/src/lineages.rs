//! What a path holds, and `delete-lineage`.
//!
//! The laptop may reach neither the store nor its keys, so the backup operator looks. It does so for a short-lived
//! EtcdBackup that is suspended and names no cluster.

use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use etcd_operator_api::{
    EtcdBackup, EtcdCluster,
    backup::{BackupPhase, EtcdBackupStatus},
    condition::{self, LINEAGE_DELETED},
    lineage::{self, LineageSummary},
    names::{self, DELETE_LINEAGE_ANNOTATION},
};
use kube::ResourceExt;
use serde_json::{Value, json};

use crate::{
    backup,
    location::FromFlags,
    output::{heading, or_dash, table},
    session::{Consent, Patience, Progress, Session, ready_message, the_only},
};

const POLL: Duration = Duration::from_millis(200);
const LISTING_PATIENCE: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub struct DeleteLineage {
    /// The lineage's ID, as `backups` shows it
    lineage: String,
    /// The EtcdBackup on whose path it is [default: the one that reports it]
    #[arg(long)]
    backup: Option<String>,
    #[command(flatten)]
    from: FromFlags,
    #[command(flatten)]
    consent: Consent,
}

/// The short-lived EtcdBackup.
pub struct Lister<'a> {
    session: &'a Session,
    name: String,
}

/// A path to look at.
#[derive(Clone)]
pub struct Path {
    /// The storage type and its block.
    spec: Value,
    /// Those that have the same install serve the lister.
    labels: Value,
}

impl Path {
    pub fn of(backup: &EtcdBackup) -> anyhow::Result<Self> {
        let mut spec = serde_json::to_value(&backup.spec.locations)?;
        spec["storageType"] = json!(backup.spec.storage_type);
        Ok(Self {
            spec,
            labels: json!(names::inherited_labels(backup.labels())),
        })
    }

    /// The one that the flags name, if any.
    pub async fn named(
        session: &Session,
        backup: Option<&str>,
        from: &FromFlags,
    ) -> anyhow::Result<Option<Self>> {
        match (from.place()?, backup) {
            (Some(place), _) => Ok(Some(Self {
                spec: place.backup_spec(),
                labels: json!({}),
            })),
            (None, Some(name)) => Self::of(&session.get(name).await?).map(Some),
            (None, None) => Ok(None),
        }
    }

    /// Its `bucket/key`.
    fn text(&mut self) -> &mut Value {
        let block = self.spec["storageType"]
            .as_str()
            .unwrap_or_default()
            .to_lowercase();
        &mut self.spec[block]["path"]
    }

    /// Prints what it holds. People add a slash to a path that has none, so an empty one is tried without.
    pub async fn show(mut self, session: &Session) -> anyhow::Result<()> {
        let typed = self.text().as_str().unwrap_or_default().to_owned();
        let mut lineages = self
            .clone()
            .list(session, async |_, lineages| Ok(lineages))
            .await?;
        let trimmed = typed.trim_end_matches('/');
        if lineages.is_empty() && trimmed != typed && trimmed.contains('/') {
            *self.text() = json!(trimmed);
            lineages = self.list(session, async |_, lineages| Ok(lineages)).await?;
            if !lineages.is_empty() {
                eprintln!(
                    "warning: this is what {trimmed} holds. Leave out the last slash when you restore it"
                );
            }
        }
        anyhow::ensure!(
            !lineages.is_empty(),
            "{typed} holds no backup. Give the path just as its EtcdBackup had it, and not a folder above it"
        );
        session.show(&json!({"lineages": lineages}), lineage_table(&lineages))
    }

    /// Runs `work` with the lineages that the path holds. The lister goes afterwards, also at Ctrl-C.
    pub async fn list<T>(
        mut self,
        session: &Session,
        work: impl AsyncFnOnce(&Lister, Vec<LineageSummary>) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        self.spec["backupPolicy"] = json!({"suspend": true});
        let lister = Lister {
            session,
            name: session
                .create_labelled::<EtcdBackup>("listing", self.labels, self.spec)
                .await?,
        };
        let listed = async { work(&lister, lister.lineages().await?).await };
        let result = tokio::select! {
            result = listed => result,
            _ = tokio::signal::ctrl_c() => Err(anyhow::anyhow!("interrupted")),
        };
        if let Err(error) = session
            .api::<EtcdBackup>()
            .delete(&lister.name, &Default::default())
            .await
        {
            eprintln!(
                "warning: cannot delete the EtcdBackup {}: {error}",
                lister.name
            );
        }
        result
    }
}

impl Lister<'_> {
    async fn lineages(&self) -> anyhow::Result<Vec<LineageSummary>> {
        let started = Instant::now();
        while started.elapsed() < LISTING_PATIENCE {
            let status = self
                .session
                .get::<EtcdBackup>(&self.name)
                .await?
                .status
                .unwrap_or_default();
            match status.phase {
                Some(BackupPhase::Suspended) => return Ok(status.other_lineages),
                Some(BackupPhase::Retrying | BackupPhase::Failed) => {
                    bail!(ready_message(&status.conditions))
                }
                _ => tokio::time::sleep(POLL).await,
            }
        }
        bail!(
            "no backup operator has listed the path. Check that one runs, and serves this namespace"
        )
    }
}

pub fn lineage_table<'a>(lineages: impl IntoIterator<Item = &'a LineageSummary>) -> String {
    let rows = lineages.into_iter().map(lineage_row);
    table([heading(LINEAGE_HEADING)].into_iter().chain(rows))
}

pub const LINEAGE_HEADING: &str = "LINEAGE WRITER FROM TO REVISIONS KEYS SNAPSHOTS PARENT";

pub fn lineage_row(lineage: &LineageSummary) -> Vec<String> {
    let revisions = format!("{}-{}", lineage.from_revision, lineage.to_revision);
    vec![
        lineage.id.clone(),
        or_dash(lineage.writer.as_ref()),
        or_dash(lineage.from_time.as_ref()),
        or_dash(lineage.to_time.as_ref()),
        or_dash(lineage.to_time.as_ref().map(|_| revisions)),
        or_dash(lineage.keys),
        lineage.snapshots.to_string(),
        or_dash(
            lineage
                .parent
                .as_ref()
                .map(|parent| format!("{}@{}", parent.lineage, parent.revision)),
        ),
    ]
}

/// A backup's own lineage and then the others. Status follows the log more often than it lists the path.
pub fn lineages_in(status: &EtcdBackupStatus) -> Vec<LineageSummary> {
    let mut own = status.own_lineage.clone();
    if let Some((own, range)) = own.as_mut().zip(status.recoverable.as_ref())
        && range.to_revision > own.to_revision
    {
        own.to_revision = range.to_revision;
        own.to_time = Some(backup::whole_seconds(&range.to_time));
        own.keys = None;
    }
    own.into_iter()
        .chain(status.other_lineages.clone())
        .collect()
}

impl DeleteLineage {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let id = lineage::normalise(&self.lineage);
        let path = match Path::named(session, self.backup.as_deref(), &self.from).await? {
            Some(path) => path,
            None => Path::of(&reporter_of(session, &id).await?)?,
        };
        let living = living_cluster(session, &id).await?;
        let delete = async |lister: &Lister, lineages: Vec<LineageSummary>| {
            let found = lineages.iter().find(|lineage| lineage.id == id);
            let lineage = found.with_context(|| {
                format!(
                    "the path holds no lineage {id}. It holds:\n{}",
                    lineage_table(&lineages)
                )
            })?;
            let caution = living
                .map(|name| format!("It is the data of the running EtcdCluster {name}.\n"))
                .unwrap_or_default();
            let warning = format!(
                "This deletes every snapshot and log of this lineage, for good:\n{}{caution}",
                lineage_table([lineage])
            );
            self.consent
                .ask_for(warning.trim_end(), &id, "that is not the lineage's ID")
                .await?;
            let order = json!({"metadata": {"annotations": {DELETE_LINEAGE_ANNOTATION: id}}});
            session.patch::<EtcdBackup>(&lister.name, order).await?;
            session
                .follow(&lister.name, &Patience::until_done(), judge)
                .await
        };
        path.list(session, delete).await
    }
}

/// The EtcdCluster in this namespace whose data a lineage is.
async fn living_cluster(session: &Session, id: &str) -> anyhow::Result<Option<String>> {
    let has_it = |cluster: &EtcdCluster| {
        cluster
            .status
            .as_ref()
            .is_some_and(|status| status.lineage.as_deref() == Some(id))
    };
    Ok(session
        .list::<EtcdCluster>(false)
        .await?
        .into_iter()
        .find(has_it)
        .map(|cluster| cluster.name_any()))
}

async fn reporter_of(session: &Session, id: &str) -> anyhow::Result<EtcdBackup> {
    let mut backups = session.list::<EtcdBackup>(false).await?;
    let lineages_of =
        |backup: &EtcdBackup| backup.status.as_ref().map(lineages_in).unwrap_or_default();
    let known: Vec<_> = backups.iter().flat_map(lineages_of).collect();
    backups.retain(|backup| lineages_of(backup).iter().any(|lineage| lineage.id == id));
    anyhow::ensure!(
        !backups.is_empty(),
        "no EtcdBackup in this namespace reports the lineage {id}: give --backup or --from. They report:\n{}",
        lineage_table(&known).trim_end()
    );
    the_only(backups, &format!("the lineage {id}"), "give --backup")
}

fn judge(lister: &EtcdBackup) -> Progress {
    let conditions = lister
        .status
        .as_ref()
        .map(|status| &status.conditions[..])
        .unwrap_or_default();
    let Some(verdict) = condition::find(conditions, LINEAGE_DELETED) else {
        return Progress::At {
            step: 0,
            of: 2,
            saying: "waiting for the backup operator".into(),
        };
    };
    let message = verdict.message.clone().unwrap_or_default();
    match verdict.reason.as_deref() {
        _ if verdict.holds() => Progress::Done(message),
        Some("Deleting") => Progress::At {
            step: 1,
            of: 2,
            saying: message,
        },
        _ => Progress::Failed(message),
    }
}
