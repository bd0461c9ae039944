//! Decides what an EtcdKeyRestore needs next.
//!
//! One Pod notes the cluster's revision, the operator records that, and only then does a second Pod
//! write. However often that one is started again, it compares with the same revision.

pub mod status;
#[cfg(test)]
mod tests;

use etcd_operator_api::{
    EtcdBackup, EtcdCluster, EtcdKeyRestore,
    cluster::ClusterPhase,
    condition::{self, AVAILABLE},
    endpoints::AllowedEndpoints,
    key_restore::KeyRestorePhase,
    names::FIRST_SEEN_ANNOTATION,
    reason::{KeyRestoreReason as Reason, RestoreReason},
};
use etcd_operator_store::Target;
use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;
use serde::{Deserialize, Serialize};

use super::{
    model::{self, Order, State},
    order,
    progress::Progress,
};
use crate::helper::protocol::{Ending, Report, Start, Undo, Work};

/// How long the plugin has to read the outcome of a question, before its object is deleted.
const BROWSED_LIFE: SignedDuration = SignedDuration::from_mins(1);
/// For one whose Pod never ran, and whose plugin was killed.
const LONGEST_BROWSING: SignedDuration = SignedDuration::from_hours(6);

/// Everything that a decision rests on.
pub struct Observation<'a> {
    pub now: Timestamp,
    pub restore: &'a EtcdKeyRestore,
    /// A dry run has none.
    pub record: Option<Record>,
    pub cluster: Option<EtcdCluster>,
    pub backup: Option<EtcdBackup>,
    /// The Pod of the present run.
    pub pod: Option<ObservedPod>,
    pub allowed_endpoints: &'a AllowedEndpoints,
}

pub struct ObservedPod {
    pub name: String,
    pub progress: Progress,
    /// What it says that it is doing, if it answers.
    pub activity: Option<String>,
    /// What it left, once it has done its work.
    pub report: Option<Report>,
}

/// What must outlast the object's status, and the object itself. It is stored in a ConfigMap, so
/// fields are only ever added.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    /// Of the object that first asked for this restore.
    pub uid: String,
    pub start: Option<Start>,
    pub ending: Option<Ending>,
    /// Of the spec that came to that ending.
    pub generation: Option<i64>,
}

/// What a pass does before it writes status.
#[derive(Debug, PartialEq)]
pub enum Step {
    /// Set the annotation that tells this object from its copies, to this value.
    Annotate(String),
    /// Create or replace the record.
    Record(Record),
    /// Create a Pod and its Secret.
    Start(Box<Job>),
    /// Make sure that the Pod has its Secret, and report this meanwhile.
    EnsureSecret(String),
    /// Delete the Pod, so that a later pass creates another.
    DeletePod,
    /// Report that it waits or works, with this message.
    Wait(String),
    /// Report how it ended.
    End(Ending),
}

/// What a Pod is made from.
#[derive(Debug, PartialEq)]
pub struct Job {
    pub order: Order,
    pub work: Work,
    /// `None` for a question about a cluster that is gone.
    pub cluster: Option<ClusterAccess>,
}

/// How a client reaches the cluster.
#[derive(Debug, PartialEq)]
pub struct ClusterAccess {
    pub endpoint: String,
    /// A name that every member's certificate has.
    pub server_name: String,
    pub client_secret: Option<String>,
    pub root_secret: Option<String>,
}

/// A success stands until the spec names another restore. A failure stands until any edit.
pub fn is_finished(restore: &EtcdKeyRestore) -> bool {
    let Some(status) = &restore.status else {
        return false;
    };
    match status.phase {
        Some(KeyRestorePhase::Succeeded) => status.fingerprint == Some(restore.fingerprint()),
        Some(KeyRestorePhase::Failed) => status.observed_generation == restore.metadata.generation,
        _ => false,
    }
}

/// Whether the plugin has left this object behind.
pub fn is_abandoned(restore: &EtcdKeyRestore, now: Timestamp) -> bool {
    let status = restore.status.as_ref();
    let ended = status.and_then(|status| status.ended_at.as_deref()?.parse().ok());
    let created = restore.creation_timestamp().map(|time| time.0);
    let is_older =
        |time: Option<Timestamp>, age| time.is_some_and(|time| now.duration_since(time) >= age);
    restore.is_browsing() && (is_older(ended, BROWSED_LIFE) || is_older(created, LONGEST_BROWSING))
}

/// The next step of a restore that has not finished.
pub fn plan(seen: &Observation) -> Step {
    if seen.restore.is_dry_run() {
        return advance(seen);
    }
    if let Some(step) = settled_by_records(seen) {
        return step;
    }
    match advance(seen) {
        // First the record, so that it stays ended whatever becomes of the object.
        Step::End(ending) => Step::Record(Record {
            ending: Some(ending),
            generation: seen.restore.metadata.generation,
            ..record_so_far(seen)
        }),
        step => step,
    }
}

/// A restore is for a moment. The record outlasts an object that GitOps makes again, and the
/// annotation goes wherever Velero takes the object.
fn settled_by_records(seen: &Observation) -> Option<Step> {
    let restore = seen.restore;
    let own_uid = restore.uid().unwrap_or_default();
    let start_of_annotation = format!("{}/", restore.fingerprint());
    let annotation = restore.annotations().get(FIRST_SEEN_ANNOTATION);
    let annotated_uid = annotation.and_then(|value| value.strip_prefix(&start_of_annotation));
    let record = record_so_far(seen);
    if record.uid != own_uid || annotated_uid.is_some_and(|first| first != own_uid) {
        let message = "this restore was asked for before, and clients may have written since. To \
                       run it now, change spec.attempt";
        return Some(Step::End(Ending::new(Reason::AlreadyEnded, message)));
    }
    if let Some(ending) = record.ending {
        let is_edited = record.generation != restore.metadata.generation;
        if !(ending.reason().is_failure() && is_edited) {
            return Some(Step::End(ending));
        }
    }
    if annotated_uid.is_none() {
        return Some(Step::Annotate(start_of_annotation + &own_uid));
    }
    None
}

fn record_so_far(seen: &Observation) -> Record {
    seen.record.clone().unwrap_or_else(|| Record {
        uid: seen.restore.uid().unwrap_or_default(),
        start: None,
        ending: None,
        generation: None,
    })
}

fn advance(seen: &Observation) -> Step {
    let Some(pod) = &seen.pod else {
        return match job(seen) {
            Ok(job) => Step::Start(Box::new(job)),
            Err(state) => step_for(state),
        };
    };
    let record = record_so_far(seen);
    match &pod.report {
        Some(Report::Noted(_)) if record.start.is_some() => return Step::DeletePod,
        Some(Report::Noted(start)) => {
            let start = Some(*start);
            return Step::Record(Record { start, ..record });
        }
        Some(Report::Ended(ending)) => return Step::End(ending.clone()),
        None => {}
    }
    match pod.progress.clone() {
        Progress::Interrupted => Step::DeletePod,
        Progress::Waiting(message) | Progress::Unschedulable(message) => {
            Step::EnsureSecret(message)
        }
        Progress::Blocked(message) | Progress::Working(message) => Step::Wait(message),
        Progress::Running(_) => {
            let activity = pod.activity.clone().filter(|text| !text.is_empty());
            Step::Wait(activity.unwrap_or_else(|| format!("the Pod {} is at work", pod.name)))
        }
        Progress::OutOfRoom(message) => Step::End(Ending::new(Reason::OutOfResources, message)),
        Progress::Ambiguous(message) | Progress::Failed(message) => {
            Step::End(Ending::new(Reason::BackupUnusable, message))
        }
    }
}

/// Where no Pod can start, the error is the state to report.
fn job(seen: &Observation) -> Result<Job, State> {
    let restore = seen.restore;
    let mut reading = restore.as_restore();
    let target = order::target(&reading)?;
    // Unlike a whole restore, this can also read the history within a single snapshot.
    reading.spec.target = None;
    let order = order::order(&model::Observation {
        now: seen.now,
        restore: &reading,
        cluster: seen.cluster.clone(),
        backup: seen.backup.clone(),
        pod: None,
        own_image: "",
        allowed_endpoints: seen.allowed_endpoints,
    })?;
    let cluster = seen.cluster.as_ref().and_then(cluster_access);
    let work = if restore.is_browsing() {
        Work::Browse
    } else {
        work(seen, target.unwrap_or(Target::Latest))?
    };
    Ok(Job {
        order,
        work,
        cluster,
    })
}

fn work(seen: &Observation, target: Target) -> Result<Work, State> {
    let restore = seen.restore;
    let name = &restore.spec.etcd_cluster.name;
    let Some(cluster) = &seen.cluster else {
        let message = format!("waiting for the EtcdCluster {name}, which does not exist");
        return Err(State::Pending(message));
    };
    if !serves(cluster) {
        let message = format!("waiting for the EtcdCluster {name} to serve: read its status");
        return Err(State::Pending(message));
    }
    let start = record_so_far(seen).start;
    if start.is_none() && !restore.is_dry_run() {
        return Ok(Work::NoteRevision);
    }
    Ok(Work::Restore(Undo {
        target,
        prefixes: restore.spec.prefixes.clone(),
        mode: restore.mode(),
        start,
        keep_writes_after: restore.spec.keep_writes_after,
        quota_bytes: quota_bytes(cluster),
    }))
}

/// Keys that are written during a whole restore would go with the old members.
fn serves(cluster: &EtcdCluster) -> bool {
    cluster.status.as_ref().is_some_and(|status| {
        let available = condition::find(&status.conditions, AVAILABLE);
        available.is_some_and(|condition| condition.holds())
            && status.phase != ClusterPhase::Restoring.as_str()
    })
}

fn cluster_access(cluster: &EtcdCluster) -> Option<ClusterAccess> {
    let status = cluster.status.as_ref()?;
    let member = &status.members.details.first()?.name;
    let name = cluster.name_any();
    Some(ClusterAccess {
        endpoint: status.endpoints.first()?.clone(),
        server_name: format!("{member}.{name}.{}.svc", cluster.namespace()?),
        client_secret: status.client_secret.clone(),
        root_secret: status.root_secret.clone(),
    })
}

fn quota_bytes(cluster: &EtcdCluster) -> u64 {
    let spec = cluster.spec.clone();
    let etcd = spec.etcd.unwrap_or_default();
    let declared = etcd.quota_bytes(&spec.pod.unwrap_or_default());
    let status = cluster.status.as_ref();
    let grown = status.and_then(|status| status.auto_grow.as_ref());
    declared.max(grown.map_or(0, |grown| grown.quota_bytes as u64))
}

/// For a state in which there is nothing to download.
fn step_for(state: State) -> Step {
    match state {
        State::Failed {
            reason: RestoreReason::InvalidSpec,
            message,
        } => Step::End(Ending::new(Reason::InvalidSpec, message)),
        State::Failed { message, .. } => Step::End(Ending::new(Reason::BackupUnusable, message)),
        State::Pending(message) => Step::Wait(message),
        other => unreachable!("an order is only waited for or refused, and not {other:?}"),
    }
}
