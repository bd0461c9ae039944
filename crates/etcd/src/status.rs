//! What a member says about itself and its cluster.

use etcd_client::{AlarmType, StatusResponse};

/// One member's own view. A member that is cut off still answers, with stale values.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Status {
    /// Fixed when the cluster is founded, so a restore or a quorum recovery changes it.
    pub cluster_id: u64,
    /// The ID of the member that answered.
    pub member_id: u64,
    /// The member ID of the leader. Zero while it knows of none.
    pub leader_id: u64,
    /// Whether it follows the log without voting.
    pub is_learner: bool,
    /// The latest revision of the keys that it has applied.
    pub revision: i64,
    /// The last raft entry that it has applied. Before 3.4, the committed index.
    pub applied_index: u64,
    /// The size of its database file, which is what the quota limits.
    pub db_bytes: u64,
    /// What would be left of the file after a defragmentation. Before 3.4, the whole file.
    pub db_bytes_in_use: u64,
    /// The size of the file at which it refuses writes. From 3.6 on.
    pub quota_bytes: Option<u64>,
    /// The minor version that its files are written for. From 3.6 on.
    pub storage_minor: Option<u16>,
    /// Whether a downgrade of the cluster has been enabled, and has not ended.
    pub downgrading: bool,
    /// The alarms that are raised. Before 3.4, only from [`crate::Client::status_with_alarms`].
    pub alarms: Vec<Alarm>,
    /// The release that it runs, such as `3.6.18`.
    pub version: String,
}

/// A state that the whole cluster keeps until it is disarmed.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Alarm {
    /// A database file has reached its quota, so writes are refused.
    NoSpace,
    /// The members' data differs.
    Corrupt,
}

impl Alarm {
    pub(crate) const ALL: [Self; 2] = [Self::NoSpace, Self::Corrupt];

    pub(crate) fn kind(self) -> AlarmType {
        match self {
            Self::NoSpace => AlarmType::Nospace,
            Self::Corrupt => AlarmType::Corrupt,
        }
    }

    /// As it is spelled among the errors of a status.
    fn name(self) -> &'static str {
        match self {
            Self::NoSpace => "NOSPACE",
            Self::Corrupt => "CORRUPT",
        }
    }
}

/// One entry of the member list.
#[derive(Clone, Debug, PartialEq)]
pub struct Peer {
    /// The member ID, which etcd never uses again once it is removed.
    pub id: u64,
    /// Empty until the member has started once.
    pub name: String,
    /// The first of the URLs at which the other members reach it.
    pub peer_url: String,
    /// Whether it follows the log without voting.
    pub is_learner: bool,
}

/// A hash of a member's keys. Two are comparable only if their revisions are both equal.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct KvHash {
    /// The end of the history that was hashed.
    pub revision: i64,
    /// The start of the history that was hashed.
    pub compact_revision: i64,
    /// Equal on members that hold the same data.
    pub hash: u32,
}

/// The 5 in `3.5` or `3.5.0`.
pub(crate) fn minor_of(version: &str) -> Option<u16> {
    version.split('.').nth(1)?.parse().ok()
}

impl From<StatusResponse> for Status {
    fn from(response: StatusResponse) -> Self {
        let header = response.header();
        // A field that an older etcd does not send is read as zero.
        let applied_index = match response.raft_applied_index() {
            0 => response.raft_index(),
            applied => applied,
        };
        let db_bytes = response.db_size().unsigned_abs();
        let db_bytes_in_use = match response.raft_used_db_size() {
            0 => db_bytes,
            in_use => in_use.unsigned_abs(),
        };
        let quota_bytes = match response.db_size_quota() {
            quota @ 1.. => Some(quota.unsigned_abs()),
            _ => None,
        };
        Self {
            cluster_id: header.map_or(0, |header| header.cluster_id()),
            member_id: header.map_or(0, |header| header.member_id()),
            leader_id: response.leader(),
            is_learner: response.is_learner(),
            revision: header.map_or(0, |header| header.revision()),
            applied_index,
            db_bytes,
            db_bytes_in_use,
            quota_bytes,
            storage_minor: minor_of(response.storage_version()),
            downgrading: response.downgrade_info().is_some_and(|info| info.enabled()),
            alarms: alarms_among(response.errors()),
            version: response.version().to_owned(),
        }
    }
}

/// Listing alarms would write to the raft log at every poll. A status names them for free.
fn alarms_among(errors: &[String]) -> Vec<Alarm> {
    let is_raised = |alarm: &Alarm| errors.iter().any(|error| error.contains(alarm.name()));
    Alarm::ALL.into_iter().filter(is_raised).collect()
}

#[cfg(test)]
mod tests {
    use etcd_client::proto::{PbDowngradeInfo, PbResponseHeader, PbStatusResponse};

    use super::*;

    fn status(response: PbStatusResponse) -> Status {
        StatusResponse(response).into()
    }

    #[test]
    fn every_field_of_a_present_etcd_is_read() {
        let response = PbStatusResponse {
            header: Some(PbResponseHeader {
                cluster_id: 1,
                member_id: 2,
                revision: 30,
                raft_term: 4,
            }),
            version: "3.6.18".into(),
            db_size: 1000,
            db_size_in_use: 600,
            db_size_quota: 2000,
            leader: 5,
            raft_index: 71,
            raft_applied_index: 70,
            is_learner: true,
            storage_version: "3.5.0".into(),
            downgrade_info: Some(PbDowngradeInfo {
                enabled: true,
                target_version: "3.5.0".into(),
            }),
            ..Default::default()
        };
        let expected = Status {
            cluster_id: 1,
            member_id: 2,
            leader_id: 5,
            is_learner: true,
            revision: 30,
            applied_index: 70,
            db_bytes: 1000,
            db_bytes_in_use: 600,
            quota_bytes: Some(2000),
            storage_minor: Some(5),
            downgrading: true,
            alarms: vec![],
            version: "3.6.18".into(),
        };
        assert_eq!(status(response), expected);
    }

    #[test]
    fn an_old_etcd_has_applied_all_that_it_committed_and_uses_its_whole_file() {
        let status = status(PbStatusResponse {
            version: "3.2.21".into(),
            db_size: 1000,
            raft_index: 71,
            ..Default::default()
        });
        assert_eq!(status.applied_index, 71);
        assert_eq!(status.db_bytes_in_use, 1000);
        assert_eq!(status.quota_bytes, None);
        assert_eq!(status.storage_minor, None);
    }

    #[test]
    fn a_quota_that_is_turned_off_is_none() {
        let status = status(PbStatusResponse {
            db_size_quota: -1,
            ..Default::default()
        });
        assert_eq!(status.quota_bytes, None);
    }

    #[test]
    fn each_alarm_is_named_once_and_other_errors_are_not() {
        let errors = [
            "etcdserver: no leader",
            "memberID:1 alarm:CORRUPT ",
            "memberID:1 alarm:NOSPACE ",
            "memberID:2 alarm:NOSPACE ",
        ]
        .map(String::from);
        assert_eq!(alarms_among(&errors), [Alarm::NoSpace, Alarm::Corrupt]);
        assert_eq!(alarms_among(&errors[..1]), []);
    }

    #[test]
    fn a_minor_version_is_read_with_or_without_a_patch() {
        assert_eq!(minor_of("3.5"), Some(5));
        assert_eq!(minor_of("3.7.0-rc.1"), Some(7));
        assert_eq!(minor_of("not_decided"), None);
        assert_eq!(minor_of(""), None);
    }
}
