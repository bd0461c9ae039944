//! The writes of a pass over an EtcdRestore.

use anyhow::bail;
use etcd_operator_api::{EtcdRestore, names::FIRST_SEEN_ANNOTATION};
use etcd_operator_runtime::{cache::Cache, queue::Key};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Resource, ResourceExt,
    api::{DynamicObject, Patch, PatchParams},
};
use serde_json::json;

use super::RestoreController;
use crate::{
    decide::{
        model::{State, Step},
        status,
    },
    render::staging,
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
        let labels = staging::labels(restore);
        match (step, pod) {
            (Step::Report(_), _) => Ok(()),
            (Step::Annotate(value), _) => annotate(&self.restores, key, restore, value).await,
            (Step::Stage(order), _) => {
                let render =
                    |name: &str, shape| staging::pod(restore, order, name, &self.install, shape);
                let pod = self.pods.create(key, render).await?;
                self.pods.ensure_secret(key, labels, &pod).await
            }
            (Step::EnsureSecret(_), Some(pod)) => self.pods.ensure_secret(key, labels, pod).await,
            (Step::Restage, Some(pod)) => self.pods.delete(key, pod).await,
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
}

/// Sets the annotation that tells this object from its copies.
pub async fn annotate(
    restores: &Cache<DynamicObject>,
    key: &Key,
    restore: &impl Resource,
    value: &str,
) -> anyhow::Result<()> {
    // The UID cannot change, so this fails on an object that has been created again.
    let patch = json!({"metadata": {
        "uid": restore.uid(),
        "annotations": {FIRST_SEEN_ANNOTATION: value},
    }});
    restores
        .api(&key.namespace)
        .patch(&key.name, &PatchParams::default(), &Patch::Merge(patch))
        .await?;
    Ok(())
}
