//! `status`: what the operators report, with the figures that change too often for a status, read from the members.

mod advice;
mod text;

use etcd_operator_api::{
    EtcdBackup, EtcdCluster,
    cluster::{EtcdClusterStatus, MemberDetail},
    condition,
};
use etcd_operator_etcd::Alarm;
use futures::{StreamExt, TryStreamExt, future::join_all};
use jiff::Timestamp;
use kube::ResourceExt;
use serde::Serialize;

use crate::{
    Ending,
    backup::{BackupSummary, backs_up},
    output::explain,
    session::{Session, ready_message},
    tunnel::{Credentials, Tunnel},
};

const CLUSTERS_AT_ONCE: usize = 8;

#[derive(clap::Args)]
pub struct Status {
    /// The EtcdCluster [default: all in the namespace]
    name: Option<String>,
    /// Those of every namespace
    #[arg(short = 'A', long, conflicts_with = "name")]
    all_namespaces: bool,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    namespace: String,
    name: String,
    ready: bool,
    phase: String,
    message: String,
    version: String,
    #[serde(rename = "clusterID")]
    cluster_id: Option<String>,
    endpoints: Vec<String>,
    members: Vec<Member>,
    quota_bytes: u64,
    alarms: Vec<&'static str>,
    certificate_expiry: Option<String>,
    backups: Vec<BackupSummary>,
    /// Why a member's figures are missing.
    warnings: Vec<String>,
    next: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Member {
    #[serde(flatten)]
    detail: MemberDetail,
    leader: bool,
    /// Raft entries behind the member that is furthest ahead.
    lag: Option<u64>,
    db_bytes: Option<u64>,
    db_bytes_in_use: Option<u64>,
}

impl Status {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let clusters = match &self.name {
            Some(name) => vec![session.get(name).await?],
            None => session.list::<EtcdCluster>(self.all_namespaces).await?,
        };
        anyhow::ensure!(
            self.all_namespaces || !clusters.is_empty(),
            "the namespace {} has no EtcdCluster",
            session.namespace
        );
        let summarise = async |cluster| Summary::of(&session.within(cluster), cluster).await;
        let summaries: Vec<_> = futures::stream::iter(&clusters)
            .map(summarise)
            .buffered(CLUSTERS_AT_ONCE)
            .try_collect()
            .await?;
        let text = summaries
            .iter()
            .map(Summary::text)
            .collect::<Vec<_>>()
            .join("\n");
        match self.name {
            Some(_) => session.show(&summaries[0], text)?,
            None => session.show(&serde_json::json!({"items": summaries}), text)?,
        }
        anyhow::ensure!(
            summaries.iter().all(|summary| summary.ready),
            Ending::NotReady
        );
        Ok(())
    }
}

impl Summary {
    pub async fn of(session: &Session, cluster: &EtcdCluster) -> anyhow::Result<Self> {
        let status = cluster.status.clone().unwrap_or_default();
        let mut warnings = Vec::new();
        let answers = ask_members(session, cluster, &status, &mut warnings).await;
        let furthest = answers
            .iter()
            .flatten()
            .map(|answer| answer.applied_index)
            .max()
            .unwrap_or(0);
        let member =
            |(detail, answer): (&MemberDetail, &Option<etcd_operator_etcd::Status>)| Member {
                leader: status.leader.as_ref() == Some(&detail.name),
                lag: answer.as_ref().map(|it| furthest - it.applied_index),
                db_bytes: answer.as_ref().map(|it| it.db_bytes),
                db_bytes_in_use: answer.as_ref().map(|it| it.db_bytes_in_use),
                detail: detail.clone(),
            };
        let alarms = [(Alarm::NoSpace, "NOSPACE"), (Alarm::Corrupt, "CORRUPT")].into_iter();
        let backups = session.list::<EtcdBackup>(false).await?;
        let is_current = status.observed_generation == cluster.metadata.generation;
        let mut summary = Self {
            namespace: session.namespace.clone(),
            name: cluster.name_any(),
            ready: is_current
                && condition::find(&status.conditions, condition::READY)
                    .is_some_and(|it| it.holds()),
            message: ready_message(if is_current { &status.conditions } else { &[] }),
            members: status
                .members
                .details
                .iter()
                .zip(&answers)
                .map(member)
                .collect(),
            quota_bytes: cluster.spec.quota_bytes(),
            alarms: alarms
                .filter(|(alarm, _)| answers.iter().flatten().any(|it| it.alarms.contains(alarm)))
                .map(|it| it.1)
                .collect(),
            backups: backups
                .iter()
                .filter(|backup| backs_up(backup, cluster))
                .map(BackupSummary::of)
                .collect(),
            phase: status.phase.clone(),
            version: status.current_version.clone(),
            cluster_id: status.cluster_id.clone(),
            endpoints: status.endpoints.clone(),
            certificate_expiry: status.certificate_expiry.clone(),
            warnings,
            next: vec![],
        };
        summary.next = advice::next_steps(&summary, &status, Timestamp::now());
        Ok(summary)
    }
}

async fn ask_members(
    session: &Session,
    cluster: &EtcdCluster,
    status: &EtcdClusterStatus,
    warnings: &mut Vec<String>,
) -> Vec<Option<etcd_operator_etcd::Status>> {
    let members = &status.members.details;
    let credentials = match Credentials::of(session, cluster).await {
        Ok(credentials) => credentials,
        Err(error) => {
            warnings.push(explain(&error));
            return vec![None; members.len()];
        }
    };
    let ask = async |member: &MemberDetail| {
        // Only one that answers the operator has a version.
        if member.version.is_none() {
            return Ok(None);
        }
        let tunnel = Tunnel::to(session, member).await?;
        let mut client = tunnel.client(&credentials, &cluster.name_any()).await?;
        anyhow::Ok(Some(client.status_with_alarms().await?))
    };
    let answers = join_all(members.iter().map(ask))
        .await
        .into_iter()
        .zip(members);
    answers
        .map(|(answer, member)| {
            answer
                .map_err(|why| warnings.push(format!("{}: {}", member.name, explain(&why))))
                .ok()?
        })
        .collect()
}
