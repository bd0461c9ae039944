//! One pass over an EtcdRestore. An unfinished one is rare and brief, so it is read live, and
//! polled.

use std::sync::Arc;

use etcd_operator_api::{EtcdRestore, decode::decode};
use etcd_operator_runtime::{
    cache::Freshness,
    queue::{Key, Next, Reconciler},
    report::explain,
};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;

use super::{RestoreController, perform::annotate};
use crate::decide::{
    after::{self, Retry},
    first_seen,
    model::State,
    plan::{is_finished, plan},
    progress,
};

/// A restore that has not finished, or that has staging Pods left to delete.
struct Work {
    restore: EtcdRestore,
    pods: Vec<Arc<Pod>>,
}

impl Reconciler for RestoreController {
    type Memory = ();

    async fn reconcile(&self, key: &Key, _: &mut ()) -> anyhow::Result<Next> {
        if self.triage(key, Freshness::Cached).await?.is_none() {
            return Ok(Next::Never);
        }
        let Some(Work { restore, pods }) = self.triage(key, Freshness::Live).await? else {
            return Ok(Next::Never);
        };

        let is_finished = is_finished(&restore);
        let run = (!is_finished).then(|| restore.run());
        let current_pod = self.pods.keep_one(key, &pods, run).await?;
        if is_finished {
            return Ok(Next::Never);
        }
        self.advance(key, &restore, current_pod).await
    }
}

impl RestoreController {
    /// Finds out whether there is work. Where there is none, it writes what may still be due: the
    /// status of a spec that cannot be decoded, or a finished restore's annotation.
    async fn triage(&self, key: &Key, freshness: Freshness) -> anyhow::Result<Option<Work>> {
        let Some(object) = self.restores.get(key, freshness).await? else {
            return Ok(None);
        };
        // The garbage collector takes a deleted restore's Pod.
        if object.metadata.deletion_timestamp.is_some() || !self.context.selects(&*object) {
            return Ok(None);
        }
        let restore: EtcdRestore = match decode(&object) {
            Ok(restore) => restore,
            Err(error) => {
                let reporter = &self.context.reporter;
                reporter.undecodable::<EtcdRestore>(&object, &error).await?;
                return Ok(None);
            }
        };

        let pods = self.pods.of(key, &restore, freshness).await?;
        if is_finished(&restore) && pods.is_empty() {
            if let Some(value) = first_seen::missing_annotation(&restore) {
                annotate(&self.restores, key, &restore, &value).await?;
            }
            return Ok(None);
        }
        Ok(Some(Work { restore, pods }))
    }

    /// Takes one step, and reports its outcome.
    async fn advance(
        &self,
        key: &Key,
        restore: &EtcdRestore,
        pod: Option<&Pod>,
    ) -> anyhow::Result<Next> {
        match self.take_step(key, restore, pod).await {
            Ok(state) => {
                let follow_up =
                    after::step(restore, pod.map(progress::of), state, Timestamp::now());
                if let Some(state) = follow_up.report {
                    self.report(restore, state).await?;
                }
                Ok(Next::After(follow_up.delay))
            }
            Err(error) => match after::error(restore, explain(&error), Timestamp::now()) {
                Retry::Silently => Err(error),
                Retry::WithBackoff(state) => {
                    self.report(restore, state).await?;
                    Err(error)
                }
                Retry::After(delay, state) => {
                    self.report(restore, state).await?;
                    Ok(Next::After(delay))
                }
            },
        }
    }

    async fn take_step(
        &self,
        key: &Key,
        restore: &EtcdRestore,
        pod: Option<&Pod>,
    ) -> anyhow::Result<State> {
        // coreos/etcd-operator would delete the cluster, and found another.
        let objection = self
            .predecessor
            .objection(Some(&key.namespace), Freshness::Cached)
            .await;
        if pod.is_none()
            && let Some(why) = objection
        {
            return Ok(State::Pending(why));
        }
        let step = plan(&self.observe(key, restore, pod).await?);
        self.perform(key, restore, pod, &step).await?;
        Ok(step.into_state())
    }
}
