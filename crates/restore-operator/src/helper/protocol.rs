//! What the operator and a staging Pod tell each other. A Pod can outlast an upgrade of the
//! operator, so none of this may change its spelling.

use etcd_operator_api::{lineage::Origin, location::Location};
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
    /// Where in the backup the data is from.
    #[serde(default)]
    pub origin: Option<Origin>,
    /// When that state was the latest.
    #[serde(default)]
    pub time: Option<Timestamp>,
}
