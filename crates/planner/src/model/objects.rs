//! Kubernetes objects, reduced to what the planner needs to know of them.

use std::{collections::BTreeSet, net::IpAddr, sync::Arc};

use etcd_operator_api::version::Version;
use jiff::Timestamp;

use super::{ledger::Ledger, security::Security};

/// A Pod that has the cluster's labels.
#[derive(Clone, Debug, Default)]
pub struct PodState {
    /// `None` until its network is set up.
    pub ip: Option<IpAddr>,
    /// `None` until it is scheduled.
    pub node: Option<String>,
    /// The etcd that it was made to run, if that can be told.
    pub version: Option<Version>,
    /// The digest of the settings that it was made from.
    pub settings: String,
    /// The TLS and authentication that it was made with.
    pub security: Security,
    /// Set if coreos/etcd-operator made it for this cluster.
    pub original: Option<OriginalPod>,
    /// It was made before its bootstrap settings, and has not been touched since they came.
    pub awaits_nudge: bool,
    /// Mounts a survivor's PVC, which cannot go while it does.
    pub borrows_claim: bool,
    /// The directories of earlier members that it deletes before etcd starts.
    pub sweeps: BTreeSet<String>,
    /// What its role label says now.
    pub role: Role,
    /// Its readiness gate has not been opened.
    pub gated: bool,
    /// Its `Ready` condition is true.
    pub ready: bool,
    /// What is wrong with another of its containers, as the rest of a sentence about the member.
    pub failing_sidecar: Option<String>,
    /// Its etcd container is ready, whatever the others are.
    pub is_etcd_ready: bool,
    /// A name for clients that the certificate which it presents lacks as yet.
    pub unserved_name: Option<String>,
    /// It has been deleted, and may still be running.
    pub terminating: bool,
    /// It is terminating, and the time that it was given to stop has not run out.
    pub is_in_grace_period: bool,
    /// Has our labels and owner.
    pub marked: bool,
    /// Carried only by the Pod of a member that has no PVC.
    pub ledger_copy: Option<Arc<Ledger>>,
    /// The state of its etcd container.
    pub run: Run,
    /// Its `creationTimestamp`.
    pub created_at: Timestamp,
}

impl PodState {
    /// Whether kubelet finds it ready, or would but for a sidecar.
    pub fn is_ready_but_for_sidecar(&self) -> bool {
        self.ready || (self.failing_sidecar.is_some() && self.is_etcd_ready && !self.gated)
    }
}

/// How coreos/etcd-operator set up a Pod.
#[derive(Clone, Debug, Default)]
pub struct OriginalPod {
    /// The URL that it advertises to its peers.
    pub peer_url: String,
    /// It serves TLS on its client port.
    pub has_client_tls: bool,
    /// Its data is on a PVC, and not in an emptyDir.
    pub has_claim: bool,
}

/// Which Service and PodDisruptionBudget select a Pod.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum Role {
    /// In the client Service and the PodDisruptionBudget.
    Voter,
    /// In the learners' Service.
    Learner,
    /// Gets no clients: it is a founder, is joining or leaving, or is lost.
    #[default]
    Standby,
}

/// What kubelet and the scheduler say of a Pod's etcd.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Run {
    /// On its way, with nothing known to be wrong.
    #[default]
    Starting,
    /// No node takes it. Holds the scheduler's message.
    Unschedulable(String),
    /// Scheduled, mounted and pulled, and lacking only its bootstrap settings.
    Held,
    /// No image, or a missing Secret or the like.
    CannotStart(String),
    /// An init container could not load a founder's data.
    SeedFailed(String),
    /// The process runs, which does not mean that it serves.
    Running,
    /// It has exited, and kubelet will start it again.
    Crashed(Crash),
    /// kubelet will not start it again.
    Finished,
}

/// The last exit of a Pod's etcd.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Crash {
    /// What its exit and its last log lines point to.
    pub cause: CrashCause,
    /// How often kubelet has started the container again.
    pub restarts: i32,
    /// What to tell the user.
    pub message: String,
}

/// Why etcd exited, as far as that decides whether a new member would help.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum CrashCause {
    /// It found no data, and no peer to join.
    Blank,
    /// It could not read its database or its log.
    Damaged,
    /// It lacks memory, disk space or permissions. Its data is intact.
    Environment,
    /// None of the others could be recognised.
    #[default]
    Unknown,
}

/// A PVC that has the cluster's labels.
#[derive(Clone, Debug, Default)]
pub struct PvcState {
    /// The name of its StorageClass.
    pub class: Option<String>,
    /// What its spec asks for, which is more than its capacity while it is being expanded.
    pub requested_bytes: u64,
    /// `None` until it is bound.
    pub capacity_bytes: Option<u64>,
    /// Its StorageClass is known to allow expansion. Looked up only when the spec asks for more
    /// than `requested_bytes`, and read only then.
    pub expandable: bool,
    /// Its volume is known to be on its node's own disk. Looked up only once that node is gone.
    /// Until then it is false, so data is never given up for lost on a guess.
    pub is_local: bool,
    /// It has been deleted, and lasts only as long as a Pod mounts it.
    pub terminating: bool,
    /// Its volume no longer exists.
    pub lost: bool,
    /// Has our labels, and the owner that `storage.retain` calls for.
    pub marked: bool,
    /// What brings the ledger back if its ConfigMap is lost.
    pub ledger_copy: Option<Arc<Ledger>>,
}

/// The earlier name of [`PvcState`].
pub use PvcState as ClaimState;

/// A Service, a NetworkPolicy or the PodDisruptionBudget: the objects beside Pods and PVCs.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum SupportObject {
    /// The PodDisruptionBudget over the voters.
    Budget {
        /// How many voters an eviction must leave ready.
        min_available: usize,
    },
    /// The Service that gives the named member a stable address for its peers.
    MemberService(String),
    /// The Service that gives each Pod a DNS name.
    HeadlessService,
    /// The Service through which clients reach the voters.
    ClientService,
    /// The Service through which clients reach the standing learners.
    LearnerService,
    /// The NetworkPolicy over the members.
    MemberPolicy,
    /// The NetworkPolicy over the Pods that stage a restore.
    StagingPolicy,
}

/// The earlier name of [`SupportObject`].
pub use SupportObject as Fixture;

impl SupportObject {
    /// There is only one PodDisruptionBudget, so applying one replaces any other.
    pub(crate) fn is_budget(&self) -> bool {
        matches!(self, Self::Budget { .. })
    }
}

/// What Kubernetes says of a node.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum NodeState {
    /// It reports, and takes new Pods.
    Ready,
    /// It reports, and takes no new Pods.
    Cordoned,
    /// Its Pods may well be running.
    Unreachable,
    /// Deleted, or tainted out of service: an administrator vouches that nothing runs there.
    Gone,
    /// It was not looked up, or there is no node to look up. This is evidence of nothing.
    #[default]
    Unknown,
}

impl NodeState {
    /// Whether the node is known to have stopped reporting.
    pub(crate) fn is_unreachable_or_gone(self) -> bool {
        match self {
            Self::Unreachable | Self::Gone => true,
            Self::Ready | Self::Cordoned | Self::Unknown => false,
        }
    }
}
