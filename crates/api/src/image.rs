//! The names of container images.

use k8s_openapi::api::core::v1::PodSpec;
use serde::{Deserialize, Serialize};

use crate::version::Version;

/// An image that stands in for `<repository>:v<version>`.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct PinnedImage {
    /// The one etcd release that it is used for.
    pub version: Version,
    /// With its tag, its digest or both.
    pub name: String,
}

/// The image that runs this release of etcd.
pub fn of_etcd(version: Version, repository: &str, pinned: Option<&PinnedImage>) -> String {
    match pinned {
        Some(pinned) if pinned.version == version => pinned.name.clone(),
        _ => version.image(repository),
    }
}

/// The name without its tag and its digest.
pub fn repository_of(image: &str) -> &str {
    split(image).0
}

/// The release in a tag such as `v3.6.18` or `3.5.21-debian-12-r5`.
pub fn version_in_tag(image: &str) -> Option<Version> {
    let tag = split(image).1?;
    let numbers = tag.split(['-', '_']).next()?;
    if numbers.matches('.').count() != 2 {
        return None;
    }
    numbers.parse().ok()
}

/// The repository and the tag. A colon before the last slash is a registry's port.
fn split(image: &str) -> (&str, Option<&str>) {
    let tagged = image.split('@').next().unwrap_or_default();
    match tagged.rsplit_once(':') {
        Some((repository, tag)) if !tag.contains('/') => (repository, Some(tag)),
        _ => (tagged, None),
    }
}

/// The same image, with the mirror in place of its registry's host.
pub fn in_mirror(image: &str, mirror: &str) -> String {
    let mirror = mirror.trim().trim_end_matches('/');
    if mirror.is_empty() || image.starts_with(&format!("{mirror}/")) {
        return image.to_owned();
    }
    let is_host = |first: &str| first.contains(['.', ':']) || first == "localhost";
    match image.split_once('/') {
        Some((host, path)) if is_host(host) => format!("{mirror}/{path}"),
        _ => format!("{mirror}/{image}"),
    }
}

/// Moves the image of every container to the mirror, if there is one.
pub fn use_mirror(pod: &mut PodSpec, mirror: Option<&str>) {
    let Some(mirror) = mirror else {
        return;
    };
    let init_containers = pod.init_containers.iter_mut().flatten();
    for container in init_containers.chain(&mut pod.containers) {
        if let Some(image) = &mut container.image {
            *image = in_mirror(image, mirror);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_no_tag_and_a_digest_is_no_version() {
        let both = "example.org:5000/etcd:3.5.21-0@sha256:ab";
        assert_eq!(repository_of(both), "example.org:5000/etcd");
        assert_eq!(version_in_tag(both), Some(Version::new(5, 21)));
        assert_eq!(
            repository_of("example.org:5000/etcd"),
            "example.org:5000/etcd"
        );
        for unclear in ["etcd@sha256:ab", "etcd:latest", "etcd:3.5"] {
            assert_eq!(version_in_tag(unclear), None, "{unclear}");
        }
    }

    #[test]
    fn a_mirror_takes_the_place_of_the_host_once() {
        for image in [
            "example.org/team/etcd:1",
            "localhost:5000/team/etcd:1",
            "team/etcd:1",
            "mirror.example/all/team/etcd:1",
        ] {
            let moved = in_mirror(image, "mirror.example/all/");
            assert_eq!(moved, "mirror.example/all/team/etcd:1");
        }
    }
}
