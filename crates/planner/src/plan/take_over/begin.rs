//! Records the outside etcd as the cluster's history, once it has passed the checks.

use etcd_operator_api::reason::ClusterEvent;

use super::checks;
use crate::{
    model::{History, Reason, TakeOver},
    plan::{
        decision::{Decision, Write},
        view::View,
    },
};

pub fn begin(view: &View) -> Option<Decision> {
    if !view.seen.awaits_take_over() {
        return None;
    }
    let hold = view.want.protection.hold.as_ref();
    if let Some(note) = hold.or(view.seen.outside.obstacle.as_ref()) {
        return Some(Decision::Wait(note.clone()));
    }
    let findings = match checks::examine(view, view.want.take_over.as_ref()?) {
        Ok(findings) => findings,
        Err(why) => {
            let message = format!("the etcd of spec.takeOver cannot be joined: {why}");
            return Some(Decision::wait(Reason::Blocked, message));
        }
    };

    let status = &findings.status;
    let version = findings.version;
    let history = History {
        token: view.random_name(0),
        cluster_id: status.cluster_id,
        version,
        first_revision: status.revision,
        bumped: true,
        recovery: None,
        restore_run: None,
        // It may have been on 3.4 until a moment ago.
        v2_entries_until: version
            .reads_v2_log_entries()
            .then_some(status.applied_index),
        downgrading: false,
        consent_expired: false,
    };
    let note = Reason::TakingOver.because(format!(
        "joining {:x}, whose size is {}, with etcd {version}",
        status.cluster_id,
        findings.outsiders.len()
    ));
    let write = Write::record(view, |ledger| {
        let header = ledger.header_mut();
        header.history = Some(history);
        header.rebalances = true;
        header.take_over = Some(TakeOver {
            outsiders: findings.outsiders,
            peer_tls: findings.peer_tls,
            warnings: findings.warnings,
            is_finished: false,
        });
    });
    Some(write.announcing(ClusterEvent::TakeOverStarted, note))
}
