//! The checks that stand between every rule and the quorum. Unknown health counts as unsafe.

use std::time::Duration;

use super::{MemberView, View, fixtures, join_voting};
use crate::model::{Action, Call, Stage};

/// Members that have only just come back have had no time to elect a leader.
const ELECTION_TIME: Duration = Duration::from_secs(10);
const LONE_ELECTION_TIME: Duration = Duration::from_secs(60);
/// Before 3.4, one that is catching up cannot be told from one that has no leader.
const CATCH_UP_TIME: Duration = Duration::from_secs(1200);

pub fn majority(voters: usize) -> usize {
    voters / 2 + 1
}

/// Those that vote in etcd and not in the ledger: strangers, and before 3.4 a member that has yet to start.
fn strange_voters(view: &View) -> usize {
    let votes = |joiner: &&MemberView| {
        view.quorum
            .and_then(|it| it.peer_of(joiner.record))
            .is_some_and(|it| !it.is_learner)
    };
    view.strangers().filter(|peer| !peer.is_learner).count() + view.joiners().filter(votes).count()
}

pub fn all_voters_healthy(view: &View) -> bool {
    view.quorum.is_some() && strange_voters(view) == 0 && view.voters().all(|voter| voter.healthy)
}

/// Whether a healthy member may be stopped or stalled: the cluster is whole, and nothing else is under way.
pub fn may_disrupt(view: &View) -> bool {
    let settled =
        |voter: &MemberView| voter.loss.is_none() && voter.pod.is_some_and(|pod| pod.ready);
    all_voters_healthy(view)
        && view.voters().all(settled)
        && view.voters().count() == view.size()
        && view.joiners().next().is_none()
        && view.has(&fixtures::budget(view))
}

/// Whether the voters that would remain can carry on. `None` stands for a voter that is not in the ledger.
pub fn may_remove(view: &View, leaver: Option<&MemberView>) -> bool {
    let others = view
        .voters()
        .filter(|voter| leaver.is_none_or(|leaver| leaver.name() != voter.name()));
    let remaining = others.clone().count() + strange_voters(view) - usize::from(leaver.is_none());
    let healthy = others.filter(|voter| voter.healthy).count();
    // Giving up a working voter is a voluntary disruption, so nobody else may be down.
    healthy
        >= if leaver.is_some_and(|leaver| leaver.healthy) {
            remaining.max(1)
        } else {
            majority(remaining)
        }
}

/// Whether the members that pass `may_run` could make up a quorum of the history being served.
///
/// The ledger can be one promotion or removal behind etcd, so each possible list of voters is tried.
pub fn could_form_quorum(view: &View, may_run: impl Fn(&MemberView) -> bool) -> bool {
    // `None` without a majority. Otherwise whether one of it is out of sight or has a leader, and so may be serving.
    let majority_under = |promoted: bool, removed: bool| {
        let voters = view
            .members
            .iter()
            .filter(|member| match member.record.stage {
                Stage::Voter => true,
                Stage::Leaving => !removed,
                Stage::Learner => promoted && !member.record.standing,
                Stage::Joining { .. } => promoted && join_voting::applies(view, member),
                _ => false,
            });
        let mut running = voters.clone().filter(|voter| may_run(voter));
        let is_majority = running.clone().count() >= majority(voters.count());
        is_majority.then(|| {
            running.any(|voter| {
                let is_mute = voter.is_starting() && voter.revision().is_none();
                let patience = if is_mute {
                    CATCH_UP_TIME
                } else {
                    ELECTION_TIME
                };
                voter.is_slow()
                    || view.seen.clocks.answering_for(voter.name(), view.seen.now) < patience
            })
        })
    };
    let lists = [(false, false), (true, false), (false, true), (true, true)]
        .map(|(a, b)| majority_under(a, b));
    // Members that are all in sight, and have no leader, have disproved a list, unless no other list explains that.
    lists.contains(&Some(true)) || lists.iter().all(Option::is_some)
}

/// A lone voter elects itself. If it does not, etcd counts another that never started: one that was added by hand, or
/// whose addition landed after it had been given up.
pub fn is_lone_voter_outvoted(view: &View) -> bool {
    let mut voters = view.voters();
    let (Some(voter), None) = (voters.next(), voters.next()) else {
        return false;
    };
    let (clocks, now) = (&view.seen.clocks, view.seen.now);
    let leaderless_for = clocks
        .answering_for(voter.name(), now)
        .min(clocks.quorum_for(false, now));
    view.members.iter().all(|it| {
        it.name() == voter.name() || it.record.standing || it.record.stage == Stage::Reserved
    }) && !voter.is_slow()
        && leaderless_for
            >= if voter.is_starting() {
                CATCH_UP_TIME
            } else {
                LONE_ELECTION_TIME
            }
}

/// Whether those members are exactly half of the voters. A removal by hand, just before they went out of sight, would
/// have made them a majority without the ledger knowing.
pub fn is_one_removal_from_quorum(view: &View, may_run: impl Fn(&MemberView) -> bool) -> bool {
    let voters = view
        .members
        .iter()
        .filter(|member| member.record.stage == Stage::Voter);
    let running = voters.clone().filter(|voter| may_run(voter)).count();
    running > 0 && running * 2 == voters.count()
}

/// If the member leads, the call that hands leadership to the best other voter.
pub fn hand_over(view: &View, member: &MemberView) -> Option<Action> {
    let others = view.voters().filter(|voter| voter.name() != member.name());
    let fit = others.filter(|voter| {
        voter.healthy && voter.loss.is_none() && voter.record.stage == Stage::Voter
    });
    let can_move = member
        .pod
        .and_then(|pod| pod.version)
        .is_none_or(|version| version.can_move_leader());
    let heir = fit
        .max_by_key(|voter| view.is_on_target(voter))
        .filter(|_| member.leads() && can_move)?;
    Some(Action::Etcd {
        via: member.name().to_owned(),
        call: Call::MoveLeader(heir.record.id?),
    })
}
