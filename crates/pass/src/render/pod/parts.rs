//! The volumes, mounts, variables and defaults that a Pod's containers have in common.

use etcd_operator_api::{names, security};
use etcd_operator_planner::model::{Desired, Ledger, Member, Settings};
use k8s_openapi::api::core::v1::{
    ConfigMapKeySelector, Container, EmptyDirVolumeSource, EnvVar, EnvVarSource,
    PersistentVolumeClaimVolumeSource, Volume, VolumeMount,
};

/// The container that runs etcd.
pub const ETCD_CONTAINER: &str = "etcd";
/// The volume that holds the member's data.
pub const DATA_VOLUME: &str = "etcd-data";
/// Where that volume is mounted.
pub const VOLUME_PATH: &str = "/var/etcd";

/// A member's data directory. It is below the volume's root, which may hold `lost+found`.
pub fn data_path(ledger: &Ledger, member: &str) -> String {
    format!("{VOLUME_PATH}/{}", ledger.data_directory(member))
}

pub fn empty_dir(name: &str) -> Volume {
    Volume {
        name: name.to_owned(),
        empty_dir: Some(EmptyDirVolumeSource::default()),
        ..Volume::default()
    }
}

pub fn pvc_volume(name: &str, pvc: &str) -> Volume {
    let source = PersistentVolumeClaimVolumeSource {
        claim_name: pvc.to_owned(),
        read_only: None,
    };
    Volume {
        name: name.to_owned(),
        persistent_volume_claim: Some(source),
        ..Volume::default()
    }
}

pub fn mount(volume: &str, path: &str) -> VolumeMount {
    VolumeMount {
        name: volume.to_owned(),
        mount_path: path.to_owned(),
        ..VolumeMount::default()
    }
}

pub fn read_only_mount(volume: &str, path: &str) -> VolumeMount {
    VolumeMount {
        read_only: Some(true),
        ..mount(volume, path)
    }
}

/// A variable that kubelet reads from the ledger's ConfigMap at each start.
pub fn from_config_map(desired: &Desired, variable: &str, key: String) -> EnvVar {
    let selector = ConfigMapKeySelector {
        name: names::ledger(&desired.name),
        key,
        optional: None,
    };
    let source = EnvVarSource {
        config_map_key_ref: Some(selector),
        ..EnvVarSource::default()
    };
    EnvVar {
        name: variable.to_owned(),
        value: None,
        value_from: Some(source),
    }
}

/// A container that runs a command in the member's etcd image.
pub fn container(
    name: &str,
    member: &Member,
    settings: &Settings,
    command: Vec<String>,
) -> Container {
    Container {
        name: name.to_owned(),
        image: Some(settings.image_of(member.version)),
        command: Some(command),
        resources: settings.pod.resources.clone(),
        security_context: Some(security::container_context_with(
            settings.pod.container_security_context.as_ref(),
        )),
        // The last lines tell a blank or damaged directory from a bad setting.
        termination_message_policy: Some("FallbackToLogsOnError".into()),
        ..Container::default()
    }
}

/// A command line.
pub fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).to_owned()).collect()
}
