//! Brings new members in, one at a time: reserve a name, add a learner, let it catch up, promote it.

use std::time::Duration;

use super::{
    MemberView, View, fixtures, join_voting, replace, safety, secure, view::Quorum, volumes,
};
use crate::model::{Call, Fixture, Member, Reason, Run, Stage, Step, elapsed};

/// A name that is looked up before DNS has heard of its Service can be cached as missing for half a minute.
const DNS_HEAD_START: Duration = Duration::from_secs(1);
/// etcd promotes at 90% of the leader's index, which in an old cluster is very far behind.
const PROMOTION_LAG: u64 = 5_000;

/// Takes back a joiner, or a reserved name, that is no longer of use.
pub fn cancel_unwanted(view: &View) -> Option<Step> {
    let quorum = view.quorum?;
    let mut vacancies = view.size().saturating_sub(view.voters().count());
    let mut standing_places = wanted_standing(view);
    let mut candidates: Vec<_> = view.joiners().chain(view.standing()).collect();
    candidates.sort_by_key(|member| std::cmp::Reverse(progress(member)));
    candidates.into_iter().find_map(|member| {
        let why = unfit(view, member).or_else(|| {
            let places = match view.predecessor(member) {
                Some(old) => {
                    return (!replace::is_wanted(view, old)).then_some("is no longer needed");
                }
                None if member.record.standing => &mut standing_places,
                None => &mut vacancies,
            };
            let surplus = *places == 0;
            *places = places.saturating_sub(1);
            surplus.then_some("is no longer needed")
        })?;
        let has_vote = quorum
            .peer_of(member.record)
            .is_some_and(|peer| !peer.is_learner);
        if has_vote && !safety::may_remove(view, None) {
            return None;
        }
        let note = Reason::RemovingMember.because(format!("{} {why}", member.name()));
        Some(match member.record.id {
            Some(id) => quorum
                .call(Call::Remove(id))
                .announcing("MemberRemoved", note),
            None => view
                .record_member(member, |record| record.stage = Stage::Discarded)
                .quietly(),
        })
    })
}

fn unfit(view: &View, member: &MemberView) -> Option<&'static str> {
    let order = member.record.rebuild.as_ref();
    let can_roll = member.survives_restart() && member.healthy;
    let keeps_its_place = if member.record.standing {
        can_roll
    } else {
        member.healthy
    };
    let has_no_volume = member
        .claim
        .is_none_or(|claim| claim.capacity_bytes.is_none());
    let awaits_old_storage = has_no_volume && view.storage() != Some(&member.record.storage);
    match member.loss {
        Some(loss) => Some(loss.describe()),
        None if !view.is_on_target(member) && !keeps_its_place => Some("has outdated settings"),
        None if awaits_old_storage || volumes::must_move(view, member) => {
            Some("has outdated storage")
        }
        None if secure::is_misaddressed(view, member) => Some("has an outdated peer URL"),
        None if member.claim.is_some_and(|claim| claim.terminating) => Some("has a deleted claim"),
        None if order
            .is_some_and(|order| !view.seen.rebuilds.iter().any(|it| it.uid == order.uid)) =>
        {
            Some("was for a rebuild that has ended")
        }
        None if replace::is_stranded(view, member) => Some("has been down for too long"),
        None => None,
    }
}

fn progress(member: &MemberView) -> u8 {
    match member.record.stage {
        Stage::Reserved => u8::from(member.run() == Some(&Run::Held)),
        Stage::Joining { .. } => 2,
        _ => 3 + u8::from(member.healthy),
    }
}

/// While any member may run an etcd that allows one learner only, that place is kept for joiners.
fn wanted_standing(view: &View) -> usize {
    let possible = view.course.base.allows_many_learners()
        && view.course.version.allows_many_learners()
        && view
            .voters()
            .all(|voter| voter.record.version.allows_many_learners());
    if possible { view.want.learners } else { 0 }
}

pub fn grow(view: &View) -> Option<Step> {
    let quorum = view.quorum?;
    if let Some(joiner) = view
        .joiners()
        .max_by_key(|joiner| (progress(joiner), view.predecessor(joiner).is_none()))
    {
        return Some(advance(view, quorum, joiner));
    }
    let standing = view.voters().count() >= view.size();
    if standing {
        if let Some(learner) = view
            .standing()
            .filter(|learner| !learner.sealed)
            .max_by_key(|it| progress(it))
        {
            return Some(advance(view, quorum, learner));
        }
        if view.standing().count() >= wanted_standing(view) {
            let too_old = view.want.learners > 0 && !view.course.goal().allows_many_learners();
            return too_old.then(|| {
                Reason::InvalidSpec.wait("spec.learners needs etcd 3.6 or later: set spec.version")
            });
        }
    }
    let member = Member {
        standing,
        ..view.new_member(0)?
    };
    let note = Reason::AddingMember.because(format!("adding {}", member.name));
    Some(view.record_new(member).saying(note))
}

fn advance(view: &View, quorum: Quorum, joiner: &MemberView) -> Step {
    let name = joiner.name();
    let reason = if joiner.record.replaces.is_some() {
        Reason::ReplacingMember
    } else {
        Reason::AddingMember
    };
    let all_healthy = safety::all_voters_healthy(view);
    match (&joiner.record.stage, joiner.record.id) {
        (Stage::Reserved, _) if !all_healthy => {
            reason.wait(format!("{name} can be added once every voter is healthy"))
        }
        (Stage::Reserved, _) => {
            let resolves = view.has(&Fixture::MemberService(name.to_owned()))
                && elapsed(joiner.record.recorded_at, view.seen.now) >= DNS_HEAD_START;
            if !resolves {
                return reason.wait(format!("adding {name}"));
            }
            if join_voting::applies(view, joiner) {
                return join_voting::add(view, quorum, joiner, reason);
            }
            let add = quorum.call(Call::AddLearner {
                peer_url: joiner.record.peer_url.clone(),
            });
            add.announcing(
                "MemberAdded",
                reason.because(format!("adding {name} as a learner")),
            )
        }
        (Stage::Learner, Some(id)) if has_caught_up(quorum, joiner) => {
            // A fourth voter raises the majority to three, so it must not come in while another is merely restarting.
            let stranded = |voter: &MemberView| voter.healthy || replace::is_overdue(view, voter);
            if !view.voters().all(stranded) || !view.has(&fixtures::budget(view)) {
                return reason.wait(format!(
                    "{name} can be promoted once every voter is healthy"
                ));
            }
            quorum.call(Call::Promote(id)).announcing(
                "MemberPromoted",
                reason.because(format!("promoting {name} to a voter")),
            )
        }
        _ => reason.wait(format!("waiting for {name} to start and catch up")),
    }
}

fn has_caught_up(quorum: Quorum, learner: &MemberView) -> bool {
    let applied = learner
        .report
        .map_or(0, |report| report.status.applied_index);
    learner.healthy && applied + PROMOTION_LAG >= quorum.report.status.applied_index
}
