//! etcd versions, what each can do, and the way from one to another.

mod series;

use std::{cmp::Ordering, fmt, str::FromStr};

use k8s_openapi::api::core::v1::EnvVar;
use serde::{Deserialize, Serialize};
use series::Series;

/// An etcd 3 release.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(into = "String", try_from = "String")]
pub struct Version {
    /// The 6 in `3.6.18`.
    pub minor: u16,
    /// The 18 in `3.6.18`.
    pub patch: u16,
}

/// What a new cluster runs when its spec names no version.
pub const DEFAULT_VERSION: Version = Version::new(6, 18);

/// Why a cluster cannot run a version, or cannot get there. Each message says what to do.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum VersionError {
    /// The text is not of the form `3.<minor>.<patch>`.
    #[error("{0:?} names no etcd release: give all three numbers, such as {DEFAULT_VERSION}")]
    NotARelease(String),
    /// The operator does not know this minor version.
    #[error("etcd {0} is not supported: use a release from 3.1 to 3.7, such as {DEFAULT_VERSION}")]
    Unsupported(Version),
    /// The way down leads through a version that etcd cannot be downgraded from.
    #[error(
        "etcd cannot be downgraded from {from} to {to}: a downgrade stops at 3.5. Set \
         spec.version back to {from}"
    )]
    NoDowngrade {
        /// What the cluster runs.
        from: Version,
        /// What the spec asks for.
        to: Version,
    },
    /// A downgrade was asked of members on emptyDir. It holds the version to go back to.
    #[error(
        "etcd adds no member during a downgrade, so members on emptyDir cannot have one. Move \
         them to claims first, or set spec.version back to {0}"
    )]
    DowngradeNeedsClaims(Version),
    /// An upgrade from 3.4 was asked for with authentication on. It holds the version to go back
    /// to.
    #[error(
        "etcd cannot be upgraded from 3.4 with authentication on. Set spec.auth.enabled to false \
         until it runs 3.5, or set spec.version back to {0}"
    )]
    UpgradeNeedsAuthOff(Version),
}

impl Version {
    /// The release `3.<minor>.<patch>`, whether or not it exists.
    pub const fn new(minor: u16, patch: u16) -> Self {
        Self { minor, patch }
    }

    /// This version, if the operator knows its minor version.
    pub fn supported(self) -> Result<Self, VersionError> {
        if self.series().minor != self.minor {
            return Err(VersionError::Unsupported(self));
        }
        Ok(self)
    }

    fn series(self) -> &'static Series {
        Series::nearest(self.minor)
    }

    /// The release at which a walk stops in this minor version.
    fn waypoint(minor: u16) -> Self {
        Self::new(minor, Series::nearest(minor).waypoint)
    }

    /// Whether its restore tool can raise the revision, so that clients never see it go back.
    pub fn can_bump_revision(self) -> bool {
        self.patch >= self.series().bumps_from
    }

    /// Before 3.4 there are no learners, no pre-vote, no health check that passes in a full
    /// database, no token that the operator can sign, and no way to check a peer but by its
    /// address. etcdctl speaks v2 unless told otherwise.
    pub fn is_legacy(self) -> bool {
        self.minor < 4
    }

    /// Whether etcd's maintainers have stopped fixing its minor version.
    pub fn is_end_of_life(self) -> bool {
        self.minor < 5
    }

    /// Whether a crash can make a member skip a write that its peers have applied.
    pub fn can_skip_writes(self) -> bool {
        self.minor == 5 && self.patch < 3
    }

    /// Whether a leader can hand over before it stops, which spares an election.
    pub fn can_move_leader(self) -> bool {
        self.minor >= 3
    }

    /// Whether it can serve metrics and health checks on a port of their own.
    pub fn has_metrics_port(self) -> bool {
        self.minor >= 3
    }

    /// Whether it has `--auto-compaction-mode`. Otherwise the retention is a number of hours.
    pub fn has_compaction_modes(self) -> bool {
        self.minor >= 3
    }

    /// Whether a peer's certificate must have the name that DNS gives for its address.
    pub fn looks_up_peers(self) -> bool {
        self.is_legacy() && self >= Self::new(2, 5)
    }

    /// What the containers that run its etcdctl need.
    pub fn tool_environment(self) -> Option<EnvVar> {
        if !self.is_legacy() {
            return None;
        }
        Some(EnvVar {
            name: "ETCDCTL_API".into(),
            value: Some("3".into()),
            value_from: None,
        })
    }

    /// Whether a cluster can have more than one learner at a time.
    pub fn allows_many_learners(self) -> bool {
        self.series().many_learners
    }

    /// Whether its health checks leave entries in the raft log that make a later etcd panic.
    pub fn writes_v2_log_entries(self) -> bool {
        self.minor <= 4
    }

    /// Whether it can start on a raft log that holds entries of etcd's v2 API.
    pub fn reads_v2_log_entries(self) -> bool {
        self.minor <= 5
    }

    /// Whether a cluster can go from this to the next minor version with authentication on.
    pub fn upgrades_with_auth(self) -> bool {
        self.minor >= 5
    }

    /// The flag that turns off the check of a peer's source address against its certificate.
    pub fn skip_peer_address_flag(self) -> String {
        let prefix = self.series().flag_prefix;
        format!("{prefix}peer-skip-client-san-verification")
    }

    /// The program in the etcd image that has `snapshot restore`.
    pub fn restore_tool(self) -> String {
        format!("/usr/local/bin/{}", self.series().restore_tool)
    }

    /// Passes while the member can serve reads. A full database must pass, or nobody could delete a
    /// key.
    pub fn readiness_path(self) -> &'static str {
        if self.patch >= self.series().readyz_from {
            "/readyz?exclude=non_learner"
        } else {
            "/health?exclude=NOSPACE"
        }
    }

    /// Its image in a repository that tags them as etcd's own does.
    pub fn image(self, repository: &str) -> String {
        format!("{repository}:v{self}")
    }

    /// Every version that a cluster on this one must run, in order, to reach `to`.
    pub fn path_to(self, to: Self) -> Result<Vec<Self>, VersionError> {
        to.supported()?;
        let mut path = Vec::new();
        let mut current = self;
        while current != to {
            current = current
                .step_towards(to)
                .ok_or(VersionError::NoDowngrade { from: self, to })?;
            path.push(current);
        }
        Ok(path)
    }

    /// The next version to run. `None` if that takes a downgrade that etcd cannot do.
    fn step_towards(self, goal: Self) -> Option<Self> {
        let next_minor = match goal.minor.cmp(&self.minor) {
            Ordering::Equal => goal.minor,
            Ordering::Greater if self.patch < self.series().upgrade_floor => self.minor,
            Ordering::Greater => self.minor + 1,
            Ordering::Less if self.series().can_downgrade => self.minor - 1,
            Ordering::Less => return None,
        };
        if next_minor == goal.minor {
            Some(goal)
        } else {
            Some(Self::waypoint(next_minor))
        }
    }
}

/// Reads `3.6.18` or `v3.6.18`, whether or not that is [supported](Version::supported).
impl FromStr for Version {
    type Err = VersionError;

    fn from_str(text: &str) -> Result<Self, VersionError> {
        parse_release(text).ok_or_else(|| VersionError::NotARelease(text.to_owned()))
    }
}

fn parse_release(text: &str) -> Option<Version> {
    let numbers = text.trim().trim_start_matches('v');
    let (minor, patch) = numbers.strip_prefix("3.")?.split_once('.')?;
    Some(Version::new(minor.parse().ok()?, patch.parse().ok()?))
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "3.{}.{}", self.minor, self.patch)
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

impl TryFrom<String> for Version {
    type Error = VersionError;

    fn try_from(text: String) -> Result<Self, VersionError> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(from: &str, to: &str) -> Result<String, VersionError> {
        let hops = from.parse::<Version>()?.path_to(to.parse()?)?;
        let hops: Vec<_> = hops.iter().map(Version::to_string).collect();
        Ok(hops.join(" "))
    }

    #[test]
    fn parses_releases_only() {
        assert_eq!("v3.5.30".parse(), Ok(Version::new(5, 30)));
        for text in ["3.5", "latest", "", "2.3.8", "3.5.x", "3.5.1.2"] {
            assert_eq!(
                text.parse::<Version>(),
                Err(VersionError::NotARelease(text.into()))
            );
        }
    }

    #[test]
    fn an_upgrade_visits_each_minor_and_each_floor() {
        assert_eq!(path("3.5.16", "3.5.16").unwrap(), "");
        assert_eq!(path("3.5.30", "3.5.16").unwrap(), "3.5.16");
        assert_eq!(path("3.4.23", "3.5.16").unwrap(), "3.5.16");
        assert_eq!(path("3.4.23", "3.7.1").unwrap(), "3.5.37 3.6.18 3.7.1");
        assert_eq!(
            path("3.1.8", "3.6.18").unwrap(),
            "3.2.21 3.3.15 3.4.23 3.5.37 3.6.18"
        );
        assert_eq!(path("3.5.31", "3.6.2").unwrap(), "3.5.37 3.6.2");
        assert_eq!(path("3.5.32", "3.6.2").unwrap(), "3.6.2");
        assert_eq!(path("3.6.10", "3.7.5").unwrap(), "3.6.18 3.7.5");
    }

    #[test]
    fn a_downgrade_stops_at_three_five() {
        assert_eq!(path("3.7.5", "3.5.30").unwrap(), "3.6.18 3.5.30");
        assert!(matches!(
            path("3.5.30", "3.4.23"),
            Err(VersionError::NoDowngrade { .. })
        ));
        assert!(matches!(
            path("3.7.5", "3.4.23"),
            Err(VersionError::NoDowngrade { .. })
        ));
        assert!(matches!(
            path("3.7.5", "3.8.0"),
            Err(VersionError::Unsupported(_))
        ));
    }
}
