//! Reads a cluster's own objects.

use std::{fmt::Debug, sync::Arc};

use etcd_operator_api::{EtcdCluster, names};
use etcd_operator_pass::describe::{Objects, stored_ledger};
use etcd_operator_runtime::{
    cache::{Cache, Freshness},
    queue::Key,
};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Resource, ResourceExt};
use serde::{Serialize, de::DeserializeOwned};

use super::caches::Caches;

pub async fn read(
    caches: &Caches,
    key: &Key,
    cluster: &EtcdCluster,
    freshness: Freshness,
) -> kube::Result<Objects> {
    let config_map = read_config_map(caches, key, freshness).await?;
    // Most clusters have no NetworkPolicy, and are spared the list.
    let policy_freshness = match cluster.spec.network_policy {
        Some(_) => freshness,
        None => Freshness::Cached,
    };
    let (pods, pvcs, services, budgets, network_policies) = tokio::try_join!(
        caches.pods.list(key, freshness),
        caches.pvcs.list(key, freshness),
        caches.services.list(key, freshness),
        caches.budgets.list(key, freshness),
        caches.network_policies.list(key, policy_freshness),
    )?;
    let mut objects = Objects {
        config_map,
        pods,
        pvcs,
        services,
        network_policies,
        budgets,
    };
    if freshness == Freshness::Live {
        add_unlabelled(caches, key, &mut objects).await?;
    }
    Ok(objects)
}

/// A live read goes by name, and so also finds one that is not ours.
async fn read_config_map(
    caches: &Caches,
    key: &Key,
    freshness: Freshness,
) -> kube::Result<Option<Arc<ConfigMap>>> {
    let name = names::ledger(&key.name);
    if freshness == Freshness::Live {
        let found = caches
            .config_maps
            .api(&key.namespace)
            .get_opt(&name)
            .await?;
        return Ok(found.map(Arc::new));
    }
    let labelled = caches.config_maps.list(key, freshness).await?;
    Ok(labelled
        .into_iter()
        .find(|config_map| config_map.name_any() == name))
}

/// A Pod or PVC that has lost its labels must not be taken for one that is gone.
async fn add_unlabelled(caches: &Caches, key: &Key, objects: &mut Objects) -> kube::Result<()> {
    let Some(ledger) = objects.config_map.as_deref().and_then(stored_ledger) else {
        return Ok(());
    };
    for member in &ledger.members {
        add_if_missing(&caches.pods, key, &member.name, &mut objects.pods).await?;
        if !member.is_ephemeral() {
            add_if_missing(
                &caches.pvcs,
                key,
                ledger.pvc_name(&member.name),
                &mut objects.pvcs,
            )
            .await?;
        }
    }
    Ok(())
}

async fn add_if_missing<K>(
    cache: &Cache<K>,
    key: &Key,
    name: &str,
    found: &mut Vec<Arc<K>>,
) -> kube::Result<()>
where
    K: Resource + Clone + Debug + DeserializeOwned + Serialize + Send + Sync + 'static,
{
    if found.iter().all(|object| object.name_any() != name)
        && let Some(object) = cache.api(&key.namespace).get_opt(name).await?
    {
        found.push(Arc::new(object));
    }
    Ok(())
}
