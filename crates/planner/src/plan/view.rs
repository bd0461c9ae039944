//! The observation, joined up for the rules.

use std::sync::{Arc, LazyLock};

use etcd_operator_api::names::MEMBER_SUFFIX_LENGTH;
use etcd_operator_etcd::{Alarm, Peer};

use super::{MemberView, secure, versions::Course};
use crate::model::{
    Action, Call, Desired, FORMAT, Fixture, Header, Ledger, Member, Observation, Report, Stage,
    Storage, Subject,
};

/// No vowels, so that no name spells a word.
const NAME_LETTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";

static NO_LEDGER: LazyLock<Ledger> = LazyLock::new(Ledger::default);

pub struct View<'a> {
    pub seen: &'a Observation,
    pub want: &'a Desired,
    pub ledger: &'a Ledger,
    pub header: &'a Header,
    /// Those of the history being served.
    pub members: Vec<MemberView<'a>>,
    /// Those of the founding in progress.
    pub founders: Vec<MemberView<'a>>,
    pub quorum: Option<Quorum<'a>>,
    pub course: Course,
}

/// The cluster as told by a member that is in touch with a majority.
#[derive(Clone, Copy)]
pub struct Quorum<'a> {
    /// The leader if it answered, otherwise another voter.
    pub via: &'a str,
    pub report: &'a Report,
    pub peers: &'a [Peer],
}

impl<'a> Quorum<'a> {
    pub fn among(members: &[MemberView<'a>]) -> Option<Self> {
        let member = members
            .iter()
            .filter(|member| member.healthy)
            .max_by_key(|it| (it.knows_members(), it.leads()))?;
        let report = member.report?;
        Some(Self {
            via: &member.record.name,
            report,
            peers: report.members.as_deref()?,
        })
    }

    /// A member that was removed and added again by hand has its old URL but a new ID, and is not the same member.
    pub fn peer_of(&self, member: &Member) -> Option<&'a Peer> {
        self.peers.iter().find(|peer| {
            member
                .id
                .map_or(peer.peer_url == member.peer_url, |id| peer.id == id)
        })
    }

    pub fn call(&self, call: Call) -> Action {
        Action::Etcd {
            via: self.via.to_owned(),
            call,
        }
    }

    pub fn has_alarm(&self, alarm: Alarm) -> bool {
        self.report.status.alarms.contains(&alarm)
    }
}

impl<'a> View<'a> {
    pub fn new(seen: &'a Observation) -> Self {
        let ledger = seen.ledger.as_deref().unwrap_or(&NO_LEDGER);
        let header = &*ledger.header;
        let views = |which: &dyn Fn(&Member) -> bool, cluster_id| -> Vec<_> {
            let records = ledger.members.iter().filter(|member| which(member));
            records
                .map(|record| MemberView::new(seen, ledger, record, cluster_id))
                .collect()
        };
        let members = views(
            &|member| ledger.is_current(member),
            header.history.as_ref().map(|it| it.cluster_id),
        );
        let founders = views(&|member| ledger.founding_of(member).is_some(), None);
        let quorum = Quorum::among(&members);
        let course = Course::chart(&seen.desired, header, &members);
        Self {
            seen,
            want: &seen.desired,
            ledger,
            header,
            members,
            founders,
            quorum,
            course,
        }
    }

    /// The number of voters to keep. A cluster that may not hibernate stays as it was.
    pub fn size(&self) -> usize {
        self.header.size
    }

    pub fn storage(&self) -> Option<&'a Storage> {
        self.want
            .storage
            .as_ref()
            .or(self.header.default_storage.as_ref())
    }

    pub fn voters(&self) -> impl Iterator<Item = &MemberView<'a>> + Clone {
        self.members.iter().filter(|member| member.record.votes())
    }

    /// Those on their way to becoming voters.
    pub fn joiners(&self) -> impl Iterator<Item = &MemberView<'a>> + Clone {
        self.members
            .iter()
            .filter(|member| !member.record.votes() && !member.record.standing)
    }

    pub fn standing(&self) -> impl Iterator<Item = &MemberView<'a>> + Clone {
        self.members
            .iter()
            .filter(|member| !member.record.votes() && member.record.standing)
    }

    pub fn member(&self, name: &str) -> Option<&MemberView<'a>> {
        self.members.iter().find(|member| member.name() == name)
    }

    pub fn predecessor(&self, member: &MemberView) -> Option<&MemberView<'a>> {
        self.member(member.record.replaces.as_ref()?)
    }

    pub fn successor(&self, member: &MemberView) -> Option<&MemberView<'a>> {
        self.members
            .iter()
            .find(|other| other.record.replaces.as_deref() == Some(member.name()))
    }

    /// In etcd's member list, and not in the ledger.
    pub fn strangers(&self) -> impl Iterator<Item = &'a Peer> {
        self.quorum.into_iter().flat_map(move |quorum| {
            let is = move |member: &MemberView, peer: &Peer| {
                quorum
                    .peer_of(member.record)
                    .is_some_and(|it| it.id == peer.id)
            };
            quorum
                .peers
                .iter()
                .filter(move |peer| !self.members.iter().any(|member| is(member, peer)))
        })
    }

    /// Whether the member is recorded with the version and settings that members should have now.
    pub fn is_on_target(&self, member: &MemberView) -> bool {
        member.record.version == self.course.version
            && member.record.settings == self.want.settings_digest
    }

    /// Whether some member serves with the version and settings that members should have now.
    pub fn target_is_proven(&self) -> bool {
        self.members
            .iter()
            .any(|member| member.healthy && member.runs_as_recorded() && self.is_on_target(member))
    }

    /// Whether healthy members may be restarted or replaced for the sake of the spec.
    pub fn may_roll(&self) -> bool {
        self.course.refusal.is_none() && self.want.protection.hold.is_none()
    }

    pub fn has(&self, fixture: &Fixture) -> bool {
        self.seen.fixtures.get(fixture) == Some(&true)
    }

    pub fn refusal(
        &self,
        subject: fn(String) -> Subject,
        member: &MemberView,
    ) -> Option<&'a String> {
        if self.seen.refused.is_empty() {
            None
        } else {
            self.seen.refused.get(&subject(member.name().to_owned()))
        }
    }

    /// The ledger after a change.
    pub fn edited(&self, change: impl FnOnce(&mut Ledger)) -> Ledger {
        let mut ledger = self.ledger.clone();
        change(&mut ledger);
        if ledger.header.lineage.is_empty() {
            ledger.header_mut().lineage = self.random_name(0);
        }
        (ledger.format, ledger.sequence) = (FORMAT, ledger.sequence + 1);
        ledger.settings.insert(
            self.want.settings_digest.clone(),
            self.want.settings.clone(),
        );
        let Ledger {
            settings, members, ..
        } = &mut ledger;
        settings.retain(|digest, _| members.iter().any(|member| member.settings == *digest));
        ledger
    }

    pub fn record(&self, change: impl FnOnce(&mut Ledger)) -> Action {
        Action::Record(self.edited(change))
    }

    pub fn record_member(&self, member: &MemberView, change: impl Fn(&mut Member)) -> Action {
        self.record(|ledger| ledger.change(|record| record.name == member.name(), change))
    }

    pub fn record_new(&self, member: Member) -> Action {
        self.record(|ledger| ledger.members.push(Arc::new(member)))
    }

    /// Random letters. One observation gives the same ones for the same `nth`.
    pub fn random_name(&self, nth: usize) -> String {
        let mut random = fastrand::Rng::with_seed(self.seen.entropy.wrapping_add(nth as u64));
        (0..MEMBER_SUFFIX_LENGTH)
            .map(|_| char::from(NAME_LETTERS[random.usize(..NAME_LETTERS.len())]))
            .collect()
    }

    /// A member under a fresh name, with what the spec now asks for.
    pub fn new_member(&self, nth: usize) -> Option<Member> {
        let name = format!("{}-{}", self.want.name, self.random_name(nth));
        Some(Member {
            token: self
                .header
                .history
                .as_ref()
                .map(|history| history.token.clone())
                .unwrap_or_default(),
            stage: Stage::Reserved,
            standing: false,
            id: None,
            peer_url: self.want.peer_url(&name, secure::joiners_address(self)),
            version: self.course.version,
            settings: self.want.settings_digest.clone(),
            storage: self.storage()?.clone(),
            node: None,
            replaces: None,
            rebuild: None,
            condemned: None,
            recorded_at: self.seen.now,
            adopted: false,
            name,
        })
    }
}
