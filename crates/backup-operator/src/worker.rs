//! The task that works on one version of one EtcdBackup, for as long as this replica has it.

use std::{sync::Arc, time::Duration};

use etcd_operator_api::{
    EtcdBackup, EtcdRestore,
    backup::DrillResult,
    lineage,
    names::{self, DELETE_LINEAGE_ANNOTATION},
    restore::RestorePhase,
};
use etcd_operator_backup::{Job, Signals, Stop, refused_status};
use etcd_operator_runtime::{Context, Predecessor, Roster, StoreOptions, queue::Key};
use etcd_operator_store::Ambient;
use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;
use tokio::{
    sync::{Mutex, watch},
    task::JoinHandle,
};
use tracing::Instrument;

use crate::{budget::Budget, metrics::Metrics, surroundings::Surroundings};

/// How long a worker that must stop may take to store the changes that it has received.
const LAST_FLUSH: Duration = Duration::from_secs(3);
const REPORT_AGAIN_AFTER: Duration = Duration::from_secs(5);
/// A restore that is stuck for longer no longer holds off pruning. One that is downloading has its pin.
const STAGING_PATIENCE: SignedDuration = SignedDuration::from_hours(1);

/// What all of a replica's workers share.
pub struct Replica {
    pub context: Context,
    pub roster: Roster,
    pub predecessor: Predecessor,
    pub ambient: Ambient,
    pub stores: StoreOptions,
    pub budget: Budget,
    pub metrics: Metrics,
}

/// Dropping it ends the worker at once.
pub struct Handle {
    task: JoinHandle<()>,
    signals: watch::Sender<Signals>,
    /// Held while a snapshot is taken.
    uploading: Arc<Mutex<()>>,
}

/// What a worker is told of its backup, and of the restores that name it.
pub fn signals_of(backup: &EtcdBackup, restores: &[EtcdRestore], now: Timestamp) -> Signals {
    let is_staging = |restore: &EtcdRestore| {
        let Some(status) = restore
            .status
            .as_ref()
            .filter(|status| status.phase == Some(RestorePhase::Staging))
        else {
            return false;
        };
        let edited = status
            .conditions
            .first()
            .and_then(|ready| ready.last_transition_time.as_ref()?.parse().ok());
        !restore.is_dry_run()
            && edited.is_none_or(|since| now.duration_since(since) < STAGING_PATIENCE)
    };
    let drill = restores
        .iter()
        .find(|restore| restore.name_any() == names::drill(&backup.name_any()));
    let lineage_to_delete = backup
        .annotations()
        .get(DELETE_LINEAGE_ANNOTATION)
        .map(|id| lineage::normalise(id));
    Signals {
        request: backup.request().cloned(),
        lineage_to_delete: lineage_to_delete.filter(|id| !id.is_empty()),
        is_being_restored: restores.iter().any(is_staging),
        drill: drill.and_then(drill_result),
        stop: Stop::No,
    }
}

fn drill_result(restore: &EtcdRestore) -> Option<DrillResult> {
    let status = restore.status.as_ref()?;
    let ended: Timestamp = status.ended_at.as_ref()?.parse().ok()?;
    Some(DrillResult {
        result: if status.phase == Some(RestorePhase::Succeeded) {
            "Passed"
        } else {
            "Failed"
        }
        .into(),
        message: status.conditions.first()?.message.clone()?,
        time: ended.to_string(),
        duration_in_second: ended
            .duration_since(restore.creation_timestamp()?.0)
            .as_secs()
            .max(0),
    })
}

impl Handle {
    pub fn start(replica: Arc<Replica>, key: Key, backup: EtcdBackup, signals: Signals) -> Self {
        let (signals, told) = watch::channel(signals);
        let uploading = Arc::<Mutex<()>>::default();
        let task =
            tokio::spawn(work(replica, key, backup, told, uploading.clone()).in_current_span());
        Self {
            task,
            signals,
            uploading,
        }
    }

    pub fn tell(&self, now: Signals) {
        self.signals
            .send_if_modified(|signals| std::mem::replace(signals, now.clone()) != now);
    }

    pub fn has_ended(&self) -> bool {
        self.task.is_finished()
    }

    /// Returns once it can write nothing more.
    pub async fn stop(mut self, stop: Stop) {
        self.signals.send_modify(|signals| signals.stop = stop);
        let _idle = if stop == Stop::AfterUpload {
            Some(self.uploading.clone().lock_owned().await)
        } else {
            None
        };
        if tokio::time::timeout(LAST_FLUSH, &mut self.task)
            .await
            .is_err()
        {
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
    mut told: watch::Receiver<Signals>,
    uploading: Arc<Mutex<()>>,
) {
    let _held = replica
        .metrics
        .hold(&key, backup.status.as_ref().filter(|_| backup.has_source()));
    let is_allowed = |job: Job| match replica
        .stores
        .allowed_endpoints()
        .check(job.location.endpoint().as_deref())
    {
        Ok(()) => Ok(job),
        Err(refusal) => Err(refusal.to_string()),
    };
    match Job::of(&backup).and_then(is_allowed) {
        Ok(job) => {
            let signals = told.borrow_and_update().clone();
            let around = Surroundings::new(
                replica.clone(),
                key.clone(),
                Arc::new(backup),
                job,
                told,
                uploading,
            );
            etcd_operator_backup::run(&around, &around.backup, &around.job, signals).await;
        }
        Err(why) => {
            refuse(&replica, &key, &backup, &why).await;
            drop(told.wait_for(|signals| signals.stop != Stop::No).await);
        }
    }
}

async fn refuse(replica: &Replica, key: &Key, backup: &EtcdBackup, why: &str) {
    let status = refused_status(backup, why, Timestamp::now());
    replica.metrics.set(key, &status);
    if backup.status.as_ref() == Some(&status) {
        return;
    }
    while let Err(error) = replica.context.reporter.status(backup, &status).await {
        tracing::warn!("cannot write the status: {error:#}");
        tokio::time::sleep(REPORT_AGAIN_AFTER).await;
    }
    replica
        .context
        .reporter
        .warning(backup, "InvalidSpec", why)
        .await;
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_real_restore_holds_off_pruning_and_not_for_ever() {
        let since: Timestamp = "2030-01-01T00:00:00Z".parse().unwrap();
        let holds_off = |is_dry_run: bool, minutes: i64| {
            let ready = json!({"type": "Ready", "status": "False", "lastTransitionTime": since});
            let status = json!({"phase": "Staging", "conditions": [ready]});
            let restore = json!({"metadata": {"name": "r"}, "spec": {"dryRun": is_dry_run}, "status": status});
            let backup = EtcdBackup::new("b", Default::default());
            let now = since + SignedDuration::from_mins(minutes);
            signals_of(&backup, &[serde_json::from_value(restore).unwrap()], now).is_being_restored
        };
        assert!(holds_off(false, 5));
        assert!(!holds_off(true, 5));
        assert!(!holds_off(false, 61));
    }
}
