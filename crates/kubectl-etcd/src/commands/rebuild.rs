//! `rebuild`: replaces one member, through an EtcdMemberRebuild.

use anyhow::bail;
use etcd_operator_api::{EtcdCluster, EtcdMemberRebuild, rebuild::RebuildPhase};
use kube::ResourceExt;
use serde_json::json;

use crate::{
    session::Session,
    wait::{Progress, Wait, ready_message},
};

/// The flags of `rebuild`.
#[derive(clap::Args)]
pub struct Rebuild {
    /// The member, as status names it
    member: String,
    /// The node for the new member [default: the scheduler's choice]
    #[arg(long)]
    node: Option<String>,
    #[command(flatten)]
    wait: Wait,
}

impl Rebuild {
    /// Finds the member's cluster, asks for the rebuild, and follows it to its end.
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let member = &self.member;
        let clusters = session.list::<EtcdCluster>().await?;
        let Some(cluster) = clusters.iter().find(|cluster| has_member(cluster, member)) else {
            let namespace = &session.namespace;
            bail!("no EtcdCluster in the namespace {namespace} has a member {member}");
        };
        let spec = json!({
            "etcdCluster": {"name": cluster.name_any()},
            "memberName": member,
            "nodeName": self.node,
        });
        let name = session
            .create_for::<EtcdMemberRebuild>(cluster, member, spec)
            .await?;
        self.wait.follow(session, &name, progress).await
    }
}

fn has_member(cluster: &EtcdCluster, name: &str) -> bool {
    let Some(status) = &cluster.status else {
        return false;
    };
    status
        .members
        .details
        .iter()
        .any(|member| member.name == name)
}

fn progress(rebuild: &EtcdMemberRebuild) -> Progress {
    let status = rebuild.status.clone().unwrap_or_default();
    let message = ready_message(&status.conditions);
    let step = match status.phase {
        None | Some(RebuildPhase::Pending) => 0,
        Some(RebuildPhase::Running) => 1,
        Some(RebuildPhase::Succeeded) => return Progress::Done(message),
        Some(RebuildPhase::Failed) => return Progress::Failed(message),
    };
    Progress::Underway {
        step,
        of: 2,
        message,
    }
}
