//! Brings in a member of an etcd before 3.4, which has no learners: it counts towards the quorum once it is added.
//!
//! So it is added only when its Pod has a node, a volume and an image, and lacks nothing but its bootstrap settings.

use std::time::Duration;

use super::{MemberView, View, fixtures, pods, safety, view::Quorum};
use crate::model::{Action, Call, Ledger, Member, NodeState, Reason, Run, Stage, Step, elapsed};

/// While it has a vote and does not run, the cluster can bear no other failure.
const FAILING_PATIENCE: Duration = Duration::from_secs(60);
/// So the next is not tried for this long, unless the spec changes.
const RETRY_AFTER: Duration = Duration::from_secs(900);

pub fn applies(view: &View, member: &MemberView) -> bool {
    view.course.base.is_legacy() && !member.record.votes()
}

pub fn add(view: &View, quorum: Quorum, joiner: &MemberView, reason: Reason) -> Step {
    let name = joiner.name();
    if let Some(action) = pods::start(view, joiner) {
        return action.quietly();
    }
    if let Some((why, generation)) = &view.header.failed_join
        && *generation == view.want.generation
        && elapsed(joiner.record.recorded_at, view.seen.now) < RETRY_AFTER
    {
        return Reason::CannotStart.wait(format!(
            "{why}. Another member is tried after 15 minutes, or an edit of the spec"
        ));
    }
    let is_placed = joiner
        .pod
        .is_some_and(|pod| pod.ip.is_some() && !pod.terminating);
    let is_guarded = view.has(&fixtures::budget(view));
    if joiner.run() != Some(&Run::Held)
        || !is_placed
        || !is_guarded
        || joiner.node == NodeState::Unreachable
    {
        return reason.wait(format!("{name} is added once its Pod is ready to start"));
    }
    let add = quorum.call(Call::AddVoter {
        peer_url: joiner.record.peer_url.clone(),
    });
    add.announcing("MemberAdded", reason.because(format!("adding {name}")))
        .then_record(released(view, joiner))
}

pub fn take_back_failing(view: &View) -> Option<Step> {
    let is_hopeless =
        |it: &&MemberView| applies(view, it) && it.is_failing() && it.down_for >= FAILING_PATIENCE;
    let joiner = view
        .joiners()
        .filter(|joiner| joiner.record.id.is_some())
        .find(is_hopeless)?;
    let (quorum, problem) = (
        view.quorum.filter(|_| safety::may_remove(view, None))?,
        joiner.problem()?,
    );
    let noted = view.edited(|ledger| {
        ledger.header_mut().failed_join = Some((problem.message.clone(), view.want.generation))
    });
    Some(
        quorum
            .call(Call::Remove(joiner.record.id?))
            .announcing("MemberRemoved", problem)
            .then_record(noted),
    )
}

/// Adding a second voter ends the quorum until that one starts, and only a quorum could say that it was added.
/// One that was not is turned away by etcd, and discarded when the quorum is back.
pub fn release(view: &View) -> Option<Step> {
    let may_be_added =
        |it: &&MemberView| it.record.stage == Stage::Reserved && it.record.node.is_some();
    let joiner = view
        .joiners()
        .filter(|joiner| applies(view, joiner))
        .find(may_be_added)?;
    view.quorum
        .is_none()
        .then(|| Action::Record(released(view, joiner)).quietly())
}

fn released(view: &View, joiner: &MemberView) -> Ledger {
    let listed = view
        .voters()
        .chain([joiner])
        .map(|it| format!("{}={}", it.name(), it.record.peer_url));
    let peers = listed.collect::<Vec<_>>().join(",");
    let join = |record: &mut Member| {
        record.stage = Stage::Joining {
            peers: peers.clone(),
        }
    };
    view.edited(|ledger| {
        ledger.change(|record| record.name == joiner.name(), join);
        ledger.header_mut().failed_join = None;
    })
}
