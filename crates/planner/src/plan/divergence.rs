//! Finds the member whose data differs from the majority's. A CORRUPT alarm names a member, but not reliably that one.

use etcd_operator_etcd::Alarm;

use super::{View, safety};
use crate::model::{Call, Loss, Reason, Step};

pub fn check(view: &View) -> Option<Step> {
    let quorum = view.quorum?;
    let alarm = quorum.has_alarm(Alarm::Corrupt);
    let undecided = || {
        alarm.then(|| {
            Reason::DataDiverged.wait("etcd raised a CORRUPT alarm; comparing the members' data")
        })
    };
    let hashes: Option<Vec<_>> = view
        .voters()
        .map(|voter| Some((voter, voter.report?.hash?)))
        .collect();
    let is_calm =
        safety::all_voters_healthy(view) && view.voters().all(|voter| voter.loss.is_none());
    let Some(hashes) = hashes.filter(|_| is_calm) else {
        return undecided();
    };
    let first = hashes.first()?.1;
    if hashes.iter().any(|(_, it)| {
        (it.revision, it.compact_revision) != (first.revision, first.compact_revision)
    }) {
        return undecided();
    }
    let share = |hash| hashes.iter().filter(|(_, other)| *other == hash).count();
    if share(first) == hashes.len() {
        let note = Reason::ReplacingMember
            .because("the members' data agrees, so the CORRUPT alarm is cleared");
        return alarm.then(|| {
            quorum
                .call(Call::Disarm(Alarm::Corrupt))
                .announcing("AlarmCleared", note)
        });
    }
    if hashes
        .iter()
        .all(|(_, hash)| share(*hash) < safety::majority(hashes.len()))
    {
        return Some(
            Reason::DataDiverged
                .wait("the members' data differs, and no majority agrees. Restore a backup"),
        );
    }
    let (odd, _) = hashes.iter().min_by_key(|(_, hash)| share(*hash))?;
    let note =
        Reason::DataDiverged.because(format!("{} {}", odd.name(), Loss::Diverged.describe()));
    Some(
        view.record_member(odd, |record| record.condemned = Some(Loss::Diverged))
            .announcing("MemberDiverged", note),
    )
}
