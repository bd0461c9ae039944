//! The kinds of write to the API server. Each change to an existing object is conditional on its
//! being the very one that was read.

use std::fmt::Debug;

use anyhow::bail;
use etcd_operator_api::{EtcdCluster, names::CLUSTER_LABEL};
use etcd_operator_pass::render::metadata;
use k8s_openapi::{NamespaceResourceScope, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use kube::{
    Api, Resource, ResourceExt,
    api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

const FIELD_MANAGER: &str = "etcd-operator";

/// A built-in kind that lives in a namespace.
pub trait Kind:
    Resource<DynamicType = (), Scope = NamespaceResourceScope>
    + Clone
    + Debug
    + DeserializeOwned
    + Serialize
{
}

impl<K> Kind for K where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope>
        + Clone
        + Debug
        + DeserializeOwned
        + Serialize
{
}

/// Writes in one cluster's namespace.
pub struct Writer<'a> {
    pub client: &'a kube::Client,
    pub cluster: &'a EtcdCluster,
}

impl Writer<'_> {
    pub fn namespace(&self) -> &str {
        self.cluster
            .metadata
            .namespace
            .as_deref()
            .unwrap_or_default()
    }

    pub fn api<K: Kind>(&self) -> Api<K> {
        Api::namespaced(self.client.clone(), self.namespace())
    }

    pub async fn create<K: Kind>(&self, object: &K) -> kube::Result<()> {
        self.api().create(&post_params(), object).await?;
        Ok(())
    }

    /// Conditional on the resource version that the object carries.
    pub async fn replace<K: Kind>(&self, object: &K) -> kube::Result<()> {
        let name = object.name_any();
        self.api().replace(&name, &post_params(), object).await?;
        Ok(())
    }

    pub async fn patch<K: Kind>(&self, found: &K, mut patch: Value) -> kube::Result<()> {
        patch["metadata"]["uid"] = json!(found.uid());
        let name = found.name_any();
        let api = self.api::<K>();
        api.patch_metadata(&name, &patch_params(), &Patch::Merge(patch))
            .await?;
        Ok(())
    }

    /// Gives the object these labels, annotations and owners.
    pub async fn mark<K: Kind>(&self, found: &K, marks: ObjectMeta) -> kube::Result<()> {
        let patch = metadata::marking_patch(self.cluster, found.meta(), marks);
        self.patch(found, patch).await
    }

    pub async fn delete<K: Kind>(&self, found: &K) -> kube::Result<()> {
        let name = found.name_any();
        self.api::<K>().delete(&name, &if_same_uid(found)).await?;
        Ok(())
    }

    /// A server-side apply, unless the name is taken by an object that is not this cluster's.
    pub async fn apply<K: Kind>(&self, wanted: &K) -> anyhow::Result<()> {
        let api = self.api::<K>();
        let name = wanted.name_any();
        let found = api.get_metadata_opt(&name).await?;
        if let Some(found) = &found {
            let has_label =
                found.labels().get(CLUSTER_LABEL) == self.cluster.metadata.name.as_ref();
            if !has_label && !metadata::is_owned(&found.metadata, self.cluster) {
                bail!(name_is_taken(&K::kind(&()), &name));
            }
        }
        let force = PatchParams::apply(FIELD_MANAGER).force();
        match api.patch(&name, &force, &Patch::Apply(wanted)).await {
            Ok(_) => Ok(()),
            // Applying leaves a port or a limit that someone added, and that may clash with ours.
            Err(kube::Error::Api(refusal)) if refusal.is_invalid() && found.is_some() => {
                let mut spec = serde_json::to_value(wanted)?["spec"].take();
                spec["maxUnavailable"] = Value::Null;
                let overwrite = Patch::Merge(json!({"spec": spec}));
                api.patch(&name, &patch_params(), &overwrite).await?;
                Ok(())
            }
            Err(error) => Err(error.into()),
        }
    }
}

pub fn name_is_taken(kind: &str, name: &str) -> String {
    format!("the {kind} {name} is not this cluster's: remove it, or rename the cluster")
}

pub fn if_same_uid(object: &impl Resource) -> DeleteParams {
    DeleteParams::default().preconditions(Preconditions {
        uid: object.uid(),
        resource_version: None,
    })
}

pub fn post_params() -> PostParams {
    PostParams {
        field_manager: Some(FIELD_MANAGER.into()),
        ..PostParams::default()
    }
}

pub fn patch_params() -> PatchParams {
    PatchParams {
        field_manager: Some(FIELD_MANAGER.into()),
        ..PatchParams::default()
    }
}
