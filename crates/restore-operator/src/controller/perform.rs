//! The writes of a pass over an EtcdRestore.

use anyhow::bail;
use etcd_operator_api::{EtcdRestore, names::FIRST_SEEN_ANNOTATION};
use etcd_operator_runtime::queue::Key;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, Patch, PatchParams, PostParams},
};
use serde_json::json;

use super::RestoreController;
use crate::{
    decide::{
        model::{Order, State, Step},
        status,
    },
    render::{shape::Shape, staging},
};

impl RestoreController {
    /// Makes the writes that a step calls for. `pod` is the staging Pod of the present run.
    pub(super) async fn perform(
        &self,
        key: &Key,
        restore: &EtcdRestore,
        pod: Option<&Pod>,
        step: &Step,
    ) -> anyhow::Result<()> {
        match (step, pod) {
            (Step::Report(_), _) => Ok(()),
            (Step::Annotate(value), _) => self.annotate(key, restore, value).await,
            (Step::Stage(order), _) => {
                let pod = self.create_pod(key, restore, order).await?;
                self.ensure_secret(key, restore, &pod).await
            }
            (Step::EnsureSecret(_), Some(pod)) => self.ensure_secret(key, restore, pod).await,
            (Step::Restage, Some(pod)) => self.delete_pod(key, pod).await,
            (Step::EnsureSecret(_) | Step::Restage, None) => {
                bail!("there is no staging Pod to render")
            }
        }
    }

    /// Writes status if it has changed, and publishes any Event that goes with it.
    pub(super) async fn report(&self, restore: &EtcdRestore, state: State) -> anyhow::Result<()> {
        let reporter = &self.context.reporter;
        let previous = restore.status.clone().unwrap_or_default();
        let current = status::status(restore, state, Timestamp::now());
        if current != previous {
            reporter.status(restore, &current).await?;
        }

        let Some(event) = status::event(&previous, &current) else {
            return Ok(());
        };
        if event.is_warning {
            reporter.warning(restore, event.reason, event.message).await;
        } else {
            reporter.normal(restore, event.reason, event.message).await;
        }
        if event.is_final {
            self.restores_ended.with_label_values(&[event.reason]).inc();
        }
        Ok(())
    }

    /// Sets the annotation that tells this object from its copies.
    pub(super) async fn annotate(
        &self,
        key: &Key,
        restore: &EtcdRestore,
        value: &str,
    ) -> anyhow::Result<()> {
        // The UID cannot change, so this fails on an object that has been created again.
        let patch = json!({"metadata": {
            "uid": restore.uid(),
            "annotations": {FIRST_SEEN_ANNOTATION: value},
        }});
        let restores = self.restores.api(&key.namespace);
        restores
            .patch(&key.name, &PatchParams::default(), &Patch::Merge(patch))
            .await?;
        Ok(())
    }

    /// The garbage collector then takes its Secret.
    pub(super) async fn delete_pod(&self, key: &Key, pod: &Pod) -> anyhow::Result<()> {
        let pods = self.staging_pods.api(&key.namespace);
        pods.delete(&pod.name_any(), &DeleteParams::default())
            .await?;
        Ok(())
    }

    async fn create_pod(
        &self,
        key: &Key,
        restore: &EtcdRestore,
        order: &Order,
    ) -> anyhow::Result<Pod> {
        // A new name each time, so that a Secret that is being collected is never taken for the new
        // Pod's.
        let prefix = staging::name_prefix(&key.name);
        let name = format!("{prefix}-{:08x}", fastrand::u32(..));
        let pods = self.staging_pods.api(&key.namespace);
        let mut why = String::new();
        for shape in Shape::all() {
            let pod = staging::pod(restore, order, &name, &self.install, shape);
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

    async fn ensure_secret(
        &self,
        key: &Key,
        restore: &EtcdRestore,
        pod: &Pod,
    ) -> anyhow::Result<()> {
        let ca_bundle = self.stores.ca_bundle()?;
        let secret = staging::secret(restore, pod, &age::pq::Identity::generate(), ca_bundle);
        let secrets = Api::<Secret>::namespaced(self.context.client.clone(), &key.namespace);
        match secrets.create(&PostParams::default(), &secret).await {
            Ok(_) => Ok(()),
            Err(kube::Error::Api(refusal)) if refusal.is_already_exists() => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}
