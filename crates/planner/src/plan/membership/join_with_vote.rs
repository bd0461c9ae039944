//! Brings in a member of an etcd before 3.4, which has no learners: it counts towards the quorum
//! once it is added.
//!
//! So it is added only when its Pod has a node, a volume and an image, and lacks nothing but its
//! bootstrap settings.

use std::time::Duration;

use etcd_operator_api::reason::ClusterEvent;

use crate::{
    model::{Ledger, NodeState, Reason, Stage},
    plan::{
        decision::{Decision, Write},
        safety::MayRemove,
        upkeep::pods,
        view::{MemberView, Quorum, View},
    },
};

/// While it has a vote and does not run, the cluster can bear no other failure.
const FAILING_PATIENCE: Duration = Duration::from_secs(60);
/// So the next is not tried for this long, unless the spec changes.
const RETRY_AFTER: Duration = Duration::from_secs(900);

/// The next step for a joiner whose name is reserved and resolves.
pub fn add(view: &View, quorum: Quorum, joiner: &MemberView, reason: Reason) -> Decision {
    let name = joiner.name();
    if let Some(write) = pods::start(view, joiner) {
        return write.quietly();
    }
    if let Some((why, generation)) = &view.header.failed_join
        && *generation == view.want.generation
        && view.since(joiner.record.recorded_at) < RETRY_AFTER
    {
        let message =
            format!("{why}. Another member is tried after 15 minutes, or an edit of the spec");
        return Decision::wait(Reason::CannotStart, message);
    }
    let has_address = joiner.live_pod().is_some_and(|pod| pod.ip.is_some());
    let will_start = joiner.is_ready_to_start() && has_address;
    if !will_start || !view.has_budget() || joiner.node == NodeState::Unreachable {
        let message = format!("{name} is added once its Pod is ready to start");
        return Decision::wait(reason, message);
    }
    let note = reason.because(format!("adding {name}"));
    Write::add_voter(quorum, joiner)
        .announcing(ClusterEvent::MemberAdded, note)
        .then_record(with_bootstrap_settings(view, joiner))
}

/// Removes a joiner that was added and cannot start.
pub fn take_back_failing(view: &View) -> Option<Decision> {
    let quorum = view.quorum?;
    let joiner = view.joiners().find(|joiner| {
        let was_added = view.joins_with_vote(joiner) && joiner.record.id.is_some();
        was_added && joiner.is_failing() && joiner.down_for >= FAILING_PATIENCE
    })?;
    let proof = MayRemove::unrecorded_voter(view, joiner.record.id?)?;
    let problem = joiner.problem()?;
    let with_failure = view.edited(|ledger| {
        ledger.header_mut().failed_join = Some((problem.message.clone(), view.want.generation));
    });
    let removal = Write::remove_member(quorum, proof);
    let decision = removal.announcing(ClusterEvent::MemberRemoved, problem);
    Some(decision.then_record(with_failure))
}

/// Lets a joiner start that may have been added.
///
/// Adding a second voter ends the quorum until that one starts, and only a quorum could say that it
/// was added. One that was not is turned away by etcd, and discarded when the quorum is back.
pub fn release_without_quorum(view: &View) -> Option<Decision> {
    if view.quorum.is_some() {
        return None;
    }
    let joiner = view.joiners().find(|joiner| {
        let is_scheduled = joiner.record.node.is_some();
        view.joins_with_vote(joiner) && joiner.record.stage == Stage::Reserved && is_scheduled
    })?;
    Some(Write::ledger(with_bootstrap_settings(view, joiner)).quietly())
}

/// The ledger that lets the joiner's Pod start.
fn with_bootstrap_settings(view: &View, joiner: &MemberView) -> Ledger {
    let entries: Vec<_> = view
        .voters()
        .chain([joiner])
        .map(|member| member.record.initial_cluster_entry())
        .collect();
    let peers = entries.join(",");
    let joining = Stage::Joining { peers };
    view.edited(|ledger| {
        ledger.change(
            |record| record.name == joiner.name(),
            |record| record.stage = joining.clone(),
        );
        ledger.header_mut().failed_join = None;
    })
}
