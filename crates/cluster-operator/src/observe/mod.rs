//! Looks at one cluster: its objects in Kubernetes, then its members in etcd.

mod crash;
mod etcd;
mod objects;
mod original;
mod pod;
mod secrets;
mod surroundings;

use std::sync::Arc;

use etcd_operator_api::{
    EtcdBackup, EtcdCluster, EtcdMemberRebuild, EtcdRestore,
    decode::decode,
    names::{CLUSTER_LABEL, CLUSTER_OPERATOR, CLUSTER_WIDE, SCOPE_ANNOTATION},
};
use etcd_operator_runtime::{
    Context, Predecessor,
    cache::{Cache, Freshness, Grouping},
    queue::{Key, Waker},
};
use k8s_openapi::api::{
    core::v1::{ConfigMap, PersistentVolumeClaim, Pod, Secret, Service},
    networking::v1::NetworkPolicy,
    policy::v1::PodDisruptionBudget,
};
use kube::{ResourceExt, api::DynamicObject};
use serde::de::DeserializeOwned;

pub use self::{etcd::client_of, objects::Objects, secrets::Change};
use crate::{
    controller::Options,
    model::{Desired, Observation},
    render::{APP_SELECTOR, Install, secret},
    security::Outcome,
};

pub struct Observer {
    client: kube::Client,
    pub install: Install,
    predecessor: Predecessor,
    pub clusters: Arc<Cache<DynamicObject>>,
    pub rebuilds: Arc<Cache<DynamicObject>>,
    restores: Arc<Cache<DynamicObject>>,
    backups: Arc<Cache<DynamicObject>>,
    pods: Arc<Cache<Pod>>,
    claims: Arc<Cache<PersistentVolumeClaim>>,
    config_maps: Arc<Cache<ConfigMap>>,
    services: Arc<Cache<Service>>,
    budgets: Arc<Cache<PodDisruptionBudget>>,
    policies: Arc<Cache<NetworkPolicy>>,
    secrets: Arc<Cache<Secret>>,
}

/// An observation, with what acting on it and reporting it need besides.
pub struct Sight {
    pub seen: Observation,
    pub objects: Objects,
    pub rebuilds: Vec<EtcdMemberRebuild>,
    pub security: Outcome,
    /// Due before anything is planned.
    pub changes: Vec<Change>,
}

fn ours<K>() -> Grouping<K> {
    Grouping::Label {
        label: CLUSTER_LABEL,
        selector: APP_SELECTOR,
    }
}

fn by_cluster() -> Grouping<DynamicObject> {
    Grouping::By(|object| {
        object.data["spec"]["etcdCluster"]["name"]
            .as_str()
            .map(str::to_owned)
    })
}

/// A backup by endpoints names no cluster, but its source is a member, whose name starts with its cluster's.
fn by_source_member() -> Grouping<DynamicObject> {
    Grouping::By(|object| {
        let status = Some(&object.data["status"]).filter(|status| status["phase"] == "Running")?;
        Some(
            status["sourceMember"]
                .as_str()?
                .rsplit_once('-')?
                .0
                .to_owned(),
        )
    })
}

/// Their own operator reports those that cannot be read.
pub async fn readable<K: DeserializeOwned>(
    cache: &Cache<DynamicObject>,
    key: &Key,
    freshness: Freshness,
) -> kube::Result<Vec<K>> {
    Ok(cache
        .list(key, freshness)
        .await?
        .iter()
        .filter_map(|object| decode(object).ok())
        .collect())
}

/// From the search list that kubelet gives every Pod.
fn cluster_domain() -> Option<String> {
    let resolver = std::fs::read_to_string("/etc/resolv.conf").ok()?;
    let search = resolver
        .lines()
        .find_map(|line| line.strip_prefix("search"))?;
    Some(
        search
            .split_whitespace()
            .find_map(|domain| domain.strip_prefix("svc."))?
            .trim_end_matches('.')
            .to_owned(),
    )
}

impl Observer {
    pub async fn start(context: &Context, options: Options, waker: Waker) -> Self {
        let wake = || waker.clone();
        let (
            clusters,
            rebuilds,
            restores,
            backups,
            pods,
            claims,
            config_maps,
            services,
            budgets,
            policies,
            secrets,
        ) = tokio::join!(
            Cache::custom::<EtcdCluster>(context, wake(), Grouping::OwnName),
            Cache::custom::<EtcdMemberRebuild>(context, wake(), by_cluster()),
            Cache::custom::<EtcdRestore>(context, wake(), by_cluster()),
            Cache::custom::<EtcdBackup>(context, wake(), by_source_member()),
            Cache::built_in(context, wake(), ours()),
            Cache::built_in(context, wake(), ours()),
            Cache::built_in(context, wake(), ours()),
            Cache::built_in(context, wake(), ours()),
            Cache::built_in(context, wake(), ours()),
            Cache::built_in(context, wake(), ours()),
            Cache::built_in(
                context,
                wake(),
                Grouping::Label {
                    label: CLUSTER_LABEL,
                    selector: secret::SELECTOR
                }
            ),
        );
        let install = Install {
            namespace: context.own_namespace.clone(),
            image: options.image,
            domain: cluster_domain(),
            allows_shared_issuers: options.allow_shared_issuers,
        };
        let client = context.client.clone();
        Self {
            client,
            install,
            predecessor: Predecessor::watch(context, CLUSTER_OPERATOR).await,
            clusters,
            rebuilds,
            restores,
            backups,
            pods,
            claims,
            config_maps,
            services,
            budgets,
            policies,
            secrets,
        }
    }

    pub async fn observe(
        &self,
        key: &Key,
        cluster: &EtcdCluster,
        freshness: Freshness,
        compare_data: bool,
    ) -> anyhow::Result<Sight> {
        let mut seen = Observation {
            now: jiff::Timestamp::now(),
            entropy: fastrand::u64(..),
            desired: Arc::new(Desired::of(cluster)),
            ..Observation::default()
        };
        let objects = self.read_objects(key, cluster, freshness).await?;
        objects.describe(cluster, &self.install, &mut seen);
        if let Some(history) = seen
            .ledger
            .clone()
            .as_ref()
            .and_then(|ledger| ledger.header.history.as_ref())
        {
            Arc::make_mut(&mut seen.desired).check_against(history.version);
        }
        seen.obstacle = self
            .predecessors_claim(key, cluster, freshness, &seen)
            .await
            .or(seen.obstacle.take());
        // Before the Secrets, for the CAs that must stay trusted, and again after them, for a cluster not yet adopted.
        original::assume_settings(&mut seen);
        let (security, changes) = self
            .read_secrets(key, cluster, freshness, &mut seen)
            .await?;
        original::assume_settings(&mut seen);
        let rebuilds = self
            .read_requests(key, cluster, freshness, &mut seen)
            .await?;
        etcd::probe_all(&mut seen, &security.access, compare_data).await;
        self.read_nodes(&mut seen).await?;
        self.read_volumes(&objects, &mut seen).await?;
        self.read_storage_classes(&mut seen).await?;
        Ok(Sight {
            seen,
            objects,
            rebuilds,
            security,
            changes,
        })
    }

    async fn predecessors_claim(
        &self,
        key: &Key,
        cluster: &EtcdCluster,
        freshness: Freshness,
        seen: &Observation,
    ) -> Option<String> {
        let is_cluster_wide = cluster
            .annotations()
            .get(SCOPE_ANNOTATION)
            .is_some_and(|scope| scope == CLUSTER_WIDE);
        // Only the step that takes a cluster over is worth a request.
        let freshness = if seen.is_originals() {
            freshness
        } else {
            Freshness::Cached
        };
        self.predecessor
            .objection((!is_cluster_wide).then_some(&key.namespace), freshness)
            .await
    }
}
