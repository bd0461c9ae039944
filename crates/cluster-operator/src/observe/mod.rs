//! Looks at one cluster: its objects in Kubernetes, then its members in etcd.

mod crash;
mod etcd;
mod objects;
mod pod;
mod surroundings;

use std::sync::Arc;

use etcd_operator_api::{
    EtcdBackup, EtcdCluster, EtcdMemberRebuild, EtcdRestore, decode::decode, names::CLUSTER_LABEL,
};
use etcd_operator_runtime::{
    Context,
    cache::{Cache, Freshness, Grouping},
    queue::{Key, Waker},
};
use k8s_openapi::api::{
    core::v1::{ConfigMap, PersistentVolumeClaim, Pod, Service},
    policy::v1::PodDisruptionBudget,
};
use kube::api::DynamicObject;
use serde::de::DeserializeOwned;

pub use self::{etcd::client_of, objects::Objects};
use crate::{
    model::{Desired, Observation},
    render::APP_SELECTOR,
};

pub struct Observer {
    client: kube::Client,
    pub clusters: Arc<Cache<DynamicObject>>,
    pub rebuilds: Arc<Cache<DynamicObject>>,
    restores: Arc<Cache<DynamicObject>>,
    backups: Arc<Cache<DynamicObject>>,
    pods: Arc<Cache<Pod>>,
    claims: Arc<Cache<PersistentVolumeClaim>>,
    config_maps: Arc<Cache<ConfigMap>>,
    services: Arc<Cache<Service>>,
    budgets: Arc<Cache<PodDisruptionBudget>>,
}

/// An observation, with what acting on it and reporting it need besides.
pub struct Sight {
    pub seen: Observation,
    pub objects: Objects,
    pub rebuilds: Vec<EtcdMemberRebuild>,
}

fn ours<K>() -> Grouping<K> {
    Grouping::Label { label: CLUSTER_LABEL, selector: APP_SELECTOR }
}

fn by_cluster() -> Grouping<DynamicObject> {
    Grouping::By(|object| object.data["spec"]["etcdCluster"]["name"].as_str().map(str::to_owned))
}

/// A backup by endpoints names no cluster, but its source is a member, whose name starts with its cluster's.
fn by_source_member() -> Grouping<DynamicObject> {
    Grouping::By(|object| {
        let status = Some(&object.data["status"]).filter(|status| status["phase"] == "Running")?;
        Some(status["sourceMember"].as_str()?.rsplit_once('-')?.0.to_owned())
    })
}

/// Their own operator reports those that cannot be read.
pub async fn readable<K: DeserializeOwned>(
    cache: &Cache<DynamicObject>,
    key: &Key,
    freshness: Freshness,
) -> kube::Result<Vec<K>> {
    Ok(cache.list(key, freshness).await?.iter().filter_map(|object| decode(object).ok()).collect())
}

impl Observer {
    pub async fn start(context: &Context, waker: Waker) -> Self {
        let wake = || waker.clone();
        let (clusters, rebuilds, restores, backups, pods, claims, config_maps, services, budgets) = tokio::join!(
            Cache::custom::<EtcdCluster>(context, wake(), Grouping::OwnName),
            Cache::custom::<EtcdMemberRebuild>(context, wake(), by_cluster()),
            Cache::custom::<EtcdRestore>(context, wake(), by_cluster()),
            Cache::custom::<EtcdBackup>(context, wake(), by_source_member()),
            Cache::built_in(context, wake(), ours()),
            Cache::built_in(context, wake(), ours()),
            Cache::built_in(context, wake(), ours()),
            Cache::built_in(context, wake(), ours()),
            Cache::built_in(context, wake(), ours()),
        );
        let client = context.client.clone();
        Self { client, clusters, rebuilds, restores, backups, pods, claims, config_maps, services, budgets }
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
        let objects = self.read_objects(key, freshness).await?;
        objects.describe(cluster, &mut seen);
        let rebuilds = self.read_requests(key, cluster, freshness, &mut seen).await?;
        etcd::probe_all(&mut seen, compare_data).await;
        self.read_nodes(&mut seen).await?;
        self.read_volumes(&objects, &mut seen).await?;
        self.read_storage_classes(&mut seen).await?;
        Ok(Sight { seen, objects, rebuilds })
    }
}
