//! The init container that deletes former members' directories from a reused volume.
//!
//! It names each directory, and no name is used twice, so it is safe for kubelet to run it again.

use std::collections::BTreeSet;

use etcd_operator_planner::model::{Member, Settings};
use k8s_openapi::api::core::v1::Container;

use super::parts::{self, DATA_VOLUME, VOLUME_PATH};
use crate::install::Install;

/// On a Pod that deletes directories: their names, with commas between.
pub const SWEEPS_ANNOTATION: &str = "etcd.database.coreos.com/sweeps";

/// etcd's image has no program that deletes, so this is `None` without the operator's own.
pub fn container(
    install: &Install,
    member: &Member,
    settings: &Settings,
    directories: &BTreeSet<String>,
) -> Option<Container> {
    let image = install.image.clone()?;
    let mut command = parts::words(&["/usr/local/bin/etcd-operator", "sweep"]);
    command.extend(
        directories
            .iter()
            .map(|name| format!("{VOLUME_PATH}/{name}")),
    );
    Some(Container {
        image: Some(image),
        volume_mounts: Some(vec![parts::mount(DATA_VOLUME, VOLUME_PATH)]),
        ..parts::container("sweep", member, settings, command)
    })
}
