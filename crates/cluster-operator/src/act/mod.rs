//! Carries out one action. Every change to an existing object is conditional on it being the one observed.

mod etcd;
mod secrets;

use std::{fmt::Debug, sync::Arc};

use anyhow::{Context, bail};
use etcd_operator_api::{EtcdCluster, names};
use k8s_openapi::{
    NamespaceResourceScope,
    api::core::v1::{ConfigMap, PersistentVolumeClaim, Pod, Service},
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use kube::{
    Api, Resource, ResourceExt,
    api::{DeleteParams, EvictParams, Patch, PatchParams, PostParams, Preconditions},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    model::{Action, Fixture, Ledger, Member, Storage},
    observe::Sight,
    render::{self, ADMITTED_GATE, Install, fixture, policy},
};

const FIELD_MANAGER: &str = "etcd-operator";

trait Kind:
    Resource<DynamicType = (), Scope = NamespaceResourceScope>
    + Clone
    + Debug
    + DeserializeOwned
    + Serialize
{
}
impl<
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope>
        + Clone
        + Debug
        + DeserializeOwned
        + Serialize,
> Kind for K
{
}

pub struct Actor<'a> {
    pub client: &'a kube::Client,
    pub install: &'a Install,
    pub cluster: &'a EtcdCluster,
    pub sight: &'a Sight,
}

impl Actor<'_> {
    pub async fn perform(&self, action: &Action) -> anyhow::Result<()> {
        let (cluster, want, objects) =
            (self.cluster, &self.sight.seen.desired, &self.sight.objects);
        let claim_metadata = |name| {
            anyhow::Ok(render::claim_metadata(
                cluster,
                self.ledger()?,
                name,
                want.retain,
            ))
        };
        match action {
            Action::Record(ledger) => self.record(ledger).await,
            Action::CreateClaim(name) => {
                let Storage::Claim { class, bytes, .. } = &self.member(name)?.storage else {
                    bail!("{name} takes no claim")
                };
                self.create(&render::claim(
                    cluster,
                    claim_metadata(name)?,
                    class.clone(),
                    *bytes,
                ))
                .await
            }
            Action::MarkClaim(name) => {
                self.mark(named(&objects.claims, name)?, claim_metadata(name)?)
                    .await
            }
            Action::ExpandClaim { member, bytes } => {
                let size = json!({"spec": {"resources": {"requests": {"storage": render::quantity(*bytes)}}}});
                self.patch::<PersistentVolumeClaim>(named(&objects.claims, member)?, size)
                    .await
            }
            Action::DeleteClaim(name) => self.delete(named(&objects.claims, name)?).await,
            Action::CreatePod(name) => {
                self.create(&render::pod::pod(
                    cluster,
                    self.install,
                    want,
                    self.ledger()?,
                    self.member(name)?,
                )?)
                .await
            }
            Action::MarkPod(name) => {
                self.mark(
                    named(&objects.pods, name)?,
                    render::pod::marks(cluster, self.ledger()?, self.member(name)?),
                )
                .await
            }
            Action::OpenGate(name) => self.open_gate(named(&objects.pods, name)?).await,
            Action::EvictPod(name) => {
                let evict = EvictParams {
                    delete_options: Some(only(named(&objects.pods, name)?)),
                    ..Default::default()
                };
                Ok(self.api::<Pod>().evict(name, &evict).await.map(drop)?)
            }
            Action::DeletePod(name) => self.delete(named(&objects.pods, name)?).await,
            Action::Apply(Fixture::Budget { min_available }) => {
                self.apply(&fixture::budget(cluster, *min_available)).await
            }
            Action::Apply(which @ (Fixture::MemberPolicy | Fixture::StagingPolicy)) => {
                self.apply(&policy::policy(cluster, self.install, which))
                    .await
            }
            Action::Apply(service) => {
                self.apply(&fixture::service(cluster, &self.sight.seen, service))
                    .await
            }
            Action::Withdraw(which @ (Fixture::MemberPolicy | Fixture::StagingPolicy)) => {
                self.delete(named(&objects.policies, &fixture::name(cluster, which))?)
                    .await
            }
            Action::Withdraw(service) => {
                self.delete::<Service>(named(&objects.services, &fixture::name(cluster, service))?)
                    .await
            }
            Action::Etcd { via, call } => self.call(via, call).await,
        }
    }

    /// Fails if the ConfigMap has changed since it was read, so two operators can never both extend one ledger.
    pub async fn record(&self, ledger: &Ledger) -> anyhow::Result<()> {
        let wanted = render::config_map(self.cluster, ledger);
        let Some(found) = &self.sight.objects.config_map else {
            return self.create(&wanted).await;
        };
        let mut next = ConfigMap {
            data: wanted.data,
            ..ConfigMap::clone(found)
        };
        next.labels_mut()
            .extend(wanted.metadata.labels.into_iter().flatten());
        next.metadata.owner_references = wanted.metadata.owner_references;
        Ok(self
            .api()
            .replace(&next.name_any(), &post(), &next)
            .await
            .map(drop)?)
    }

    async fn apply<K: Kind>(&self, wanted: &K) -> anyhow::Result<()> {
        let (api, name) = (self.api::<K>(), wanted.name_any());
        let found = api.get_metadata_opt(&name).await?;
        if let Some(found) = &found {
            let labelled =
                found.labels().get(names::CLUSTER_LABEL) == self.cluster.metadata.name.as_ref();
            if !labelled && !render::is_owned(&found.metadata, self.cluster) {
                bail!(
                    "the {} {name} is not this cluster's: remove it, or rename the cluster",
                    K::kind(&())
                );
            }
        }
        match api
            .patch(
                &name,
                &PatchParams::apply(FIELD_MANAGER).force(),
                &Patch::Apply(wanted),
            )
            .await
        {
            // Applying leaves a port or a limit that someone added, and that may clash with ours.
            Err(kube::Error::Api(refusal)) if refusal.is_invalid() && found.is_some() => {
                let mut spec = serde_json::to_value(wanted)?["spec"].take();
                spec["maxUnavailable"] = Value::Null;
                Ok(api
                    .patch(&name, &merge(), &Patch::Merge(json!({"spec": spec})))
                    .await
                    .map(drop)?)
            }
            result => Ok(result.map(drop)?),
        }
    }

    async fn mark<K: Kind>(&self, found: &K, marks: ObjectMeta) -> anyhow::Result<()> {
        let others = found
            .owner_references()
            .iter()
            .filter(|owner| Some(&owner.uid) != self.cluster.metadata.uid.as_ref());
        let owners: Vec<_> = others
            .cloned()
            .chain(marks.owner_references.into_iter().flatten())
            .collect();
        let annotations = marks.annotations.unwrap_or_default();
        self.patch(
            found,
            json!({"metadata": {"labels": marks.labels, "annotations": annotations, "ownerReferences": owners}}),
        )
        .await
    }

    async fn open_gate(&self, pod: &Pod) -> anyhow::Result<()> {
        let admitted = json!({"type": ADMITTED_GATE, "status": "True"});
        let open = json!({"metadata": {"uid": pod.uid()}, "status": {"conditions": [admitted]}});
        Ok(self
            .api::<Pod>()
            .patch_status(&pod.name_any(), &merge(), &Patch::Strategic(open))
            .await
            .map(drop)?)
    }

    async fn patch<K: Kind>(&self, found: &K, mut patch: Value) -> anyhow::Result<()> {
        patch["metadata"]["uid"] = json!(found.uid());
        Ok(self
            .api::<K>()
            .patch_metadata(&found.name_any(), &merge(), &Patch::Merge(patch))
            .await
            .map(drop)?)
    }

    async fn create<K: Kind>(&self, object: &K) -> anyhow::Result<()> {
        Ok(self.api().create(&post(), object).await.map(drop)?)
    }

    async fn delete<K: Kind>(&self, found: &K) -> anyhow::Result<()> {
        Ok(self
            .api::<K>()
            .delete(&found.name_any(), &only(found))
            .await
            .map(drop)?)
    }

    fn api<K: Kind>(&self) -> Api<K> {
        Api::namespaced(self.client.clone(), &self.sight.seen.desired.namespace)
    }

    fn ledger(&self) -> anyhow::Result<&Ledger> {
        self.sight
            .seen
            .ledger
            .as_deref()
            .context("there is no ledger")
    }

    fn member(&self, name: &str) -> anyhow::Result<&Member> {
        Ok(self
            .ledger()?
            .member(name)
            .with_context(|| format!("{name} is not in the ledger"))?)
    }
}

/// Whether a failure only means that the world moved on, or that a safety check elsewhere says "not yet".
pub fn is_passing(error: &anyhow::Error) -> bool {
    const TOO_MANY_REQUESTS: u16 = 429;
    match (
        error.downcast_ref::<kube::Error>(),
        error.downcast_ref::<etcd_operator_etcd::Error>(),
    ) {
        (Some(kube::Error::Api(it)), _) => {
            it.is_conflict()
                || it.is_already_exists()
                || it.is_not_found()
                || it.code == TOO_MANY_REQUESTS
        }
        (_, etcd) => matches!(etcd, Some(etcd_operator_etcd::Error::TooEarly(_))),
    }
}

fn named<'a, K: Resource>(objects: &'a [Arc<K>], name: &str) -> anyhow::Result<&'a K> {
    Ok(objects
        .iter()
        .find(|object| object.name_any() == name)
        .with_context(|| format!("{name} was not observed"))?)
}

fn only(object: &impl Resource) -> DeleteParams {
    DeleteParams::default().preconditions(Preconditions {
        uid: object.uid(),
        resource_version: None,
    })
}

fn post() -> PostParams {
    PostParams {
        field_manager: Some(FIELD_MANAGER.into()),
        ..Default::default()
    }
}

fn merge() -> PatchParams {
    PatchParams {
        field_manager: Some(FIELD_MANAGER.into()),
        ..Default::default()
    }
}
