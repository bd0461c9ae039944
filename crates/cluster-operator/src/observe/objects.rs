//! The cluster's own objects: the ConfigMap, Pods, claims, Services and budget.

use std::{fmt::Debug, sync::Arc};

use etcd_operator_api::{EtcdCluster, names, quantity};
use etcd_operator_runtime::{
    cache::{Cache, Freshness},
    queue::Key,
};
use k8s_openapi::{
    api::{
        core::v1::{ConfigMap, PersistentVolumeClaim, Pod, Service},
        networking::v1::NetworkPolicy,
        policy::v1::PodDisruptionBudget,
    },
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use kube::{Resource, ResourceExt};
use serde::{Serialize, de::DeserializeOwned};

use super::{Observer, original, pod};
use crate::{
    model::{ClaimState, FORMAT, Ledger, Observation},
    render::{self, Install, LEDGER_ANNOTATION, LEDGER_KEY, fixture, policy},
};

pub struct Objects {
    pub config_map: Option<Arc<ConfigMap>>,
    pub pods: Vec<Arc<Pod>>,
    pub claims: Vec<Arc<PersistentVolumeClaim>>,
    pub services: Vec<Arc<Service>>,
    pub policies: Vec<Arc<NetworkPolicy>>,
    budgets: Vec<Arc<PodDisruptionBudget>>,
}

impl Observer {
    pub(super) async fn read_objects(
        &self,
        key: &Key,
        cluster: &EtcdCluster,
        freshness: Freshness,
    ) -> kube::Result<Objects> {
        // Most clusters have none, and are spared the list.
        let has_policy = cluster.spec.network_policy.is_some();
        let name = names::ledger(&key.name);
        let config_map = match freshness {
            Freshness::Cached => self
                .config_maps
                .list(key, freshness)
                .await?
                .into_iter()
                .find(|it| it.name_any() == name),
            Freshness::Live => self
                .config_maps
                .api(&key.namespace)
                .get_opt(&name)
                .await?
                .map(Arc::new),
        };
        let (mut pods, mut claims, services, budgets, policies) = tokio::try_join!(
            self.pods.list(key, freshness),
            self.claims.list(key, freshness),
            self.services.list(key, freshness),
            self.budgets.list(key, freshness),
            self.policies.list(
                key,
                if has_policy {
                    freshness
                } else {
                    Freshness::Cached
                }
            ),
        )?;
        if freshness == Freshness::Live {
            let ledger = config_map
                .as_deref()
                .and_then(stored_ledger)
                .and_then(parse);
            for member in ledger.iter().flat_map(|ledger| &ledger.members) {
                find_unlabelled(&self.pods, key, &member.name, &mut pods).await?;
                if !member.is_ephemeral() {
                    find_unlabelled(&self.claims, key, &member.name, &mut claims).await?;
                }
            }
        }
        Ok(Objects {
            config_map,
            pods,
            claims,
            services,
            policies,
            budgets,
        })
    }
}

/// An object that has lost its labels must not be taken for one that is gone.
async fn find_unlabelled<K>(
    cache: &Cache<K>,
    key: &Key,
    name: &str,
    found: &mut Vec<Arc<K>>,
) -> kube::Result<()>
where
    K: Resource + Clone + Debug + DeserializeOwned + Serialize + Send + Sync + 'static,
{
    if !found.iter().any(|object| object.name_any() == name) {
        found.extend(cache.api(&key.namespace).get_opt(name).await?.map(Arc::new));
    }
    Ok(())
}

fn stored_ledger(config_map: &ConfigMap) -> Option<&str> {
    config_map
        .data
        .as_ref()?
        .get(LEDGER_KEY)
        .map(String::as_str)
}

fn copy_on(object: &ObjectMeta) -> Option<&str> {
    object
        .annotations
        .as_ref()?
        .get(LEDGER_ANNOTATION)
        .map(String::as_str)
}

fn parse(json: &str) -> Option<Arc<Ledger>> {
    serde_json::from_str::<Ledger>(json)
        .ok()
        .filter(|ledger| ledger.format == FORMAT)
        .map(Arc::new)
}

fn is_from_later_release(json: &str) -> bool {
    let format = serde_json::from_str::<serde_json::Value>(json)
        .ok()
        .and_then(|ledger| ledger["format"].as_u64());
    format.is_some_and(|format| format > FORMAT.into())
}

impl Objects {
    pub(super) fn describe(
        &self,
        cluster: &EtcdCluster,
        install: &Install,
        seen: &mut Observation,
    ) {
        let stored = self.config_map.as_deref().and_then(stored_ledger);
        seen.ledger = stored.and_then(parse);
        let ledger = seen.ledger.clone();
        let read_copy = |object: &ObjectMeta| match copy_on(object) {
            copy if copy == stored => ledger.clone(),
            copy => parse(copy?),
        };
        for pod in &self.pods {
            seen.pods.insert(
                pod.name_any(),
                pod::describe(cluster, pod, read_copy(&pod.metadata), seen.now),
            );
        }
        for claim in &self.claims {
            let state = describe_claim(cluster, claim, seen.desired.retain);
            seen.claims.insert(
                claim.name_any(),
                ClaimState {
                    ledger_copy: read_copy(&claim.metadata),
                    ..state
                },
            );
        }
        seen.has_original_service = self
            .services
            .iter()
            .any(|service| original::is_client_service(cluster, service));
        seen.fixtures = self
            .services
            .iter()
            .filter_map(|service| fixture::recognise_service(cluster, seen, service))
            .collect();
        seen.fixtures.extend(
            self.policies
                .iter()
                .filter_map(|found| policy::recognise(cluster, install, found)),
        );
        seen.fixtures.extend(
            self.budgets
                .iter()
                .filter_map(|budget| fixture::recognise_budget(cluster, budget)),
        );
        seen.ledger_drifted = self
            .config_map
            .as_deref()
            .zip(ledger.as_deref())
            .is_some_and(|(found, ledger)| {
                let entries = found
                    .data
                    .iter()
                    .flatten()
                    .filter(|(key, _)| *key != LEDGER_KEY);
                let wanted: render::Labels = render::bootstrap_entries(ledger).collect();
                !entries.eq(&wanted) || !is_marked(&found.metadata, cluster)
            });
        seen.obstacle = self.obstacle(cluster, ledger.is_some());
    }

    fn obstacle(&self, cluster: &EtcdCluster, has_ledger: bool) -> Option<String> {
        let config_map = self.config_map.as_deref();
        let volumes = || {
            self.claims
                .iter()
                .map(|it| &it.metadata)
                .chain(self.pods.iter().map(|it| &it.metadata))
        };
        let mut ledgers = volumes()
            .filter_map(copy_on)
            .chain(config_map.and_then(stored_ledger));
        if !has_ledger && ledgers.any(is_from_later_release) {
            return Some(
                "a later release of the operator has managed this cluster: upgrade the operator"
                    .into(),
            );
        }
        // The garbage collector is taking these, and to adopt some of them would make a cluster of what is left.
        let is_left_over = |object: &&ObjectMeta| {
            let has_former_owner = object
                .owner_references
                .iter()
                .flatten()
                .any(|owner| owner.kind == "EtcdCluster");
            has_former_owner && !render::is_owned(object, cluster)
        };
        let services = self.services.iter().map(|it| &it.metadata);
        if let Some(object) = volumes()
            .chain(services)
            .chain(config_map.map(|it| &it.metadata))
            .find(is_left_over)
        {
            let name = object.name.as_deref().unwrap_or_default();
            return Some(format!(
                "waiting for {name}, which belongs to a deleted cluster of this name, to go"
            ));
        }
        let foreign = config_map.filter(|it| {
            !has_ledger && !render::has_labels(&it.metadata, &render::labels(cluster))
        });
        foreign.map(|it| {
            format!(
                "the ConfigMap {} is not the operator's: remove it, or rename the cluster",
                it.name_any()
            )
        })
    }
}

pub(super) fn is_marked(object: &ObjectMeta, cluster: &EtcdCluster) -> bool {
    render::is_owned(object, cluster) && render::has_labels(object, &render::labels(cluster))
}

fn describe_claim(
    cluster: &EtcdCluster,
    claim: &PersistentVolumeClaim,
    retain: bool,
) -> ClaimState {
    let (spec, status) = (claim.spec.as_ref(), claim.status.as_ref());
    let requested =
        spec.and_then(|spec| spec.resources.as_ref()?.requests.as_ref()?.get("storage"));
    let capacity = status.and_then(|status| status.capacity.as_ref()?.get("storage"));
    ClaimState {
        class: spec.and_then(|spec| spec.storage_class_name.clone()),
        requested_bytes: requested
            .and_then(|amount| quantity::bytes(&amount.0))
            .unwrap_or(0),
        capacity_bytes: capacity.and_then(|amount| quantity::bytes(&amount.0)),
        terminating: claim.metadata.deletion_timestamp.is_some(),
        lost: status.and_then(|status| status.phase.as_deref()) == Some("Lost"),
        marked: render::has_labels(&claim.metadata, &render::labels(cluster))
            && render::is_owned(&claim.metadata, cluster) != retain,
        ..ClaimState::default()
    }
}
