//! What etcd says of the whole cluster.

use etcd_operator_etcd::{Alarm, Peer};

use super::member::MemberView;
use crate::model::{Action, Call, Member, Report};

/// The cluster as told by a member that is in touch with a majority.
#[derive(Clone, Copy)]
pub struct Quorum<'a> {
    /// The leader if it answered, otherwise another voter.
    pub via: &'a str,
    /// That member's answer.
    pub report: &'a Report,
    /// etcd's member list.
    pub peers: &'a [Peer],
}

impl<'a> Quorum<'a> {
    /// `None` unless one of the members is healthy and has read the member list through a quorum.
    pub fn among(members: &[MemberView<'a>]) -> Option<Self> {
        let member = members
            .iter()
            .filter(|member| member.healthy)
            .max_by_key(|member| (member.knows_members(), member.leads()))?;
        let report = member.report?;
        Some(Self {
            via: member.name(),
            report,
            peers: report.members.as_deref()?,
        })
    }

    /// The member's entry in the list.
    ///
    /// A member that was removed and added again by hand has its old URL but a new ID, and is not
    /// the same member.
    pub fn peer_of(&self, member: &Member) -> Option<&'a Peer> {
        self.peers.iter().find(|peer| match member.id {
            Some(id) => peer.id == id,
            None => peer.peer_url == member.peer_url,
        })
    }

    /// Whether the member that answered is the leader.
    pub(crate) fn is_via_leader(&self) -> bool {
        self.report.status.leader_id == self.report.status.member_id
    }

    /// The action that sends a call to the member which answered.
    pub fn call(&self, call: Call) -> Action {
        Action::Etcd {
            via: self.via.to_owned(),
            call,
        }
    }

    /// Whether the alarm is raised, for whichever member.
    pub fn has_alarm(&self, alarm: Alarm) -> bool {
        self.report.status.alarms.contains(&alarm)
    }
}
