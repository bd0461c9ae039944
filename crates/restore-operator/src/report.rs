//! An EtcdRestore's status. Pure, and stable while nothing changes.

use etcd_operator_api::{
    EtcdRestore,
    condition::{Condition, READY},
    restore::{EtcdRestoreStatus, RestorePhase},
};

use crate::plan::State;

pub fn status(restore: &EtcdRestore, state: State, now: jiff::Timestamp) -> EtcdRestoreStatus {
    let generation = restore.metadata.generation;
    let fingerprint = Some(restore.fingerprint());
    let mut status = EtcdRestoreStatus { observed_generation: generation, fingerprint, ..Default::default() };
    let (phase, reason, message) = match state {
        State::Pending(message) => (RestorePhase::Pending, "Pending", message),
        State::Staging(message) => (RestorePhase::Staging, "Staging", message),
        State::Restoring { staged, message } => {
            status.staged = staged.map(|staged| *staged);
            (RestorePhase::Restoring, "Restoring", message)
        }
        State::Served { revision } => {
            (status.succeeded, status.restored_revision) = (true, Some(revision));
            (RestorePhase::Succeeded, "Served", format!("the cluster serves the backup of revision {revision}"))
        }
        State::Rehearsed { revision } => {
            status.restored_revision = Some(revision);
            let message = format!("the backup opens at revision {revision}; a dry run changes nothing");
            (RestorePhase::Succeeded, "DryRunPassed", message)
        }
        State::Failed { reason, message } => {
            status.reason = Some(format!("{reason}: {message}"));
            (RestorePhase::Failed, reason, message)
        }
    };
    let previous = restore.status.as_ref().map(|status| &status.conditions[..]).unwrap_or_default();
    let ready = Condition::new(READY, phase == RestorePhase::Succeeded, reason, message);
    status.ended_at = matches!(phase, RestorePhase::Succeeded | RestorePhase::Failed).then(|| format!("{now:.0}"));
    EtcdRestoreStatus { phase: Some(phase), conditions: vec![ready.succeeding(previous, generation, now)], ..status }
}
