//! The last steps of a founding: the old members are fenced, and the founders become the cluster.

use etcd_operator_api::{cluster::AppliedRestore, reason::ClusterEvent, restore::Staged};

use super::wording;
use crate::{
    model::{Founding, Header, History, NodeState, Reason, Run, Source, Stage},
    plan::{
        decision::{Decision, Write},
        safety,
        view::{MemberView, View},
    },
};

/// Waits while the old history can still take a write.
pub fn fence(view: &View, founding: &Founding) -> Option<Decision> {
    let running: Vec<_> = view.members.iter().filter(|old| may_run(old)).collect();
    // Only a Pod on a node that is known to be unreachable is not waited for.
    if running.iter().any(|old| old.node != NodeState::Unreachable) {
        let reason = wording::reason(founding);
        return Some(Decision::wait(
            reason,
            "waiting for the old members to stop",
        ));
    }
    if !safety::may_still_serve(view, may_run) {
        return None;
    }
    let names: Vec<_> = running.iter().map(|old| old.name()).collect();
    let message = format!(
        "the old members {} may still be serving on nodes that cannot be reached. Bring those \
         nodes back, or power them off and then delete them or taint them \
         node.kubernetes.io/out-of-service",
        names.join(", ")
    );
    Some(Decision::wait(Reason::FencingUnproven, message))
}

fn may_run(old: &MemberView) -> bool {
    old.node != NodeState::Gone && old.pod.is_some_and(|pod| pod.run != Run::Finished)
}

/// Retires the old members, and makes the founders' history the one that is served.
pub fn commit(view: &View, founding: &Founding, cluster_id: u64) -> Decision {
    let write = Write::record(view, |ledger| {
        ledger.change(
            |member| !member.is_out() && member.token != founding.token,
            |old| old.stage = Stage::Retired,
        );
        ledger.reclaim = None;
        let header = ledger.header_mut();
        if header.history.is_some() {
            *header.earlier_histories.get_or_insert(0) += 1;
        }
        header.history = Some(history(founding, cluster_id));
        header.founding = None;
        header.failure = None;
        if let Source::Snapshot { restore, staged } = &founding.source {
            note_restore(header, restore, staged);
        }
    });
    let message = format!("founded {} as {cluster_id:x}", wording::describe(founding));
    let note = wording::reason(founding).because(message);
    write.announcing(ClusterEvent::Founded, note)
}

fn history(founding: &Founding, cluster_id: u64) -> History {
    let mut history = History {
        token: founding.token.clone(),
        cluster_id,
        version: founding.version,
        first_revision: founding.least_revision,
        bumped: founding.bump > 0 || founding.source == Source::Nothing,
        recovery: None,
        restore_run: None,
        v2_entries_until: None,
        downgrading: false,
        consent_expired: false,
    };
    match &founding.source {
        Source::Nothing => {}
        Source::Snapshot { staged, .. } => history.restore_run = Some(staged.run.clone()),
        Source::Survivor { kept, .. } => history.recovery = Some(kept.clone()),
    }
    history
}

fn note_restore(header: &mut Header, restore: &AppliedRestore, staged: &Staged) {
    header.restores.push(restore.clone());
    if let Some(origin) = staged.origin.as_deref()
        && origin.lineage != header.lineage
    {
        header.parent = Some(origin.clone());
    }
}
