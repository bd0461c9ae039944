//! What a member says about itself and its cluster.

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Status {
    pub cluster_id: u64,
    pub member_id: u64,
    /// Zero while it knows of none.
    pub leader_id: u64,
    pub is_learner: bool,
    pub revision: i64,
    /// Before 3.4, the committed index.
    pub applied_index: u64,
    pub db_bytes: u64,
    /// Before 3.4, the whole file.
    pub db_bytes_in_use: u64,
    /// From 3.6 on.
    pub quota_bytes: Option<u64>,
    /// The minor version that its files are written for. From 3.6 on.
    pub storage_minor: Option<u16>,
    pub downgrading: bool,
    /// Before 3.4, only from `status_with_alarms`.
    pub alarms: Vec<Alarm>,
    pub version: String,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Alarm {
    NoSpace,
    Corrupt,
}

impl Alarm {
    pub(crate) fn kind(self) -> etcd_client::AlarmType {
        match self {
            Self::NoSpace => etcd_client::AlarmType::Nospace,
            Self::Corrupt => etcd_client::AlarmType::Corrupt,
        }
    }
}

/// One entry of the member list.
#[derive(Clone, Debug, PartialEq)]
pub struct Peer {
    pub id: u64,
    /// Empty until the member has started once.
    pub name: String,
    pub peer_url: String,
    pub is_learner: bool,
}

/// Two hashes are comparable only if their revisions are both equal.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct KvHash {
    pub revision: i64,
    pub compact_revision: i64,
    pub hash: u32,
}

/// The 5 in `3.5` or `3.5.0`.
pub(crate) fn minor_of(version: &str) -> Option<u16> {
    version.split('.').nth(1)?.parse().ok()
}

impl From<etcd_client::StatusResponse> for Status {
    fn from(response: etcd_client::StatusResponse) -> Self {
        let header = response.header();
        // Listing alarms would write to the raft log at every poll; Status names them for free.
        let raised = |name: &str| response.errors().iter().any(|error| error.contains(name));
        let alarms = [("NOSPACE", Alarm::NoSpace), ("CORRUPT", Alarm::Corrupt)];
        let or_else = |value: u64, older: u64| if value == 0 { older } else { value };
        Self {
            cluster_id: header.map_or(0, |header| header.cluster_id()),
            member_id: header.map_or(0, |header| header.member_id()),
            leader_id: response.leader(),
            is_learner: response.is_learner(),
            revision: header.map_or(0, |header| header.revision()),
            applied_index: or_else(response.raft_applied_index(), response.raft_index()),
            db_bytes: response.db_size().unsigned_abs(),
            db_bytes_in_use: or_else(
                response.raft_used_db_size().unsigned_abs(),
                response.db_size().unsigned_abs(),
            ),
            quota_bytes: u64::try_from(response.db_size_quota())
                .ok()
                .filter(|bytes| *bytes > 0),
            storage_minor: minor_of(response.storage_version()),
            downgrading: response.downgrade_info().is_some_and(|info| info.enabled()),
            alarms: alarms
                .into_iter()
                .filter(|(name, _)| raised(name))
                .map(|(_, alarm)| alarm)
                .collect(),
            version: response.version().to_owned(),
        }
    }
}
