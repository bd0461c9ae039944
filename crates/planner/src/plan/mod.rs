//! The planner: a pure function from one observation to one step.
//!
//! It asks small rules in priority order. Each answers with a step, or with nothing if it has no concern.

mod adoption;
mod divergence;
mod fixtures;
mod founding;
mod hibernate;
mod join;
mod join_voting;
mod known_restores;
mod member;
mod old_log;
mod pods;
mod provenance;
mod rebuild;
mod records;
mod recovery;
mod replace;
mod retire;
mod roll;
mod routine;
mod safety;
mod secure;
mod shrink;
mod space;
mod verdict;
mod versions;
mod view;
mod volumes;

pub use founding::has_given_up;
pub use member::MemberView;
pub use pods::role_of;
pub use rebuild::{RebuildProgress, rebuild_progress};
pub use routine::follow_up;
pub use view::View;

use crate::model::{Observation, Reason, Step};

type Rule = fn(&View) -> Option<Step>;

/// The first answer, action or wait, is the step.
const IN_TURN: [Rule; 21] = [
    records::copy_to_volumes,
    records::pin_defaults,
    records::follow_etcd,
    records::follow_scheduler,
    roll::revive,
    join_voting::release,
    pods::keep_running,
    pods::nudge,
    adoption::label,
    fixtures::keep,
    pods::route,
    retire::clean_up,
    retire::delete_stray,
    verdict::invalid_spec,
    known_restores::take_note,
    secure::restart_cut_off,
    recovery::expire_consent,
    founding::advance,
    founding::begin,
    hibernate::sleep,
    recovery::without_quorum,
];

/// For a cluster with a quorum. The first action is the step; a rule that waits does not hold up those after it.
const SIDE_BY_SIDE: [Rule; 18] = [
    secure::set_accounts,
    shrink::remove_lost,
    shrink::remove_strangers,
    join::cancel_unwanted,
    join_voting::take_back_failing,
    replace::fail_over,
    verdict::failing_member,
    divergence::check,
    shrink::remove_surplus,
    old_log::flush,
    versions::advance,
    join::grow,
    replace::begin,
    volumes::expand,
    roll::restart_next,
    space::answer_alarm,
    space::defragment,
    verdict::unready_member,
];

pub fn plan(seen: &Observation) -> Step {
    if let Some(obstacle) = seen
        .obstacle
        .clone()
        .or_else(|| provenance::foreign_ledger(seen))
    {
        return Reason::Blocked.wait(obstacle);
    }
    if seen.desired.paused {
        let idle = || Reason::Paused.wait("spec.paused is true, so the operator changes nothing");
        return records::release_claims(seen).unwrap_or_else(idle);
    }
    if let Some(step) = records::restore_ledger(seen) {
        return step;
    }
    let view = View::new(seen);
    if let Some(step) = adoption::begin(&view)
        .or_else(|| Some(Reason::Blocked.wait(provenance::foreign_volume(seen)?)))
    {
        return step;
    }
    let step = IN_TURN
        .iter()
        .find_map(|rule| rule(&view))
        .unwrap_or_else(|| tend(&view));
    verdict::name_refusals(seen, secure::name_hold(&view, step))
}

fn tend(view: &View) -> Step {
    let mut waits = Vec::new();
    for rule in SIDE_BY_SIDE {
        match rule(view) {
            Some(Step::Wait(note)) => waits.push(note),
            Some(step) => return step,
            None => {}
        }
    }
    // What is stuck matters more to the user than what is merely in flight.
    let telling = waits
        .into_iter()
        .min_by_key(|note| !note.reason.is_warning());
    telling.map_or_else(
        || Reason::Ready.wait("every member is healthy and matches the spec"),
        Step::Wait,
    )
}
