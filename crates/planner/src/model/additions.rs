//! Checks the containers, volumes and mounts that a user adds to the members' Pods.

use std::{collections::BTreeSet, path::Path};

use etcd_operator_api::{
    cluster::{OWNED_CONTAINERS, OWNED_PATHS, OWNED_VOLUMES, PodPolicy},
    names::{CLIENT_PORT, METRICS_PORT},
};
use k8s_openapi::api::core::v1::Container;

use super::checker::Checker;

/// A mistake here would otherwise show only once a member had been stopped for it.
pub(super) fn check(pod: &PodPolicy, checker: &mut Checker) {
    let containers = || pod.sidecars.iter().chain(&pod.init_containers).flatten();
    let container_names = containers().map(|container| container.name.as_str());
    check_names("container", container_names, &OWNED_CONTAINERS, checker);
    let volume_names = || {
        pod.volumes
            .iter()
            .flatten()
            .map(|volume| volume.name.as_str())
    };
    check_names("volume", volume_names(), &OWNED_VOLUMES, checker);

    for container in containers() {
        check_container(container, checker);
    }
    let of_containers = containers().flat_map(|container| &container.volume_mounts);
    for mount in of_containers.chain(&pod.volume_mounts).flatten() {
        let name = mount.name.as_str();
        if !volume_names().any(|volume| volume == name) && !OWNED_VOLUMES.contains(&name) {
            checker.refuse(format!(
                "spec.pod mounts {name}: add that to spec.pod.volumes"
            ));
        }
    }
    for mount in pod.volume_mounts.iter().flatten() {
        let path = Path::new("/").join(&mount.mount_path);
        let overlaps =
            |owned: &&&str| path.starts_with(owned) || Path::new(owned).starts_with(&path);
        if let Some(owned) = OWNED_PATHS.iter().find(overlaps) {
            checker.refuse(format!(
                "spec.pod.volumeMounts has {}, and the operator owns {owned}: mount it elsewhere",
                mount.mount_path
            ));
        } else if mount.mount_path.split('/').any(|segment| segment == "..") {
            checker.refuse("spec.pod.volumeMounts has a path with ..: spell it out");
        }
    }
}

fn check_names<'a>(
    kind: &str,
    names: impl Iterator<Item = &'a str>,
    owned: &[&str],
    checker: &mut Checker,
) {
    let mut taken: BTreeSet<&str> = owned.iter().copied().collect();
    for name in names {
        if !taken.insert(name) {
            checker.refuse(format!(
                "spec.pod has a {kind} {name}, which is the name of another: rename it"
            ));
        }
    }
}

fn check_container(container: &Container, checker: &mut Checker) {
    let name = &container.name;
    if container.image.as_deref().is_none_or(str::is_empty) {
        checker.refuse(format!("spec.pod: give the container {name} an image"));
    }
    let etcd_ports = i32::from(CLIENT_PORT)..=i32::from(METRICS_PORT);
    let mut ports = container.ports.iter().flatten();
    if let Some(port) = ports.find(|port| etcd_ports.contains(&port.container_port)) {
        let number = port.container_port;
        checker.refuse(format!(
            "spec.pod: the container {name} has etcd's port {number}. Choose another"
        ));
    }
}
