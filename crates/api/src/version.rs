//! etcd versions, and the one table of what each can do.

use std::{fmt, str::FromStr};

use k8s_openapi::api::core::v1::EnvVar;
use serde::{Deserialize, Serialize};

/// An etcd 3 release.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(into = "String", try_from = "String")]
pub struct Version {
    pub minor: u16,
    pub patch: u16,
}

/// What a new cluster runs when its spec names no version.
pub const DEFAULT_VERSION: Version = Version::new(6, 18);

struct Series {
    minor: u16,
    /// The patch that a walk across several minor versions stops at.
    waypoint: u16,
    /// The first patch from which etcd supports an upgrade to the next minor version.
    upgrade_floor: u16,
    /// The first patch whose restore tool can bump the revision.
    bumps_from: u16,
    /// The first patch that serves `/readyz`.
    readyz_from: u16,
    restore_tool: &'static str,
    many_learners: bool,
    can_downgrade: bool,
    /// What the flags that were once experimental start with.
    flag_prefix: &'static str,
}

const NEVER: u16 = u16::MAX;

#[rustfmt::skip]
const SERIES: [Series; 7] = [
    Series { minor: 1, waypoint: 16, upgrade_floor: 0,  bumps_from: NEVER, readyz_from: NEVER, restore_tool: "etcdctl", many_learners: false, can_downgrade: false, flag_prefix: "experimental-" },
    Series { minor: 2, waypoint: 21, upgrade_floor: 0,  bumps_from: NEVER, readyz_from: NEVER, restore_tool: "etcdctl", many_learners: false, can_downgrade: false, flag_prefix: "experimental-" },
    Series { minor: 3, waypoint: 15, upgrade_floor: 0,  bumps_from: NEVER, readyz_from: NEVER, restore_tool: "etcdctl", many_learners: false, can_downgrade: false, flag_prefix: "experimental-" },
    Series { minor: 4, waypoint: 23, upgrade_floor: 0,  bumps_from: 27, readyz_from: 29, restore_tool: "etcdctl", many_learners: false, can_downgrade: false, flag_prefix: "experimental-" },
    Series { minor: 5, waypoint: 37, upgrade_floor: 32, bumps_from: 10, readyz_from: 11, restore_tool: "etcdutl", many_learners: false, can_downgrade: false, flag_prefix: "experimental-" },
    Series { minor: 6, waypoint: 18, upgrade_floor: 11, bumps_from: 0,  readyz_from: 0,  restore_tool: "etcdutl", many_learners: true,  can_downgrade: true,  flag_prefix: "" },
    Series { minor: 7, waypoint: 5,  upgrade_floor: 0,  bumps_from: 0,  readyz_from: 0,  restore_tool: "etcdutl", many_learners: true,  can_downgrade: true,  flag_prefix: "" },
];

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum VersionError {
    #[error("{0:?} names no etcd release: give all three numbers, such as {DEFAULT_VERSION}")]
    NotARelease(String),
    #[error("etcd {0} is not supported: use a release from 3.1 to 3.7, such as {DEFAULT_VERSION}")]
    Unsupported(Version),
    #[error(
        "etcd cannot be downgraded from {from} to {to}: a downgrade stops at 3.5. Set spec.version back to {from}"
    )]
    NoDowngrade { from: Version, to: Version },
    #[error(
        "etcd adds no member during a downgrade, so members on emptyDir cannot have one. Move them to claims first, or set spec.version back to {0}"
    )]
    DowngradeNeedsClaims(Version),
    #[error(
        "etcd cannot be upgraded from 3.4 with authentication on. Set spec.auth.enabled to false until it runs 3.5, or set spec.version back to {0}"
    )]
    UpgradeNeedsAuthOff(Version),
}

impl Version {
    pub const fn new(minor: u16, patch: u16) -> Self {
        Self { minor, patch }
    }

    pub fn supported(self) -> Result<Self, VersionError> {
        if SERIES.iter().any(|series| series.minor == self.minor) {
            Ok(self)
        } else {
            Err(VersionError::Unsupported(self))
        }
    }

    /// The row for this version, or the nearest one.
    fn series(self) -> &'static Series {
        SERIES
            .iter()
            .rfind(|series| series.minor <= self.minor)
            .unwrap_or(&SERIES[0])
    }

    fn waypoint(minor: u16) -> Self {
        Self::new(minor, Self::new(minor, 0).series().waypoint)
    }

    pub fn can_bump_revision(self) -> bool {
        self.patch >= self.series().bumps_from
    }

    /// Before 3.4 there are no learners, no pre-vote, no health check that passes in a full database, no token that the
    /// operator can sign, and no way to check a peer but by its address. etcdctl speaks v2 unless told otherwise.
    pub fn is_legacy(self) -> bool {
        self.minor < 4
    }

    pub fn can_move_leader(self) -> bool {
        self.minor >= 3
    }

    pub fn has_metrics_port(self) -> bool {
        self.minor >= 3
    }

    /// Otherwise the retention is a number of hours.
    pub fn has_compaction_modes(self) -> bool {
        self.minor >= 3
    }

    /// Whether a peer's certificate must have the name that DNS gives for its address.
    pub fn looks_up_peers(self) -> bool {
        self.is_legacy() && self >= Self::new(2, 5)
    }

    /// What the containers that run its etcdctl need.
    pub fn tool_environment(self) -> Option<EnvVar> {
        self.is_legacy().then(|| EnvVar {
            name: "ETCDCTL_API".into(),
            value: Some("3".into()),
            value_from: None,
        })
    }

    pub fn allows_many_learners(self) -> bool {
        self.series().many_learners
    }

    /// Whether its health checks leave entries in the raft log that make a later etcd panic.
    pub fn writes_v2_log_entries(self) -> bool {
        self.minor <= 4
    }

    pub fn reads_v2_log_entries(self) -> bool {
        self.minor <= 5
    }

    pub fn upgrades_with_auth(self) -> bool {
        self.minor >= 5
    }

    /// Turns off the check of a peer's source address against its certificate.
    pub fn skip_peer_address_flag(self) -> String {
        format!(
            "{}peer-skip-client-san-verification",
            self.series().flag_prefix
        )
    }

    /// The program in the etcd image that has `snapshot restore`.
    pub fn restore_tool(self) -> String {
        format!("/usr/local/bin/{}", self.series().restore_tool)
    }

    /// Passes while the member can serve reads. A full database must pass, or nobody could delete a key.
    pub fn readiness_path(self) -> &'static str {
        if self.patch >= self.series().readyz_from {
            "/readyz?exclude=non_learner"
        } else {
            "/health?exclude=NOSPACE"
        }
    }

    pub fn image(self, repository: &str) -> String {
        format!("{repository}:v{self}")
    }

    /// Every version that a cluster on this one must run, in order, to reach `to`.
    pub fn path_to(self, to: Self) -> Result<Vec<Self>, VersionError> {
        to.supported()?;
        let (mut at, mut path) = (self, Vec::new());
        while at != to {
            at = match to.minor.cmp(&at.minor) {
                std::cmp::Ordering::Equal => to,
                std::cmp::Ordering::Greater if at.patch < at.series().upgrade_floor => {
                    Self::waypoint(at.minor)
                }
                std::cmp::Ordering::Less if !at.series().can_downgrade => {
                    return Err(VersionError::NoDowngrade { from: self, to });
                }
                _ if to.minor.abs_diff(at.minor) == 1 => to,
                std::cmp::Ordering::Greater => Self::waypoint(at.minor + 1),
                std::cmp::Ordering::Less => Self::waypoint(at.minor - 1),
            };
            path.push(at);
        }
        Ok(path)
    }
}

impl FromStr for Version {
    type Err = VersionError;

    fn from_str(text: &str) -> Result<Self, VersionError> {
        text.trim()
            .trim_start_matches('v')
            .strip_prefix("3.")
            .and_then(|rest| rest.split_once('.'))
            .and_then(|(minor, patch)| Some(Self::new(minor.parse().ok()?, patch.parse().ok()?)))
            .ok_or_else(|| VersionError::NotARelease(text.to_owned()))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "3.{}.{}", self.minor, self.patch)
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
        Ok(hops
            .iter()
            .map(Version::to_string)
            .collect::<Vec<_>>()
            .join(" "))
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
