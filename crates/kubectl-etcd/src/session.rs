//! What every command does: read and write custom resources in a namespace, and print a result.

use anyhow::{Context, bail, ensure};
use etcd_operator_api::{EtcdCluster, decode::decode, names};
use kube::{
    Api, Resource, ResourceExt,
    api::{ApiResource, DynamicObject, ListParams, Patch, PatchParams, PostParams},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::output::{self, Format};

/// A kind of object that can be read, written and printed.
pub trait Kind: Resource<DynamicType = ()> + DeserializeOwned + Serialize {}
impl<K: Resource<DynamicType = ()> + DeserializeOwned + Serialize> Kind for K {}

/// A connection to the API server, with the global flags applied.
#[derive(Clone)]
pub struct Session {
    /// For ordinary requests, which `--request-timeout` limits.
    pub client: kube::Client,
    /// For port-forwards, which have no timeout.
    pub tunnel_client: kube::Client,
    /// `--namespace`, or else the context's.
    pub namespace: String,
    /// `--output`. Without it, results are text.
    pub format: Option<Format>,
}

impl Session {
    /// The same session, in the namespace of this object.
    pub fn in_namespace_of(&self, object: &impl Resource) -> Self {
        Self {
            namespace: object.namespace().unwrap_or_default(),
            ..self.clone()
        }
    }

    /// Untyped, so that one object that cannot be decoded does not fail a whole list.
    pub fn api<K: Resource<DynamicType = ()>>(&self) -> Api<DynamicObject> {
        let resource = ApiResource::erase::<K>(&());
        Api::namespaced_with(self.client.clone(), &self.namespace, &resource)
    }

    /// Fails if the object is missing, or cannot be decoded.
    pub async fn get<K: Kind>(&self, name: &str) -> anyhow::Result<K> {
        let Some(object) = self.api::<K>().get_opt(name).await? else {
            let kind = K::kind(&());
            bail!(
                "there is no {kind} {name} in the namespace {}",
                self.namespace
            );
        };
        Ok(decode(&object)?)
    }

    /// Those in the namespace. One that cannot be decoded is named on standard error, and left out.
    pub async fn list<K: Kind>(&self) -> anyhow::Result<Vec<K>> {
        list_decodable(self.api::<K>()).await
    }

    /// The same as [`Self::list`], in every namespace.
    pub async fn list_all_namespaces<K: Kind>(&self) -> anyhow::Result<Vec<K>> {
        let resource = ApiResource::erase::<K>(&());
        list_decodable(Api::all_with(self.client.clone(), &resource)).await
    }

    /// The EtcdCluster that is named, or else the namespace's only one.
    pub async fn cluster(&self, name: Option<&str>) -> anyhow::Result<EtcdCluster> {
        if let Some(name) = name {
            return self.get(name).await;
        }
        let owner = format!("the namespace {}", self.namespace);
        the_only(self.list().await?, &owner, "name one")
    }

    /// Creates an object with the labels that it inherits from a cluster, and tells the user.
    /// Returns its name, which starts with `name_prefix`.
    pub async fn create_for<K: Kind>(
        &self,
        cluster: &EtcdCluster,
        name_prefix: &str,
        spec: Value,
    ) -> anyhow::Result<String> {
        let labels = json!(names::inherited_labels(cluster.labels()));
        let name = self.create::<K>(name_prefix, labels, spec).await?;
        eprintln!("created the {} {name}", K::kind(&()));
        Ok(name)
    }

    /// Creates an object in silence. Returns its name, which starts with `name_prefix`.
    pub async fn create<K: Kind>(
        &self,
        name_prefix: &str,
        labels: Value,
        spec: Value,
    ) -> anyhow::Result<String> {
        let object = serde_json::from_value(json!({
            "apiVersion": K::api_version(&()),
            "kind": K::kind(&()),
            "metadata": {"generateName": format!("{name_prefix}-"), "labels": labels},
            "spec": spec,
        }))?;
        let created = self
            .api::<K>()
            .create(&PostParams::default(), &object)
            .await?;
        Ok(created.name_any())
    }

    /// Applies a JSON merge patch, in which a null removes its field.
    pub async fn patch<K: Kind>(&self, name: &str, patch: Value) -> anyhow::Result<()> {
        let api = self.api::<K>();
        api.patch(name, &PatchParams::default(), &Patch::Merge(patch))
            .await?;
        Ok(())
    }

    /// Prints `data` if `--output` was given, and otherwise `text`.
    pub fn show(&self, data: &impl Serialize, text: String) -> anyhow::Result<()> {
        match self.format {
            Some(format) => output::print(&format.render(data)?),
            None => output::print(&text),
        }
    }
}

async fn list_decodable<K: Kind>(api: Api<DynamicObject>) -> anyhow::Result<Vec<K>> {
    let objects = match api.list(&ListParams::default()).await {
        Ok(objects) => objects,
        Err(kube::Error::Api(refusal)) if refusal.code == 404 => {
            bail!("the etcd operator's CRDs are not installed")
        }
        Err(error) => return Err(error.into()),
    };
    let mut decoded = Vec::new();
    for object in objects {
        match decode(&object) {
            Ok(typed) => decoded.push(typed),
            Err(why) => eprintln!("warning: {}: {why}", object.name_any()),
        }
    }
    Ok(decoded)
}

/// The one object that `owner` has. Where it has several, the error ends with `advice`.
pub fn the_only<K: Kind>(mut objects: Vec<K>, owner: &str, advice: &str) -> anyhow::Result<K> {
    let kind = K::kind(&());
    let names: Vec<_> = objects.iter().map(ResourceExt::name_any).collect();
    ensure!(
        names.len() <= 1,
        "{owner} has several {kind}s ({}): {advice}",
        names.join(", ")
    );
    objects
        .pop()
        .with_context(|| format!("{owner} has no {kind}"))
}
