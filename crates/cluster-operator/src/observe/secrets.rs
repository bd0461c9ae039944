//! Reads a cluster's Secrets and Certificates. Only the Secrets that the operator made are cached.

use std::{collections::BTreeMap, sync::Arc};

use etcd_operator_api::EtcdCluster;
use etcd_operator_runtime::{
    cache::{Freshness, is_object_name},
    queue::Key,
};
use futures::future::try_join_all;
use k8s_openapi::api::core::v1::Secret;
use kube::{
    Api, ResourceExt,
    api::{DynamicObject, ListParams},
};

use super::Observer;
use crate::{
    model::{Observation, Reason},
    render::{self, secret},
    security::{self, Entries, Inputs, Outcome},
};

/// A write to a Secret or a Certificate, with the object that it replaces.
pub enum Change {
    PutSecret(Box<Secret>),
    DeleteSecret(Arc<Secret>),
    PutCertificate {
        wanted: Box<DynamicObject>,
        exists: bool,
    },
    DeleteCertificate(Box<DynamicObject>),
}

fn entries(secret: &Secret) -> (String, Entries) {
    (
        secret.name_any(),
        secret
            .data
            .iter()
            .flatten()
            .map(|(key, value)| (key.clone(), value.0.clone()))
            .collect(),
    )
}

impl Observer {
    /// Completes `seen.desired` with what the Secrets call for.
    pub(super) async fn read_secrets(
        &self,
        key: &Key,
        cluster: &EtcdCluster,
        freshness: Freshness,
        seen: &mut Observation,
    ) -> kube::Result<(Outcome, Vec<Change>)> {
        let is_secured = cluster.spec.tls.is_some()
            || cluster.spec.auth.is_some()
            || seen.pods.values().any(|pod| !pod.security.is_off())
            || seen
                .ledger
                .iter()
                .flat_map(|it| it.settings.values())
                .any(|it| !it.security.is_off());
        if !is_secured {
            return Ok(Default::default());
        }
        let (api, names) = (
            self.secrets.api(&key.namespace),
            security::given_secrets(cluster),
        );
        let given = try_join_all(
            names
                .iter()
                .filter(|name| is_object_name(name))
                .map(|name| api.get_opt(name)),
        );
        let (found, given) = tokio::try_join!(self.secrets.list(key, freshness), given)?;
        let (own, given) = (
            found.iter().map(|it| entries(it)).collect(),
            given.iter().flatten().map(entries).collect(),
        );
        let mut outcome = security::settle(&Inputs {
            cluster,
            seen,
            own: &own,
            given: &given,
            install: &self.install,
        });

        let mut changes = Vec::new();
        let is_left_over = |(name, next): &(String, Option<Entries>)| {
            next.is_none() && security::is_issued(&key.name, name)
        };
        // Before the Secrets, or cert-manager would fill a deleted one again.
        if (!outcome.certificates.is_empty() || outcome.writes.iter().any(is_left_over))
            && !seen.desired.paused
        {
            changes = self.certificate_changes(key, cluster, &mut outcome).await?;
        }
        changes.extend(secret_changes(cluster, seen, &found, own, &mut outcome));
        Arc::make_mut(&mut seen.desired)
            .protect(outcome.security.clone(), outcome.protection.clone());
        Ok((outcome, changes))
    }

    async fn certificate_changes(
        &self,
        key: &Key,
        cluster: &EtcdCluster,
        outcome: &mut Outcome,
    ) -> kube::Result<Vec<Change>> {
        let api = Api::<DynamicObject>::namespaced_with(
            self.client.clone(),
            &key.namespace,
            &secret::certificate_kind(),
        );
        let selector = format!(
            "{},{}={}",
            secret::SELECTOR,
            etcd_operator_api::names::CLUSTER_LABEL,
            key.name
        );
        let found = match api.list(&ListParams::default().labels(&selector)).await {
            Err(kube::Error::Api(refusal)) if refusal.code == 404 => {
                if !outcome.certificates.is_empty() {
                    let message = "spec.TLS.certManager needs cert-manager, which is not installed";
                    outcome.protection.hold = Some(Reason::WaitingForSecret.because(message));
                }
                return Ok(vec![]);
            }
            found => found?.items,
        };
        let puts = outcome.certificates.iter().filter_map(|(name, spec)| {
            let (wanted, found) = (
                secret::certificate(cluster, name, spec),
                found.iter().find(|it| it.name_any() == *name),
            );
            let is_current = found.is_some_and(|it| {
                render::is_owned(&it.metadata, cluster)
                    && render::has_digest_of(&it.metadata, &wanted.metadata)
            });
            (!is_current).then(|| Change::PutCertificate {
                wanted: Box::new(wanted),
                exists: found.is_some(),
            })
        });
        let unwanted = found
            .iter()
            .filter(|it| !outcome.certificates.contains_key(&it.name_any()));
        Ok(puts
            .chain(unwanted.map(|it| Change::DeleteCertificate(Box::new(it.clone()))))
            .collect())
    }
}

fn secret_changes(
    cluster: &EtcdCluster,
    seen: &Observation,
    found: &[Arc<Secret>],
    mut own: BTreeMap<String, Entries>,
    outcome: &mut Outcome,
) -> Vec<Change> {
    let (retain, find) = (seen.desired.retain, |name: &str| {
        found.iter().find(|it| it.name_any() == name)
    });
    let mut writes = std::mem::take(&mut outcome.writes);
    let misowned = found
        .iter()
        .filter(|it| render::is_owned(&it.metadata, cluster) == retain)
        .map(|it| it.name_any());
    let misowned: Vec<_> = misowned
        .filter(|name| writes.iter().all(|(other, _)| other != name))
        .collect();
    writes.extend(
        misowned
            .into_iter()
            .map(|name| (name.clone(), own.remove(&name))),
    );
    let change = |(name, entries): (String, Option<Entries>)| match entries {
        Some(entries) => Some(Change::PutSecret(Box::new(secret::secret(
            cluster,
            &name,
            entries,
            find(&name).map(Arc::as_ref),
            retain,
        )))),
        None => find(&name).cloned().map(Change::DeleteSecret),
    };
    writes.into_iter().filter_map(change).collect()
}
