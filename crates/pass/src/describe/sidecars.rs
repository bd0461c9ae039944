//! The containers that run beside etcd, whether the spec or a mesh has put them there.

use std::time::Duration;

use etcd_operator_api::exit::summary;
use etcd_operator_planner::model::elapsed;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ContainerStatus, PodStatus};

use crate::render::pod::ETCD_CONTAINER;

/// One that keeps crashing is ready for a moment after each start, which proves nothing.
const STEADY_TIME: Duration = Duration::from_secs(30);
/// For this long after its start, one may fail its readiness probe.
const STARTUP_TIME: Duration = Duration::from_secs(120);

pub fn is_etcd_ready(status: &PodStatus) -> bool {
    let mut containers = status.container_statuses.iter().flatten();
    containers.any(|container| container.name == ETCD_CONTAINER && container.ready)
}

/// The rest of a sentence that starts with the member's name.
pub fn first_failing(status: &PodStatus, now: Timestamp) -> Option<String> {
    let containers = status.container_statuses.iter().flatten();
    let mut sidecars = containers.filter(|container| container.name != ETCD_CONTAINER);
    sidecars.find_map(|sidecar| {
        let fault = fault_of(sidecar, now)?;
        Some(format!("has a sidecar, {}, that {fault}", sidecar.name))
    })
}

fn fault_of(sidecar: &ContainerStatus, now: Timestamp) -> Option<String> {
    let state = sidecar.state.as_ref()?;
    let started_at = state
        .running
        .as_ref()
        .and_then(|running| running.started_at.as_ref());
    let has_run_for = started_at.map_or(Duration::ZERO, |time| elapsed(time.0, now));
    let exit_before = sidecar
        .last_state
        .as_ref()
        .and_then(|last| last.terminated.as_ref());
    // kubelet gives these reasons to every container after its node has lost power.
    let exit = state.terminated.as_ref().or(exit_before).filter(|exit| {
        !matches!(
            exit.reason.as_deref(),
            Some("Unknown" | "ContainerStatusUnknown")
        )
    });
    if let Some(exit) = exit
        && has_run_for < STEADY_TIME
    {
        return Some(format!("keeps exiting: {}", summary(exit)));
    }
    let Some(waiting) = &state.waiting else {
        let is_overdue = !sidecar.ready && has_run_for >= STARTUP_TIME;
        return is_overdue.then(|| "fails its readiness probe".to_owned());
    };
    match waiting.reason.as_deref()? {
        "ContainerCreating" | "PodInitializing" => None,
        "ErrImagePull" | "ImagePullBackOff" => Some(format!("cannot pull {}", sidecar.image)),
        reason => Some(format!(
            "cannot start: {}",
            waiting.message.as_deref().unwrap_or(reason)
        )),
    }
}
