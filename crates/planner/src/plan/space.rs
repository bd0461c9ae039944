//! Keeps the database files small, and brings a full database back to taking writes.

use std::time::Duration;

use etcd_operator_etcd::Alarm;

use super::{MemberView, View, safety};
use crate::model::{Action, Call, Note, Reason, Reclaim, Step, Subject, elapsed};

/// While keys are being deleted under the alarm, start over no more often than this.
const RECLAIM_INTERVAL: Duration = Duration::from_secs(15);
/// A request that large would raise the alarm again at once.
const LARGEST_REQUEST: u64 = 2 << 20;

/// Compact, defragment each member, and disarm if that made room. Once done, it waits for the data or quota to change.
pub fn answer_alarm(view: &View) -> Option<Step> {
    let quorum = view.quorum?;
    if !quorum.has_alarm(Alarm::NoSpace) {
        return view
            .ledger
            .reclaim
            .as_ref()
            .map(|_| view.record(|ledger| ledger.reclaim = None).quietly());
    }
    let say = |what: &str| {
        Reason::ReclaimingSpace.because(format!("the database is full (NOSPACE): {what}"))
    };
    let (revision, now) = (quorum.report.status.revision, view.seen.now);
    let compact = || {
        let reclaim = Reclaim {
            compacted_to: revision,
            at: now,
            defragmented: Vec::new(),
        };
        let step = quorum.call(Call::Compact(revision)).announcing(
            "Compacted",
            say(&format!("compacting to revision {revision}")),
        );
        step.then_record(view.edited(|ledger| ledger.reclaim = Some(reclaim)))
    };
    let Some(reclaim) = &view.ledger.reclaim else {
        return Some(compact());
    };
    if !safety::all_voters_healthy(view) {
        return Some(Step::Wait(say("waiting for every voter to be healthy")));
    }
    let pending = view
        .voters()
        .filter(|voter| !reclaim.defragmented.iter().any(|done| done == voter.name()));
    if let Some(voter) =
        pending.min_by_key(|voter| (is_being_backed_up(view, voter), voter.leads()))
    {
        if is_being_backed_up(view, voter) {
            return Some(Step::Wait(say(&format!(
                "waiting for the backup of {} to end",
                voter.name()
            ))));
        }
        let note = say(&format!("defragmenting {}", voter.name()));
        if view.refusal(Subject::Defragmentation, voter).is_some() {
            return Some(Step::Wait(note));
        }
        let done = view.edited(|ledger| {
            ledger
                .reclaim
                .iter_mut()
                .for_each(|it| it.defragmented.push(voter.name().to_owned()))
        });
        return Some(match safety::hand_over(view, voter) {
            Some(hand_over) => hand_over.saying(note),
            None => defragment_one(voter, note).then_record(done),
        });
    }
    let mut statuses = view
        .voters()
        .filter_map(|voter| Some(&voter.report?.status));
    let may_gain = revision != reclaim.compacted_to
        || statuses.any(|it| it.db_bytes_in_use * 4 < it.db_bytes * 3);
    Some(match view.voters().find_map(|voter| lacks_room(view, voter)) {
        None => {
            let disarm =
                quorum.call(Call::Disarm(Alarm::NoSpace)).announcing("AlarmCleared", say("there is room again"));
            disarm.then_record(view.edited(|ledger| ledger.reclaim = None))
        }
        Some(_) if may_gain && elapsed(reclaim.at, now) >= RECLAIM_INTERVAL => compact(),
        Some(quota) => Reason::DatabaseFull.wait(format!(
            "live data fills the quota of {} MiB, so writes are refused (NOSPACE). Delete keys, or raise \
             spec.etcd.quotaBackendBytes",
            quota >> 20
        )),
    })
}

/// The member's quota, if its file all but fills it.
fn lacks_room(view: &View, voter: &MemberView) -> Option<u64> {
    let status = &voter.report?.status;
    let quota = status
        .quota_bytes
        .unwrap_or_else(|| view.ledger.settings_of(voter.record).quota_bytes());
    let margin = (quota / 20).max(LARGEST_REQUEST).min(quota / 2);
    (status.db_bytes + margin > quota || !voter.runs_as_recorded()).then_some(quota)
}

pub fn defragment(view: &View) -> Option<Step> {
    let threshold = view.want.defragment?;
    let is_bloated = |voter: &&MemberView| {
        voter.report.is_some_and(|report| {
            let free = report
                .status
                .db_bytes
                .saturating_sub(report.status.db_bytes_in_use);
            free >= threshold.bytes && free * 100 >= report.status.db_bytes * threshold.percent
        })
    };
    let due = view
        .voters()
        .filter(is_bloated)
        .filter(|voter| !is_being_backed_up(view, voter));
    let due = due.filter(|voter| view.refusal(Subject::Defragmentation, voter).is_none());
    let voter = due
        .min_by_key(|voter| voter.leads())
        .filter(|_| safety::may_disrupt(view))?;
    let note = Reason::Defragmenting.because(format!("defragmenting {}", voter.name()));
    Some(match safety::hand_over(view, voter) {
        Some(hand_over) => hand_over.saying(note),
        None => defragment_one(voter, note),
    })
}

/// A defragmentation would block the member until the snapshot's upload ends.
fn is_being_backed_up(view: &View, member: &MemberView) -> bool {
    view.seen.members_being_backed_up.contains(member.name())
}

fn defragment_one(member: &MemberView, note: Note) -> Step {
    Action::Etcd {
        via: member.name().to_owned(),
        call: Call::Defragment,
    }
    .announcing("Defragmented", note)
}
