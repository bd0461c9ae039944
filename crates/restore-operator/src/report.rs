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
    let mut status = EtcdRestoreStatus {
        observed_generation: generation,
        fingerprint,
        ..Default::default()
    };
    let earlier = restore.status.clone().unwrap_or_default();
    let (phase, reason, message) = match state {
        State::Pending(message) => (RestorePhase::Pending, "Pending", message),
        State::Staging(message) | State::Blocked(message) => {
            (RestorePhase::Staging, "Staging", message)
        }
        State::Restoring {
            staged,
            time,
            message,
        } => {
            let lineage = staged
                .as_ref()
                .and_then(|staged| Some(staged.origin.as_ref()?.lineage.clone()));
            status.lineage = lineage.or(earlier.lineage);
            status.restored_time = time.map(exact).or(earlier.restored_time);
            status.staged = staged.map(|staged| *staged);
            (RestorePhase::Restoring, "Restoring", message)
        }
        State::Served { revision } => {
            status.succeeded = true;
            status.restored_revision = Some(revision);
            status.lineage = earlier.lineage;
            status.restored_time = earlier.restored_time;
            let message = format!(
                "the cluster serves the backup of revision {revision}{}",
                moment(restore, &status)
            );
            (RestorePhase::Succeeded, "Served", message)
        }
        State::Rehearsed(proof) => {
            status.restored_revision = Some(proof.revision);
            status.lineage = proof.origin.map(|origin| origin.lineage);
            status.restored_time = proof.time.map(exact);
            let moment = moment(restore, &status);
            let message = format!(
                "the backup opens at revision {}{moment}; a dry run changes nothing",
                proof.revision
            );
            (RestorePhase::Succeeded, "DryRunPassed", message)
        }
        State::Failed { reason, message } => {
            status.reason = Some(format!("{reason}: {message}"));
            (RestorePhase::Failed, reason, message)
        }
    };
    let previous = restore
        .status
        .as_ref()
        .map(|status| &status.conditions[..])
        .unwrap_or_default();
    let ready = Condition::new(READY, phase == RestorePhase::Succeeded, reason, message);
    status.ended_at = matches!(phase, RestorePhase::Succeeded | RestorePhase::Failed)
        .then(|| format!("{now:.0}"));
    EtcdRestoreStatus {
        phase: Some(phase),
        conditions: vec![ready.succeeding(previous, generation, now)],
        ..status
    }
}

fn exact(time: jiff::Timestamp) -> String {
    format!("{time:.3}")
}

/// The time that was reached, and how far short of the target that is.
fn moment(restore: &EtcdRestore, status: &EtcdRestoreStatus) -> String {
    let parse = |text: &String| text.parse::<jiff::Timestamp>().ok();
    let Some(reached) = status.restored_time.as_ref().and_then(parse) else {
        return String::new();
    };
    let target = restore
        .spec
        .target
        .as_ref()
        .and_then(|target| parse(target.time.as_ref()?));
    match target.map(|target| target.duration_since(reached).as_secs()) {
        Some(seconds @ 1..) => {
            let short = jiff::SignedDuration::from_secs(seconds);
            format!(
                ", as of {reached:.0}, which is {short:#} before the target: no log covers the rest"
            )
        }
        _ => format!(", as of {reached:.0}"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_restore_that_ends_short_of_its_time_says_by_how_much() {
        let spec = json!({"target": {"time": "2030-01-01T12:00:00Z"}});
        let object = json!({"metadata": {"name": "r"}, "spec": spec, "status": {"restoredTime": "2030-01-01T06:30:00Z"}});
        let served = status(
            &serde_json::from_value(object).unwrap(),
            State::Served { revision: 7 },
            jiff::Timestamp::MAX,
        );
        let message = served.conditions[0].message.clone().unwrap();
        assert!(
            message.contains("as of 2030-01-01T06:30:00Z, which is 5h 30m before the target"),
            "{message}"
        );
    }
}
