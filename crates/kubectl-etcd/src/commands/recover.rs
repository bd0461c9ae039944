//! `recover`: accepts the operator's offer to go on from one survivor, after the quorum is lost.

use anyhow::{bail, ensure};
use etcd_operator_api::{
    EtcdCluster, cluster::ClusterPhase, names::RECOVER_QUORUM_ANNOTATION, reason::ClusterReason,
};
use kube::ResourceExt;
use serde_json::json;

use crate::{
    consent::Consent,
    session::Session,
    wait::{Progress, Wait, ready_message},
};

/// The flags of `recover`.
#[derive(clap::Args)]
pub struct Recover {
    /// The EtcdCluster
    name: Option<String>,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    wait: Wait,
}

impl Recover {
    /// Shows the offer, asks the user, and waits until the cluster is Ready again.
    pub async fn run(self, session: &Session) -> anyhow::Result<()> {
        let cluster = session.cluster(self.name.as_deref()).await?;
        let name = cluster.name_any();
        let status = cluster.status.clone().unwrap_or_default();
        let message = ready_message(&status.conditions);
        let reason = status.reason.as_deref().unwrap_or_default().parse();
        ensure!(
            reason == Ok(ClusterReason::RecoveryAwaitsConsent),
            "no recovery is on offer for {name}: {message}"
        );

        let lost_id = status.cluster_id.as_deref();
        let given_consent = cluster.annotations().get(RECOVER_QUORUM_ANNOTATION);
        if given_consent.map(String::as_str) == lost_id {
            set_consent(session, &name, None).await?;
            bail!(
                "removed a consent that was left from an earlier outage. Run this again, to see \
                 the present offer"
            );
        }

        let namespace = &session.namespace;
        let warning = format!("{namespace}/{name}: {message}\nThis sets that annotation for you.");
        self.consent.ask_for_cluster(&warning, &name)?;
        set_consent(session, &name, lost_id).await?;
        self.wait
            .follow(session, &name, |cluster| progress(cluster, lost_id))
            .await
    }
}

/// Consent is an annotation with the ID of the cluster that lost its quorum. `None` removes it.
async fn set_consent(session: &Session, name: &str, lost_id: Option<&str>) -> anyhow::Result<()> {
    let patch = json!({"metadata": {"annotations": {RECOVER_QUORUM_ANNOTATION: lost_id}}});
    session.patch::<EtcdCluster>(name, patch).await
}

fn progress(cluster: &EtcdCluster, lost_id: Option<&str>) -> Progress {
    let status = cluster.status.clone().unwrap_or_default();
    let message = ready_message(&status.conditions);
    let is_ready = status.reason.as_deref().unwrap_or_default().parse() == Ok(ClusterReason::Ready);
    let has_new_id = status.cluster_id.as_deref() != lost_id;

    // Under the old ID, `status.recovery` tells of an earlier recovery.
    if has_new_id && let Some(recovery) = &status.recovery {
        if is_ready {
            return Progress::Done(format!(
                "recovered from revision {} of {}",
                recovery.revision, recovery.survivor
            ));
        }
    } else if is_ready {
        return Progress::Done("the quorum came back, so nothing was recovered".into());
    } else if status.recovery_failure.is_some() {
        return Progress::Failed(message);
    }

    let step = if has_new_id {
        2
    } else if status.phase.parse() == Ok(ClusterPhase::Restoring) {
        1
    } else {
        0
    };
    Progress::Underway {
        step,
        of: 3,
        message,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cluster `old` lost its quorum, and had been recovered once before.
    fn progress_at(cluster_id: &str, phase: &str, reason: &str, message: &str) -> Progress {
        let status = json!({
            "clusterID": cluster_id,
            "phase": phase,
            "reason": reason,
            "conditions": [{"type": "Ready", "status": "False", "message": message}],
            "recovery": {"survivor": "main-a", "revision": 7},
        });
        let mut cluster = EtcdCluster::new("main", Default::default());
        cluster.status = serde_json::from_value(status).unwrap();
        progress(&cluster, Some("old"))
    }

    #[test]
    fn a_recovery_is_done_once_the_cluster_is_ready_under_a_new_id() {
        let at_step = |step| Progress::Underway {
            step,
            of: 3,
            message: String::new(),
        };
        assert_eq!(
            progress_at("old", "Unavailable", "QuorumLost", ""),
            at_step(0)
        );
        assert_eq!(
            progress_at("old", "Restoring", "Recovering", ""),
            at_step(1)
        );
        assert_eq!(
            progress_at("new", "Degraded", "AddingMember", ""),
            at_step(2)
        );
        assert_eq!(
            progress_at("new", "Running", "Ready", ""),
            Progress::Done("recovered from revision 7 of main-a".into())
        );
    }

    #[test]
    fn an_earlier_recovery_is_not_taken_for_this_one() {
        assert_eq!(
            progress_at("old", "Running", "Ready", ""),
            Progress::Done("the quorum came back, so nothing was recovered".into())
        );
    }

    #[test]
    fn the_wait_ends_when_the_operator_gives_up() {
        let status = json!({
            "clusterID": "old",
            "conditions": [{"type": "Ready", "status": "False", "message": "it failed"}],
            "recoveryFailure": "no room",
        });
        let mut cluster = EtcdCluster::new("main", Default::default());
        cluster.status = serde_json::from_value(status).unwrap();
        assert_eq!(
            progress(&cluster, Some("old")),
            Progress::Failed("it failed".into())
        );
    }
}
