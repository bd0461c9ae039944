//! Gets what etcd 3.4 wrote out of the raft log, before a version that cannot read it.
//!
//! Each health check of 3.4 logs a v2 request, and 3.6 panics on replaying one. etcd has no call
//! that cuts its log, but it does so by itself every so many entries.

use crate::{
    model::{Reason, SNAPSHOT_COUNT, SNAPSHOT_COUNT_FLAG},
    plan::{
        decision::{Decision, Write},
        safety,
        view::{MemberView, View},
    },
};

/// What a leader keeps from before its last snapshot, and would send to a new member.
const CATCH_UP_ENTRIES: u64 = 5_000;
const MARGIN: u64 = 100;
/// The most entries that one step adds.
const BATCH: u64 = 2_000;

/// Pads the log until every member has cut off the old entries.
pub fn flush(view: &View) -> Option<Decision> {
    let quorum = view.quorum?;
    let last_old_entry = view.header.history.as_ref()?.v2_entries_until?;
    let hop = view.course.path.first()?;
    if hop.reads_v2_log_entries() {
        return None;
    }
    let started = || view.members.iter().filter(|member| member.sealed);
    let longest_interval = started().map(|member| snapshot_count(view, member)).max()?;
    let goal = longest_interval.saturating_add(last_old_entry + CATCH_UP_ENTRIES + MARGIN);
    if started().all(|member| has_applied(member, goal)) {
        let write = Write::record(view, |ledger| {
            ledger.change_history(|history| history.v2_entries_until = None);
        });
        return Some(write.quietly());
    }

    let note = Reason::RollingOut.because(format!(
        "clearing etcd 3.4's entries from the log, which {hop} cannot read"
    ));
    let applied = quorum.report.status.applied_index;
    if applied >= goal || !safety::all_voters_healthy(view) {
        return Some(Decision::Wait(note));
    }
    let entries = (goal - applied).min(BATCH);
    Some(Write::pad_log(quorum, applied, entries).saying(note))
}

/// After how many entries the member cuts its log.
fn snapshot_count(view: &View, member: &MemberView) -> u64 {
    let settings = view.ledger.settings_of(member.record);
    let given = settings.user_sets(SNAPSHOT_COUNT_FLAG);
    let count = given.and_then(|text| text.parse().ok());
    count.unwrap_or(SNAPSHOT_COUNT)
}

fn has_applied(member: &MemberView, index: u64) -> bool {
    let report = member.report;
    report.is_some_and(|report| report.status.applied_index >= index)
}
