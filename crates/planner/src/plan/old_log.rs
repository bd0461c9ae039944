//! Gets what etcd 3.4 wrote out of the raft log, before a version that cannot read it.
//!
//! Each health check of 3.4 logs a v2 request, and 3.6 panics on replaying one. etcd has no call that cuts its log,
//! but it does so by itself every so many entries.

use super::{View, safety};
use crate::model::{Call, Reason, SNAPSHOT_COUNT, SNAPSHOT_COUNT_FLAG, Step};

/// What a leader keeps from before its last snapshot, and would send to a new member.
const CATCH_UP_ENTRIES: u64 = 5_000;
const MARGIN: u64 = 100;
const BATCH: u64 = 2_000;

pub fn flush(view: &View) -> Option<Step> {
    let (quorum, until) = (
        view.quorum?,
        view.header.history.as_ref()?.v2_entries_until?,
    );
    let hop = view
        .course
        .path
        .first()
        .filter(|hop| !hop.reads_v2_log_entries())?;
    let mut started = view.members.iter().filter(|member| member.sealed);
    let intervals = started.clone().map(|member| {
        let given = view
            .ledger
            .settings_of(member.record)
            .user_sets(SNAPSHOT_COUNT_FLAG)
            .and_then(|it| it.parse().ok());
        given.unwrap_or(SNAPSHOT_COUNT)
    });
    let goal = intervals
        .max()?
        .saturating_add(until + CATCH_UP_ENTRIES + MARGIN);
    if started.all(|member| {
        member
            .report
            .is_some_and(|report| report.status.applied_index >= goal)
    }) {
        let flushed = view.record(|ledger| {
            ledger
                .header_mut()
                .history
                .iter_mut()
                .for_each(|it| it.v2_entries_until = None)
        });
        return Some(flushed.quietly());
    }
    let note = Reason::RollingOut.because(format!(
        "clearing etcd 3.4's entries from the log, which {hop} cannot read"
    ));
    let from = quorum.report.status.applied_index;
    Some(match from < goal && safety::all_voters_healthy(view) {
        true => quorum
            .call(Call::PadLog {
                from,
                entries: (goal - from).min(BATCH),
            })
            .saying(note),
        false => Step::Wait(note),
    })
}
