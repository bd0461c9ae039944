//! All the work on one version of one EtcdBackup, for as long as this replica has it.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use etcd_operator_api::{EtcdBackup, EtcdRestore, backup::DrillResult, names, restore::RestorePhase};
use etcd_operator_runtime::{Context, Predecessor, Roster, queue::Key};
use etcd_operator_store::{Ambient, Gap, Manifest, Position};
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, ResourceExt};
use tokio::{
    sync::{Mutex, Semaphore, watch},
    task::JoinHandle,
};
use tracing::Instrument;

use crate::{
    metrics::Metrics,
    plan::Job,
    report::{Activity, Report},
};

const STATUS_EVERY: Duration = Duration::from_secs(10);
/// How long a worker that must stop may take to store the changes that it has received.
const LAST_FLUSH: Duration = Duration::from_secs(3);

/// What all of a replica's workers share.
pub struct Replica {
    pub context: Context,
    pub roster: Roster,
    pub predecessor: Predecessor,
    pub ambient: Ambient,
    pub slots: Semaphore,
    pub paths: Mutex<HashMap<String, Weak<Mutex<()>>>>,
    pub metrics: Metrics,
}

/// What can change without an edit of the spec.
#[derive(Clone, Default, PartialEq)]
pub struct Signals {
    pub request: Option<String>,
    pub is_being_restored: bool,
    drill: Option<DrillResult>,
}

/// The log that snapshots now belong to.
#[derive(Clone, PartialEq)]
pub struct Log {
    pub name: String,
    pub cluster_id: u64,
    pub gap: Option<Gap>,
    /// It wants a snapshot of its own, at this revision or later.
    pub wants_snapshot_at: i64,
}

/// What the log and the snapshots tell each other, and status.
#[derive(Default)]
pub struct Progress {
    /// The log's name, its earliest snapshot, and the revision of its latest.
    pub based: Option<(String, Position, i64)>,
    pub logged: Option<(String, Position)>,
    /// The last snapshot that this worker stored.
    pub stored: Option<Manifest>,
    /// Its key, until the pruning that follows it has been done.
    pub unpruned: Option<String>,
}

pub struct Worker {
    pub replica: Arc<Replica>,
    pub key: Key,
    pub backup: EtcdBackup,
    pub job: Job,
    pub secrets: Api<Secret>,
    pub report: Report,
    pub signals: watch::Receiver<Signals>,
    pub stop: watch::Receiver<bool>,
    /// `None` until the log has been tried once, and `Some(None)` while there is none.
    pub log: watch::Sender<Option<Option<Log>>>,
    pub progress: watch::Sender<Progress>,
    /// Held while a snapshot is taken.
    pub busy: Arc<Mutex<()>>,
}

/// Dropping it ends the worker at once.
pub struct Handle {
    task: JoinHandle<()>,
    signals: watch::Sender<Signals>,
    stop: watch::Sender<bool>,
    busy: Arc<Mutex<()>>,
}

impl Signals {
    pub fn of(backup: &EtcdBackup, restores: Vec<EtcdRestore>) -> Self {
        let phase = |restore: &EtcdRestore| restore.status.as_ref().and_then(|status| status.phase);
        let drill = restores.iter().find(|restore| restore.name_any() == names::drill(&backup.name_any()));
        Self {
            request: backup.request().cloned(),
            is_being_restored: restores.iter().any(|restore| phase(restore) == Some(RestorePhase::Staging)),
            drill: drill.and_then(drill_result),
        }
    }
}

fn drill_result(restore: &EtcdRestore) -> Option<DrillResult> {
    let status = restore.status.as_ref()?;
    let ended: jiff::Timestamp = status.ended_at.as_ref()?.parse().ok()?;
    Some(DrillResult {
        result: if status.phase == Some(RestorePhase::Succeeded) { "Passed" } else { "Failed" }.into(),
        message: status.conditions.first()?.message.clone()?,
        time: ended.to_string(),
        duration_in_second: ended.duration_since(restore.creation_timestamp()?.0).as_secs().max(0),
    })
}

impl Handle {
    pub fn start(replica: Arc<Replica>, key: Key, backup: EtcdBackup, signals: Signals) -> Self {
        let (signals, stop, busy) =
            (watch::Sender::new(signals), watch::Sender::new(false), Arc::<Mutex<()>>::default());
        let (report, secrets) = (
            Report::new(replica.clone(), key.clone(), &backup),
            Api::namespaced(replica.context.client.clone(), &key.namespace),
        );
        let (told, stopped, held) = (signals.subscribe(), stop.subscribe(), busy.clone());
        let work = async move {
            match Job::of(&backup) {
                Ok(job) => {
                    let (log, progress) =
                        (watch::Sender::new(job.log.is_none().then_some(None)), watch::Sender::default());
                    Worker {
                        replica,
                        key,
                        backup,
                        job,
                        secrets,
                        report,
                        signals: told,
                        stop: stopped,
                        log,
                        progress,
                        busy: held,
                    }
                    .run()
                    .await;
                }
                Err(why) => {
                    report.set(Activity::Refused(why)).await;
                    drop(stopped.clone().changed().await);
                }
            }
        };
        Self { task: tokio::spawn(work.in_current_span()), signals, stop, busy }
    }

    pub fn tell(&self, now: Signals) {
        self.signals.send_if_modified(|signals| std::mem::replace(signals, now.clone()) != now);
    }

    pub fn has_ended(&self) -> bool {
        self.task.is_finished()
    }

    /// Returns once it can write nothing more.
    pub async fn stop(mut self, after_snapshot: bool) {
        let _idle = if after_snapshot { Some(self.busy.clone().lock_owned().await) } else { None };
        self.stop.send_replace(true);
        if tokio::time::timeout(LAST_FLUSH, &mut self.task).await.is_err() {
            self.task.abort();
            drop((&mut self.task).await);
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Worker {
    async fn run(self) {
        let snapshots = async {
            self.take_snapshots().await;
            // A backup that runs once is done, unless it has drills to report.
            if self.backup.spec.drill.is_some() {
                self.stopped().await;
            }
        };
        let work = async { tokio::join!(Box::pin(snapshots), Box::pin(self.keep_log())) };
        tokio::select! { _ = work => {}, () = self.keep_status() => {} }
    }

    pub async fn stopped(&self) {
        // An error means that the handle is gone, which ends the task anyway.
        drop(self.stop.clone().wait_for(|stop| *stop).await.map(drop));
    }

    /// `None` if the worker must stop first.
    pub async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! { biased; () = self.stopped() => None, done = work => Some(done) }
    }

    async fn keep_status(&self) {
        let mut signals = self.signals.clone();
        loop {
            let drill = signals.borrow_and_update().drill.clone();
            self.report.note_drill(drill).await;
            self.report_progress().await;
            tokio::select! { Ok(()) = signals.changed() => {}, () = tokio::time::sleep(STATUS_EVERY) => {} }
        }
    }

    pub async fn report_progress(&self) {
        let range = {
            let Progress { based, logged, .. } = &*self.progress.borrow();
            let both = based.as_ref().zip(logged.as_ref()).filter(|((one, ..), (other, _))| one == other);
            both.map(|((_, from, _), (_, to))| (*from, to.max(*from)))
        };
        self.report.note_recoverable(range).await;
    }
}
