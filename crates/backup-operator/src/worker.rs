//! The task that works on one version of one EtcdBackup, for as long as this replica has it.

use std::{sync::Arc, time::Duration};

use etcd_operator_api::{EtcdBackup, reason::BackupEvent};
use etcd_operator_backup::{Job, Signals, Stop, refused_status};
use etcd_operator_runtime::queue::Key;
use jiff::Timestamp;
use tokio::{
    sync::{Mutex, watch},
    task::JoinHandle,
};
use tracing::Instrument;

use crate::{replica::Replica, surroundings::Surroundings, volume};

/// How long a worker that must stop may take to store the changes that it has received.
const LAST_FLUSH: Duration = Duration::from_secs(3);
const REPORT_AGAIN_AFTER: Duration = Duration::from_secs(5);

/// The controller's hold on a worker. Dropping it ends the worker at once.
pub struct Handle {
    task: JoinHandle<()>,
    signals: watch::Sender<Signals>,
    /// Held by the worker while it takes a snapshot.
    uploading: Arc<Mutex<()>>,
}

impl Handle {
    /// Spawns the worker. This replica must have the backup's Lease.
    pub fn start(replica: Arc<Replica>, key: Key, backup: EtcdBackup, signals: Signals) -> Self {
        let (sender, receiver) = watch::channel(signals);
        let uploading = Arc::new(Mutex::new(()));
        let work = work(replica, key, backup, receiver, uploading.clone());
        Self {
            task: tokio::spawn(work.in_current_span()),
            signals: sender,
            uploading,
        }
    }

    /// Wakes the worker only if the signals differ from those that it has.
    pub fn tell(&self, new: Signals) {
        self.signals.send_if_modified(|signals| {
            let has_changed = *signals != new;
            *signals = new;
            has_changed
        });
    }

    /// Whether the worker has finished its work, or has panicked.
    pub fn has_ended(&self) -> bool {
        self.task.is_finished()
    }

    /// Returns once the worker can write nothing more.
    pub async fn stop(mut self, stop: Stop) {
        self.signals.send_modify(|signals| signals.stop = stop);
        // The time for the last flush begins once the upload has ended.
        let _no_upload = if stop == Stop::AfterUpload {
            Some(self.uploading.clone().lock_owned().await)
        } else {
            None
        };
        let ended_in_time = tokio::time::timeout(LAST_FLUSH, &mut self.task).await;
        if ended_in_time.is_err() {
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

async fn work(
    replica: Arc<Replica>,
    key: Key,
    backup: EtcdBackup,
    mut signals: watch::Receiver<Signals>,
    uploading: Arc<Mutex<()>>,
) {
    let _exported = replica.metrics.hold(&key);
    // One that only lists its path is no backup to raise alerts about.
    if backup.has_source()
        && let Some(status) = &backup.status
    {
        replica.metrics.set(&key, status);
    }
    let job = match allowed_job(&replica, &backup) {
        Ok(job) => job,
        Err(why) => {
            refuse(&replica, &key, &backup, &why).await;
            // A worker that ended would be started again.
            drop(signals.wait_for(|signals| signals.stop != Stop::No).await);
            return;
        }
    };
    let first_signals = signals.borrow_and_update().clone();
    let watched_signals = signals.clone();
    let world = Surroundings::new(
        replica.clone(),
        key.clone(),
        backup,
        job,
        signals,
        uploading,
    );
    etcd_operator_backup::run(&world, world.backup(), world.job(), first_signals).await;

    // Nobody has asked it to stop, so the backup has finished.
    if watched_signals.borrow().stop == Stop::No && world.job().location.claim().is_some() {
        volume::release(&replica, world.backup()).await;
    }
}

/// Fails for a spec that cannot work, or names an endpoint that this install does not allow.
fn allowed_job(replica: &Replica, backup: &EtcdBackup) -> Result<Job, String> {
    let job = Job::of(backup)?;
    let endpoint = job.location.endpoint();
    match replica
        .stores
        .allowed_endpoints()
        .check(endpoint.as_deref())
    {
        Ok(()) => Ok(job),
        Err(refusal) => Err(refusal.to_string()),
    }
}

/// Says why in status and in an Event, unless status says so already.
async fn refuse(replica: &Replica, key: &Key, backup: &EtcdBackup, why: &str) {
    let status = refused_status(backup, why, Timestamp::now());
    replica.metrics.set(key, &status);
    if backup.status.as_ref() == Some(&status) {
        return;
    }
    let reporter = &replica.context.reporter;
    while let Err(error) = reporter.status(backup, &status).await {
        tracing::warn!("cannot write the status: {error:#}");
        tokio::time::sleep(REPORT_AGAIN_AFTER).await;
    }
    let reason = BackupEvent::InvalidSpec.as_str();
    reporter.warning(backup, reason, why).await;
}
