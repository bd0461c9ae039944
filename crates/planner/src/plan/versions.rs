//! Walks the cluster to the spec's version, one supported hop at a time.

use etcd_operator_api::version::{DEFAULT_VERSION, Version, VersionError};

use super::{MemberView, View, safety};
use crate::model::{Action, Call, Desired, Header, Reason, Step};

pub struct Course {
    /// What the whole cluster last ran, and what founders run.
    pub base: Version,
    /// What members should run now.
    pub version: Version,
    /// The hops still to complete.
    pub path: Vec<Version>,
    pub refusal: Option<VersionError>,
}

impl Course {
    pub fn chart(want: &Desired, header: &Header, members: &[MemberView]) -> Self {
        let pinned = header.founding.as_ref().map(|founding| founding.version);
        let base = header
            .history
            .as_ref()
            .map(|it| it.version)
            .or(want.version)
            .or(pinned)
            .unwrap_or(DEFAULT_VERSION);
        // Adopted members cannot be restarted onto another version, so they are replaced first.
        let goal = want
            .version
            .filter(|_| members.iter().all(|member| !member.record.adopted))
            .unwrap_or(base);
        // An upgrade floor holds for every member, even one left behind by an edit that was not seen through.
        let same_minor = members
            .iter()
            .map(|member| member.record.version)
            .filter(|it| it.minor == base.minor);
        let from = if goal.minor > base.minor {
            same_minor.fold(base, Version::min)
        } else {
            base
        };
        let needs_claims = goal.minor < base.minor
            && members
                .iter()
                .any(|it| it.record.is_ephemeral() && it.record.votes());
        let path = from.path_to(goal).and_then(|path| match () {
            () if needs_claims => Err(VersionError::DowngradeNeedsClaims(base)),
            () if want.has_auth && goal.minor > base.minor && !base.upgrades_with_auth() => {
                Err(VersionError::UpgradeNeedsAuthOff(base))
            }
            () => Ok(path),
        });
        let (path, refusal) =
            path.map_or_else(|refusal| (vec![], Some(refusal)), |path| (path, None));
        let hop = path.first().copied().unwrap_or(base);
        let has_old_log = header
            .history
            .as_ref()
            .is_some_and(|history| history.v2_entries_until.is_some());
        let may_hop = match hop.minor < base.minor {
            true => may_step_down(members, hop.minor),
            // A downgrade that was begun is taken back first.
            false if members.iter().any(|member| is_below(member, base.minor)) => {
                hop.minor == base.minor
            }
            false => hop.reads_v2_log_entries() || !has_old_log,
        };
        let version = if may_hop { hop } else { base };
        Self {
            base,
            version,
            path,
            refusal,
        }
    }

    pub fn goal(&self) -> Version {
        self.path.last().copied().unwrap_or(self.base)
    }
}

fn is_below(member: &MemberView, minor: u16) -> bool {
    let (runs, agreed) = (
        member.pod.and_then(|pod| pod.version),
        member.report.and_then(|it| it.cluster_minor),
    );
    [
        Some(member.record.version.minor),
        runs.map(|it| it.minor),
        agreed,
    ]
    .into_iter()
    .flatten()
    .any(|it| it < minor)
}

/// An older etcd can start only once every member has rewritten its files for it.
fn may_step_down(members: &[MemberView], minor: u16) -> bool {
    let mut started = members.iter().filter(|member| member.sealed);
    let has_begun = started
        .clone()
        .any(|member| member.record.version.minor == minor);
    // Once the first has stepped down, one that is silent, or on a 3.5 that reports no storage version, stops nobody.
    started.all(|member| {
        member
            .report
            .and_then(|it| it.status.storage_minor)
            .map_or(has_begun, |has| has == minor)
    })
}

pub fn advance(view: &View) -> Option<Step> {
    let (quorum, course) = (view.quorum?, &view.course);
    let agreed = quorum.report.cluster_minor;
    if let Some(reached) = reached(view, agreed).filter(|reached| *reached != course.base) {
        let settle = view.record(|ledger| {
            let Some(history) = &mut ledger.header_mut().history else {
                return;
            };
            history.downgrading &= reached.minor == history.version.minor;
            if std::mem::replace(&mut history.version, reached).writes_v2_log_entries() {
                history.v2_entries_until = Some(quorum.report.status.applied_index);
            }
        });
        return Some(settle.announcing(
            "VersionChanged",
            Reason::RollingOut.because(format!("the cluster runs etcd {reached}")),
        ));
    }
    let steps_down = course
        .path
        .first()
        .filter(|hop| hop.minor < course.base.minor);
    let recorded = view.header.history.as_ref()?.downgrading;
    let is_reported = view
        .members
        .iter()
        .filter_map(|it| it.report.filter(|_| it.healthy))
        .any(|it| it.status.downgrading);
    let noted = |is_on| {
        view.edited(|ledger| {
            ledger
                .header_mut()
                .history
                .iter_mut()
                .for_each(|it| it.downgrading = is_on)
        })
    };
    // etcd lets no member join during a downgrade. Once one has stepped down, the rest can follow without it.
    let has_joiner = view.members.iter().any(|member| !member.sealed);
    if (recorded || is_reported) && (steps_down.is_none() || has_joiner) {
        let note = Reason::RollingOut.because("cancelling the downgrade");
        return Some(
            quorum
                .call(Call::CancelDowngrade)
                .announcing("DowngradeCancelled", note)
                .then_record(noted(false)),
        );
    }
    if is_reported && !recorded {
        return Some(Action::Record(noted(true)).quietly());
    }
    if let Some(refusal) = &course.refusal {
        return Some(Reason::UnsupportedVersionChange.wait(refusal.to_string()));
    }
    let hop = course.path.first()?;
    let is_clear = safety::may_disrupt(view)
        && !has_joiner
        && (hop.allows_many_learners() || view.standing().next().is_none());
    if steps_down.is_some() && !is_reported && agreed == Some(course.base.minor) && is_clear {
        let note =
            Reason::RollingOut.because(format!("preparing the members' files for etcd {hop}"));
        return Some(
            quorum
                .call(Call::EnableDowngrade { minor: hop.minor })
                .announcing("DowngradeEnabled", note),
        );
    }
    let path: Vec<_> = course.path.iter().map(Version::to_string).collect();
    Some(Reason::RollingOut.wait(format!(
        "moving from etcd {} to {}",
        course.base,
        path.join(", then ")
    )))
}

/// The version that the cluster has arrived at.
fn reached(view: &View, agreed: Option<u16>) -> Option<Version> {
    let (agreed, course) = (agreed?, &view.course);
    let mut started = view
        .members
        .iter()
        .filter(|member| member.record.id.is_some());
    if agreed > course.base.minor {
        // Past this point the older etcd refuses to start, whatever the spec now says.
        return started
            .map(|member| member.record.version)
            .filter(|version| version.minor == agreed)
            .min();
    }
    let has_arrived = |it: &MemberView| {
        it.healthy && it.runs_as_recorded() && it.record.version == course.version
    };
    (agreed == course.version.minor && started.all(has_arrived)).then_some(course.version)
}
