//! The way from the version that the cluster runs to the spec's, one supported hop at a time.

use etcd_operator_api::version::{DEFAULT_VERSION, Version, VersionError};

use super::member::MemberView;
use crate::model::{Desired, Header};

/// Where the cluster stands in a change of version.
pub struct Course {
    /// What the whole cluster last ran, and what founders run.
    pub base: Version,
    /// What members should run now.
    pub version: Version,
    /// The hops still to complete.
    pub path: Vec<Version>,
    /// Why the spec's version cannot be reached. The path is then empty.
    pub refusal: Option<VersionError>,
}

impl Course {
    /// Works out the hops, and whether members may be given the first one yet.
    pub fn chart(want: &Desired, header: &Header, members: &[MemberView]) -> Self {
        let base = base_version(want, header);
        let mut course = Self {
            base,
            version: base,
            path: Vec::new(),
            refusal: None,
        };
        // The outsiders could not follow, so a change of version waits until they have gone.
        if header.ongoing_take_over().is_some() {
            return course;
        }
        match find_path(want, base, members) {
            Ok(path) => course.path = path,
            Err(refusal) => course.refusal = Some(refusal),
        }
        if let Some(&hop) = course.path.first()
            && may_hop(header, members, base, hop)
        {
            course.version = hop;
        }
        course
    }

    /// The version at the end of the path.
    pub fn goal(&self) -> Version {
        self.path.last().copied().unwrap_or(self.base)
    }

    /// Whether the next hop is to an earlier minor version.
    pub(crate) fn steps_down(&self) -> bool {
        let hop = self.path.first();
        hop.is_some_and(|hop| hop.minor < self.base.minor)
    }
}

fn base_version(want: &Desired, header: &Header) -> Version {
    if let Some(history) = &header.history {
        return history.version;
    }
    let being_founded = header.founding.as_ref().map(|founding| founding.version);
    want.version.or(being_founded).unwrap_or(DEFAULT_VERSION)
}

fn find_path(
    want: &Desired,
    base: Version,
    members: &[MemberView],
) -> Result<Vec<Version>, VersionError> {
    // Adopted members cannot be restarted onto another version, so they are replaced first.
    let has_adopted = members.iter().any(|member| member.record.adopted);
    let goal = match want.version {
        Some(version) if !has_adopted => version,
        _ => base,
    };
    let is_upgrade = goal.minor > base.minor;
    let is_downgrade = goal.minor < base.minor;

    // An upgrade floor holds for every member, even one left behind by an edit that was not seen
    // through.
    let from = if is_upgrade {
        oldest_patch(base, members)
    } else {
        base
    };
    let path = from.path_to(goal)?;

    let votes_from_empty_dir =
        |member: &MemberView| member.record.is_ephemeral() && member.record.votes();
    if is_downgrade && members.iter().any(votes_from_empty_dir) {
        return Err(VersionError::DowngradeNeedsClaims(base));
    }
    if is_upgrade && want.has_auth && !base.upgrades_with_auth() {
        return Err(VersionError::UpgradeNeedsAuthOff(base));
    }
    Ok(path)
}

/// The oldest release of `base`'s minor version that the cluster or a member is recorded with.
fn oldest_patch(base: Version, members: &[MemberView]) -> Version {
    members
        .iter()
        .map(|member| member.record.version)
        .filter(|version| version.minor == base.minor)
        .fold(base, Version::min)
}

fn may_hop(header: &Header, members: &[MemberView], base: Version, hop: Version) -> bool {
    if hop.minor < base.minor {
        return may_step_down(members, hop.minor);
    }
    // A downgrade that was begun is taken back first.
    if members.iter().any(|member| is_below(member, base.minor)) {
        return hop.minor == base.minor;
    }
    let history = header.history.as_ref();
    let has_old_log = history.is_some_and(|history| history.v2_entries_until.is_some());
    hop.reads_v2_log_entries() || !has_old_log
}

/// Whether the member is recorded with, runs, or has agreed on an earlier minor version.
fn is_below(member: &MemberView, minor: u16) -> bool {
    let running = member.pod.and_then(|pod| pod.version);
    let agreed = member.report.and_then(|report| report.cluster_minor);
    member.record.version.minor < minor
        || running.is_some_and(|running| running.minor < minor)
        || agreed.is_some_and(|agreed| agreed < minor)
}

/// An older etcd can start only once every member has rewritten its files for it.
fn may_step_down(members: &[MemberView], minor: u16) -> bool {
    let started = || members.iter().filter(|member| member.sealed);
    let has_begun = started().any(|member| member.record.version.minor == minor);
    started().all(|member| {
        match member.report.and_then(|report| report.status.storage_minor) {
            Some(storage_minor) => storage_minor == minor,
            // Once the first has stepped down, one that is silent, or on a 3.5 that reports no
            // storage version, stops nobody.
            None => has_begun,
        }
    })
}
