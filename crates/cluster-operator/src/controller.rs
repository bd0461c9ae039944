//! The loop: observe, plan, act, report.

use std::time::{Duration, Instant};

use anyhow::anyhow;
use etcd_operator_api::{
    EtcdCluster, EtcdMemberRebuild,
    cluster::EtcdClusterStatus,
    decode::decode,
    names::{CLUSTER_OPERATOR, SCOPE_ANNOTATION},
    rebuild::RebuildPhase,
};
use etcd_operator_runtime::{
    Context,
    cache::Freshness,
    queue::{Key, Next, Queue, Reconciler},
    report::explain,
};
use kube::{ResourceExt, api::DynamicObject};

use crate::{
    act::{Actor, is_passing},
    memory::Memory,
    metrics::Metrics,
    model::{Action, Call, Ledger, Note, Reason, Step, Subject},
    observe::{Observer, Sight, readable},
    original_metrics::OriginalMetrics,
    plan::{RebuildProgress, View, follow_up, plan, rebuild_progress},
    report,
};

const LOOK_SPACING: Duration = Duration::from_millis(45);
/// Short enough that a full database is still found and cleared within a minute.
const LONGEST_ROUND: Duration = Duration::from_secs(45);
const AT_ONCE: Next = Next::After(Duration::ZERO);
/// Keeps the memory, which `Next::Never` would drop.
const UNTIL_EDITED: Next = Next::After(Duration::from_secs(3600));
const IN_A_MOMENT: Next = Next::After(Duration::from_millis(400));

/// The flags of this operator alone.
#[derive(clap::Args)]
#[group(id = "cluster")]
pub struct Options {
    /// This program's own image, which some quorum recoveries run [default: its Pod's]
    #[arg(long)]
    pub image: Option<String>,
    /// Let clusters name cert-manager issuers other than their own namespace's Issuers
    #[arg(long)]
    pub allow_shared_issuers: bool,
}

struct Controller {
    context: Context,
    observer: Observer,
    metrics: Metrics,
    original_metrics: OriginalMetrics,
}

pub async fn run(context: Context, mut options: Options) -> anyhow::Result<()> {
    if options.image.is_none() {
        options.image = context.own_image(CLUSTER_OPERATOR).await?;
    }
    let queue = Queue::default();
    let observer = Observer::start(&context, options, queue.waker()).await;
    let (metrics, original_metrics) = (Metrics::register()?, OriginalMetrics::register()?);
    queue
        .run(Controller {
            context,
            observer,
            metrics,
            original_metrics,
        })
        .await;
    Ok(())
}

impl Reconciler for Controller {
    type Memory = Memory;

    async fn reconcile(&self, key: &Key, memory: &mut Memory) -> anyhow::Result<Next> {
        let started = Instant::now();
        let outcome = self.look_and_act(key, memory).await;
        if memory.edition.is_some() {
            self.original_metrics
                .note_pass(key, started.elapsed(), outcome.as_ref().err());
        }
        outcome
    }
}

impl Controller {
    /// A pass over the caches never writes. If it finds anything to write, a pass over live reads decides afresh.
    async fn look_and_act(&self, key: &Key, memory: &mut Memory) -> anyhow::Result<Next> {
        if !std::mem::take(&mut memory.in_flight)
            && let Some(next) = self.pass(key, memory, Freshness::Cached).await?
        {
            return Ok(next);
        }
        Ok(self
            .pass(key, memory, Freshness::Live)
            .await?
            .unwrap_or(AT_ONCE))
    }

    fn serves(&self, cluster: &DynamicObject) -> bool {
        self.context.selects(cluster)
            && self.context.scope.includes(
                cluster
                    .annotations()
                    .get(SCOPE_ANNOTATION)
                    .map(String::as_str),
            )
    }

    /// `None` if there is something to write and the reads were not live.
    async fn pass(
        &self,
        key: &Key,
        memory: &mut Memory,
        freshness: Freshness,
    ) -> anyhow::Result<Option<Next>> {
        let may_write = freshness == Freshness::Live;
        let object = self.observer.clusters.get(key, freshness).await?;
        let mut object = object.filter(|object| object.metadata.deletion_timestamp.is_none());
        let is_anothers = object.take_if(|object| !self.serves(object)).is_some();
        let edition = object
            .as_ref()
            .map(|object| (object.uid(), object.metadata.generation));
        self.original_metrics
            .note_change(key, &memory.edition, &edition);
        memory.belong_to(edition);
        let Some(object) = object else {
            self.metrics.forget(key);
            return if is_anothers {
                Ok(Some(Next::Never))
            } else {
                self.without_cluster(key, freshness).await
            };
        };
        let cluster: EtcdCluster = match decode(&object) {
            Ok(cluster) => cluster,
            Err(_) if !may_write => return Ok(None),
            Err(error) => {
                return self
                    .context
                    .reporter
                    .undecodable::<EtcdCluster>(&object, &error)
                    .await
                    .map(|()| Some(UNTIL_EDITED));
            }
        };
        let compare_data = memory.is_comparison_due();
        let mut sight = self
            .observer
            .observe(key, &cluster, freshness, compare_data)
            .await?;
        memory.inform(&mut sight.seen);
        if !sight.changes.is_empty()
            && sight.seen.obstacle.is_none()
            && !sight.seen.refused.contains_key(&Subject::Secrets)
        {
            return Ok(if may_write {
                Some(self.change_secrets(&cluster, &sight, memory).await)
            } else {
                None
            });
        }

        memory.secret_writes = 0;
        match plan(&sight.seen) {
            Step::Act { .. } if !may_write => Ok(None),
            Step::Act {
                action,
                then_record,
                note,
                event,
            } => {
                memory.in_flight = true;
                if let Some(note) = &note {
                    self.report(key, &cluster, &sight, note, true).await?;
                }
                if matches!(
                    action,
                    Action::Etcd {
                        call: Call::SetAccounts,
                        ..
                    }
                ) {
                    // A failure may leave them as neither the old spec nor the new one has them.
                    memory.forget_accounts();
                }
                let outcome = self
                    .act(&cluster, &sight, memory, &action, then_record)
                    .await;
                if let (Ok(()), Some((event, note))) = (&outcome, event.zip(note.as_ref())) {
                    self.context
                        .reporter
                        .normal(&cluster, event, &note.message)
                        .await;
                }
                match (outcome, action.subject()) {
                    (Ok(()), _) => {
                        if let Action::Etcd {
                            via,
                            call: Call::SetAccounts,
                        } = &action
                        {
                            memory.note_accounts(&sight.seen, via);
                        }
                        self.tidy_up(&cluster, &mut sight, action).await;
                        Ok(Some(AT_ONCE))
                    }
                    (Err(error), _) if is_passing(&error) => {
                        tracing::debug!("not yet: {}", explain(&error));
                        memory.forget_repeats();
                        Ok(Some(IN_A_MOMENT))
                    }
                    (Err(error), Some(subject)) => {
                        memory.refuse(subject, explain(&error));
                        Ok(Some(AT_ONCE))
                    }
                    (Err(error), None) if matches!(action, Action::Etcd { .. }) => Err(error),
                    (Err(error), None) => {
                        self.report(
                            key,
                            &cluster,
                            &sight,
                            &Reason::Refused.because(explain(&error)),
                            true,
                        )
                        .await?;
                        Err(error)
                    }
                }
            }
            Step::Wait(note) => {
                memory.forget_repeats();
                if compare_data && note.reason != Reason::DataDiverged {
                    memory.schedule_comparison(
                        sight.seen.desired.hash_check_interval,
                        sight.seen.now,
                    );
                }
                let is_reported = self.report(key, &cluster, &sight, &note, may_write).await?;
                let pause = if sight.rebuilds.is_empty() {
                    self.poll_interval(note.reason)
                } else {
                    Duration::from_secs(1)
                };
                Ok(is_reported.then_some(Next::After(pause)))
            }
        }
    }

    /// In a large fleet, clusters at rest are looked at less often. Watches still report a Pod's failure at once.
    fn poll_interval(&self, reason: Reason) -> Duration {
        let round = LOOK_SPACING
            .saturating_mul(self.observer.clusters.count() as u32)
            .min(LONGEST_ROUND);
        reason.poll_interval().max(if reason.is_at_rest() {
            round
        } else {
            Duration::ZERO
        })
    }

    fn actor<'a>(&'a self, cluster: &'a EtcdCluster, sight: &'a Sight) -> Actor<'a> {
        Actor {
            client: &self.context.client,
            install: &self.observer.install,
            cluster,
            sight,
        }
    }

    async fn change_secrets(
        &self,
        cluster: &EtcdCluster,
        sight: &Sight,
        memory: &mut Memory,
    ) -> Next {
        memory.in_flight = true;
        match self.actor(cluster, sight).change_secrets().await {
            Ok(()) if memory.are_secret_writes_futile() => {
                memory.refuse(
                    Subject::Secrets,
                    "a write to a Secret keeps being undone: is another controller changing it?"
                        .into(),
                );
            }
            Ok(()) => {}
            Err(error) if is_passing(&error) && !memory.are_secret_writes_futile() => {
                return IN_A_MOMENT;
            }
            Err(error) => memory.refuse(Subject::Secrets, explain(&error)),
        }
        AT_ONCE
    }

    async fn act(
        &self,
        cluster: &EtcdCluster,
        sight: &Sight,
        memory: &mut Memory,
        action: &Action,
        then: Option<Box<Ledger>>,
    ) -> anyhow::Result<()> {
        if memory.is_futile(action) {
            return Err(anyhow!(
                "{action:?} keeps being undone: is a webhook or another controller changing the object?"
            ));
        }
        let actor = self.actor(cluster, sight);
        actor.perform(action).await?;
        match then {
            Some(ledger) => actor.record(&ledger).await,
            None => Ok(()),
        }
    }

    /// A write that fails here comes up again in the next pass, which reports it.
    async fn tidy_up(&self, cluster: &EtcdCluster, sight: &mut Sight, mut done: Action) {
        while let Some(action) = follow_up(&mut sight.seen, &done)
            && self.actor(cluster, sight).perform(&action).await.is_ok()
        {
            done = action;
        }
    }

    /// Returns whether every status is now current.
    async fn report(
        &self,
        key: &Key,
        cluster: &EtcdCluster,
        sight: &Sight,
        note: &Note,
        may_write: bool,
    ) -> anyhow::Result<bool> {
        let (reporter, view) = (&self.context.reporter, View::new(&sight.seen));
        let no_status = EtcdClusterStatus::default();
        let previous = cluster.status.as_ref().unwrap_or(&no_status);
        let status = report::cluster::status(&view, note, &sight.security, previous);
        self.metrics.set(key, &view, &status);
        if status != *previous {
            if !may_write {
                return Ok(false);
            }
            reporter.status(cluster, &status).await?;
            if note.reason.is_warning() && status.reason != previous.reason {
                self.original_metrics.note_warning(note.reason);
                reporter
                    .warning(cluster, &note.reason.to_string(), &note.message)
                    .await;
            }
        }
        for (rebuild, request) in sight.rebuilds.iter().zip(&sight.seen.rebuilds) {
            if !self
                .report_rebuild(rebuild, rebuild_progress(&view, request), may_write)
                .await?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn report_rebuild(
        &self,
        rebuild: &EtcdMemberRebuild,
        progress: RebuildProgress,
        may_write: bool,
    ) -> anyhow::Result<bool> {
        let Some(status) = report::rebuild::change(rebuild, progress, jiff::Timestamp::now())
        else {
            return Ok(true);
        };
        if may_write {
            self.context.reporter.status(rebuild, &status).await?;
            if status.phase == Some(RebuildPhase::Failed) {
                self.context
                    .reporter
                    .warning(rebuild, "Failed", &status.message)
                    .await;
            }
        }
        Ok(may_write)
    }

    /// The garbage collector removes a deleted cluster's objects, so all that is left is to fail its rebuilds.
    async fn without_cluster(
        &self,
        key: &Key,
        freshness: Freshness,
    ) -> anyhow::Result<Option<Next>> {
        let rebuilds: Vec<EtcdMemberRebuild> =
            readable(&self.observer.rebuilds, key, freshness).await?;
        for rebuild in rebuilds.iter().filter(|rebuild| !rebuild.is_finished()) {
            let message = format!("there is no EtcdCluster {} in this namespace", key.name);
            let progress = RebuildProgress {
                phase: RebuildPhase::Failed,
                message,
                new_member: None,
            };
            if !self
                .report_rebuild(rebuild, progress, freshness == Freshness::Live)
                .await?
            {
                return Ok(None);
            }
        }
        Ok(Some(Next::Never))
    }
}
