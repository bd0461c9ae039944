//! The observation, joined up for the rules. Nothing here decides a step.

mod capacity;
mod course;
mod edit;
mod member;
mod outsiders;
mod quorum;
mod spare;
mod spread;
mod target;

use std::{sync::LazyLock, time::Duration};

use etcd_operator_etcd::Peer;
use jiff::Timestamp;

pub use course::Course;
pub use member::MemberView;
pub use outsiders::OutsiderView;
pub use quorum::Quorum;
pub use spread::{BetterPlace, Crowding};

use crate::model::{Desired, Header, Ledger, Observation, Subject, SupportObject, elapsed};

static NO_LEDGER: LazyLock<Ledger> = LazyLock::new(Ledger::default);

/// One observation, with each member's record joined to its Pod, PVC, node and answer.
pub struct View<'a> {
    /// All that was observed, also of objects that belong to no member.
    pub seen: &'a Observation,
    /// What the spec and the Secrets ask for.
    pub want: &'a Desired,
    /// Empty if the cluster has none yet.
    pub ledger: &'a Ledger,
    /// Short for `ledger.header`.
    pub header: &'a Header,
    /// Those of the history being served.
    pub members: Vec<MemberView<'a>>,
    /// Those of the founding in progress.
    pub founders: Vec<MemberView<'a>>,
    /// `None` unless one of `members`, or an outsider, has answered through a quorum.
    pub quorum: Option<Quorum<'a>>,
    /// The way from the running version to the spec's.
    pub course: Course,
}

impl<'a> View<'a> {
    /// Joins the observation up. This is cheap, and copies none of it.
    pub fn new(seen: &'a Observation) -> Self {
        let ledger = seen.ledger.as_deref().unwrap_or(&NO_LEDGER);
        let header = &*ledger.header;
        let cluster_id = header.history.as_ref().map(|history| history.cluster_id);
        let mut members = Vec::new();
        let mut founders = Vec::new();
        for record in &ledger.members {
            if ledger.is_current(record) {
                members.push(MemberView::new(seen, ledger, record, cluster_id));
            }
            if ledger.founding_of(record).is_some() {
                founders.push(MemberView::new(seen, ledger, record, None));
            }
        }
        Self {
            seen,
            want: &seen.desired,
            ledger,
            header,
            quorum: outsiders::quorum(seen, header, &members),
            course: Course::chart(&seen.desired, header, &members),
            members,
            founders,
        }
    }

    /// The members that the ledger counts as voters, including one that is leaving.
    pub fn voters(&self) -> impl Iterator<Item = &MemberView<'a>> + Clone {
        self.members.iter().filter(|member| member.record.votes())
    }

    /// Those on their way to becoming voters.
    pub fn joiners(&self) -> impl Iterator<Item = &MemberView<'a>> + Clone {
        self.members
            .iter()
            .filter(|member| !member.record.votes() && !member.record.standing)
    }

    /// The learners of `spec.learners`, which are never promoted.
    pub fn standing(&self) -> impl Iterator<Item = &MemberView<'a>> + Clone {
        self.members
            .iter()
            .filter(|member| !member.record.votes() && member.record.standing)
    }

    /// One of the history being served.
    pub fn member(&self, name: &str) -> Option<&MemberView<'a>> {
        self.members.iter().find(|member| member.name() == name)
    }

    /// The member that this one was made to replace, while that is still in the cluster.
    pub fn predecessor(&self, member: &MemberView) -> Option<&MemberView<'a>> {
        self.member(member.record.replaces.as_ref()?)
    }

    /// The member that was made to replace this one.
    pub fn successor(&self, member: &MemberView) -> Option<&MemberView<'a>> {
        self.members
            .iter()
            .find(|other| other.record.replaces.as_deref() == Some(member.name()))
    }

    /// Those in etcd's member list, and not in the ledger. Without a quorum none can be seen.
    pub fn unknown_members(&self) -> impl Iterator<Item = &'a Peer> {
        let listed = self.quorum.map_or(&[][..], |quorum| quorum.peers);
        listed.iter().filter(|peer| !self.is_in_ledger(peer))
    }

    /// The earlier name of [`Self::unknown_members`].
    #[deprecated = "use `unknown_members`"]
    pub fn strangers(&self) -> impl Iterator<Item = &'a Peer> {
        self.unknown_members()
    }

    fn is_in_ledger(&self, peer: &Peer) -> bool {
        self.members
            .iter()
            .filter_map(|member| self.peer_of(member))
            .any(|known| known.id == peer.id)
    }

    /// The member's entry in etcd's member list, if there is a quorum to read that through.
    pub(crate) fn peer_of(&self, member: &MemberView) -> Option<&'a Peer> {
        self.quorum?.peer_of(member.record)
    }

    /// Whether the member is joining an etcd before 3.4, which has no learners. It then counts
    /// towards the quorum from the moment that it is added.
    pub(crate) fn joins_with_vote(&self, member: &MemberView) -> bool {
        self.course.base.is_legacy() && !member.record.votes()
    }

    /// Whether the object exists, and is as it should be.
    pub fn has(&self, object: &SupportObject) -> bool {
        self.seen.fixtures.get(object) == Some(&true)
    }

    /// Whether the Service behind the member's peer URL is in place.
    pub(crate) fn has_service_of(&self, member: &MemberView) -> bool {
        self.has(&SupportObject::MemberService(member.name().to_owned()))
    }

    /// Why this kind of write was lately refused for the member, as in
    /// `view.refusal(Subject::Pod, member)`.
    pub fn refusal(
        &self,
        subject: fn(String) -> Subject,
        member: &MemberView,
    ) -> Option<&'a String> {
        // The usual case, which need not copy the name.
        if self.seen.refused.is_empty() {
            return None;
        }
        self.seen.refused.get(&subject(member.name().to_owned()))
    }

    pub(crate) fn is_refused(&self, subject: fn(String) -> Subject, member: &MemberView) -> bool {
        self.refusal(subject, member).is_some()
    }
}

/// Readings of the clocks.
impl View<'_> {
    /// The time since a moment.
    pub(crate) fn since(&self, moment: Timestamp) -> Duration {
        elapsed(moment, self.seen.now)
    }

    pub(crate) fn quorum_held_for(&self) -> Duration {
        self.seen.clocks.quorum_for(true, self.seen.now)
    }

    pub(crate) fn quorum_lost_for(&self) -> Duration {
        self.seen.clocks.quorum_for(false, self.seen.now)
    }

    /// For how long the member has been of no use while the others served.
    pub(crate) fn useless_for(&self, member: &MemberView) -> Duration {
        let useless_for = member.down_for.max(member.stalled_for);
        useless_for.min(self.quorum_held_for())
    }

    pub(crate) fn answering_for(&self, member: &MemberView) -> Duration {
        self.seen.clocks.answering_for(member.name(), self.seen.now)
    }
}
