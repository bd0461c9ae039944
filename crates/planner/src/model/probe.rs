//! What a member's etcd says when the operator asks.

use etcd_operator_etcd::{KvHash, Peer, Status};

/// The answer from one Pod's address.
#[derive(Clone, Debug)]
pub enum Probe {
    /// Its client port answers.
    Answered(Report),
    /// Only its metrics answer. etcd opens its client port once it has reached a quorum and caught
    /// up.
    ///
    /// Before 3.4 only its peer port does, and then the revision is zero.
    Starting {
        /// The revision of its data, or zero if it does not tell.
        revision: i64,
        /// It is in touch with a leader, and so is catching up.
        has_leader: bool,
    },
    /// Authentication is on, and the operator is not let in.
    Denied,
}

/// What was read through a member's client port. In each `Option`, `None` means unknown.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// What the member says of itself, which needs no quorum.
    pub status: Status,
    /// The member list. Present only if read through a quorum.
    pub members: Option<Vec<Peer>>,
    /// The minor version that the members have agreed on. Looked up only while versions change.
    pub cluster_minor: Option<u16>,
    /// Present only while the members' data is being compared.
    pub hash: Option<KvHash>,
}

impl Probe {
    /// What the client port said, if it answered.
    pub fn report(&self) -> Option<&Report> {
        match self {
            Self::Answered(report) => Some(report),
            Self::Starting { .. } | Self::Denied => None,
        }
    }

    /// A member that has one is at worst slow, and not down.
    pub fn has_leader(&self) -> bool {
        match self {
            Self::Answered(report) => report.has_leader(),
            Self::Starting { has_leader, .. } => *has_leader,
            Self::Denied => false,
        }
    }

    /// Whether it has answered a read through the quorum. A learner cannot, so knowing the leader
    /// is the most that it can show.
    pub fn serves(&self) -> bool {
        let Some(report) = self.report() else {
            return false;
        };
        report.members.is_some() || (report.status.is_learner && report.has_leader())
    }
}

impl Report {
    pub(crate) fn has_leader(&self) -> bool {
        self.status.leader_id != 0
    }
}
