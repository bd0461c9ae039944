//! The reads of a pass over an EtcdRestore.

use std::{net::IpAddr, time::Duration};

use etcd_operator_api::{
    EtcdRestore,
    names::{STAGING_PORT, http_url},
};
use etcd_operator_runtime::{cache::get_custom, http, queue::Key};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use tokio::time::error::Elapsed;

use super::RestoreController;
use crate::decide::{
    model::{Answer, Observation, ObservedPod},
    progress::{self, Progress},
};

const PROOF_TIMEOUT: Duration = Duration::from_secs(2);

impl RestoreController {
    /// Reads the backup and the cluster live, and asks a running staging Pod for its proof.
    pub(super) async fn observe<'a>(
        &'a self,
        key: &Key,
        restore: &'a EtcdRestore,
        pod: Option<&Pod>,
    ) -> anyhow::Result<Observation<'a>> {
        let client = &self.context.client;
        let backup = match &restore.spec.backup {
            Some(backup) if pod.is_none() => {
                get_custom(client, &key.namespace, &backup.name).await?
            }
            _ => None,
        };
        let pod = match pod {
            Some(pod) => Some(observe_pod(pod).await),
            None => None,
        };
        let cluster = get_custom(client, &key.namespace, &restore.spec.etcd_cluster.name).await?;
        Ok(Observation {
            now: Timestamp::now(),
            restore,
            cluster,
            backup,
            pod,
            own_image: &self.install.image,
            allowed_endpoints: &self.allowed_endpoints,
        })
    }
}

async fn observe_pod(pod: &Pod) -> ObservedPod {
    let progress = progress::of(pod);
    let answer = match progress {
        Progress::Running(ip) => ask_for_proof(ip).await,
        _ => Answer::NotAsked,
    };
    ObservedPod {
        name: pod.name_any(),
        progress,
        answer,
    }
}

async fn ask_for_proof(ip: IpAddr) -> Answer {
    let url = format!("{}/proof", http_url(ip, STAGING_PORT));
    match http::get_text(&url, PROOF_TIMEOUT).await {
        Ok(json) => match serde_json::from_str(&json) {
            Ok(proof) => Answer::Proof(proof),
            Err(_) => Answer::NoProof,
        },
        Err(error) if error.is::<Elapsed>() => Answer::TimedOut,
        Err(_) => Answer::NoProof,
    }
}
