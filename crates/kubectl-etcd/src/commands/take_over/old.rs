//! Reads the StatefulSet, and the objects around it.

use std::{collections::BTreeMap, fmt::Debug};

use anyhow::Context;
use k8s_openapi::{
    NamespaceResourceScope,
    api::{
        apps::v1::StatefulSet,
        core::v1::{ConfigMap, Container, PodSpec, Secret, Service},
    },
};
use kube::{Api, Resource, ResourceExt, api::ListParams};
use serde::de::DeserializeOwned;

use crate::session::Session;

/// The etcd that is to be taken over, as Kubernetes has it.
#[derive(Default)]
pub struct Old {
    pub set: StatefulSet,
    /// Every one in the namespace.
    pub services: Vec<Service>,
    /// By name, the entries of each in the namespace. A CA's key may be in any.
    pub secrets: BTreeMap<String, Entries>,
    /// By name, those that the etcd container takes variables or files from.
    pub config_maps: BTreeMap<String, Entries>,
}

pub type Entries = BTreeMap<String, Vec<u8>>;

pub fn api<K>(session: &Session) -> Api<K>
where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope>
        + Clone
        + Debug
        + DeserializeOwned,
{
    Api::namespaced(session.client.clone(), &session.namespace)
}

impl Old {
    pub async fn read(session: &Session, name: &str) -> anyhow::Result<Self> {
        let namespace = &session.namespace;
        let set = api::<StatefulSet>(session).get_opt(name).await?;
        let set = set.with_context(|| {
            format!("there is no StatefulSet {name} in the namespace {namespace}")
        })?;
        let all = ListParams::default();
        let mut old = Self {
            set,
            services: api(session).list(&all).await?.items,
            ..Self::default()
        };
        let no_releases = ListParams::default().fields("type!=helm.sh/release.v1");
        for secret in api::<Secret>(session).list(&no_releases).await? {
            let name = secret.name_any();
            let data = secret.data.into_iter().flatten();
            old.secrets
                .insert(name, data.map(|(key, value)| (key, value.0)).collect());
        }
        for config_map in api::<ConfigMap>(session).list(&all).await? {
            let name = config_map.name_any();
            let data = config_map.data.into_iter().flatten();
            old.config_maps
                .insert(name, data.map(|(key, value)| (key, value.into())).collect());
        }
        Ok(old)
    }

    pub fn name(&self) -> String {
        self.set.name_any()
    }

    pub fn namespace(&self) -> String {
        self.set.namespace().unwrap_or_default()
    }

    pub fn replicas(&self) -> i32 {
        self.set
            .spec
            .as_ref()
            .and_then(|spec| spec.replicas)
            .unwrap_or(1)
    }

    /// The number in the first Pod's name.
    pub fn first_ordinal(&self) -> i32 {
        let ordinals = self
            .set
            .spec
            .as_ref()
            .and_then(|spec| spec.ordinals.as_ref());
        ordinals.and_then(|ordinals| ordinals.start).unwrap_or(0)
    }

    /// The headless Service that gives the Pods their names.
    pub fn governing_service(&self) -> &str {
        let spec = self.set.spec.as_ref();
        spec.and_then(|spec| spec.service_name.as_deref())
            .unwrap_or_default()
    }

    pub fn pod_spec(&self) -> anyhow::Result<&PodSpec> {
        let spec = self
            .set
            .spec
            .as_ref()
            .and_then(|spec| spec.template.spec.as_ref());
        spec.context("the StatefulSet has no Pod template")
    }

    pub fn pod_labels(&self) -> BTreeMap<String, String> {
        let template = self
            .set
            .spec
            .as_ref()
            .and_then(|spec| spec.template.metadata.as_ref());
        template
            .and_then(|template| template.labels.clone())
            .unwrap_or_default()
    }

    /// The one that is called etcd, or else whose image is.
    pub fn container(&self) -> anyhow::Result<&Container> {
        let containers = &self.pod_spec()?.containers;
        let runs_etcd = |container: &&Container| {
            container
                .image
                .as_ref()
                .is_some_and(|image| image.contains("etcd"))
        };
        let named = containers.iter().find(|container| container.name == "etcd");
        let found = named.or_else(|| containers.iter().find(runs_etcd));
        found.with_context(|| format!("no container of the StatefulSet {} runs etcd", self.name()))
    }
}
