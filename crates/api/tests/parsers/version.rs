//! etcd versions, and the paths between them.

use etcd_operator_api::version::{Version, VersionError};
use fastrand::Rng;

use crate::cases::{for_each_seed, garbled};

fn supported(rng: &mut Rng) -> Version {
    Version::new(rng.u16(1..=7), rng.u16(..50))
}

#[test]
fn a_version_is_read_back_from_text_and_from_json() {
    for_each_seed(2000, |rng| {
        let version = Version::new(rng.u16(..), rng.u16(..));
        assert_eq!(version.to_string().parse(), Ok(version));
        assert_eq!(format!(" v{version}\n").parse(), Ok(version));
        let json = serde_json::to_value(version).unwrap();
        assert_eq!(json, version.to_string());
        assert_eq!(serde_json::from_value::<Version>(json).unwrap(), version);
    });
}

#[test]
fn any_text_is_a_version_or_is_quoted_in_the_error() {
    for_each_seed(5000, |rng| {
        let text = garbled(rng, &["3.6.18", "v3.5.0", "3.5", ""]);
        match text.parse::<Version>() {
            Ok(version) => assert_eq!(version.to_string().parse(), Ok(version)),
            Err(error) => assert_eq!(error, VersionError::NotARelease(text)),
        }
    });
}

#[test]
fn a_path_ends_at_its_goal_and_skips_no_minor_version() {
    for_each_seed(2000, |rng| {
        let from = supported(rng);
        let to = supported(rng);
        if to.minor < from.minor && to.minor < 5 {
            assert_eq!(
                from.path_to(to),
                Err(VersionError::NoDowngrade { from, to })
            );
            return;
        }
        let mut current = from;
        for next in from.path_to(to).unwrap() {
            assert_ne!(next, current);
            assert!(
                next.minor.abs_diff(current.minor) <= 1,
                "{current} to {next}"
            );
            current = next;
        }
        assert_eq!(current, to);
    });
}

#[test]
fn a_cluster_that_is_part_of_the_way_keeps_to_its_path() {
    for_each_seed(2000, |rng| {
        let from = supported(rng);
        let to = supported(rng);
        let path = from.path_to(to).unwrap_or_default();
        for (index, reached) in path.iter().enumerate() {
            assert_eq!(reached.path_to(to).unwrap(), path[index + 1..]);
        }
    });
}
