//! One look at a cluster: everything that the planner may know.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
    sync::Arc,
};

use etcd_operator_api::{
    cluster::{AppliedRestore, KnownRestore},
    restore::Staged,
    version::Version,
};
use etcd_operator_etcd::{KvHash, Peer, Status};
use jiff::Timestamp;

use super::{Clocks, Desired, Ledger, Security};

#[derive(Clone, Debug, Default)]
pub struct Observation {
    pub now: Timestamp,
    /// The source of new names.
    pub entropy: u64,
    pub desired: Arc<Desired>,
    pub ledger: Option<Arc<Ledger>>,
    /// The ConfigMap's other keys, its labels or its owner are not what the ledger calls for.
    pub ledger_drifted: bool,
    /// Why the operator must keep its hands off, if it must.
    pub obstacle: Option<String>,
    /// The client Service is still as coreos/etcd-operator made it for this cluster.
    pub has_original_service: bool,
    pub pods: BTreeMap<String, PodState>,
    pub claims: BTreeMap<String, ClaimState>,
    /// Those that exist, and whether each is as it should be.
    pub fixtures: BTreeMap<Fixture, bool>,
    /// By Pod. A Pod that is missing here did not answer.
    pub probes: BTreeMap<String, Probe>,
    /// Only the nodes of members that do not serve, and those that a rebuild names.
    pub nodes: BTreeMap<String, NodeState>,
    /// Looked up only when a decision depends on it.
    pub has_default_class: bool,
    pub restores: Vec<RestoreRequest>,
    /// Those that coreos/etcd-operator finished. They must not run again if they come back without their status.
    pub spent_restores: Vec<AppliedRestore>,
    /// Every EtcdRestore that may replace the data, in whatever phase.
    pub asked_restores: Vec<KnownRestore>,
    /// The unfinished ones.
    pub rebuilds: Vec<RebuildRequest>,
    pub members_being_backed_up: BTreeSet<String>,
    pub clocks: Clocks,
    /// The cluster ID and the digest of the users and roles that were lately set.
    pub accounts_set: Option<(u64, u64)>,
    /// What has lately been refused, and why. The planner goes on with the rest.
    pub refused: BTreeMap<Subject, String>,
}

#[derive(Clone, Debug, Default)]
pub struct PodState {
    pub ip: Option<IpAddr>,
    pub node: Option<String>,
    pub version: Option<Version>,
    pub settings: String,
    pub security: Security,
    /// Set if coreos/etcd-operator made it for this cluster.
    pub original: Option<OriginalPod>,
    /// It was made before its bootstrap settings, and has not been touched since they came.
    pub awaits_nudge: bool,
    /// Mounts a survivor's claim, which cannot go while it does.
    pub borrows_claim: bool,
    pub role: Role,
    /// Its readiness gate has not been opened.
    pub gated: bool,
    pub ready: bool,
    pub terminating: bool,
    /// Has our labels and owner.
    pub marked: bool,
    pub ledger_copy: Option<Arc<Ledger>>,
    pub run: Run,
    pub created_at: Timestamp,
}

#[derive(Clone, Debug, Default)]
pub struct OriginalPod {
    pub peer_url: String,
    pub has_client_tls: bool,
    pub has_claim: bool,
}

/// Which Service and budget select a Pod.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum Role {
    Voter,
    Learner,
    #[default]
    Standby,
}

/// What kubelet and the scheduler say of a Pod's etcd.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Run {
    #[default]
    Starting,
    Unschedulable(String),
    /// Scheduled, mounted and pulled, and lacking only its bootstrap settings.
    Held,
    /// No image, or a missing Secret or the like.
    CannotStart(String),
    SeedFailed(String),
    Running,
    Crashed(Crash),
    /// kubelet will not start it again.
    Finished,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Crash {
    pub cause: CrashCause,
    pub restarts: i32,
    pub message: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum CrashCause {
    /// It found no data, and no peer to join.
    Blank,
    Damaged,
    /// Memory, disk space or permissions, which a new member would lack as well.
    Environment,
    #[default]
    Unknown,
}

#[derive(Clone, Debug, Default)]
pub struct ClaimState {
    pub class: Option<String>,
    pub requested_bytes: u64,
    /// `None` until it is bound.
    pub capacity_bytes: Option<u64>,
    /// Looked up only when the spec asks for more than `requested_bytes`.
    pub expandable: bool,
    /// Its volume is on its node's own disk. Looked up only once that node is gone.
    pub is_local: bool,
    pub terminating: bool,
    /// Its volume no longer exists.
    pub lost: bool,
    /// Has our labels, and the owner that `storage.retain` calls for.
    pub marked: bool,
    pub ledger_copy: Option<Arc<Ledger>>,
}

/// The objects beside Pods and claims.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Fixture {
    Budget { min_available: usize },
    MemberService(String),
    HeadlessService,
    ClientService,
    LearnerService,
    MemberPolicy,
    StagingPolicy,
}

#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Subject {
    Pod(String),
    Claim(String),
    Eviction(String),
    Defragmentation(String),
    Fixture(Fixture),
    Secrets,
    Accounts,
}

#[derive(Clone, Debug)]
pub enum Probe {
    Answered(Report),
    /// Only its metrics answer. etcd opens its client port once it has reached a quorum and caught up.
    ///
    /// Before 3.4 only its peer port does, and then the revision is zero.
    Starting {
        revision: i64,
        has_leader: bool,
    },
    /// Authentication is on.
    Denied,
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub status: Status,
    /// Present only if read through a quorum.
    pub members: Option<Vec<Peer>>,
    /// The minor version that the members have agreed on. Looked up only while versions change.
    pub cluster_minor: Option<u16>,
    /// Present only while the members' data is being compared.
    pub hash: Option<KvHash>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum NodeState {
    #[default]
    Ready,
    Cordoned,
    /// Its Pods may well be running.
    Unreachable,
    /// Deleted, or tainted out of service: an administrator vouches that nothing runs there.
    Gone,
}

/// A staged restore that the user has consented to.
#[derive(Clone, Debug)]
pub struct RestoreRequest {
    pub restore: AppliedRestore,
    pub staged: Staged,
}

#[derive(Clone, Debug)]
pub struct RebuildRequest {
    pub uid: String,
    pub member: String,
    pub node: Option<String>,
}

impl Probe {
    pub fn report(&self) -> Option<&Report> {
        if let Self::Answered(report) = self {
            Some(report)
        } else {
            None
        }
    }

    /// A member that has one is at worst slow, and not down.
    pub fn has_leader(&self) -> bool {
        match self {
            Self::Answered(report) => report.status.leader_id != 0,
            Self::Starting { has_leader, .. } => *has_leader,
            Self::Denied => false,
        }
    }

    /// A learner cannot read through the quorum, so knowing the leader is the most that it can show.
    pub fn serves(&self) -> bool {
        self.report().is_some_and(|it| {
            it.members.is_some() || (it.status.is_learner && it.status.leader_id != 0)
        })
    }
}

impl Observation {
    /// Whether coreos/etcd-operator made the cluster, and it has not been adopted.
    pub fn is_originals(&self) -> bool {
        self.ledger.as_ref().is_none_or(|ledger| {
            ledger.header.history.is_none() && ledger.header.founding.is_none()
        }) && (self.has_original_service || self.pods.values().any(|pod| pod.original.is_some()))
    }

    /// Each with the name of the member that carries it.
    pub fn ledger_copies(&self) -> impl Iterator<Item = (&String, &Arc<Ledger>)> {
        let on_claims = self
            .claims
            .iter()
            .filter_map(|(name, claim)| Some((name, claim.ledger_copy.as_ref()?)));
        on_claims.chain(
            self.pods
                .iter()
                .filter_map(|(name, pod)| Some((name, pod.ledger_copy.as_ref()?))),
        )
    }
}
