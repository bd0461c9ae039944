//! Keeps a backup's Pod and its Secret in being, and tells where that Pod is.

use std::{sync::Arc, time::Duration};

use anyhow::{Context as _, bail};
use async_trait::async_trait;
use etcd_operator_api::{
    EtcdBackup, EtcdCluster,
    cluster::EtcdClusterSpec,
    metadata::UserMetadata,
    names::{self, BACKUP_OPERATOR, VOLUME_PORT},
};
use etcd_operator_pki::{Identity, Purpose, Request};
use etcd_operator_runtime::{Context, cache::get_custom, report::explain};
use etcd_operator_store::backend::{
    Fault,
    remote::{Locator, SERVER_NAME, Whereabouts},
};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, ListParams, PostParams},
};
use tokio::time::Instant;

use super::pod::{self, Recipe};
use crate::secrets;

/// After this the request fails, so that status says what the Pod waits for.
const START_PATIENCE: Duration = Duration::from_secs(20);
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// The certificate goes with its EtcdBackup, and is never renewed.
const CERTIFICATE_LIFE: Duration = Duration::from_secs(100 * 365 * 86400);

pub struct PodLocator {
    pub context: Context,
    pub backup: Arc<EtcdBackup>,
    pub claim: String,
}

#[async_trait]
impl Locator for PodLocator {
    async fn locate(&self) -> Result<Whereabouts, Fault> {
        let found = self.find().await;
        found.map_err(|error| Fault::Unavailable(explain(&error)))
    }
}

impl PodLocator {
    async fn find(&self) -> anyhow::Result<Whereabouts> {
        let namespace = self.backup.namespace().unwrap_or_default();
        let secrets = Api::namespaced(self.context.client.clone(), &namespace);
        let cluster = self.cluster_spec(&namespace).await?;
        let secret = self.ensure_secret(&secrets, &cluster).await?;
        let access = secrets::access(&secrets, Some(&secret.name_any()), None).await?;
        let image = self.context.own_image(BACKUP_OPERATOR).await?;
        let wanted = pod::pod(&Recipe {
            backup: &self.backup,
            claim: &self.claim,
            image: &image.context("a backup to a volume needs the operator to run in a Pod")?,
            cluster,
            secret: &secret,
        });

        let deadline = Instant::now() + START_PATIENCE;
        loop {
            let pod = self.ensure_pod(&wanted).await?;
            match pod::address_of(&pod) {
                Ok(ip) => {
                    return Ok(Whereabouts {
                        address: (ip, VOLUME_PORT).into(),
                        tls: access.tls.context("its Secret has no certificate")?,
                    });
                }
                Err(why) if Instant::now() >= deadline || pod::lacks_claim(&pod) => {
                    bail!("the Pod {}, which mounts the claim, {why}", pod.name_any())
                }
                Err(_) => tokio::time::sleep(POLL_INTERVAL).await,
            }
        }
    }

    /// The defaults, for a backup by endpoints, or whose cluster has gone.
    async fn cluster_spec(&self, namespace: &str) -> anyhow::Result<EtcdClusterSpec> {
        let Some(reference) = &self.backup.spec.etcd_cluster else {
            return Ok(EtcdClusterSpec::default());
        };
        let cluster: Option<EtcdCluster> =
            get_custom(&self.context.client, namespace, &reference.name).await?;
        Ok(cluster.map(|cluster| cluster.spec).unwrap_or_default())
    }

    async fn ensure_secret(
        &self,
        secrets: &Api<Secret>,
        cluster: &EtcdClusterSpec,
    ) -> anyhow::Result<Secret> {
        let name = names::volume_secret(&self.backup.name_any());
        if let Some(found) = secrets.get_opt(&name).await? {
            let mut owners = found.owner_references().iter();
            if !owners.any(|owner| Some(&owner.uid) == self.backup.metadata.uid.as_ref()) {
                bail!("the Secret {name} is not this backup's: remove it, or rename the backup");
            }
            return Ok(found);
        }
        let now = Timestamp::now();
        let until = now + CERTIFICATE_LIFE;
        let authority = Identity::authority("etcd volume CA", now, until)?;
        let request = Request {
            common_name: None,
            names: [SERVER_NAME.to_owned()].into(),
            purposes: vec![Purpose::Server, Purpose::Client],
        };
        let identity = authority.issue(&request, now, until)?;
        let mut secret = pod::secret(&self.backup, &identity, &authority);
        UserMetadata::of(cluster).put_on(&mut secret.metadata);
        Ok(secrets.create(&PostParams::default(), &secret).await?)
    }

    /// Keeps the first Pod that will do, and deletes the others.
    async fn ensure_pod(&self, wanted: &Pod) -> kube::Result<Pod> {
        let pods = pods_beside(&self.context, &self.backup);
        let mut kept = None;
        for found in live_pods(&pods, &self.backup).await? {
            if kept.is_none() && pod::will_do(&found, wanted) {
                kept = Some(found);
            } else {
                pods.delete(&found.name_any(), &DeleteParams::default())
                    .await?;
            }
        }
        match kept {
            Some(kept) => Ok(kept),
            None => pods.create(&PostParams::default(), wanted).await,
        }
    }
}

pub async fn delete_pods(context: &Context, backup: &EtcdBackup) -> kube::Result<()> {
    let pods = pods_beside(context, backup);
    for found in live_pods(&pods, backup).await? {
        pods.delete(&found.name_any(), &DeleteParams::default())
            .await?;
    }
    Ok(())
}

fn pods_beside(context: &Context, backup: &EtcdBackup) -> Api<Pod> {
    Api::namespaced(
        context.client.clone(),
        &backup.namespace().unwrap_or_default(),
    )
}

async fn live_pods(pods: &Api<Pod>, backup: &EtcdBackup) -> kube::Result<Vec<Pod>> {
    let of_backup = ListParams::default().labels(&pod::selector(backup));
    let mut found = pods.list(&of_backup).await?.items;
    found.retain(|pod| pod.metadata.deletion_timestamp.is_none());
    Ok(found)
}
