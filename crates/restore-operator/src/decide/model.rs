//! What one pass over an EtcdRestore sees, and what it can decide.

use etcd_operator_api::{
    EtcdBackup, EtcdCluster, EtcdRestore,
    cluster::{EtcdClusterStatus, PodPolicy},
    endpoints::AllowedEndpoints,
    image::PinnedImage,
    reason::RestoreReason,
    restore::Staged,
    version::Version,
};
use jiff::Timestamp;

use super::progress::Progress;
use crate::helper::{Proof, Wanted};

/// Everything that a decision rests on.
pub struct Observation<'a> {
    /// When the reading ended.
    pub now: Timestamp,
    /// The object of this pass, read live.
    pub restore: &'a EtcdRestore,
    /// The one whose data is to be replaced, if it exists.
    pub cluster: Option<EtcdCluster>,
    /// The one that the spec names. It is looked up only while there is no staging Pod.
    pub backup: Option<EtcdBackup>,
    /// The staging Pod of the present run.
    pub pod: Option<ObservedPod>,
    /// This program's image, with which the founders fetch the snapshot.
    pub own_image: &'a str,
    /// The stores that this install may reach.
    pub allowed_endpoints: &'a AllowedEndpoints,
}

impl Observation<'_> {
    /// `None` until the cluster operator has reported. What coreos/etcd-operator wrote has no
    /// `observedGeneration`, and does not count.
    pub fn cluster_status(&self) -> Option<&EtcdClusterStatus> {
        let status = self.cluster.as_ref()?.status.as_ref();
        status.filter(|status| status.observed_generation.is_some())
    }
}

/// A staging Pod, as Kubernetes and the Pod itself tell of it.
pub struct ObservedPod {
    /// Also the name of its Secret.
    pub name: String,
    /// What its status says.
    pub progress: Progress,
    /// What its address answered when it was asked for its proof.
    pub answer: Answer,
}

/// The outcome of asking a staging Pod for its proof.
pub enum Answer {
    /// It is not running, so it was not asked.
    NotAsked,
    /// It refused the connection, as it does until it has a proof, or sent something else.
    NoProof,
    /// It neither answered nor refused the connection.
    TimedOut,
    /// It may be another Pod's, since addresses are reused.
    Proof(Proof),
}

/// What to stage, and with which etcd.
#[derive(Debug, PartialEq)]
pub struct Order {
    /// What the staging Pod downloads.
    pub wanted: Wanted,
    /// The one that the founders will run.
    pub version: Version,
    /// Where etcd's image comes from.
    pub repository: String,
    /// The cluster's `spec.image`.
    pub image: Option<PinnedImage>,
    /// The cluster's `spec.pod`, which also places the staging Pod.
    pub members: PodPolicy,
}

/// What a pass does before it writes status.
#[derive(Debug, PartialEq)]
pub enum Step {
    /// Create a staging Pod and its Secret.
    Stage(Box<Order>),
    /// Make sure that the staging Pod has its Secret, and report this meanwhile.
    EnsureSecret(State),
    /// Delete the staging Pod, so that a later pass creates another.
    Restage,
    /// Set the annotation that tells this object from its copies, to this value.
    Annotate(String),
    /// Nothing but status.
    Report(State),
}

impl Step {
    /// Where the restore stands once the step has been performed.
    pub fn into_state(self) -> State {
        match self {
            Self::Stage(_) => State::Staging("starting the staging Pod".into()),
            Self::Restage => State::Staging("the staging Pod was stopped; starting another".into()),
            Self::Annotate(_) => State::Pending("noting that this restore was asked for".into()),
            Self::EnsureSecret(state) | Self::Report(state) => state,
        }
    }
}

/// Where a restore stands. A `String` is the message of its `Ready` condition.
#[derive(Debug, PartialEq)]
pub enum State {
    /// It waits for another object, or for the cluster operator.
    Pending(String),
    /// The staging Pod is at work.
    Staging(String),
    /// Staging, and something outside keeps its Pod from running.
    Blocked(String),
    /// The cluster operator has the next move.
    Restoring {
        /// The snapshot that is on offer to it.
        staged: Option<Box<Staged>>,
        /// When the snapshot's state was the latest. With `None`, status keeps what it has.
        time: Option<Timestamp>,
        /// The backup's users that will be deleted. With `None`, status keeps what it has.
        dropped_users: Option<Vec<String>>,
        /// What the cluster operator does or waits for.
        message: String,
    },
    /// The cluster serves the restored data.
    Served {
        /// The backup's revision.
        revision: i64,
    },
    /// A dry run has opened the backup. Of its created users, the proof lists only those that a
    /// restore would delete.
    DryRunPassed(Box<Proof>),
    /// It stands until the spec is edited.
    Failed {
        /// The reason of the `Ready` condition and of the Event.
        reason: RestoreReason,
        /// What went wrong, and what to do about it.
        message: String,
    },
}

impl State {
    /// Short for [`State::Failed`], with any error as the message.
    pub fn failed(reason: RestoreReason, message: impl ToString) -> Self {
        Self::Failed {
            reason,
            message: message.to_string(),
        }
    }
}
