//! The planner: a pure function from one observation to one step.
//!
//! It asks small rules in priority order. Each answers with a decision, or with nothing if it has
//! no concern. The modules are layered, and each uses only those above it in this list:
//!
//! 1. `view` joins the observation up, member by member.
//! 2. `safety` says what may be disrupted, and gives proofs of that.
//! 3. `decision` is what a rule returns. A disruptive one can be made only from a proof.
//! 4. The rules, by concern, in roughly the order in which they are asked: `records`, `upkeep`,
//!    `access`, `take_over`, `lifecycle`, `membership`, `rollout`, `maintenance` and `status`.
//!    Each says why it comes before the next.
//! 5. `pace` runs before the rules, and takes out of the spec what must wait. `protection` wraps
//!    them.

mod access;
mod decision;
mod lifecycle;
mod maintenance;
mod membership;
mod pace;
mod protection;
mod records;
mod rollout;
mod routine;
mod safety;
mod status;
mod take_over;
mod upkeep;
mod view;

pub use lifecycle::founding::{abandoned_recovery, has_given_up};
pub use membership::rebuild::{RebuildProgress, rebuild_progress};
pub use pace::hold_back;
pub use take_over::progress::take_over_status;
pub use upkeep::routing::role_of;
pub use view::{BetterPlace, Course, Crowding, MemberView, OutsiderView, Quorum, View};

use crate::model::{Action, Observation, Reason, Step};
use decision::Decision;

type Rule = fn(&View) -> Option<Decision>;

/// The rules that need no quorum. The first answer, action or wait, is the step.
const IN_TURN: [Rule; 30] = [
    // Every later rule acts on the ledger, so it is first made durable, complete and true.
    records::copies::copy_to_volumes,
    records::defaults::pin,
    records::follow::follow_etcd,
    records::follow::follow_scheduler,
    records::follow::follow_rotation,
    pace::record,
    // These change what a Pod is started with, so they come before Pods are started.
    upkeep::clean_up::strike_off_leftovers,
    upkeep::clean_up::abandon_sweep,
    upkeep::revive::take_back_step_down,
    upkeep::revive::give_spec_to_stuck_member,
    membership::join_with_vote::release_without_quorum,
    // Members run, and clients reach the right ones, whatever is waited for below. Adopted Pods
    // are labelled before the Services select by that label.
    upkeep::pods::keep_running,
    upkeep::pods::nudge,
    upkeep::routing::label_adopted,
    upkeep::support_objects::keep,
    upkeep::routing::route,
    upkeep::clean_up::delete_former_member,
    upkeep::clean_up::delete_stray_pod,
    // What is above only keeps members running. What is below acts on the spec.
    status::invalid_spec,
    // While outsiders vote, no rule below could count the quorum, so none of them is reached.
    take_over::keep_finalizer,
    take_over::begin::begin,
    take_over::advance::advance,
    // Bookkeeping, and what may bring the quorum back, come before the rules that can wait for
    // ever.
    lifecycle::known_restores::take_note,
    access::cut_off::restart_next,
    rollout::volumes::expand_without_quorum,
    lifecycle::recovery::expire_consent,
    // One founding ends before another begins. A restore needs no quorum, and a hibernating
    // cluster is meant to have none, so both come before a missing quorum is taken for a fault.
    lifecycle::founding::advance,
    lifecycle::founding::begin,
    lifecycle::hibernate::sleep,
    lifecycle::recovery::without_quorum,
];

/// For a cluster with a quorum. The first action is the step; a rule that waits does not hold up
/// those after it. Of the waits, status shows the first warning, or else the first.
const SIDE_BY_SIDE: [Rule; 23] = [
    // It disrupts nobody, and until it is done clients may be let in with old passwords, or none.
    access::accounts::set,
    // These only write the ledger, and change what the rules below take to be wanted.
    maintenance::growth::raise,
    membership::rebalance::end,
    rollout::restart::go_ahead_of_replacements,
    // What is dead or unwanted goes first: etcd adds nobody while a voter is down, and before 3.6
    // has room for one learner only.
    membership::shrink::remove_lost,
    membership::shrink::remove_unknown,
    membership::join::cancel_unwanted,
    membership::join_with_vote::take_back_failing,
    membership::replace::fail_over,
    // This only waits. It stands here so that a member's fault is the warning that status shows,
    // and not the warning of a later rule that the fault holds up.
    status::failing_member,
    // Wrong data is found before a voter is given up, or a new member copies it.
    membership::divergence::check,
    // This ends a replacement or shrinks the cluster. Nothing is rolled with a voter too many.
    membership::shrink::remove_surplus,
    // These settle which version members are given, and end a downgrade, which keeps joiners out.
    rollout::old_log::flush,
    rollout::versions::advance,
    // Vacancies are filled before a healthy voter is replaced.
    membership::join::grow,
    membership::replace::begin,
    // A member that is due for replacement is not worth a restart. Expansion disrupts nobody, and
    // a restart may be what completes it.
    rollout::volumes::expand,
    rollout::restart::restart_next,
    // After the rollout, since a raised quota reaches a member only by a restart.
    maintenance::full_database::answer_alarm,
    maintenance::defragment::when_bloated,
    // It copies the whole database, and is the least urgent.
    membership::rebalance::begin,
    // Whatever else keeps the cluster from being Ready.
    status::unready_member,
    status::unreadable_window,
];

/// Asked in place of all of those while the write that they choose is refused. The ledger or its
/// copies may then be out of date, so these only keep members running and let a revert through.
const WHILE_REFUSED: [Rule; 5] = [
    upkeep::revive::take_back_unused_settings,
    upkeep::revive::give_spec_to_stuck_member,
    upkeep::pods::keep_sealed_running,
    upkeep::support_objects::keep,
    upkeep::routing::route,
];

/// Decides the one thing to do next, or what to wait for.
pub fn plan(seen: &Observation) -> Step {
    let mut decision = decide(seen);
    if decision.is_refused(seen) {
        decision = while_refused(seen);
    }
    protection::guard(seen, decision).into()
}

/// Having done `done`, the next action if it is routine: one that destroys nothing and changes no
/// membership. Such writes may follow one another without a fresh look at the cluster.
///
/// `seen` is changed as `done` has changed the cluster.
pub fn follow_up(seen: &mut Observation, done: &Action) -> Option<Action> {
    routine::assume(seen, done)?;
    match plan(seen) {
        Step::Act {
            action, note: None, ..
        } if routine::may_follow(done, &action) => Some(action),
        _ => None,
    }
}

/// Makes sure that the cluster is ours and that its ledger can be trusted, and then asks the rules.
fn decide(seen: &Observation) -> Decision {
    if let Some(deleted_at) = seen.deleted_at {
        return take_over::withdraw::withdraw(&View::new(seen), deleted_at);
    }
    if let Some(obstacle) = &seen.obstacle {
        return Decision::wait(Reason::Blocked, obstacle);
    }
    if let Some(why) = records::ownership::foreign_ledger(seen) {
        return Decision::wait(Reason::Blocked, why);
    }
    if seen.desired.paused {
        return while_paused(seen);
    }
    if let Some(decision) = records::copies::restore_ledger(seen) {
        return decision;
    }
    let view = View::new(seen);
    // Adoption accounts for Pods and PVCs that would otherwise be foreign.
    if let Some(decision) = lifecycle::adoption::begin(&view) {
        return decision;
    }
    if let Some(why) = records::ownership::foreign_volume(seen) {
        return Decision::wait(Reason::Blocked, why);
    }
    let decision = ask_in_turn(&view).unwrap_or_else(|| ask_side_by_side(&view));
    status::name_likeliest_cause(&view, decision)
}

fn while_paused(seen: &Observation) -> Decision {
    if let Some(decision) = records::copies::release_pvcs(seen) {
        return decision;
    }
    Decision::wait(
        Reason::Paused,
        "spec.paused is true, so the operator changes nothing",
    )
}

fn while_refused(seen: &Observation) -> Decision {
    if !seen.desired.paused && seen.deleted_at.is_none() && records::copies::is_ledger_newest(seen)
    {
        let view = View::new(seen);
        let mut decisions = WHILE_REFUSED.iter().filter_map(|rule| rule(&view));
        if let Some(decision) = decisions.find(|decision| !decision.is_refused(seen)) {
            return decision;
        }
    }
    let why = seen.refused.values().next().cloned();
    Decision::wait(Reason::Refused, why.unwrap_or_default())
}

fn ask_in_turn(view: &View) -> Option<Decision> {
    IN_TURN.iter().find_map(|rule| rule(view))
}

fn ask_side_by_side(view: &View) -> Decision {
    let mut waits = Vec::new();
    for rule in SIDE_BY_SIDE {
        match rule(view) {
            Some(Decision::Wait(note)) => waits.push(note),
            Some(action) => return action,
            None => {}
        }
    }
    // What is stuck matters more to the user than what is merely in flight.
    let most_telling = waits
        .into_iter()
        .min_by_key(|note| !note.reason.is_warning());
    match most_telling {
        Some(note) => Decision::Wait(note),
        None if view.seen.pacing.pending.is_empty() => Decision::wait(
            Reason::Ready,
            "every member is healthy and matches the spec",
        ),
        None => Decision::wait(
            Reason::Ready,
            "every member is healthy, and status.pending says what waits",
        ),
    }
}
