//! `backup` and `backups`.

use std::time::{Duration, Instant};

use etcd_operator_api::{
    EtcdBackup, EtcdCluster,
    backup::{BackupPhase, DrillResult, Range},
    condition::{self, PATH_SHARED},
    lineage::LineageSummary,
    names::{RUN_ANNOTATION, client_service},
};
use indicatif::HumanBytes;
use jiff::Timestamp;
use kube::ResourceExt;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    lineages::{LINEAGE_HEADING, Path, lineage_row, lineages_in},
    location::{FromFlags, Place},
    output::{heading, or_dash, relative, table},
    session::{Patience, Progress, Session, ready_message, the_only},
};

/// The operator retries for ever. This is long enough for a member's restart, and for DNS to learn of it.
const RETRY_PATIENCE: Duration = Duration::from_secs(90);

#[derive(clap::Args)]
pub struct Backup {
    /// The EtcdCluster
    name: Option<String>,
    /// The EtcdBackup to run. One that is not recurring overwrites its snapshot [default: the cluster's recurring one]
    #[arg(long, conflicts_with = "to")]
    backup: Option<String>,
    /// Make a new EtcdBackup: s3://, abs://, gcs:// or oss://, then bucket/key
    #[arg(long)]
    to: Option<String>,
    /// The Secret with the store's keys
    #[arg(long, requires = "to")]
    secret: Option<String>,
    /// The URL of a self-hosted store, which is addressed by path
    #[arg(long, requires = "to")]
    endpoint: Option<String>,
    #[command(flatten)]
    patience: Patience,
}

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

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BackupSummary {
    namespace: String,
    pub name: String,
    pub recurring: bool,
    phase: Option<BackupPhase>,
    pub last: Option<String>,
    pub revision: Option<i64>,
    path: Option<String>,
    size: Option<u64>,
    recoverable: Option<Range>,
    drill: Option<DrillResult>,
    pub problem: Option<String>,
    lineage: Option<String>,
    /// All that its path holds.
    lineages: Vec<LineageSummary>,
}

/// By name, or by an endpoint that is one of its Services or members.
pub fn backs_up(backup: &EtcdBackup, cluster: &EtcdCluster) -> bool {
    let (name, namespace) = (cluster.name_any(), cluster.namespace().unwrap_or_default());
    let leads_there = |url: &String| {
        let host = url
            .rsplit("://")
            .next()
            .and_then(|it| it.split([':', '/']).next())
            .unwrap_or_default();
        let is_service = |host: &str| {
            let mut labels = host.split('.');
            labels
                .next()
                .is_some_and(|it| it == name || it == client_service(&name))
                && labels.next().is_none_or(|it| it == namespace)
        };
        is_service(host)
            || host
                .split_once('.')
                .is_some_and(|(_, parent)| parent.contains('.') && is_service(parent))
    };
    backup
        .spec
        .etcd_cluster
        .as_ref()
        .is_some_and(|it| it.name == name)
        || backup.spec.etcd_endpoints.iter().flatten().any(leads_there)
}

/// The one that is named, or else the cluster's only recurring one, or else its only one.
pub async fn choose(
    session: &Session,
    cluster: &EtcdCluster,
    named: Option<&str>,
    must_recur: bool,
) -> anyhow::Result<EtcdBackup> {
    if let Some(name) = named {
        return session.get(name).await;
    }
    let mut own = session.list::<EtcdBackup>(false).await?;
    own.retain(|backup| backs_up(backup, cluster));
    if must_recur || own.iter().any(EtcdBackup::is_recurring) {
        own.retain(EtcdBackup::is_recurring);
    }
    anyhow::ensure!(
        !own.is_empty() || !must_recur,
        "{} has no recurring EtcdBackup: give --to, or --backup",
        cluster.name_any()
    );
    the_only(own, &cluster.name_any(), "give --backup")
}

impl BackupSummary {
    pub fn of(backup: &EtcdBackup) -> Self {
        let status = backup.status.clone().unwrap_or_default();
        let failed_drill = status
            .drill
            .as_ref()
            .filter(|it| it.result != "Passed")
            .map(|it| format!("its drill failed: {}", it.message));
        let sharing = condition::find(&status.conditions, PATH_SHARED)
            .and_then(|shared| shared.message.clone());
        Self {
            lineages: lineages_in(&status),
            lineage: status.lineage,
            namespace: backup.namespace().unwrap_or_default(),
            name: backup.name_any(),
            recurring: backup.is_recurring(),
            phase: status.phase,
            last: status.last_success_date,
            revision: status.etcd_revision,
            size: status.last_backup.as_ref().map(|it| it.size.unsigned_abs()),
            path: status.last_backup.map(|it| it.path),
            recoverable: status.recoverable,
            drill: status.drill,
            problem: status
                .reason
                .filter(|it| !it.is_empty())
                .or(failed_drill)
                .or(sharing),
        }
    }

    pub fn window(&self) -> Option<String> {
        let range = self.recoverable.as_ref()?;
        let from = whole_seconds(&range.from_time);
        let to = whole_seconds(&range.to_time);
        Some(format!(
            "revisions {} to {}, {from} to {to}",
            range.from_revision, range.to_revision
        ))
    }
}

pub fn whole_seconds(time: &str) -> String {
    time.parse::<Timestamp>()
        .map_or(time.into(), |parsed| format!("{parsed:.0}"))
}

impl Backups {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        if let Some(path) = Path::named(session, self.backup.as_deref(), &self.from).await? {
            return path.show(session).await;
        }
        let mut backups = session.list::<EtcdBackup>(self.all_namespaces).await?;
        if let Some(name) = &self.name {
            let cluster = session.get(name).await?;
            backups.retain(|backup| backs_up(backup, &cluster));
        }
        let summaries: Vec<_> = backups.iter().map(BackupSummary::of).collect();
        let name_of = |summary: &BackupSummary| match self.all_namespaces {
            true => format!("{}/{}", summary.namespace, summary.name),
            false => summary.name.clone(),
        };
        let row = |it: &BackupSummary| {
            vec![
                name_of(it),
                or_dash(it.phase.map(|phase| format!("{phase:?}"))),
                or_dash(
                    it.last
                        .as_ref()
                        .map(|last| relative(last, Timestamp::now())),
                ),
                or_dash(it.revision),
                or_dash(it.size.map(HumanBytes)),
                or_dash(it.drill.as_ref().map(|drill| &drill.result)),
                or_dash(it.window()),
                or_dash(it.problem.as_ref()),
            ]
        };
        let rows = [heading(
            "NAME PHASE LAST REVISION SIZE DRILL RECOVERABLE PROBLEM",
        )]
        .into_iter()
        .chain(summaries.iter().map(row));
        let mut lineage_rows = vec![heading(&format!("BACKUP OWN {LINEAGE_HEADING}"))];
        for summary in &summaries {
            for lineage in &summary.lineages {
                let own = if summary.lineage.as_ref() == Some(&lineage.id) {
                    "yes"
                } else {
                    "no"
                };
                lineage_rows
                    .push([vec![name_of(summary), own.to_owned()], lineage_row(lineage)].concat());
            }
        }
        let lineages = if lineage_rows.len() > 1 {
            format!("\n{}", table(lineage_rows))
        } else {
            String::new()
        };
        session.show(&json!({"items": summaries}), table(rows) + &lineages)
    }
}

impl Backup {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let cluster = session.cluster(self.name.as_deref()).await?;
        let request = self.to.is_none().then(|| Timestamp::now().to_string());
        let name = match &self.to {
            Some(url) => {
                session
                    .create::<EtcdBackup>(&cluster.name_any(), &cluster, self.spec(url, &cluster)?)
                    .await?
            }
            None => {
                let backup = choose(session, &cluster, self.backup.as_deref(), true).await?;
                let name = backup.name_any();
                anyhow::ensure!(
                    backs_up(&backup, &cluster),
                    "{name} is not a backup of {}",
                    cluster.name_any()
                );
                let run = json!({"metadata": {"annotations": {RUN_ANNOTATION: request}}});
                session
                    .patch::<EtcdBackup>(&name, run)
                    .await
                    .map(|()| name)?
            }
        };
        let started = Instant::now();
        let judge = |backup: &EtcdBackup| {
            let status = backup.status.clone().unwrap_or_default();
            match (
                status
                    .last_backup
                    .filter(|_| status.last_request == request),
                status.phase,
            ) {
                (Some(stored), _) => Progress::Done(format!(
                    "stored revision {} as {}",
                    stored.revision, stored.path
                )),
                (_, Some(BackupPhase::Failed)) => {
                    Progress::Failed(ready_message(&status.conditions))
                }
                (_, Some(BackupPhase::Retrying)) if started.elapsed() >= RETRY_PATIENCE => {
                    Progress::Failed(format!(
                        "{}. The EtcdBackup {name} keeps trying",
                        ready_message(&status.conditions)
                    ))
                }
                (_, Some(BackupPhase::Running | BackupPhase::Retrying)) => Progress::At {
                    step: 1,
                    of: 2,
                    saying: ready_message(&status.conditions),
                },
                _ => Progress::At {
                    step: 0,
                    of: 2,
                    saying: "waiting for the backup operator".into(),
                },
            }
        };
        session.follow(&name, &self.patience, judge).await
    }

    fn spec(&self, url: &str, cluster: &EtcdCluster) -> anyhow::Result<Value> {
        let mut spec = Place::parse(
            "--to",
            url,
            self.secret.as_deref(),
            self.endpoint.as_deref(),
        )?
        .backup_spec();
        spec["etcdCluster"] = json!({"name": cluster.name_any()});
        Ok(spec)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backup_by_endpoints_belongs_to_the_cluster_that_they_name() {
        let mut cluster = EtcdCluster::new("main", Default::default());
        cluster.metadata.namespace = Some("team".into());
        let belongs = |url: &str| {
            let spec = serde_json::from_value(json!({"storageType": "S3", "etcdEndpoints": [url]}))
                .unwrap();
            backs_up(&EtcdBackup::new("b", spec), &cluster)
        };
        assert_eq!(
            [
                "main-client:2379",
                "https://main-client.team.svc:2379",
                "http://main-x.main.team.svc:2379"
            ]
            .map(belongs),
            [true; 3]
        );
        assert_eq!(
            [
                "main-2-client:2379",
                "main-client.other.svc:2379",
                "http://10.0.0.1:2379",
                "x.main:2379"
            ]
            .map(belongs),
            [false; 4]
        );
    }
}
