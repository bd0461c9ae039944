//! What a staging Pod's status says about the backup.

use std::net::IpAddr;

use etcd_operator_runtime::exit;
use k8s_openapi::api::core::v1::{ContainerStatus, Pod, PodStatus};

use crate::helper::AMBIGUOUS_EXIT_CODE;

#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    /// No container has started, perhaps for want of the key.
    Waiting(String),
    Unschedulable(String),
    /// A container cannot start.
    Blocked(String),
    Working(String),
    /// Ask it for its proof.
    Running(IpAddr),
    Failed(String),
    /// The path holds several lineages, and nothing says which is meant.
    Ambiguous(String),
    /// Stopped from outside, which says nothing about the backup.
    Interrupted,
}

pub fn of(pod: &Pod) -> Progress {
    let status = pod.status.clone().unwrap_or_default();
    let containers = || {
        status
            .init_container_statuses
            .iter()
            .chain(&status.container_statuses)
            .flatten()
    };
    let conditions = || status.conditions.iter().flatten();
    if status.reason.as_deref() == Some("Evicted") {
        return Progress::Failed(format!(
            "the staging Pod was evicted: {}",
            status.message.unwrap_or_default()
        ));
    }
    if conditions()
        .any(|condition| condition.type_ == "DisruptionTarget" && condition.status == "True")
    {
        return Progress::Interrupted;
    }
    if let Some(ending) = containers().find_map(ending) {
        return ending;
    }
    let is_running = |container: &ContainerStatus| {
        container
            .state
            .as_ref()
            .is_some_and(|it| it.running.is_some())
    };
    let unscheduled = conditions()
        .find(|condition| condition.type_ == "PodScheduled" && condition.status == "False");
    match (
        status.phase.as_deref(),
        status.pod_ip.as_ref().and_then(|ip| ip.parse().ok()),
    ) {
        (Some("Failed"), _) if let Some(why) = injected_failure(&status) => Progress::Failed(why),
        (Some("Failed" | "Succeeded"), _) => Progress::Interrupted,
        (Some("Running"), Some(ip)) => Progress::Running(ip),
        _ if let Some(obstacle) = containers().find_map(obstacle) => Progress::Blocked(obstacle),
        _ if containers().any(|it| it.name == "download" && is_running(it)) => {
            Progress::Working("downloading the backup".into())
        }
        (_, Some(_)) => Progress::Working("checking that the backup opens".into()),
        _ => match unscheduled.and_then(|condition| condition.message.as_ref()) {
            Some(why) => {
                Progress::Unschedulable(format!("the staging Pod cannot be scheduled: {why}"))
            }
            None => Progress::Waiting("starting the staging Pod".into()),
        },
    }
}

fn ending(container: &ContainerStatus) -> Option<Progress> {
    let ended = container.state.as_ref()?.terminated.as_ref()?;
    let is_ours = matches!(container.name.as_str(), "download" | "serve");
    // What a mesh has injected comes and goes as it likes.
    let is_injected = !is_ours && !matches!(container.name.as_str(), "load" | "etcd");
    let by_itself =
        matches!(ended.exit_code, 1..=128) || ended.reason.as_deref() == Some("OOMKilled");
    Some(match ended.message.as_deref() {
        _ if is_injected => return None,
        _ if ended.exit_code == 0 && matches!(container.name.as_str(), "download" | "load") => {
            return None;
        }
        _ if !by_itself => Progress::Interrupted,
        Some(message) if is_ours && ended.exit_code == 1 => {
            Progress::Failed(message.trim().to_owned())
        }
        Some(message) if is_ours && ended.exit_code == AMBIGUOUS_EXIT_CODE => {
            Progress::Ambiguous(message.trim().to_owned())
        }
        _ if is_ours => {
            Progress::Failed(format!("the staging Pod failed: {}", exit::summary(ended)))
        }
        _ => Progress::Failed(format!(
            "{} cannot open the backup: {}",
            container.image,
            exit::summary(ended)
        )),
    })
}

fn injected_failure(status: &PodStatus) -> Option<String> {
    status
        .init_container_statuses
        .iter()
        .flatten()
        .find_map(|container| {
            let ended = container
                .state
                .as_ref()?
                .terminated
                .as_ref()
                .filter(|it| matches!(it.exit_code, 1..=128))?;
            Some(format!(
                "the staging Pod's container {} failed: {}",
                container.name,
                exit::summary(ended)
            ))
        })
}

fn obstacle(container: &ContainerStatus) -> Option<String> {
    let waiting = container.state.as_ref()?.waiting.as_ref()?;
    match waiting.reason.as_deref()? {
        "ContainerCreating" | "PodInitializing" => None,
        "ErrImagePull" | "ImagePullBackOff" => {
            Some(format!("the image {} cannot be pulled", container.image))
        }
        reason => Some(format!(
            "the staging Pod cannot start: {}",
            waiting.message.as_deref().unwrap_or(reason)
        )),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn ended(name: &str, code: i32, reason: &str, message: &str) -> Progress {
        let state = json!({"terminated": {"exitCode": code, "reason": reason, "message": message}});
        let container = json!({"name": name, "image": "etcd:v3", "state": state});
        of(&serde_json::from_value(
            json!({"status": {"phase": "Failed", "initContainerStatuses": [container]}}),
        )
        .unwrap())
    }

    #[test]
    fn only_a_container_that_ends_by_itself_condemns_the_backup() {
        assert_eq!(
            ended("download", 1, "Error", "b/k does not exist\n"),
            Progress::Failed("b/k does not exist".into())
        );
        let why = "etcd:v3 cannot open the backup: OOMKilled, exit code 137";
        assert_eq!(
            ended("load", 137, "OOMKilled", ""),
            Progress::Failed(why.into())
        );
        assert!(
            matches!(ended("istio-init", 1, "Error", ""), Progress::Failed(why) if why.contains("istio-init"))
        );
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
