//! Creates, finds and deletes staging Pods and their Secrets, for both kinds of restore.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::bail;
use etcd_operator_runtime::{
    StoreOptions,
    cache::{Cache, Freshness},
    queue::Key,
};
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::{
    Api, Resource, ResourceExt,
    api::{DeleteParams, PostParams},
};

use crate::render::{shape::Shape, staging};

/// The staging Pods of one kind of restore.
pub struct StagingPods {
    pub client: kube::Client,
    pub stores: StoreOptions,
    /// By the name of their restore.
    pub cache: Arc<Cache<Pod>>,
}

impl StagingPods {
    /// Those that this very object owns, and that are not being deleted.
    pub async fn of(
        &self,
        key: &Key,
        owner: &impl Resource,
        freshness: Freshness,
    ) -> anyhow::Result<Vec<Arc<Pod>>> {
        let owner_uid = owner.uid();
        let is_owned = |pod: &Pod| {
            let mut references = pod.owner_references().iter();
            references.any(|reference| Some(&reference.uid) == owner_uid.as_ref())
        };
        let mut pods = self.cache.list(key, freshness).await?;
        pods.retain(|pod| pod.metadata.deletion_timestamp.is_none() && is_owned(pod));
        Ok(pods)
    }

    /// Deletes all but one that is of this run. A restore that has finished has no run.
    pub async fn keep_one<'a>(
        &self,
        key: &Key,
        pods: &'a [Arc<Pod>],
        run: Option<String>,
    ) -> anyhow::Result<Option<&'a Pod>> {
        let mut kept = None;
        for pod in pods {
            let is_wanted = run.is_some() && staging::run_of(pod) == run.as_ref();
            if is_wanted && kept.is_none() {
                kept = Some(pod.as_ref());
            } else {
                self.delete(key, pod).await?;
            }
        }
        Ok(kept)
    }

    /// The garbage collector then takes its Secret.
    pub async fn delete(&self, key: &Key, pod: &Pod) -> anyhow::Result<()> {
        let pods = self.cache.api(&key.namespace);
        pods.delete(&pod.name_any(), &DeleteParams::default())
            .await?;
        Ok(())
    }

    /// Tries each shape, until the API server takes one. `render` is given the Pod's name.
    pub async fn create(
        &self,
        key: &Key,
        render: impl Fn(&str, Shape) -> Pod,
    ) -> anyhow::Result<Pod> {
        // A new name each time, so that a Secret that is being collected is never taken for the new
        // Pod's.
        let prefix = staging::name_prefix(&key.name);
        let name = format!("{prefix}-{:08x}", fastrand::u32(..));
        let pods = self.cache.api(&key.namespace);
        let mut why = String::new();
        for shape in Shape::all() {
            let pod = render(&name, shape);
            match pods.create(&PostParams::default(), &pod).await {
                Ok(created) => return Ok(created),
                Err(kube::Error::Api(refusal)) if shape.is_like_a_member() => why = refusal.message,
                Err(kube::Error::Api(_)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        // Without the random suffix, so that status stays as it is while the cause does.
        let why = why.replace(&name, &prefix);
        bail!("the staging Pod is refused: {why}")
    }

    pub async fn ensure_secret(
        &self,
        key: &Key,
        labels: BTreeMap<String, String>,
        pod: &Pod,
    ) -> anyhow::Result<()> {
        let ca_bundle = self.stores.ca_bundle()?;
        let secret = staging::secret(labels, pod, &age::pq::Identity::generate(), ca_bundle);
        let secrets = Api::<Secret>::namespaced(self.client.clone(), &key.namespace);
        match secrets.create(&PostParams::default(), &secret).await {
            Ok(_) => Ok(()),
            Err(kube::Error::Api(refusal)) if refusal.is_already_exists() => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}
