//! `status`: what the operators report, with the figures that change too often for a status, read
//! from the members.

mod advice;
mod figures;
mod summary;
mod text;

use anyhow::ensure;
use etcd_operator_api::EtcdCluster;
use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use serde_json::json;

use self::summary::Summary;
use crate::{backups::lookup::backups_of, exit::Exit, session::Session};

const CLUSTERS_AT_ONCE: usize = 8;

/// The flags of `status`.
#[derive(clap::Args)]
pub struct Status {
    /// The EtcdCluster [default: all in the namespace]
    name: Option<String>,
    /// Those of every namespace
    #[arg(short = 'A', long, conflicts_with = "name")]
    all_namespaces: bool,
}

impl Status {
    /// Prints each cluster, and then fails if any is not Ready.
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let clusters = self.clusters(session).await?;
        let summaries: Vec<Summary> = futures::stream::iter(&clusters)
            .map(async |cluster| summarise(&session.in_namespace_of(cluster), cluster).await)
            .buffered(CLUSTERS_AT_ONCE)
            .try_collect()
            .await?;

        let sections: Vec<_> = summaries.iter().map(text::render).collect();
        let text = sections.join("\n");
        if self.name.is_some() {
            session.show(&summaries[0], text)?;
        } else {
            session.show(&json!({"items": summaries}), text)?;
        }
        ensure!(
            summaries.iter().all(|summary| summary.ready),
            Exit::NotReady
        );
        Ok(())
    }

    async fn clusters(&self, session: &Session) -> anyhow::Result<Vec<EtcdCluster>> {
        if let Some(name) = &self.name {
            return Ok(vec![session.get(name).await?]);
        }
        if self.all_namespaces {
            return session.list_all_namespaces().await;
        }
        let clusters = session.list().await?;
        ensure!(
            !clusters.is_empty(),
            "the namespace {} has no EtcdCluster",
            session.namespace
        );
        Ok(clusters)
    }
}

/// Asks the members and lists the backups. The session must be in the cluster's namespace.
pub async fn summarise(session: &Session, cluster: &EtcdCluster) -> anyhow::Result<Summary> {
    let status = cluster.status.clone().unwrap_or_default();
    let figures = figures::read(session, cluster, &status.members.details).await;
    let backups = backups_of(session, cluster).await?;
    let mut summary = Summary::new(&session.namespace, cluster, figures, &backups);
    summary.next = advice::next_steps(&summary, &status, Timestamp::now());
    Ok(summary)
}
