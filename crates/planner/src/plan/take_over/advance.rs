//! Adds our members one at a time, and then removes the outsiders one at a time.

use std::time::Duration;

use etcd_operator_api::reason::ClusterEvent;
use etcd_operator_etcd::Peer;

use super::checks;
use crate::{
    model::{Note, Reason, Stage, TakeOver},
    plan::{
        decision::{Decision, Write},
        membership::{cause, join, shrink},
        safety::{MayMoveLeader, MayRemove},
        status,
        view::{MemberView, OutsiderView, Quorum, View},
    },
};

/// Longer than a member takes to start, and to be sent its first entries.
const CONTACT_TIME: Duration = Duration::from_secs(20);

pub fn advance(view: &View) -> Option<Decision> {
    let take_over = view.header.ongoing_take_over()?;
    let Some(quorum) = view.quorum else {
        return Some(Decision::Wait(why_no_quorum(view, take_over)));
    };
    let has_voters = view.voters().next().is_some();
    if has_voters && view.outsiders().next().is_none() {
        return Some(finish(view, quorum));
    }
    let Some(order) = &view.want.take_over else {
        return Some(Decision::wait(
            Reason::InvalidSpec,
            "outside members still vote. Put spec.takeOver back, or delete this EtcdCluster to \
             undo the take-over",
        ));
    };

    // What is dead goes first, since etcd adds nobody while a voter is down.
    let removal = remove_own_dead(view, quorum)
        .or_else(|| join::cancel_unwanted(view))
        .or_else(|| remove_dead_outsider(view, quorum, order.may_finish));
    if removal.is_some() {
        return removal;
    }
    if let Some(note) = why_not_whole(view, quorum) {
        return Some(Decision::Wait(note));
    }
    if let Some(joiner) = view.joiners().next() {
        return Some(bring_in(view, quorum, joiner, order.may_finish));
    }
    if view.voters().count() < view.size() {
        let member = view.new_member(0)?;
        let note = Reason::TakingOver.because(format!("adding {}", member.name));
        return Some(Write::record_new(view, member).saying(note));
    }
    if !order.may_finish {
        return Some(await_word());
    }
    Some(remove_outsider(view, quorum))
}

fn why_no_quorum(view: &View, take_over: &TakeOver) -> Note {
    if let Some(obstacle) = &view.seen.outside.obstacle {
        return obstacle.clone();
    }
    let mut urls = take_over
        .outsiders
        .iter()
        .filter_map(|outsider| outsider.client_url.as_ref());
    let url = urls.next().or(view.seen.outside.answers.keys().next());
    let why = url.map_or_else(String::new, |url| checks::why_silent(view, url));
    if view.voters().next().is_none() {
        return Reason::Blocked.because(format!("the outside etcd does not serve: {why}"));
    }
    Reason::QuorumLost.because(format!(
        "no majority answers, and the outside members still count towards it: start them again. \
         If they are gone for good, restore a new cluster from a member's data. {why}"
    ))
}

fn finish(view: &View, quorum: Quorum) -> Decision {
    let write = Write::record(view, |ledger| {
        if let Some(take_over) = &mut ledger.header_mut().take_over {
            take_over.is_finished = true;
        }
        // The outsiders may have added to those entries until now.
        ledger.change_history(|history| {
            if let Some(index) = &mut history.v2_entries_until {
                *index = quorum.report.status.applied_index;
            }
        });
    });
    let note = Reason::TakingOver.because("the last outside member has been removed");
    write.announcing(ClusterEvent::TakenOver, note)
}

fn remove(view: &View, quorum: Quorum, peer: &Peer, message: String) -> Option<Decision> {
    let write = Write::remove_member(quorum, MayRemove::beside_outsiders(view, peer.id)?);
    let note = Reason::TakingOver.because(message);
    Some(write.announcing(ClusterEvent::MemberRemoved, note))
}

/// A voter of ours that is lost or overdue, or a member of ours that the ledger has forgotten.
fn remove_own_dead(view: &View, quorum: Quorum) -> Option<Decision> {
    let is_dead = |voter: &&MemberView| voter.loss.is_some() || cause::is_overdue(view, voter);
    let dead = view
        .voters()
        .filter(is_dead)
        .filter_map(|voter| view.peer_of(voter));
    let forgotten = view
        .unknown_members()
        .filter(|peer| shrink::is_abandoned(view, peer));
    dead.chain(forgotten).find_map(|peer| {
        let message = format!("removing the member at {}, which is down", peer.peer_url);
        remove(view, quorum, peer, message)
    })
}

/// A restart is not a death for an outsider either, until our members can do without it.
fn remove_dead_outsider(view: &View, quorum: Quorum, may_finish: bool) -> Option<Decision> {
    let is_due = |outsider: &OutsiderView| {
        let is_overdue =
            !outsider.down_for.is_zero() && outsider.down_for >= view.want.failover_after;
        may_finish && !outsider.healthy && (is_overdue || are_ours_complete(view))
    };
    let dead = view.outsiders().find(is_due)?;
    remove(view, quorum, dead.peer, removing(&dead))
}

/// Whether our members are all there, hold the data, and are in their Services.
fn are_ours_complete(view: &View) -> bool {
    let is_sound = |voter: &MemberView| {
        let is_in_service = voter.pod.is_some_and(|pod| pod.ready);
        voter.healthy && voter.loss.is_none() && !voter.is_losing_pvc() && is_in_service
    };
    view.voters().count() >= view.size() && view.voters().all(is_sound)
}

fn why_not_whole(view: &View, quorum: Quorum) -> Option<Note> {
    let take_over = view.header.take_over.as_ref()?;
    if let Some(stranger) = view
        .unknown_members()
        .find(|peer| take_over.outsider(peer).is_none())
    {
        return Some(Reason::UnknownMember.because(format!(
            "the member {:x} at {} was not there when the take-over began, so it is not removed. \
             Remove it with etcdctl member remove, or delete this EtcdCluster and begin again",
            stranger.id, stranger.peer_url
        )));
    }
    if let Some(problem) = view.voters().find_map(MemberView::problem) {
        return Some(problem);
    }
    if let Some(down) = view.outsiders().find(|outsider| !outsider.healthy) {
        let why = match (&view.seen.outside.obstacle, &down.record.client_url) {
            (Some(obstacle), _) => obstacle.message.clone(),
            (None, Some(url)) => checks::why_silent(view, url),
            (None, None) => "no URL in spec.takeOver.endpoints reaches it".to_owned(),
        };
        let reason = if down.down_for < CONTACT_TIME {
            Reason::TakingOver
        } else {
            Reason::MemberDown
        };
        let name = &down.record.name;
        return Some(reason.because(format!("waiting for the outside member {name}: {why}")));
    }
    let has_alarm = !quorum.report.status.alarms.is_empty();
    has_alarm
        .then(|| Reason::Blocked.because("etcd has raised an alarm. Mend its cause, and disarm it"))
}

fn bring_in(view: &View, quorum: Quorum, joiner: &MemberView, may_finish: bool) -> Decision {
    let name = joiner.name();
    if joiner.record.stage == Stage::Reserved {
        let resolves = view.has_service_of(joiner)
            && view.since(joiner.record.recorded_at) >= join::DNS_HEAD_START;
        let note = Reason::TakingOver.because(format!("adding {name} as a learner"));
        if !resolves {
            return Decision::Wait(note);
        }
        return Write::add_learner(quorum, joiner).announcing(ClusterEvent::MemberAdded, note);
    }
    let id = match joiner.record.id {
        Some(id) if join::has_caught_up(quorum, joiner) => id,
        _ => return Decision::Wait(why_behind(joiner)),
    };
    if let Some(flaw) = status::flawed_pod(view) {
        return Decision::Wait(flaw);
    }
    if !may_finish {
        return await_word();
    }
    let note = Reason::TakingOver.because(format!("promoting {name} to a voter"));
    if !view.has_budget() {
        return Decision::Wait(note);
    }
    Write::promote(quorum, id).announcing(ClusterEvent::MemberPromoted, note)
}

/// Only a member's own start can show that the two sides reach each other.
fn why_behind(joiner: &MemberView) -> Note {
    let name = joiner.name();
    let mut note = joiner
        .problem()
        .filter(|problem| problem.reason.is_warning());
    let note = note.get_or_insert_with(|| {
        Reason::TakingOver.because(format!("waiting for {name} to start and catch up"))
    });
    if note.reason == Reason::CrashLooping {
        note.message += ". If it cannot fetch the cluster's members, it does not reach their peer \
                         URLs, or they refuse its certificate: their logs say which";
    } else if joiner.is_starting() && joiner.revision() <= Some(1) && joiner.pod_age >= CONTACT_TIME
    {
        note.message += &format!(
            ". It has no data yet. If this lasts, the outside members cannot resolve or reach {}",
            joiner.record.peer_url
        );
    }
    note.clone()
}

fn await_word() -> Decision {
    Decision::wait(
        Reason::Joined,
        "the outside members still vote. Set spec.takeOver.stage to Finish to replace them, or \
         delete this EtcdCluster to leave them as they are",
    )
}

/// The last by name goes first, which is the order in which a StatefulSet shrinks.
fn remove_outsider(view: &View, quorum: Quorum) -> Decision {
    let wait = |message: &str| Decision::wait(Reason::TakingOver, message);
    if !are_ours_complete(view) {
        let flaw = status::flawed_pod(view).map(Decision::Wait);
        return flaw.unwrap_or_else(|| wait("waiting for every member to be in its Service"));
    }
    if !view.voters().any(MemberView::leads) {
        let ours: Vec<_> = view
            .voters()
            .filter_map(|voter| view.peer_of(voter))
            .collect();
        let note = Reason::TakingOver.because("moving the leadership to one of these members");
        return match MayMoveLeader::across(view, &ours) {
            Some(proof) => Write::move_leader(proof).saying(note),
            None => Decision::Wait(note),
        };
    }
    let last = view.outsiders().max_by_key(|outsider| {
        let name = &outsider.record.name;
        (name.len(), name)
    });
    let removal = last.and_then(|last| remove(view, quorum, last.peer, removing(&last)));
    removal.unwrap_or_else(|| wait("waiting for every member to be healthy"))
}

fn removing(outsider: &OutsiderView) -> String {
    let name = &outsider.record.name;
    if outsider.peer.id == outsider.record.first_id {
        return format!("removing the outside member {name}");
    }
    format!("removing the outside member {name}, which adds itself at each start: stop it")
}
