//! What the operator must remember about a cluster. It is stored as JSON, so fields are only ever added.
//!
//! The ledger lives in a ConfigMap. Each member's claim, or its Pod if it has none, carries a copy.

use std::{collections::BTreeMap, sync::Arc};

use etcd_operator_api::{
    cluster::{AppliedRestore, KnownRestore, Recovery},
    lineage::Origin,
    restore::Staged,
    version::Version,
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Settings;

pub const FORMAT: u32 = 1;
/// The key of the adopted members' settings, which is no spec's digest.
pub const ADOPTED_SETTINGS: &str = "adopted";

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Ledger {
    pub format: u32,
    /// Counts the edits, so that the newer of two copies can be told.
    pub sequence: u64,
    pub header: Arc<Header>,
    pub members: Vec<Arc<Member>>,
    /// By digest. A Pod comes back with the settings that it had, so a bad edit stops at the one member rolled.
    pub settings: BTreeMap<String, Arc<Settings>>,
    pub reclaim: Option<Reclaim>,
}

/// What concerns the whole cluster.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    /// Chosen with the first edit, and kept through every founding. Copies that differ in it are unrelated, and
    /// so are backups.
    pub lineage: String,
    /// The last size above zero that the spec asked for.
    pub size: usize,
    pub default_storage: Option<Storage>,
    pub history: Option<History>,
    pub founding: Option<Founding>,
    pub failure: Option<Failure>,
    pub restores: Vec<AppliedRestore>,
    /// Why the last joiner that had a vote could not start, and the generation of the spec that it was made from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_join: Option<(String, i64)>,
    /// The other lineage that the data was last restored from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<Origin>,
    /// The restores that were asked for, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub known_restores: Vec<KnownRestore>,
}

/// The line of revisions that the cluster serves. A founding starts a new one.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct History {
    pub token: String,
    pub cluster_id: u64,
    /// The version that an upgrade starts from.
    pub version: Version,
    /// The revision that it started at.
    pub first_revision: i64,
    /// False if it came from earlier data and may have reused that data's later revisions.
    pub bumped: bool,
    pub recovery: Option<Recovery>,
    /// The run of the restore that it came from.
    pub restore_run: Option<String>,
    /// The raft index at which it left etcd 3.4, until the log is known to hold nothing from before that.
    pub v2_entries_until: Option<u64>,
    /// A managed downgrade may be on. Members that are on 3.5 already do not say.
    pub downgrading: bool,
    /// The recovery annotation has outlasted the outage that it was set for.
    pub consent_expired: bool,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Founding {
    pub token: String,
    pub source: Source,
    pub founders: usize,
    /// etcd's `--initial-cluster`.
    pub peers: String,
    pub version: Version,
    pub bump: i64,
    /// The founders must serve this revision or a later one.
    pub least_revision: i64,
    pub started_at: Timestamp,
    /// Since when the old members that have claims are kept stopped.
    pub old_stopped_at: Option<Timestamp>,
    /// The founders' cluster ID, once they are proven. This seals them.
    pub proven: Option<u64>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Source {
    Nothing,
    Snapshot {
        restore: AppliedRestore,
        staged: Staged,
    },
    /// Read from the stopped survivor's claim, or else streamed from the running survivor.
    Survivor {
        kept: Recovery,
        from_claim: bool,
    },
}

/// Foundings that were undone.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Failure {
    /// What they were for. Another run starts the count afresh.
    pub run: String,
    pub attempts: u32,
    pub message: String,
}

/// How far the answer to a full database has come.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reclaim {
    pub compacted_to: i64,
    pub at: Timestamp,
    pub defragmented: Vec<String>,
}

/// A name that is never reused, bound to one volume and one etcd member ID.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Member {
    pub name: String,
    /// The token of the history that it belongs to.
    pub token: String,
    pub stage: Stage,
    /// One of `spec.learners`, never promoted.
    pub standing: bool,
    pub id: Option<u64>,
    pub peer_url: String,
    pub version: Version,
    /// A key of [`Ledger::settings`].
    pub settings: String,
    pub storage: Storage,
    /// Where it was last scheduled. Once this is set it may have run, so a missing volume is a lost one.
    pub node: Option<String>,
    pub replaces: Option<String>,
    pub rebuild: Option<RebuildOrder>,
    pub condemned: Option<Loss>,
    pub recorded_at: Timestamp,
    /// coreos/etcd-operator made it. It is kept running as it is until its successor votes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub adopted: bool,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Stage {
    /// Only a name so far. Its Pod cannot start, for want of bootstrap settings.
    Reserved,
    /// In the member list, and never started. Before etcd 3.4 it has a vote already.
    Joining {
        peers: String,
    },
    Learner,
    Voter,
    /// Still votes, but is out of the client Service and the disruption budget.
    Leaving,
    /// Out of the cluster. Its claim stays until the cluster is whole.
    Retired,
    /// Out of the cluster, with nothing worth keeping.
    Discarded,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Storage {
    Ephemeral,
    Claim {
        /// `None` takes any.
        class: Option<String>,
        bytes: u64,
        /// A digest of the rest of the claim's spec. Empty if all of that is at its default.
        options: String,
    },
}

/// Evidence that a member will never be of use again.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Loss {
    VolumeGone,
    Blank,
    Damaged,
    OtherCluster,
    Diverged,
    MissedFounding,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RebuildOrder {
    pub uid: String,
    pub node: Option<String>,
}

/// What etcd reads when it finds its data directory empty.
#[derive(Clone, Debug, PartialEq)]
pub enum Bootstrap<'a> {
    Found {
        peers: &'a str,
    },
    Join {
        peers: &'a str,
    },
    /// Join, with no peer to ask: with its data the member starts, and without it the member exits.
    Sealed,
}

impl Ledger {
    pub fn member(&self, name: &str) -> Option<&Arc<Member>> {
        self.members.iter().find(|member| member.name == name)
    }

    pub fn header_mut(&mut self) -> &mut Header {
        Arc::make_mut(&mut self.header)
    }

    pub fn change(&mut self, which: impl Fn(&Member) -> bool, change: impl Fn(&mut Member)) {
        self.members
            .iter_mut()
            .filter(|member| which(member))
            .for_each(|member| change(Arc::make_mut(member)));
    }

    pub fn settings_of(&self, member: &Member) -> Arc<Settings> {
        self.settings
            .get(&member.settings)
            .cloned()
            .unwrap_or_default()
    }

    /// The founding that this member is a founder in, while that lasts.
    pub fn founding_of(&self, member: &Member) -> Option<&Founding> {
        self.header
            .founding
            .as_ref()
            .filter(|founding| founding.token == member.token)
    }

    pub fn is_current(&self, member: &Member) -> bool {
        !member.is_out()
            && self
                .header
                .history
                .as_ref()
                .is_some_and(|history| history.token == member.token)
    }

    pub fn bootstrap<'a>(&'a self, member: &'a Member) -> Option<Bootstrap<'a>> {
        match (&member.stage, self.founding_of(member)) {
            (Stage::Reserved | Stage::Retired | Stage::Discarded, _) => None,
            (_, Some(founding)) if founding.proven.is_none() => Some(Bootstrap::Found {
                peers: &founding.peers,
            }),
            (Stage::Joining { peers }, _) => Some(Bootstrap::Join { peers }),
            _ => Some(Bootstrap::Sealed),
        }
    }
}

impl Member {
    pub fn votes(&self) -> bool {
        matches!(self.stage, Stage::Voter | Stage::Leaving)
    }

    pub fn is_out(&self) -> bool {
        matches!(self.stage, Stage::Retired | Stage::Discarded)
    }

    pub fn is_ephemeral(&self) -> bool {
        self.storage == Storage::Ephemeral
    }
}

impl Source {
    pub fn revision(&self) -> i64 {
        match self {
            Self::Nothing => 0,
            Self::Snapshot { staged, .. } => staged.revision,
            Self::Survivor { kept, .. } => kept.revision,
        }
    }
}

impl Loss {
    /// Whether the member provably cannot take part in a quorum.
    pub fn is_fenced(self) -> bool {
        !matches!(self, Self::Diverged | Self::MissedFounding)
    }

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
