//! Finds the member whose data differs from the majority's. A CORRUPT alarm names a member, but not
//! reliably that one.

use etcd_operator_api::reason::ClusterEvent;
use etcd_operator_etcd::{Alarm, KvHash};

use crate::{
    model::{Loss, Reason},
    plan::{
        decision::{Decision, Write},
        safety,
        view::{MemberView, View},
    },
};

/// A voter, and the hash of its keys.
struct Hashed<'a> {
    voter: &'a MemberView<'a>,
    hash: KvHash,
}

/// Condemns a voter that differs, after which it is removed as lost, or clears a false alarm.
pub fn check(view: &View) -> Option<Decision> {
    let quorum = view.quorum?;
    let has_alarm = quorum.has_alarm(Alarm::Corrupt);
    let Some(hashes) = comparable_hashes(view) else {
        if !has_alarm {
            return None;
        }
        let message = "etcd raised a CORRUPT alarm; comparing the members' data";
        return Some(Decision::wait(Reason::DataDiverged, message));
    };
    let agreeing_with = |one: &Hashed| hashes.iter().filter(|other| other.hash == one.hash).count();
    let largest_group = hashes.iter().map(agreeing_with).max()?;

    if largest_group == hashes.len() {
        if !has_alarm {
            return None;
        }
        let note = Reason::ReplacingMember
            .because("the members' data agrees, so the CORRUPT alarm is cleared");
        let write = Write::disarm(quorum, Alarm::Corrupt);
        return Some(write.announcing(ClusterEvent::AlarmCleared, note));
    }
    if largest_group < safety::majority(hashes.len()) {
        let message = "the members' data differs, and no majority agrees. Restore a backup";
        return Some(Decision::wait(Reason::DataDiverged, message));
    }
    let odd_one = hashes.iter().min_by_key(|one| agreeing_with(one))?;
    Some(condemn(view, odd_one.voter))
}

/// Every voter's hash, if all are healthy and have hashed the same range of revisions.
fn comparable_hashes<'a>(view: &'a View) -> Option<Vec<Hashed<'a>>> {
    let mut hashes = Vec::new();
    for voter in view.voters() {
        let hash = voter.report?.hash?;
        hashes.push(Hashed { voter, hash });
    }
    if !safety::all_voters_healthy(view) || view.voters().any(|voter| voter.loss.is_some()) {
        return None;
    }
    let is_same_range = |one: KvHash, other: KvHash| {
        one.revision == other.revision && one.compact_revision == other.compact_revision
    };
    let is_comparable = hashes
        .windows(2)
        .all(|pair| is_same_range(pair[0].hash, pair[1].hash));
    is_comparable.then_some(hashes)
}

fn condemn(view: &View, voter: &MemberView) -> Decision {
    let write = Write::record_member(view, voter, |record| {
        record.condemned = Some(Loss::Diverged);
    });
    let message = format!("{} {}", voter.name(), Loss::Diverged.describe());
    let note = Reason::DataDiverged.because(message);
    write.announcing(ClusterEvent::MemberDiverged, note)
}
