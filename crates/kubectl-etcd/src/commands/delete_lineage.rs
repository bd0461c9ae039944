//! `delete-lineage`: has the backup operator delete one lineage from a path.

use anyhow::{bail, ensure};
use etcd_operator_api::{
    EtcdBackup, EtcdCluster,
    condition::{self, LINEAGE_DELETED},
    lineage::{LineageSummary, normalise},
    names::DELETE_LINEAGE_ANNOTATION,
    reason::LineageDeletedReason,
};
use kube::ResourceExt;
use serde_json::json;

use crate::{
    backups::{
        lineage,
        listing::{BackupPath, Listing},
    },
    consent::Consent,
    location::FromFlags,
    session::{Session, the_only},
    wait::{Progress, Wait},
};

/// The flags of `delete-lineage`.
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

impl DeleteLineage {
    /// Lists the path, asks the user, and waits until the lineage is gone.
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let id = normalise(&self.lineage);
        let named_path =
            BackupPath::from_flags(session, self.backup.as_deref(), &self.from).await?;
        let path = match named_path {
            Some(path) => path,
            None => BackupPath::of(&backup_reporting(session, &id).await?)?,
        };
        let running_cluster = cluster_with_lineage(session, &id).await?;

        let confirm_and_delete = async |listing: Listing| {
            let warning = warning(find(&listing.lineages, &id)?, running_cluster.as_ref());
            self.consent.ask_for_lineage(&warning, &id).await?;
            delete(session, &listing.lister_name, &id).await
        };
        path.with_listing(session, confirm_and_delete).await
    }
}

/// The only EtcdBackup in this namespace whose status has the lineage.
async fn backup_reporting(session: &Session, id: &str) -> anyhow::Result<EtcdBackup> {
    let mut matching = Vec::new();
    let mut all_reported = Vec::new();
    for backup in session.list::<EtcdBackup>().await? {
        let Some(status) = &backup.status else {
            continue;
        };
        let reported = lineage::reported_in(status);
        if reported.iter().any(|lineage| lineage.id == id) {
            matching.push(backup);
        }
        all_reported.extend(reported);
    }
    ensure!(
        !matching.is_empty(),
        "no EtcdBackup in this namespace reports the lineage {id}: give --backup or --from. They \
         report:\n{}",
        lineage::table(&all_reported).trim_end()
    );
    the_only(matching, &format!("the lineage {id}"), "give --backup")
}

/// The EtcdCluster in this namespace whose data the lineage is.
async fn cluster_with_lineage(session: &Session, id: &str) -> anyhow::Result<Option<EtcdCluster>> {
    let clusters = session.list::<EtcdCluster>().await?;
    Ok(clusters.into_iter().find(|cluster| {
        let status = cluster.status.as_ref();
        status.is_some_and(|status| status.lineage.as_deref() == Some(id))
    }))
}

fn find<'a>(lineages: &'a [LineageSummary], id: &str) -> anyhow::Result<&'a LineageSummary> {
    let Some(found) = lineages.iter().find(|lineage| lineage.id == id) else {
        let held = lineage::table(lineages);
        bail!("the path holds no lineage {id}. It holds:\n{held}");
    };
    Ok(found)
}

fn warning(doomed: &LineageSummary, running_cluster: Option<&EtcdCluster>) -> String {
    let mut warning = "This deletes every snapshot and log of this lineage, for good:\n".to_owned();
    warning += &lineage::table([doomed]);
    if let Some(cluster) = running_cluster {
        let name = cluster.name_any();
        warning += &format!("It is the data of the running EtcdCluster {name}.");
    }
    warning.trim_end().to_owned()
}

async fn delete(session: &Session, lister_name: &str, id: &str) -> anyhow::Result<()> {
    let patch = json!({"metadata": {"annotations": {DELETE_LINEAGE_ANNOTATION: id}}});
    session.patch::<EtcdBackup>(lister_name, patch).await?;
    Wait::without_timeout()
        .follow(session, lister_name, progress)
        .await
}

fn progress(lister: &EtcdBackup) -> Progress {
    let underway = |step, message| Progress::Underway {
        step,
        of: 2,
        message,
    };
    let status = lister.status.clone().unwrap_or_default();
    let Some(deleted) = condition::find(&status.conditions, LINEAGE_DELETED) else {
        return underway(0, "waiting for the backup operator".into());
    };
    let message = deleted.message.clone().unwrap_or_default();
    if deleted.holds() {
        return Progress::Done(message);
    }
    match deleted.reason.as_deref().map(str::parse) {
        Some(Ok(LineageDeletedReason::Deleting)) => underway(1, message),
        _ => Progress::Failed(message),
    }
}
