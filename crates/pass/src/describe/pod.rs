//! What a Pod and its status say about its member.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use etcd_operator_api::exit::summary;
use etcd_operator_api::{EtcdCluster, names};
use etcd_operator_planner::model::{Ledger, PodState, Role, Run, Security, elapsed};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{
    ContainerStateTerminated, ContainerStatus, Pod, PodCondition, PodSpec, PodStatus,
};
use kube::ResourceExt;

use super::{crash, original, sidecars};
use crate::render::{
    metadata::{self, annotation, role_label},
    pod::{
        ADMITTED_GATE, ETCD_CONTAINER, LOAD_CONTAINER, RELEASED_ANNOTATION, SECURITY_ANNOTATION,
        SEED_VOLUME, SETTINGS_ANNOTATION, SWEEPS_ANNOTATION,
    },
};

/// A new Pod is often unschedulable for a moment, while its PVC is bound.
const SCHEDULING_TIME: Duration = Duration::from_secs(4);
const ORDINARY_WAITS: [&str; 3] = ["ContainerCreating", "PodInitializing", "CrashLoopBackOff"];

pub fn describe(
    cluster: &EtcdCluster,
    pod: &Pod,
    ledger_copy: Option<Arc<Ledger>>,
    now: Timestamp,
) -> PodState {
    let no_spec = PodSpec::default();
    let spec = pod.spec.as_ref().unwrap_or(&no_spec);
    let no_status = PodStatus::default();
    let status = pod.status.as_ref().unwrap_or(&no_status);

    let created_at = pod.creation_timestamp().map_or(now, |time| time.0);
    let run = run(status, elapsed(created_at, now));
    let is_released = annotation(&pod.metadata, RELEASED_ANNOTATION).is_some();
    let version = annotation(&pod.metadata, names::VERSION_ANNOTATION);
    let settings = annotation(&pod.metadata, SETTINGS_ANNOTATION);
    let has_member_label = pod.labels().get(names::MEMBER_LABEL) == pod.metadata.name.as_ref();
    let stop_by = pod.metadata.deletion_timestamp.as_ref();
    PodState {
        original: original::pod(cluster, pod),
        awaits_nudge: run == Run::Held && !is_released,
        ip: status.pod_ip.as_ref().and_then(|ip| ip.parse().ok()),
        node: spec.node_name.clone(),
        version: version.and_then(|version| version.parse().ok()),
        settings: settings.unwrap_or_default().to_owned(),
        security: security(pod).unwrap_or_default(),
        borrows_claim: mounts_survivors_pvc(spec),
        sweeps: sweeps(pod),
        role: role(pod),
        gated: has_gate(spec) && !holds(status, ADMITTED_GATE),
        ready: holds(status, "Ready"),
        failing_sidecar: sidecars::first_failing(status, now),
        is_etcd_ready: sidecars::is_etcd_ready(status),
        unserved_name: None,
        terminating: stop_by.is_some(),
        is_in_grace_period: stop_by.is_some_and(|deadline| deadline.0 > now),
        marked: metadata::is_marked(&pod.metadata, cluster) && has_member_label,
        ledger_copy,
        run,
        created_at,
    }
}

fn security(pod: &Pod) -> Option<Security> {
    serde_json::from_str(annotation(&pod.metadata, SECURITY_ANNOTATION)?).ok()
}

fn sweeps(pod: &Pod) -> BTreeSet<String> {
    let listed = annotation(&pod.metadata, SWEEPS_ANNOTATION).unwrap_or_default();
    listed.split_terminator(',').map(str::to_owned).collect()
}

fn role(pod: &Pod) -> Role {
    match pod.labels().get(names::ROLE_LABEL) {
        Some(label) if label == role_label(Role::Voter) => Role::Voter,
        Some(label) if label == role_label(Role::Learner) => Role::Learner,
        _ => Role::Standby,
    }
}

fn mounts_survivors_pvc(spec: &PodSpec) -> bool {
    let mut volumes = spec.volumes.iter().flatten();
    volumes.any(|volume| volume.name == SEED_VOLUME && volume.persistent_volume_claim.is_some())
}

fn has_gate(spec: &PodSpec) -> bool {
    let mut gates = spec.readiness_gates.iter().flatten();
    gates.any(|gate| gate.condition_type == ADMITTED_GATE)
}

fn condition<'a>(status: &'a PodStatus, type_: &str) -> Option<&'a PodCondition> {
    let mut conditions = status.conditions.iter().flatten();
    conditions.find(|condition| condition.type_ == type_)
}

fn holds(status: &PodStatus, type_: &str) -> bool {
    condition(status, type_).is_some_and(|condition| condition.status == "True")
}

fn run(status: &PodStatus, age: Duration) -> Run {
    if matches!(status.phase.as_deref(), Some("Failed" | "Succeeded")) {
        return Run::Finished;
    }
    if age >= SCHEDULING_TIME
        && let Some(why) = why_unschedulable(status)
    {
        return Run::Unschedulable(why.to_owned());
    }
    let mut init_containers = status.init_container_statuses.iter().flatten();
    if let Some(stuck) = init_containers.find_map(stuck_initialising) {
        return stuck;
    }
    let mut containers = status.container_statuses.iter().flatten();
    match containers.find(|container| container.name == ETCD_CONTAINER) {
        Some(etcd) => run_of_etcd(etcd),
        None => Run::Starting,
    }
}

/// The scheduler's message, without its account of device claims and of preemption.
fn why_unschedulable(status: &PodStatus) -> Option<&str> {
    let scheduled = condition(status, "PodScheduled")?;
    if scheduled.reason.as_deref() != Some("Unschedulable") {
        return None;
    }
    let message = scheduled.message.as_deref().unwrap_or_default();
    let before_preemption = message.split(" preemption:").next()?;
    before_preemption.split(" no new claims").next()
}

fn stuck_initialising(container: &ContainerStatus) -> Option<Run> {
    match last_exit(container) {
        Some(exit) if exit.exit_code != 0 && container.name == LOAD_CONTAINER => {
            Some(Run::SeedFailed(summary(exit)))
        }
        Some(exit) if exit.exit_code != 0 => {
            let why = format!("its container {} failed: {}", container.name, summary(exit));
            Some(Run::CannotStart(why))
        }
        _ => stuck_waiting(container),
    }
}

fn run_of_etcd(etcd: &ContainerStatus) -> Run {
    if etcd
        .state
        .as_ref()
        .is_some_and(|state| state.running.is_some())
    {
        return Run::Running;
    }
    if let Some(stuck) = stuck_waiting(etcd) {
        return stuck;
    }
    match last_exit(etcd) {
        Some(exit) => Run::Crashed(crash::classify(exit, etcd.restart_count)),
        None => Run::Starting,
    }
}

/// How the container last ended, if it is not running and ended by itself.
fn last_exit(container: &ContainerStatus) -> Option<&ContainerStateTerminated> {
    let state = container.state.as_ref()?;
    if state.running.is_some() {
        return None;
    }
    let exit_before = container.last_state.as_ref()?.terminated.as_ref();
    let exit = state.terminated.as_ref().or(exit_before)?;
    match exit.reason.as_deref() {
        // What kubelet records for every container after its node has lost power.
        Some("Unknown" | "ContainerStatusUnknown") => None,
        _ => Some(exit),
    }
}

fn stuck_waiting(container: &ContainerStatus) -> Option<Run> {
    let waiting = container.state.as_ref()?.waiting.as_ref()?;
    let reason = waiting.reason.as_deref()?;
    if ORDINARY_WAITS.contains(&reason) {
        return None;
    }
    let message = waiting.message.as_deref().unwrap_or(reason);
    let lacks_bootstrap_settings =
        message.contains("couldn't find key") && message.contains(&names::ledger(""));
    Some(match reason {
        "CreateContainerConfigError" if lacks_bootstrap_settings => Run::Held,
        // kubelet alternates between the two, and status should not.
        "ErrImagePull" | "ImagePullBackOff" => {
            Run::CannotStart(format!("the image {} cannot be pulled", container.image))
        }
        _ => Run::CannotStart(message.to_owned()),
    })
}

#[cfg(test)]
mod tests {
    use etcd_operator_planner::model::CrashCause;
    use serde_json::{Value, json};

    use super::*;

    fn run_of(status: Value) -> Run {
        run(&serde_json::from_value(status).unwrap(), SCHEDULING_TIME)
    }

    fn etcd(state: Value, last_state: Value) -> Run {
        let etcd = json!({"name": "etcd", "image": "e:1", "state": state, "lastState": last_state});
        run_of(json!({"containerStatuses": [etcd]}))
    }

    fn waiting(reason: &str, message: &str) -> Value {
        json!({"waiting": {"reason": reason, "message": message}})
    }

    fn exited(reason: &str, log: &str) -> Value {
        json!({"terminated": {"exitCode": 1, "reason": reason, "message": log}})
    }

    #[test]
    fn a_pod_is_unschedulable_only_after_its_pvc_has_had_time_to_bind() {
        let condition = json!({
            "type": "PodScheduled",
            "status": "False",
            "reason": "Unschedulable",
            "message": "no node fits. preemption: 0/3",
        });
        let status = serde_json::from_value(json!({"conditions": [condition]})).unwrap();
        assert_eq!(run(&status, Duration::ZERO), Run::Starting);
        assert_eq!(
            run(&status, SCHEDULING_TIME),
            Run::Unschedulable("no node fits.".into())
        );
    }

    #[test]
    fn a_missing_bootstrap_key_is_a_hold_and_any_other_missing_key_is_a_fault() {
        let missing = |object: &str| {
            let message = format!("couldn't find key a.peers in ConfigMap ns/{object}");
            etcd(waiting("CreateContainerConfigError", &message), json!({}))
        };
        assert_eq!(missing(&names::ledger("shop")), Run::Held);
        assert!(matches!(missing("the-users-own"), Run::CannotStart(_)));
    }

    #[test]
    fn both_reasons_for_a_missing_image_read_the_same() {
        let first = etcd(waiting("ErrImagePull", "rpc error"), json!({}));
        assert_eq!(
            first,
            etcd(waiting("ImagePullBackOff", "backing off"), json!({}))
        );
    }

    #[test]
    fn a_crash_is_read_from_the_last_exit_and_a_power_cut_is_none() {
        let backing_off = || waiting("CrashLoopBackOff", "");
        let Run::Crashed(crash) = etcd(backing_off(), exited("Error", "crc mismatch")) else {
            panic!("it has crashed");
        };
        assert_eq!(crash.cause, CrashCause::Damaged);
        assert_eq!(etcd(backing_off(), exited("Unknown", "")), Run::Starting);
        assert_eq!(
            etcd(json!({"running": {}}), exited("Error", "")),
            Run::Running
        );
    }

    #[test]
    fn only_a_failed_load_is_beyond_a_retry() {
        let failed = |name: &str| {
            let container = json!({"name": name, "state": exited("Error", "no"), "lastState": {}});
            run_of(json!({"initContainerStatuses": [container]}))
        };
        assert!(matches!(failed("load"), Run::SeedFailed(_)));
        assert!(matches!(failed("fetch"), Run::CannotStart(_)));
    }
}
