//! The container that runs etcd.

use etcd_operator_api::{
    cluster::variable_of,
    names::{CLIENT_PORT, METRICS_PORT, PEER_PORT},
};
use etcd_operator_planner::model::{Desired, Ledger, Member, Settings};
use k8s_openapi::api::core::v1::{
    Container, ContainerPort, EnvVar, Lifecycle, LifecycleHandler, SleepAction, VolumeMount,
};

use super::{
    flags::{self, METRICS_FLAG},
    parts::{self, DATA_VOLUME, ETCD_CONTAINER, VOLUME_PATH},
    readiness,
};
use crate::render::config_map::BootstrapKeys;

pub fn container(
    desired: &Desired,
    ledger: &Ledger,
    member: &Member,
    settings: &Settings,
    secret_mounts: Vec<VolumeMount>,
) -> Container {
    let mut mounts = vec![parts::mount(DATA_VOLUME, VOLUME_PATH)];
    mounts.extend(secret_mounts);
    mounts.extend(settings.pod.volume_mounts.iter().flatten().cloned());
    let mut ports = vec![port("client", CLIENT_PORT), port("server", PEER_PORT)];
    if member.version.has_metrics_port() {
        ports.push(port("metrics", METRICS_PORT));
    }
    let data_path = parts::data_path(ledger, &member.name);
    let command = parts::words(&["/usr/local/bin/etcd"]);
    Container {
        args: Some(flags::arguments(desired, member, settings, &data_path)),
        env: Some(environment(desired, member, settings)),
        ports: Some(ports),
        readiness_probe: Some(readiness::probe(member.version, &settings.security)),
        lifecycle: Some(linger()),
        volume_mounts: Some(mounts),
        ..parts::container(ETCD_CONTAINER, member, settings, command)
    }
}

fn environment(desired: &Desired, member: &Member, settings: &Settings) -> Vec<EnvVar> {
    let mut variables = settings.pod.etcd_env.clone().unwrap_or_default();
    // The flag carries the user's URLs as well, and etcd refuses to be given both.
    variables.retain(|variable| variable.name != variable_of(METRICS_FLAG));
    let keys = BootstrapKeys::of(member);
    variables.extend([
        parts::from_config_map(desired, "ETCD_INITIAL_CLUSTER", keys.peers),
        parts::from_config_map(desired, "ETCD_INITIAL_CLUSTER_STATE", keys.state),
    ]);
    variables.extend(member.version.tool_environment());
    variables
}

fn port(name: &str, number: u16) -> ContainerPort {
    ContainerPort {
        name: Some(name.to_owned()),
        container_port: number.into(),
        ..ContainerPort::default()
    }
}

/// Gives the Services time to drop the Pod before it refuses connections.
fn linger() -> Lifecycle {
    let sleep = LifecycleHandler {
        sleep: Some(SleepAction { seconds: 1 }),
        ..LifecycleHandler::default()
    };
    Lifecycle {
        pre_stop: Some(sleep),
        ..Lifecycle::default()
    }
}
