//! Answers a NOSPACE alarm: compact, defragment each voter, and disarm if that made room. Once
//! done, it waits for the data or the quota to change.

use std::time::Duration;

use etcd_operator_api::{quantity, reason::ClusterEvent};
use etcd_operator_etcd::Alarm;

use crate::{
    model::{Ledger, Note, Reason, Reclaim, Subject},
    plan::{
        decision::{Decision, Write},
        safety::{self, MayDefragment},
        view::{MemberView, Quorum, View},
    },
};

/// While keys are being deleted under the alarm, start over no more often than this.
const RECLAIM_INTERVAL: Duration = Duration::from_secs(15);
/// A request that large would raise the alarm again at once.
const LARGEST_REQUEST: u64 = 2 << 20;

pub fn answer_alarm(view: &View) -> Option<Decision> {
    let quorum = view.quorum?;
    let has_alarm = quorum.has_alarm(Alarm::NoSpace);
    match &view.ledger.reclaim {
        None if has_alarm => Some(compact(view, quorum)),
        None => None,
        Some(reclaim) if has_alarm => Some(carry_on(view, quorum, reclaim)),
        Some(_) => Some(Write::ledger(without_reclaim(view)).quietly()),
    }
}

/// Begins a round.
fn compact(view: &View, quorum: Quorum) -> Decision {
    let revision = quorum.report.status.revision;
    let begun = view.edited(|ledger| {
        ledger.reclaim = Some(Reclaim {
            compacted_to: revision,
            at: view.seen.now,
            defragmented: Vec::new(),
        });
    });
    let note = note(&format!("compacting to revision {revision}"));
    Write::compact(quorum, revision)
        .announcing(ClusterEvent::Compacted, note)
        .then_record(begun)
}

fn carry_on(view: &View, quorum: Quorum, reclaim: &Reclaim) -> Decision {
    if !safety::all_voters_healthy(view) {
        return Decision::Wait(note("waiting for every voter to be healthy"));
    }
    if let Some(voter) = next_to_defragment(view, reclaim) {
        return defragment(view, voter);
    }
    let Some(quota) = view.voters().find_map(|voter| filled_quota(view, voter)) else {
        return Write::disarm(quorum, Alarm::NoSpace)
            .announcing(ClusterEvent::AlarmCleared, note("there is room again"))
            .then_record(without_reclaim(view));
    };
    if another_round_may_help(view, quorum, reclaim) && view.since(reclaim.at) >= RECLAIM_INTERVAL {
        return compact(view, quorum);
    }
    let message = format!(
        "live data fills the quota of {}, so writes are refused (NOSPACE). Delete keys, or \
         raise spec.etcd.quotaBackendBytes",
        quantity::text(quota)
    );
    Decision::wait(Reason::DatabaseFull, message)
}

/// One that is being backed up goes last, and the leader just before that.
fn next_to_defragment<'a>(view: &'a View, reclaim: &Reclaim) -> Option<&'a MemberView<'a>> {
    view.voters()
        .filter(|voter| !reclaim.defragmented.contains(&voter.record.name))
        .min_by_key(|voter| (safety::is_being_backed_up(view, voter), voter.leads()))
}

fn defragment(view: &View, voter: &MemberView) -> Decision {
    let name = voter.name();
    // The alarm is on and the voters are healthy, so only a backup can stand in the way.
    let Some(proof) = MayDefragment::while_full(view, voter) else {
        return Decision::Wait(note(&format!("waiting for the backup of {name} to end")));
    };
    let note = note(&format!("defragmenting {name}"));
    if view.is_refused(Subject::Defragmentation, voter) {
        return Decision::Wait(note);
    }
    if let Some(hand_over) = proof.hand_over(view) {
        return Write::move_leader(hand_over).saying(note);
    }
    let done = view.edited(|ledger| {
        if let Some(reclaim) = &mut ledger.reclaim {
            reclaim.defragmented.push(name.to_owned());
        }
    });
    Write::defragment(proof)
        .announcing(ClusterEvent::Defragmented, note)
        .then_record(done)
}

/// The voter's quota, if its file all but fills it, or it has yet to be restarted with that quota.
fn filled_quota(view: &View, voter: &MemberView) -> Option<u64> {
    let status = &voter.report?.status;
    let quota = match status.quota_bytes {
        Some(reported) => reported,
        None => view.ledger.settings_of(voter.record).quota_bytes(),
    };
    let margin = (quota / 20).max(LARGEST_REQUEST).min(quota / 2);
    let lacks_room = status.db_bytes + margin > quota || !voter.runs_as_recorded();
    lacks_room.then_some(quota)
}

/// Whether keys have been deleted since the compaction, or a quarter of some file is still free.
fn another_round_may_help(view: &View, quorum: Quorum, reclaim: &Reclaim) -> bool {
    let mut reports = view.voters().filter_map(|voter| voter.report);
    quorum.report.status.revision != reclaim.compacted_to
        || reports.any(|report| report.status.db_bytes_in_use * 4 < report.status.db_bytes * 3)
}

fn without_reclaim(view: &View) -> Ledger {
    view.edited(|ledger| ledger.reclaim = None)
}

fn note(what: &str) -> Note {
    Reason::ReclaimingSpace.because(format!("the database is full (NOSPACE): {what}"))
}
