//! The loop over EtcdRestores. An unfinished one is rare and brief, so it is read live, and polled.

use std::{sync::Arc, time::Duration};

use anyhow::Context as _;
use etcd_operator_api::{
    EtcdBackup, EtcdRestore,
    decode::decode,
    endpoints::AllowedEndpoints,
    names::{FIRST_SEEN_ANNOTATION, RESTORE_LABEL, RESTORE_OPERATOR, STAGING_PORT, http_url},
    restore::RestorePhase,
};
use etcd_operator_runtime::{
    Context, Predecessor, StoreOptions,
    cache::{Cache, Freshness, Grouping, get_custom},
    http,
    queue::{Key, Next, Queue, Reconciler},
    report::explain,
};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::{
    Api, ResourceExt,
    api::{DynamicObject, Patch},
};
use prometheus::{IntCounterVec, register_int_counter_vec};

use crate::{
    drill::{self, Drills},
    moment,
    plan::{Observation, State, Step, is_finished, plan},
    progress::{self, Progress},
    report,
    staging::{self, Install, RUN_ANNOTATION, SELECTOR},
};

/// While the proof may come at any moment. Watches report what the Pod does before that.
const PROVING: Next = Next::After(Duration::from_millis(300));
const WAITING: Next = Next::After(Duration::from_secs(1));
const AFTER_REFUSAL: Next = Next::After(Duration::from_secs(3));

struct Controller {
    context: Context,
    install: Install,
    stores: StoreOptions,
    allowed_endpoints: AllowedEndpoints,
    predecessor: Predecessor,
    restores: Arc<Cache<DynamicObject>>,
    pods: Arc<Cache<Pod>>,
    ended: IntCounterVec,
}

/// Runs with any store allowed, and the public CAs alone.
pub async fn run(context: Context, image: Option<String>) -> anyhow::Result<()> {
    run_with(context, image, StoreOptions::default()).await
}

/// Serves restores and drills. `image` is this program's own, by default its Pod's.
pub async fn run_with(
    context: Context,
    image: Option<String>,
    stores: StoreOptions,
) -> anyhow::Result<()> {
    let own_image = if image.is_some() {
        image
    } else {
        context.own_image(RESTORE_OPERATOR).await?
    };
    let own_image = own_image.context("outside a Pod, give --image")?;
    let install = Install::from_environment(own_image, stores.ca_bundle()?.is_some());
    let allowed_endpoints = stores.allowed_endpoints();
    let predecessor = Predecessor::watch(&context, RESTORE_OPERATOR).await;
    let (queue, drill_queue) = (Queue::default(), Queue::default());
    let (backups, restores, pods) = tokio::join!(
        Cache::custom::<EtcdBackup>(&context, drill_queue.waker(), Grouping::OwnName),
        Cache::custom::<EtcdRestore>(&context, queue.waker(), Grouping::OwnName),
        Cache::built_in(
            &context,
            queue.waker(),
            Grouping::Label {
                label: RESTORE_LABEL,
                selector: SELECTOR
            }
        ),
    );
    let ended = register_int_counter_vec!(
        "etcd_operator_restores_total",
        "Restores that ended",
        &["reason"]
    )?;
    let drills = Drills {
        context: context.clone(),
        backups,
        restores: restores.clone(),
    };
    tokio::join!(
        queue.run(Controller {
            context,
            install,
            stores,
            allowed_endpoints,
            predecessor,
            restores,
            pods,
            ended
        }),
        drill_queue.run(drills)
    );
    Ok(())
}

impl Reconciler for Controller {
    type Memory = ();

    async fn reconcile(&self, key: &Key, _: &mut ()) -> anyhow::Result<Next> {
        for freshness in [Freshness::Cached, Freshness::Live] {
            // The garbage collector takes a deleted restore's Pod.
            let object = self.restores.get(key, freshness).await?;
            let Some(object) = object.filter(|it| {
                it.metadata.deletion_timestamp.is_none() && self.context.selects(&**it)
            }) else {
                break;
            };
            let restore: EtcdRestore = match decode(&object) {
                Ok(restore) => restore,
                Err(error) => {
                    return self
                        .context
                        .reporter
                        .undecodable::<EtcdRestore>(&object, &error)
                        .await
                        .map(|()| Next::Never);
                }
            };
            let mut pods = self.pods.list(key, freshness).await?;
            pods.retain(|pod| pod.metadata.deletion_timestamp.is_none() && is_owned(pod, &restore));
            if is_finished(&restore) && pods.is_empty() {
                if let Some(mark) = moment::missing_mark(&restore) {
                    self.mark(key, &restore, mark).await?;
                }
                break;
            }
            if freshness == Freshness::Live {
                return self.advance(key, &restore, &pods).await;
            }
        }
        Ok(Next::Never)
    }
}

fn is_owned(pod: &Pod, restore: &EtcdRestore) -> bool {
    pod.owner_references()
        .iter()
        .any(|owner| Some(&owner.uid) == restore.metadata.uid.as_ref())
}

impl Controller {
    async fn advance(
        &self,
        key: &Key,
        restore: &EtcdRestore,
        pods: &[Arc<Pod>],
    ) -> anyhow::Result<Next> {
        let is_current =
            |pod: &&Arc<Pod>| pod.annotations().get(RUN_ANNOTATION) == Some(&restore.run());
        let current = pods
            .iter()
            .find(is_current)
            .filter(|_| !is_finished(restore));
        for stale in pods
            .iter()
            .filter(|pod| current.is_none_or(|current| !Arc::ptr_eq(current, pod)))
        {
            self.delete(key, stale).await?;
        }
        if is_finished(restore) {
            return Ok(Next::Never);
        }
        let current = current.map(Arc::as_ref);
        let state = async {
            // It would delete the cluster, and found another.
            if let Some(why) = self
                .predecessor
                .objection(Some(&key.namespace), Freshness::Cached)
                .await
                && current.is_none()
            {
                return Ok(State::Pending(why));
            }
            let step = plan(&self.observe(key, restore, current).await?);
            self.act(key, restore, current, step).await
        };
        let is_proving = restore.staged().is_none()
            && matches!(current.map(progress::of), Some(Progress::Running(_)));
        let in_time = |state| drill::enforce_deadlines(restore, state, Timestamp::now());
        match state.await {
            // A restore that was staged under an earlier release keeps its status while it is marked.
            Ok(State::Pending(_))
                if restore.staged().is_some() && moment::missing_mark(restore).is_some() =>
            {
                Ok(WAITING)
            }
            Ok(state) => self
                .report(restore, in_time(state))
                .await
                .map(|()| if is_proving { PROVING } else { WAITING }),
            // Saying so would withdraw the snapshot from a founding.
            Err(error) if restore.staged().is_some() => Err(error),
            // A backoff would let a drill's deadline pass unnoticed.
            Err(error) if restore.is_dry_run() => self
                .report(restore, in_time(State::Pending(explain(&error))))
                .await
                .map(|()| AFTER_REFUSAL),
            Err(error) => self
                .report(restore, State::Pending(explain(&error)))
                .await
                .and(Err(error)),
        }
    }

    async fn observe<'a>(
        &'a self,
        key: &Key,
        restore: &'a EtcdRestore,
        pod: Option<&Pod>,
    ) -> anyhow::Result<Observation<'a>> {
        let (client, spec) = (&self.context.client, &restore.spec);
        let backup = match spec.backup.as_ref().filter(|_| pod.is_none()) {
            Some(backup) => get_custom(client, &key.namespace, &backup.name).await?,
            None => None,
        };
        let pod = pod.map(|pod| (pod.name_any(), progress::of(pod)));
        let (proof, is_cut_off) = match &pod {
            Some((_, Progress::Running(ip))) => {
                match http::get_text(
                    &format!("{}/proof", http_url(*ip, STAGING_PORT)),
                    Duration::from_secs(2),
                )
                .await
                {
                    Ok(json) => (serde_json::from_str(&json).ok(), false),
                    Err(error) => (None, error.is::<tokio::time::error::Elapsed>()),
                }
            }
            _ => (None, false),
        };
        let cluster = get_custom(client, &key.namespace, &spec.etcd_cluster.name).await?;
        Ok(Observation {
            now: Timestamp::now(),
            restore,
            cluster,
            backup,
            pod,
            proof,
            is_cut_off,
            own_image: &self.install.image,
            allowed_endpoints: &self.allowed_endpoints,
        })
    }

    async fn act(
        &self,
        key: &Key,
        restore: &EtcdRestore,
        pod: Option<&Pod>,
        step: Step,
    ) -> anyhow::Result<State> {
        let message = match (step, pod) {
            (Step::Say(state), _) => return Ok(state),
            (Step::Stage(order), _) => {
                // A new name each time, so that a key that is being collected is never taken for the new Pod's.
                let stem = key.name[..key.name.len().min(46)].trim_end_matches(['.', '-']);
                let name = format!("{stem}-staging-{:08x}", fastrand::u32(..));
                let pod = staging::pod(restore, *order, &name, &self.install);
                let pod = match self
                    .pods
                    .api(&key.namespace)
                    .create(&Default::default(), &pod)
                    .await
                {
                    // Without the name, which is new each time, so that status stays as it is while the cause does.
                    Err(kube::Error::Api(refusal)) => {
                        anyhow::bail!(
                            "the staging Pod is refused: {}",
                            refusal.message.replace(&name, &format!("{stem}-staging"))
                        )
                    }
                    created => created?,
                };
                self.give_key(key, restore, &pod).await?;
                "starting the staging Pod".to_owned()
            }
            (Step::GiveKey(state), Some(pod)) => {
                return self.give_key(key, restore, pod).await.map(|()| state);
            }
            (Step::Mark(mark), _) => {
                self.mark(key, restore, mark).await?;
                return Ok(State::Pending(
                    "noting that this restore was asked for".into(),
                ));
            }
            (Step::Restage, Some(pod)) => {
                self.delete(key, pod).await?;
                "the staging Pod was stopped; starting another".to_owned()
            }
            (step, None) => anyhow::bail!("{step:?} needs a staging Pod"),
        };
        Ok(State::Staging(message))
    }

    async fn mark(&self, key: &Key, restore: &EtcdRestore, mark: String) -> anyhow::Result<()> {
        // The UID cannot change, so this fails on an object that has been created again.
        let patch = serde_json::json!({"metadata": {"uid": restore.uid(), "annotations": {FIRST_SEEN_ANNOTATION: mark}}});
        Ok(self
            .restores
            .api(&key.namespace)
            .patch(&key.name, &Default::default(), &Patch::Merge(patch))
            .await
            .map(drop)?)
    }

    async fn give_key(&self, key: &Key, restore: &EtcdRestore, pod: &Pod) -> anyhow::Result<()> {
        let secrets = Api::<Secret>::namespaced(self.context.client.clone(), &key.namespace);
        match secrets
            .create(
                &Default::default(),
                &staging::key(restore, pod, self.stores.ca_bundle()?),
            )
            .await
        {
            Err(kube::Error::Api(refusal)) if refusal.is_already_exists() => Ok(()),
            result => Ok(result.map(drop)?),
        }
    }

    async fn delete(&self, key: &Key, pod: &Pod) -> anyhow::Result<()> {
        Ok(self
            .pods
            .api(&key.namespace)
            .delete(&pod.name_any(), &Default::default())
            .await
            .map(drop)?)
    }

    async fn report(&self, restore: &EtcdRestore, state: State) -> anyhow::Result<()> {
        let (reporter, status) = (
            &self.context.reporter,
            report::status(restore, state, Timestamp::now()),
        );
        let previous = restore.status.clone().unwrap_or_default();
        if status != previous {
            reporter.status(restore, &status).await?;
        }
        let has_ended = matches!(
            status.phase,
            Some(RestorePhase::Succeeded | RestorePhase::Failed)
        );
        if let Some(ready) = status
            .conditions
            .first()
            .filter(|_| has_ended || status.phase != previous.phase)
        {
            let (reason, message) = (
                ready.reason.as_deref().unwrap_or_default(),
                ready.message.as_deref().unwrap_or_default(),
            );
            match status.phase {
                Some(RestorePhase::Failed) => reporter.warning(restore, reason, message).await,
                _ => reporter.normal(restore, reason, message).await,
            }
            if has_ended {
                self.ended.with_label_values(&[reason]).inc();
            }
        }
        Ok(())
    }
}
