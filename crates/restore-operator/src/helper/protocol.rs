//! What the operator and a staging Pod tell each other. A Pod can outlast an upgrade of the
//! operator, so none of this may change its spelling.

use etcd_operator_api::{
    key_restore::{KeyCounts, KeyRestoreMode},
    lineage::Origin,
    location::Location,
    reason::KeyRestoreReason,
    restore::Upload,
};
use etcd_operator_past::Point;
use etcd_operator_store::{Target, Whose};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// How a helper ends after it has printed an error.
pub const FAILURE_EXIT_CODE: i32 = 1;
/// How `download` ends when it would have to guess between lineages.
pub const AMBIGUOUS_EXIT_CODE: i32 = 3;

/// The names of a staging Pod's containers.
pub mod container {
    /// The init container that runs the helper of that name.
    pub const DOWNLOAD: &str = "download";
    /// The init container that runs etcd's `snapshot restore`.
    pub const LOAD: &str = "load";
    /// The scratch etcd.
    pub const ETCD: &str = "etcd";
    /// The container that runs the helper of that name.
    pub const SERVE: &str = "serve";
    /// The only container of an EtcdKeyRestore's Pod, which runs the helper of that name.
    pub const KEYS: &str = "keys";
}

/// Which backup, and which point of it.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Wanted {
    /// The store, and the backup's path in it.
    pub location: Location,
    /// The point of a recurring backup. `None` where the spec names none.
    pub target: Option<Target>,
    /// What the object had when it was stored.
    pub sha256: Option<String>,
    /// The name of the Secret with the private keys.
    pub encryption_secret: Option<String>,
    /// What chooses among the lineages on the path.
    #[serde(default)]
    pub whose: Whose,
    /// The file may be a member's own, which has no checksum.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub skips_hash_check: bool,
    /// The file comes from the plugin, and the location is where the Pod puts it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub upload: Option<Upload>,
}

/// What a staging Pod serves at `/proof`.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Proof {
    /// The Pod's name, because addresses are reused.
    pub pod: String,
    /// The digest of the snapshot that it serves, before encryption, in hexadecimal.
    pub sha256: String,
    /// That snapshot's revision.
    pub revision: i64,
    /// The backup has etcd's authentication on.
    #[serde(default)]
    pub has_auth: bool,
    /// Its users that came from a `spec.auth`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub created_users: Vec<String>,
    /// Where in the backup the data is from.
    #[serde(default)]
    pub origin: Option<Origin>,
    /// When that state was the latest.
    #[serde(default)]
    pub time: Option<Timestamp>,
}

/// What an EtcdKeyRestore's Pod is to do.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum Work {
    /// Report the cluster's revision.
    NoteRevision,
    /// Write the keys, or count them.
    Restore(Undo),
    /// Answer one question of the plugin's.
    Browse,
}

/// Which keys to bring back.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Undo {
    pub target: Target,
    pub prefixes: Vec<String>,
    pub mode: KeyRestoreMode,
    /// What the operator has recorded. Without it nothing is written.
    pub start: Option<Start>,
    pub keep_writes_after: Option<i64>,
    /// By the cluster's spec and status.
    pub quota_bytes: u64,
}

/// The cluster before a restore's first write.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Start {
    pub cluster_id: u64,
    pub revision: i64,
}

/// The termination message of an EtcdKeyRestore's Pod.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum Report {
    Noted(Start),
    Ended(Ending),
}

/// How an EtcdKeyRestore has ended.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Ending {
    /// As it is spelled in status.
    pub reason: String,
    pub message: String,
    pub keys: Option<KeyCounts>,
    pub revision_before: Option<i64>,
    /// The point of the backup that the keys came from.
    pub restored: Option<Point>,
}

impl Ending {
    pub fn new(reason: KeyRestoreReason, message: impl ToString) -> Self {
        Self {
            reason: reason.to_string(),
            message: message.to_string(),
            keys: None,
            revision_before: None,
            restored: None,
        }
    }

    /// One that another release has written counts as a failure.
    pub fn reason(&self) -> KeyRestoreReason {
        let unknown = KeyRestoreReason::BackupUnusable;
        self.reason.parse().unwrap_or(unknown)
    }
}
