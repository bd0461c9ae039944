//! Whether an EtcdMemberRebuild can be carried out, and how far it has come.

use std::time::Duration;

use etcd_operator_api::rebuild::RebuildPhase;

use crate::{
    model::{NodeState, RebuildRequest, Run, Shortage},
    plan::view::{MemberView, View},
};

/// How long the successor may be unschedulable before the rebuild fails.
const SCHEDULING_PATIENCE: Duration = Duration::from_secs(30);

/// What an EtcdMemberRebuild's status is to say.
pub struct RebuildProgress {
    /// `Succeeded` and `Failed` end the request.
    pub phase: RebuildPhase,
    /// What it waits for, or how it ended.
    pub message: String,
    /// The successor, once there is one, unless the rebuild has failed.
    pub new_member: Option<String>,
}

impl RebuildProgress {
    fn without_member(phase: RebuildPhase, message: String) -> Self {
        Self {
            phase,
            message,
            new_member: None,
        }
    }

    fn with_member(phase: RebuildPhase, message: String, successor: &MemberView) -> Self {
        Self {
            phase,
            message,
            new_member: Some(successor.name().to_owned()),
        }
    }
}

/// The first request to rebuild this voter that can be carried out.
pub fn request_for<'a>(view: &View<'a>, voter: &MemberView) -> Option<&'a RebuildRequest> {
    let mut requests = view.seen.rebuilds.iter();
    requests.find(|request| request.member == voter.name() && objection(view, request).is_none())
}

/// Why the request cannot be carried out, if it cannot.
fn objection(view: &View, request: &RebuildRequest) -> Option<String> {
    if !view.voters().any(|voter| voter.name() == request.member) {
        let voters: Vec<_> = view.voters().map(MemberView::name).collect();
        return Some(format!(
            "{} is no voting member of {}, which has: {}",
            request.member,
            view.want.name,
            voters.join(", ")
        ));
    }
    let node = request.node.as_ref()?;
    match view.seen.node(node) {
        NodeState::Ready => None,
        // The node that a rebuild names is always looked up, and the scheduler has the last word.
        NodeState::Unknown => None,
        NodeState::Cordoned => Some(format!("the node {node} is cordoned")),
        NodeState::Unreachable => Some(format!("the node {node} is not ready")),
        NodeState::Gone => Some(format!(
            "the node {node} does not exist, or is out of service"
        )),
    }
}

/// How far a rebuild has come. This is read from the ledger, so it survives the loss of its status.
pub fn rebuild_progress(view: &View, request: &RebuildRequest) -> RebuildProgress {
    let successor = view.members.iter().find(|member| {
        let order = member.record.rebuild.as_ref();
        order.is_some_and(|order| order.uid == request.uid)
    });
    if let Some(successor) = successor {
        return progress_of(view, &request.member, successor);
    }
    match objection(view, request) {
        Some(objection) => RebuildProgress::without_member(RebuildPhase::Failed, objection),
        None => RebuildProgress::without_member(
            RebuildPhase::Pending,
            "waiting for the cluster to be whole and idle; see its status".to_owned(),
        ),
    }
}

fn progress_of(view: &View, old: &str, successor: &MemberView) -> RebuildProgress {
    let new = successor.name();
    if successor.record.votes() {
        if view.member(old).is_some() {
            let message = format!("{new} votes; removing {old}");
            return RebuildProgress::with_member(RebuildPhase::Running, message, successor);
        }
        let message = format!("{new} has replaced {old}");
        return RebuildProgress::with_member(RebuildPhase::Succeeded, message, successor);
    }
    if let Some(pod) = successor.pod
        && let Run::Unschedulable(why) = &pod.run
        && view.since(pod.created_at) >= SCHEDULING_PATIENCE
    {
        let why = Shortage::explain(why);
        let message = format!("the new member cannot be scheduled: {why}");
        return RebuildProgress::without_member(RebuildPhase::Failed, message);
    }
    let message = match successor.problem() {
        Some(problem) => problem.message,
        None => format!("promoting {new}"),
    };
    RebuildProgress::with_member(RebuildPhase::Running, message, successor)
}
