//! The ledger's record of one member. It is stored as JSON, so fields are only ever added.

use etcd_operator_api::version::Version;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A name that is never reused, bound to one volume and one etcd member ID.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Member {
    /// Also the name of its Pod, its Service and [usually](super::Ledger::pvc_name) its PVC.
    pub name: String,
    /// The token of the history that it belongs to.
    pub token: String,
    /// How far it has come into the cluster, or out of it.
    pub stage: Stage,
    /// One of `spec.learners`, never promoted.
    pub standing: bool,
    /// etcd's member ID, once the member list has shown it.
    pub id: Option<u64>,
    /// Where the other members reach it. This never changes.
    pub peer_url: String,
    /// The etcd that its next Pod runs.
    pub version: Version,
    /// A key of [`Ledger::settings`](super::Ledger::settings).
    pub settings: String,
    /// What its volume was made as, or has been expanded to.
    pub storage: Storage,
    /// Where it was last scheduled. Once this is set it may have run, so a missing volume is a lost
    /// one.
    pub node: Option<String>,
    /// The voter whose successor it is.
    pub replaces: Option<String>,
    /// The EtcdMemberRebuild that it was made for.
    pub rebuild: Option<RebuildOrder>,
    /// A loss that is recorded because its evidence will not be seen again.
    pub condemned: Option<Loss>,
    /// When its name was reserved.
    pub recorded_at: Timestamp,
    /// coreos/etcd-operator made it. It is kept running as it is until its successor votes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub adopted: bool,
}

/// A member's place in etcd's member list, in the order of its life.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Stage {
    /// Only a name so far. Its Pod cannot start, for want of bootstrap settings.
    Reserved,
    /// In the member list, and never started. Before etcd 3.4 it has a vote already.
    Joining {
        /// etcd's `--initial-cluster`.
        peers: String,
    },
    /// Has started, and has no vote.
    Learner,
    /// Counts towards the quorum, and serves clients.
    Voter,
    /// Still votes, but is out of the client Service and the PodDisruptionBudget.
    Leaving,
    /// Out of the cluster. Its PVC stays until the cluster is whole.
    Retired,
    /// Out of the cluster, with nothing worth keeping.
    Discarded,
}

/// Where a member keeps its data.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Storage {
    /// An emptyDir, which goes with its Pod.
    Ephemeral,
    /// A PVC.
    Claim {
        /// The StorageClass. `None` takes any.
        class: Option<String>,
        /// The size that is requested.
        bytes: u64,
        /// A digest of the rest of the PVC's spec. Empty if all of that is at its default.
        options: String,
    },
}

/// Evidence that a member will never be of use again.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Loss {
    /// Its PVC, its PersistentVolume or its emptyDir no longer exists.
    VolumeGone,
    /// It had joined, and now finds its data directory empty.
    Blank,
    /// etcd cannot open its data directory.
    Damaged,
    /// It answers at its own peer URL under another cluster ID or member ID.
    OtherCluster,
    /// The hash of its keys is not the majority's.
    Diverged,
    /// The other founders went on without it.
    MissedFounding,
}

/// What a successor keeps of the EtcdMemberRebuild that asked for it.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RebuildOrder {
    /// The EtcdMemberRebuild's UID.
    pub uid: String,
    /// The node that the successor must run on.
    pub node: Option<String>,
}

impl Member {
    /// Whether the ledger counts it as a voter. etcd can be one change ahead.
    pub fn votes(&self) -> bool {
        matches!(self.stage, Stage::Voter | Stage::Leaving)
    }

    /// Whether it has left the cluster, and only its Pod and PVC remain to be deleted.
    pub fn is_out(&self) -> bool {
        matches!(self.stage, Stage::Retired | Stage::Discarded)
    }

    /// Whether its data is in an emptyDir.
    pub fn is_ephemeral(&self) -> bool {
        self.storage == Storage::Ephemeral
    }

    /// The name that its peer certificate must have, if its peers use TLS to reach it.
    pub fn tls_peer_host(&self) -> Option<&str> {
        let (host, _port) = self.peer_url.strip_prefix("https://")?.rsplit_once(':')?;
        Some(host)
    }

    /// Its entry in etcd's `--initial-cluster`.
    pub(crate) fn initial_cluster_entry(&self) -> String {
        format!("{}={}", self.name, self.peer_url)
    }
}

impl Loss {
    /// Whether the member provably cannot take part in a quorum.
    pub fn is_fenced(self) -> bool {
        !matches!(self, Self::Diverged | Self::MissedFounding)
    }

    /// The rest of a sentence that starts with the member's name.
    pub fn describe(self) -> &'static str {
        match self {
            Self::VolumeGone => "has lost its volume",
            Self::Blank => "has a blank data directory",
            Self::Damaged => "has a damaged data directory",
            Self::OtherCluster => "holds another cluster's data",
            Self::Diverged => "holds data that differs from the majority's",
            Self::MissedFounding => "did not start with the other founders",
        }
    }
}
