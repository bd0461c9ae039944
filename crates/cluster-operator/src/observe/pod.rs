//! What a Pod's status says about its member.

use std::{sync::Arc, time::Duration};

use etcd_operator_api::{EtcdCluster, names};
use etcd_operator_runtime::exit::summary;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{
    ContainerStateTerminated, ContainerStatus, Pod, PodCondition, PodStatus,
};
use kube::ResourceExt;

use super::{crash, objects::is_marked, original};
use crate::{
    model::{Ledger, PodState, Role, Run, elapsed},
    render::{
        self, ADMITTED_GATE, RELEASED_ANNOTATION, SECURITY_ANNOTATION, SETTINGS_ANNOTATION,
        pod::CONTAINER, seed,
    },
};

/// A new Pod is often unschedulable for a moment, while its claim is bound.
const SCHEDULING_TIME: Duration = Duration::from_secs(4);
const ORDINARY_WAITS: [&str; 3] = ["ContainerCreating", "PodInitializing", "CrashLoopBackOff"];

pub fn describe(
    cluster: &EtcdCluster,
    pod: &Pod,
    ledger_copy: Option<Arc<Ledger>>,
    now: Timestamp,
) -> PodState {
    let (no_spec, no_status) = Default::default();
    let (spec, status) = (
        pod.spec.as_ref().unwrap_or(&no_spec),
        pod.status.as_ref().unwrap_or(&no_status),
    );
    let holds =
        |type_| condition(status, type_).is_some_and(|condition| condition.status == "True");
    let role = pod.labels().get(names::ROLE_LABEL).map(String::as_str);
    let created_at = pod.creation_timestamp().map_or(now, |time| time.0);
    let mut volumes = spec.volumes.iter().flatten();
    let run = run(status, elapsed(created_at, now));
    PodState {
        original: original::pod(cluster, pod),
        awaits_nudge: run == Run::Held && !pod.annotations().contains_key(RELEASED_ANNOTATION),
        ip: status.pod_ip.as_ref().and_then(|ip| ip.parse().ok()),
        node: spec.node_name.clone(),
        version: pod
            .annotations()
            .get(names::VERSION_ANNOTATION)
            .and_then(|version| version.parse().ok()),
        settings: pod
            .annotations()
            .get(SETTINGS_ANNOTATION)
            .cloned()
            .unwrap_or_default(),
        security: pod
            .annotations()
            .get(SECURITY_ANNOTATION)
            .and_then(|json| serde_json::from_str(json).ok())
            .unwrap_or_default(),
        borrows_claim: volumes.any(|volume| {
            volume.name == seed::SEED_VOLUME && volume.persistent_volume_claim.is_some()
        }),
        role: [Role::Voter, Role::Learner]
            .into_iter()
            .find(|it| role == Some(render::role_label(*it)))
            .unwrap_or_default(),
        gated: spec
            .readiness_gates
            .iter()
            .flatten()
            .any(|gate| gate.condition_type == ADMITTED_GATE)
            && !holds(ADMITTED_GATE),
        ready: holds("Ready"),
        terminating: pod.metadata.deletion_timestamp.is_some(),
        marked: is_marked(&pod.metadata, cluster)
            && pod.labels().get(names::MEMBER_LABEL) == pod.metadata.name.as_ref(),
        ledger_copy,
        run,
        created_at,
    }
}

fn condition<'a>(status: &'a PodStatus, type_: &str) -> Option<&'a PodCondition> {
    status
        .conditions
        .iter()
        .flatten()
        .find(|condition| condition.type_ == type_)
}

fn run(status: &PodStatus, age: Duration) -> Run {
    if matches!(status.phase.as_deref(), Some("Failed" | "Succeeded")) {
        return Run::Finished;
    }
    let unscheduled = condition(status, "PodScheduled")
        .filter(|it| it.reason.as_deref() == Some("Unschedulable"));
    if let Some(unscheduled) = unscheduled.filter(|_| age >= SCHEDULING_TIME) {
        let message = unscheduled.message.as_deref().unwrap_or_default();
        return Run::Unschedulable(
            message
                .split(" preemption:")
                .next()
                .unwrap_or_default()
                .to_owned(),
        );
    }
    for step in status.init_container_statuses.iter().flatten() {
        match failure(step).filter(|exit| exit.exit_code != 0) {
            Some(exit) if step.name == seed::LOAD_CONTAINER => {
                return Run::SeedFailed(summary(exit));
            }
            Some(exit) => {
                return Run::CannotStart(format!(
                    "its container {} failed: {}",
                    step.name,
                    summary(exit)
                ));
            }
            None => {}
        }
        if let Some(run) = obstacle(step) {
            return run;
        }
    }
    let Some(etcd) = status
        .container_statuses
        .iter()
        .flatten()
        .find(|it| it.name == CONTAINER)
    else {
        return Run::Starting;
    };
    if etcd
        .state
        .as_ref()
        .is_some_and(|state| state.running.is_some())
    {
        return Run::Running;
    }
    obstacle(etcd)
        .or_else(|| {
            Some(Run::Crashed(crash::classify(
                failure(etcd)?,
                etcd.restart_count,
            )))
        })
        .unwrap_or_default()
}

/// How the container last ended, if it is not running and ended by itself.
fn failure(container: &ContainerStatus) -> Option<&ContainerStateTerminated> {
    let state = container
        .state
        .as_ref()
        .filter(|state| state.running.is_none())?;
    let exit = state
        .terminated
        .as_ref()
        .or(container.last_state.as_ref()?.terminated.as_ref())?;
    // What kubelet records for every container after its node has lost power.
    Some(exit).filter(|exit| {
        !matches!(
            exit.reason.as_deref(),
            Some("Unknown" | "ContainerStatusUnknown")
        )
    })
}

fn obstacle(container: &ContainerStatus) -> Option<Run> {
    let waiting = container.state.as_ref()?.waiting.as_ref()?;
    let reason = waiting
        .reason
        .as_deref()
        .filter(|reason| !ORDINARY_WAITS.contains(reason))?;
    let message = waiting.message.as_deref().unwrap_or(reason);
    Some(match reason {
        "CreateContainerConfigError"
            if message.contains("couldn't find key") && message.contains(&names::ledger("")) =>
        {
            Run::Held
        }
        // kubelet alternates between the two, and status should not.
        "ErrImagePull" | "ImagePullBackOff" => {
            Run::CannotStart(format!("the image {} cannot be pulled", container.image))
        }
        _ => Run::CannotStart(message.to_owned()),
    })
}
