//! One pass over an EtcdKeyRestore. An unfinished one is rare and brief, so it is read live, and
//! polled.

use std::{sync::Arc, time::Duration};

use anyhow::Context as _;
use etcd_operator_api::{
    EtcdKeyRestore,
    decode::decode,
    endpoints::AllowedEndpoints,
    key_restore::{EtcdKeyRestoreStatus, KeyRestorePhase},
    names::{STAGING_PORT, http_url},
};
use etcd_operator_runtime::{
    Context,
    cache::{Cache, Freshness, get_custom},
    http,
    queue::{Key, Next, Reconciler},
    report::explain,
};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, DynamicObject, PostParams},
};

use super::{perform::annotate, pods::StagingPods};
use crate::{
    decide::{
        keys::{self, Observation, ObservedPod, Record, Step, status},
        progress::{self, Progress},
    },
    render::{self, install::Install},
};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// For an object that the plugin is about to delete.
const CLEANUP_INTERVAL: Duration = Duration::from_secs(30);
const PROGRESS_TIMEOUT: Duration = Duration::from_millis(500);

/// What the loop over EtcdKeyRestores works with.
pub struct KeyController {
    pub context: Context,
    pub install: Arc<Install>,
    pub allowed_endpoints: AllowedEndpoints,
    pub restores: Arc<Cache<DynamicObject>>,
    pub pods: StagingPods,
}

impl Reconciler for KeyController {
    type Memory = ();

    async fn reconcile(&self, key: &Key, _: &mut ()) -> anyhow::Result<Next> {
        let Some(cached) = self.read(key, Freshness::Cached).await? else {
            return Ok(Next::Never);
        };
        if keys::is_finished(&cached) && !cached.is_browsing() {
            let pods = self.pods.of(key, &cached, Freshness::Cached).await?;
            if pods.is_empty() {
                return Ok(Next::Never);
            }
        }
        let Some(restore) = self.read(key, Freshness::Live).await? else {
            return Ok(Next::Never);
        };
        if keys::is_abandoned(&restore, Timestamp::now()) {
            let restores = self.restores.api(&key.namespace);
            restores.delete(&key.name, &DeleteParams::default()).await?;
            return Ok(Next::Never);
        }

        let is_finished = keys::is_finished(&restore);
        let pods = self.pods.of(key, &restore, Freshness::Live).await?;
        let run = (!is_finished).then(|| restore.run());
        let pod = self.pods.keep_one(key, &pods, run).await?;
        if is_finished {
            return Ok(Next::After(CLEANUP_INTERVAL));
        }
        self.advance(key, &restore, pod).await
    }
}

impl KeyController {
    /// `None` for one that is gone, another install's, or undecodable.
    async fn read(
        &self,
        key: &Key,
        freshness: Freshness,
    ) -> anyhow::Result<Option<EtcdKeyRestore>> {
        let Some(object) = self.restores.get(key, freshness).await? else {
            return Ok(None);
        };
        // The garbage collector takes a deleted restore's Pod.
        if object.metadata.deletion_timestamp.is_some() || !self.context.selects(&*object) {
            return Ok(None);
        }
        match decode(&object) {
            Ok(restore) => Ok(Some(restore)),
            Err(error) => {
                let reporter = &self.context.reporter;
                let report = reporter.undecodable::<EtcdKeyRestore>(&object, &error);
                report.await.map(|()| None)
            }
        }
    }

    /// Takes one step, and reports its outcome.
    async fn advance(
        &self,
        key: &Key,
        restore: &EtcdKeyRestore,
        pod: Option<&Pod>,
    ) -> anyhow::Result<Next> {
        let mut seen = Observation {
            now: Timestamp::now(),
            restore,
            record: None,
            cluster: None,
            backup: None,
            pod: None,
            allowed_endpoints: &self.allowed_endpoints,
        };
        match self.take_step(key, &mut seen, pod).await {
            Ok(step) => match status::after(&seen, step) {
                Some(status) => self.report(restore, status).await?,
                None => return Ok(Next::After(Duration::ZERO)),
            },
            Err(error) => {
                let status = status::underway(&seen, explain(&error));
                self.report(restore, status).await?;
                return Err(error);
            }
        }
        Ok(Next::After(POLL_INTERVAL))
    }

    async fn take_step(
        &self,
        key: &Key,
        seen: &mut Observation<'_>,
        pod: Option<&Pod>,
    ) -> anyhow::Result<Step> {
        let restore = seen.restore;
        let client = &self.context.client;
        let stored_record = self.stored_record(key, restore).await?;
        seen.record = stored_record.as_ref().map(read_record).transpose()?;
        if let Some(pod) = pod {
            seen.pod = Some(observe_pod(pod).await);
        } else {
            let spec = &restore.spec;
            seen.cluster = get_custom(client, &key.namespace, &spec.etcd_cluster.name).await?;
            if let Some(backup) = &spec.backup {
                seen.backup = get_custom(client, &key.namespace, &backup.name).await?;
            }
        }

        let step = keys::plan(seen);
        let labels = render::keys::labels(restore);
        match (&step, pod) {
            (Step::Annotate(value), _) => annotate(&self.restores, key, restore, value).await?,
            (Step::Record(record), _) => self.store(key, restore, record, stored_record).await?,
            (Step::Start(job), _) => {
                let render =
                    |name: &str, shape| render::keys::pod(restore, job, name, &self.install, shape);
                let pod = self.pods.create(key, render).await?;
                self.pods.ensure_secret(key, labels, &pod).await?;
            }
            (Step::EnsureSecret(_), Some(pod)) => self.pods.ensure_secret(key, labels, pod).await?,
            (Step::DeletePod, Some(pod)) => self.pods.delete(key, pod).await?,
            _ => {}
        }
        Ok(step)
    }

    fn config_maps(&self, key: &Key) -> Api<ConfigMap> {
        Api::namespaced(self.context.client.clone(), &key.namespace)
    }

    async fn stored_record(
        &self,
        key: &Key,
        restore: &EtcdKeyRestore,
    ) -> kube::Result<Option<ConfigMap>> {
        if restore.is_dry_run() {
            return Ok(None);
        }
        let name = render::keys::record_name(restore);
        self.config_maps(key).get_opt(&name).await
    }

    /// Fails if the record has changed since it was read.
    async fn store(
        &self,
        key: &Key,
        restore: &EtcdKeyRestore,
        record: &Record,
        stored: Option<ConfigMap>,
    ) -> kube::Result<()> {
        let rendered = render::keys::record(restore, record);
        let config_maps = self.config_maps(key);
        let params = PostParams::default();
        let Some(mut stored) = stored else {
            return config_maps.create(&params, &rendered).await.map(drop);
        };
        stored.data = rendered.data;
        let name = stored.name_any();
        config_maps.replace(&name, &params, &stored).await.map(drop)
    }

    /// Writes status if it has changed, and publishes an Event at the end.
    async fn report(
        &self,
        restore: &EtcdKeyRestore,
        status: EtcdKeyRestoreStatus,
    ) -> anyhow::Result<()> {
        if restore.status.as_ref() == Some(&status) {
            return Ok(());
        }
        let reporter = &self.context.reporter;
        reporter.status(restore, &status).await?;

        let ready = &status.conditions[0];
        let reason = ready.reason.as_deref().unwrap_or_default();
        let message = ready.message.as_deref().unwrap_or_default();
        match status.phase {
            Some(KeyRestorePhase::Failed) => reporter.warning(restore, reason, message).await,
            Some(KeyRestorePhase::Succeeded) => reporter.normal(restore, reason, message).await,
            _ => {}
        }
        Ok(())
    }
}

fn read_record(config_map: &ConfigMap) -> anyhow::Result<Record> {
    render::keys::record_in(config_map).with_context(|| {
        let name = config_map.name_any();
        format!("the ConfigMap {name} holds no record. To start anew, change spec.attempt")
    })
}

async fn observe_pod(pod: &Pod) -> ObservedPod {
    let progress = progress::of(pod);
    let mut activity = None;
    if let Progress::Running(ip) = progress {
        let url = format!("{}/progress", http_url(ip, STAGING_PORT));
        activity = http::get_text(&url, PROGRESS_TIMEOUT).await.ok();
    }
    ObservedPod {
        name: pod.name_any(),
        progress,
        activity,
        report: progress::report_of(pod),
    }
}
