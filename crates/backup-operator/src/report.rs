//! An EtcdBackup's status, Events and metrics. A status that cannot be written stops no backup, and is tried again.

use std::sync::Arc;

use etcd_operator_api::{
    EtcdBackup,
    backup::{BackupPhase, DrillResult, EtcdBackupStatus, Range, StoredBackup},
    condition::{Condition, READY},
};
use etcd_operator_runtime::queue::Key;
use etcd_operator_store::{Manifest, Position};
use jiff::Timestamp;
use tokio::sync::Mutex;

use crate::worker::Replica;

#[derive(Clone, PartialEq)]
pub enum Activity {
    Idle,
    /// The snapshot of this member is being read.
    Reading(String),
    Retrying(String),
    Refused(String),
}

pub struct Report {
    replica: Arc<Replica>,
    key: Key,
    backup: EtcdBackup,
    state: Mutex<State>,
}

struct State {
    written: EtcdBackupStatus,
    wanted: EtcdBackupStatus,
    /// `None` until this worker knows. The phase stays as the last worker left it.
    activity: Option<Activity>,
    log_trouble: Option<String>,
}

fn range(from: Position, to: Position) -> Range {
    Range {
        from_revision: from.revision,
        to_revision: to.revision,
        from_time: format!("{:.3}", from.time),
        to_time: format!("{:.3}", to.time),
    }
}

impl Report {
    pub fn new(replica: Arc<Replica>, key: Key, backup: &EtcdBackup) -> Self {
        let written = backup.status.clone().unwrap_or_default();
        let mut wanted = written.clone();
        if backup.spec.continuous.is_none() {
            (wanted.recoverable, wanted.gap) = (None, None);
        }
        wanted.drill.take_if(|_| backup.spec.drill.is_none());
        replica.metrics.held.inc();
        Self {
            replica,
            key,
            backup: backup.clone(),
            state: Mutex::new(State { written, wanted, activity: None, log_trouble: None }),
        }
    }

    pub async fn status(&self) -> EtcdBackupStatus {
        self.state.lock().await.wanted.clone()
    }

    pub async fn set(&self, activity: Activity) {
        self.change(|state| state.activity = Some(activity)).await;
    }

    /// With nothing to do until then.
    pub async fn rest(&self, next_run: Option<Timestamp>) {
        let next_run = next_run.map(|next| format!("{next:.0}"));
        self.change(|state| (state.activity, state.wanted.next_run) = (Some(Activity::Idle), next_run)).await;
    }

    /// Written with the next change.
    pub async fn note_snapshot(&self, path: String, manifest: &Manifest) {
        let status = &mut self.state.lock().await.wanted;
        status.etcd_version = Some(manifest.etcd_version.clone());
        status.etcd_revision = Some(manifest.revision);
        status.last_success_date = Some(format!("{:.0}", manifest.taken_at));
        status.source_member = Some(manifest.source_member.clone());
        status.last_request = manifest.request.clone().or(status.last_request.take());
        status.gap = manifest.gap.as_ref().map(|gap| range(gap.from, gap.to));
        status.last_backup = Some(StoredBackup {
            path,
            size: manifest.size as i64,
            sha256: manifest.sha256.clone(),
            revision: manifest.revision,
        });
    }

    pub async fn note_log(&self, trouble: Option<String>) {
        self.change(|state| state.log_trouble = trouble).await;
    }

    pub async fn note_recoverable(&self, ends: Option<(Position, Position)>) {
        self.change(|state| {
            let (known, next) = (&mut state.wanted.recoverable, ends.map(|(from, to)| range(from, to)));
            // The time moves on while nothing is written, and status must not.
            let revisions = |range: &Range| (range.from_revision, range.to_revision);
            if next.is_some() && known.as_ref().map(revisions) != next.as_ref().map(revisions) {
                *known = next;
            }
        })
        .await;
    }

    pub async fn note_drill(&self, drill: Option<DrillResult>) {
        let Some(drill) = drill.filter(|_| self.backup.spec.drill.is_some()) else { return };
        if drill.result != "Passed" && self.status().await.drill.as_ref() != Some(&drill) {
            self.warn("DrillFailed", &drill.message).await;
        }
        self.change(|state| state.wanted.drill = Some(drill)).await;
    }

    pub async fn warn(&self, reason: &str, message: &str) {
        self.replica.context.reporter.warning(&self.backup, reason, message).await;
    }

    async fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock().await;
        change(&mut state);
        let warning = self.summarise(&mut state);
        self.replica.metrics.set(&self.key, &state.wanted);
        if state.wanted == state.written || !self.replica.roster.is_valid() {
            return;
        }
        let reporter = &self.replica.context.reporter;
        if let Err(error) = reporter.status(&self.backup, &state.wanted).await {
            return tracing::warn!("cannot write the status: {error:#}");
        }
        if let Some((reason, message)) = warning.filter(|_| state.wanted.reason != state.written.reason) {
            reporter.warning(&self.backup, reason, &message).await;
        }
        if let Some(stored) =
            state.wanted.last_backup.as_ref().filter(|it| Some(*it) != state.written.last_backup.as_ref())
        {
            reporter
                .normal(&self.backup, "Stored", &format!("stored revision {} as {}", stored.revision, stored.path))
                .await;
        }
        state.written = state.wanted.clone();
    }

    /// Sets the phase and the condition. Returns what is wrong, if anything.
    fn summarise(&self, state: &mut State) -> Option<(&'static str, String)> {
        let State { wanted: status, activity, log_trouble, .. } = state;
        let (backup, has_one) = (&self.backup, status.last_success_date.is_some());
        let stored = status
            .last_backup
            .as_ref()
            .map(|it| format!("stored revision {} as {}", it.revision, it.path))
            .unwrap_or_default();
        let (phase, reason, message) = match (activity.as_ref(), &*log_trouble) {
            (Some(Activity::Refused(why)), _) => (BackupPhase::Failed, "InvalidSpec", why.clone()),
            (Some(Activity::Reading(member)), _) => {
                status.source_member = Some(member.clone());
                (BackupPhase::Running, "Uploading", format!("reading a snapshot from {member}"))
            }
            (Some(Activity::Retrying(why)), _) => (BackupPhase::Retrying, "AttemptFailed", why.clone()),
            (_, Some(why)) => (BackupPhase::Retrying, "LogStalled", why.clone()),
            (None, _) => return None,
            _ if backup.is_suspended() && (backup.is_recurring() || !has_one) => {
                (BackupPhase::Suspended, "Suspended", "spec.backupPolicy.suspend is true".into())
            }
            _ if backup.is_recurring() => (BackupPhase::Scheduled, "Stored", stored),
            _ => (BackupPhase::Succeeded, "Stored", stored),
        };
        let has_failed = matches!(phase, BackupPhase::Retrying | BackupPhase::Failed);
        status.succeeded = match phase {
            BackupPhase::Running => status.succeeded && backup.is_recurring(),
            _ => has_one && !has_failed,
        };
        let generation = backup.metadata.generation;
        let ready = Condition::new(READY, status.succeeded && phase != BackupPhase::Suspended, reason, &message);
        status.conditions = vec![ready.succeeding(&status.conditions, generation, Timestamp::now())];
        (status.phase, status.reason, status.observed_generation) =
            (Some(phase), has_failed.then(|| message.clone()), generation);
        has_failed.then_some((reason, message))
    }
}

impl Drop for Report {
    fn drop(&mut self) {
        self.replica.metrics.held.dec();
        self.replica.metrics.forget(&self.key);
    }
}
