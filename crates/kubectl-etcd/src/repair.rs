//! `rebuild`, `recover` and `restart`.

use anyhow::{Context, ensure};
use etcd_operator_api::{
    EtcdCluster, EtcdMemberRebuild,
    cluster::EtcdClusterStatus,
    names::{RECOVER_QUORUM_ANNOTATION, RESTART_ANNOTATION},
    rebuild::RebuildPhase,
};
use kube::ResourceExt;
use serde_json::json;

use crate::session::{Consent, Patience, Progress, Session, ready_message};

#[derive(clap::Args)]
pub struct Rebuild {
    /// The member, as status names it
    member: String,
    /// The node for the new member [default: the scheduler's choice]
    #[arg(long)]
    node: Option<String>,
    #[command(flatten)]
    patience: Patience,
}

#[derive(clap::Args)]
pub struct Recover {
    /// The EtcdCluster
    name: Option<String>,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    patience: Patience,
}

#[derive(clap::Args)]
pub struct Restart {
    /// The EtcdCluster
    name: Option<String>,
    #[command(flatten)]
    patience: Patience,
}

impl Rebuild {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let has_it = |cluster: &EtcdCluster| {
            cluster
                .status
                .iter()
                .flat_map(|it| &it.members.details)
                .any(|it| it.name == self.member)
        };
        let cluster = session.list(false).await?.into_iter().find(has_it);
        let cluster = cluster.with_context(|| {
            format!(
                "no EtcdCluster in the namespace {} has a member {}",
                session.namespace, self.member
            )
        })?;
        let spec = json!({"etcdCluster": {"name": cluster.name_any()}, "memberName": self.member, "nodeName": self.node});
        let name = session
            .create::<EtcdMemberRebuild>(&self.member, &cluster, spec)
            .await?;
        let judge = |rebuild: &EtcdMemberRebuild| {
            let status = rebuild.status.clone().unwrap_or_default();
            let saying = ready_message(&status.conditions);
            match status.phase {
                Some(RebuildPhase::Succeeded) => Progress::Done(saying),
                Some(RebuildPhase::Failed) => Progress::Failed(saying),
                phase => Progress::At {
                    step: (phase == Some(RebuildPhase::Running)).into(),
                    of: 2,
                    saying,
                },
            }
        };
        session.follow(&name, &self.patience, judge).await
    }
}

impl Recover {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let cluster = session.cluster(self.name.as_deref()).await?;
        let (name, status) = (
            cluster.name_any(),
            cluster.status.clone().unwrap_or_default(),
        );
        let message = ready_message(&status.conditions);
        ensure!(
            status.reason.as_deref() == Some("RecoveryAwaitsConsent"),
            "no recovery is on offer for {name}: {message}"
        );
        let annotate = async |id: Option<&String>| {
            session
                .patch::<EtcdCluster>(
                    &name,
                    json!({"metadata": {"annotations": {RECOVER_QUORUM_ANNOTATION: id}}}),
                )
                .await
        };
        if cluster.annotations().get(RECOVER_QUORUM_ANNOTATION) == status.cluster_id.as_ref() {
            annotate(None).await?;
            anyhow::bail!(
                "removed a consent that was left from an earlier outage. Run this again, to see the present offer"
            );
        }
        let offer = message
            .rsplit_once(": kubectl")
            .map_or(&*message, |(offer, _)| offer);
        self.consent
            .ask(&format!("{}/{name}: {offer}.", session.namespace), &name)?;
        annotate(status.cluster_id.as_ref()).await?;
        let judge = |cluster: &EtcdCluster| {
            let now = cluster.status.clone().unwrap_or_default();
            let (saying, is_founded) = (
                ready_message(&now.conditions),
                now.cluster_id != status.cluster_id,
            );
            match now.recovery.as_ref().filter(|_| is_founded) {
                Some(kept) if is_ready(&now) => Progress::Done(format!(
                    "recovered from revision {} of {}",
                    kept.revision, kept.survivor
                )),
                None if is_ready(&now) => {
                    Progress::Done("the quorum came back, so nothing was recovered".into())
                }
                None if saying.starts_with("the recovery failed") => Progress::Failed(saying),
                _ => Progress::At {
                    step: if is_founded {
                        2
                    } else {
                        (now.phase == "Restoring").into()
                    },
                    of: 3,
                    saying,
                },
            }
        };
        session.follow(&name, &self.patience, judge).await
    }
}

impl Restart {
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let cluster = session.cluster(self.name.as_deref()).await?;
        let name = cluster.name_any();
        ensure!(
            cluster.spec.paused != Some(true),
            "{name} is paused: set spec.paused to false first"
        );
        ensure!(
            cluster.spec.size > 0,
            "{name} hibernates, so no member is running"
        );
        let annotations = json!({RESTART_ANNOTATION: jiff::Timestamp::now()});
        session
            .patch::<EtcdCluster>(
                &name,
                json!({"spec": {"pod": {"annotations": annotations}}}),
            )
            .await?;
        let judge = |cluster: &EtcdCluster| {
            let status = cluster
                .status
                .clone()
                .filter(|it| it.observed_generation == cluster.metadata.generation)
                .unwrap_or_default();
            let saying = ready_message(&status.conditions);
            match status.reason.as_deref() {
                Some("Ready") => Progress::Done("every member has been restarted".into()),
                Some("InvalidSpec" | "UnsupportedVersionChange" | "Blocked") => {
                    Progress::Failed(saying)
                }
                reason => Progress::At {
                    step: reason.is_some().into(),
                    of: 2,
                    saying,
                },
            }
        };
        session.follow(&name, &self.patience, judge).await
    }
}

fn is_ready(status: &EtcdClusterStatus) -> bool {
    status.reason.as_deref() == Some("Ready")
}
