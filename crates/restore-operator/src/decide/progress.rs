//! What a staging Pod's status says about the backup.

use std::net::IpAddr;

use etcd_operator_api::{exit, scheduling::Shortage};
use k8s_openapi::api::core::v1::{
    ContainerStateTerminated, ContainerStatus, Pod, PodCondition, PodStatus,
};

use crate::helper::protocol::{AMBIGUOUS_EXIT_CODE, FAILURE_EXIT_CODE, Report, container};

/// How far a staging Pod has come. A `String` is the message for the restore's status.
#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    /// No container has started, perhaps for want of the Pod's Secret.
    Waiting(String),
    /// No node can take it.
    Unschedulable(String),
    /// A container cannot start.
    Blocked(String),
    /// Its init containers are running.
    Working(String),
    /// Ask it for its proof.
    Running(IpAddr),
    /// It failed by itself, so another Pod would fail too.
    Failed(String),
    /// It ran out of memory or disk. Another Pod would too, and the backup may be sound.
    OutOfRoom(String),
    /// The path holds several lineages, and nothing says which is meant.
    Ambiguous(String),
    /// Stopped from outside, which says nothing about the backup.
    Interrupted,
}

/// Reads a staging Pod's status.
pub fn of(pod: &Pod) -> Progress {
    let status = pod.status.clone().unwrap_or_default();
    ending_of_pod(&status).unwrap_or_else(|| progress_of_live_pod(&status))
}

/// What an EtcdKeyRestore's Pod has left, once it has done its work.
pub fn report_of(pod: &Pod) -> Option<Report> {
    let own = containers(pod.status.as_ref()?).find(|status| status.name == container::KEYS)?;
    serde_json::from_str(termination(own)?.message.as_ref()?).ok()
}

fn ending_of_pod(status: &PodStatus) -> Option<Progress> {
    if status.reason.as_deref() == Some("Evicted") {
        let why = status.message.as_deref().unwrap_or_default();
        return Some(out_of_room(&format!("was evicted ({})", why.trim())));
    }
    if find_condition(status, "DisruptionTarget", "True").is_some() {
        return Some(Progress::Interrupted);
    }
    if let Some(ending) = containers(status).find_map(ending_of_container) {
        return Some(ending);
    }
    match status.phase.as_deref()? {
        "Failed" if let Some(why) = injected_init_failure(status) => Some(Progress::Failed(why)),
        "Failed" | "Succeeded" => Some(Progress::Interrupted),
        _ => None,
    }
}

fn progress_of_live_pod(status: &PodStatus) -> Progress {
    let ip = status.pod_ip.as_ref().and_then(|ip| ip.parse().ok());
    if status.phase.as_deref() == Some("Running")
        && let Some(ip) = ip
    {
        return Progress::Running(ip);
    }
    if let Some(obstacle) = containers(status).find_map(obstacle) {
        return Progress::Blocked(obstacle);
    }
    if containers(status).any(is_downloading) {
        return Progress::Working("downloading the backup".into());
    }
    if ip.is_some() {
        return Progress::Working("checking that the backup opens".into());
    }
    if let Some(unscheduled) = find_condition(status, "PodScheduled", "False")
        && let Some(why) = &unscheduled.message
    {
        let why = Shortage::explain(why);
        return Progress::Unschedulable(format!("the staging Pod cannot be scheduled: {why}"));
    }
    if find_condition(status, "PodReadyToStartContainers", "False").is_some() {
        let message = "its node is creating the staging Pod. If this lasts for minutes, the \
                       Pod's Events say why";
        return Progress::Waiting(message.into());
    }
    Progress::Waiting("starting the staging Pod".into())
}

/// What it means for the Pod that this container has ended, if it has and that matters.
fn ending_of_container(status: &ContainerStatus) -> Option<Progress> {
    let ended = termination(status)?;
    let failure = match status.name.as_str() {
        // The init containers are meant to end.
        container::DOWNLOAD | container::LOAD if ended.exit_code == 0 => return None,
        container::DOWNLOAD | container::SERVE | container::KEYS => failure_of_helper(ended),
        container::LOAD | container::ETCD => {
            let why = exit::summary(ended);
            Progress::Failed(format!("{} cannot open the backup: {why}", status.image))
        }
        // What a mesh has injected comes and goes as it likes.
        _ => return None,
    };
    let last_words = ended.message.as_deref().unwrap_or_default().to_lowercase();
    Some(if ended.reason.as_deref() == Some("OOMKilled") {
        out_of_room(&format!("ran out of memory in {}", status.name))
    } else if !exited_with_error(ended) {
        Progress::Interrupted
    } else if last_words.contains("no space left on device") {
        out_of_room("ran out of disk")
    } else {
        failure
    })
}

fn out_of_room(what_happened: &str) -> Progress {
    Progress::OutOfRoom(format!(
        "the staging Pod {what_happened}, which says nothing about the backup. Give it more room \
         with spec.pod.resources or spec.pod.nodeSelector"
    ))
}

/// With an exit code of its own choosing, a helper's message is written for the user.
fn failure_of_helper(ended: &ContainerStateTerminated) -> Progress {
    let message = ended.message.as_deref().map(str::trim);
    match (ended.exit_code, message) {
        (FAILURE_EXIT_CODE, Some(message)) => Progress::Failed(message.to_owned()),
        (AMBIGUOUS_EXIT_CODE, Some(message)) => Progress::Ambiguous(message.to_owned()),
        _ => Progress::Failed(format!("the staging Pod failed: {}", exit::summary(ended))),
    }
}

/// Our own containers have been ruled out by now.
fn injected_init_failure(status: &PodStatus) -> Option<String> {
    for container in status.init_container_statuses.iter().flatten() {
        if let Some(ended) = termination(container)
            && exited_with_error(ended)
        {
            let why = exit::summary(ended);
            return Some(format!(
                "the staging Pod's container {} failed: {why}",
                container.name
            ));
        }
    }
    None
}

fn obstacle(container: &ContainerStatus) -> Option<String> {
    let waiting = container.state.as_ref()?.waiting.as_ref()?;
    match waiting.reason.as_deref()? {
        "ContainerCreating" | "PodInitializing" => None,
        "ErrImagePull" | "ImagePullBackOff" => {
            Some(format!("the image {} cannot be pulled", container.image))
        }
        reason => {
            let why = waiting.message.as_deref().unwrap_or(reason);
            Some(format!("the staging Pod cannot start: {why}"))
        }
    }
}

fn is_downloading(status: &ContainerStatus) -> bool {
    let is_running = status
        .state
        .as_ref()
        .is_some_and(|state| state.running.is_some());
    status.name == container::DOWNLOAD && is_running
}

/// A code above 128 tells of a signal, or of a container that kubelet lost.
fn exited_with_error(ended: &ContainerStateTerminated) -> bool {
    (1..=128).contains(&ended.exit_code)
}

fn termination(container: &ContainerStatus) -> Option<&ContainerStateTerminated> {
    container.state.as_ref()?.terminated.as_ref()
}

/// The init containers first.
fn containers(status: &PodStatus) -> impl Iterator<Item = &ContainerStatus> {
    let init_containers = status.init_container_statuses.iter().flatten();
    init_containers.chain(status.container_statuses.iter().flatten())
}

fn find_condition<'a>(pod: &'a PodStatus, type_: &str, status: &str) -> Option<&'a PodCondition> {
    let mut conditions = pod.conditions.iter().flatten();
    conditions.find(|condition| condition.type_ == type_ && condition.status == status)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn ended(name: &str, code: i32, reason: &str, message: &str) -> Progress {
        let state = json!({"terminated": {"exitCode": code, "reason": reason, "message": message}});
        let container = json!({"name": name, "image": "etcd:v3", "state": state});
        let pod = json!({"status": {"phase": "Failed", "initContainerStatuses": [container]}});
        of(&serde_json::from_value(pod).unwrap())
    }

    fn pending(condition_type: &str, message: &str) -> Progress {
        let condition = json!({"type": condition_type, "status": "False", "message": message});
        let pod = json!({"status": {"phase": "Pending", "conditions": [condition]}});
        of(&serde_json::from_value(pod).unwrap())
    }

    #[test]
    fn a_pod_that_does_not_start_is_given_a_way_out() {
        let no_node = pending("PodScheduled", "0/3 nodes: 3 Insufficient memory.");
        assert!(
            matches!(&no_node, Progress::Unschedulable(why) if why.contains("lower spec.pod.resources")),
            "{no_node:?}"
        );
        let no_sandbox = pending("PodReadyToStartContainers", "");
        assert!(
            matches!(&no_sandbox, Progress::Waiting(why) if why.contains("Events")),
            "{no_sandbox:?}"
        );
    }

    #[test]
    fn only_a_container_that_ends_by_itself_condemns_the_backup() {
        assert_eq!(
            ended("download", 1, "Error", "b/k does not exist\n"),
            Progress::Failed("b/k does not exist".into())
        );
        for short_of_room in [
            ended("load", 137, "OOMKilled", ""),
            ended("load", 1, "Error", "write db: no space left on device"),
            ended(
                "download",
                1,
                "Error",
                "No space left on device (os error 28)",
            ),
        ] {
            assert!(matches!(short_of_room, Progress::OutOfRoom(_)));
        }
        let injected = ended("istio-init", 1, "Error", "");
        assert!(matches!(injected, Progress::Failed(why) if why.contains("istio-init")));
        for (code, reason) in [
            (255, "Unknown"),
            (137, "ContainerStatusUnknown"),
            (143, "Error"),
            (0, "Completed"),
        ] {
            assert_eq!(ended("etcd", code, reason, ""), Progress::Interrupted);
        }
    }
}
