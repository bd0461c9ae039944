//! Whether an EtcdMemberRebuild can be carried out, and how far it has come.

use std::time::Duration;

use etcd_operator_api::rebuild::RebuildPhase;

use super::View;
use crate::model::{NodeState, RebuildRequest, Run, elapsed};

const SCHEDULING_PATIENCE: Duration = Duration::from_secs(30);

pub struct RebuildProgress {
    pub phase: RebuildPhase,
    pub message: String,
    pub new_member: Option<String>,
}

/// Why the request cannot be carried out, if it cannot.
pub fn objection(view: &View, request: &RebuildRequest) -> Option<String> {
    if !view.voters().any(|voter| voter.name() == request.member) {
        let voters: Vec<_> = view.voters().map(|voter| voter.name()).collect();
        return Some(format!(
            "{} is no voting member of {}, which has: {}",
            request.member,
            view.want.name,
            voters.join(", ")
        ));
    }
    let node = request.node.as_ref()?;
    match view.seen.nodes.get(node)? {
        NodeState::Ready => None,
        NodeState::Cordoned => Some(format!("the node {node} is cordoned")),
        NodeState::Unreachable => Some(format!("the node {node} is not ready")),
        NodeState::Gone => Some(format!(
            "the node {node} does not exist, or is out of service"
        )),
    }
}

pub fn rebuild_progress(view: &View, request: &RebuildRequest) -> RebuildProgress {
    let old = &request.member;
    let is_ours = |member: &&super::MemberView| {
        member
            .record
            .rebuild
            .as_ref()
            .is_some_and(|order| order.uid == request.uid)
    };
    let Some(successor) = view.members.iter().find(is_ours) else {
        let (phase, message) = match objection(view, request) {
            Some(objection) => (RebuildPhase::Failed, objection),
            None => (
                RebuildPhase::Pending,
                "waiting for the cluster to be whole and idle; see its status".to_owned(),
            ),
        };
        return RebuildProgress {
            phase,
            message,
            new_member: None,
        };
    };
    let new = successor.name();
    let waited = successor
        .pod
        .map_or(Duration::ZERO, |pod| elapsed(pod.created_at, view.seen.now));
    let (phase, message) = match (successor.record.votes(), view.member(old), successor.run()) {
        (true, None, _) => (RebuildPhase::Succeeded, format!("{new} has replaced {old}")),
        (true, Some(_), _) => (
            RebuildPhase::Running,
            format!("{new} votes; removing {old}"),
        ),
        (false, _, Some(Run::Unschedulable(why))) if waited >= SCHEDULING_PATIENCE => (
            RebuildPhase::Failed,
            format!("the new member cannot be scheduled: {why}"),
        ),
        _ => (
            RebuildPhase::Running,
            successor
                .problem()
                .map_or_else(|| format!("promoting {new}"), |it| it.message),
        ),
    };
    RebuildProgress {
        phase,
        message,
        new_member: (phase != RebuildPhase::Failed).then(|| new.to_owned()),
    }
}
