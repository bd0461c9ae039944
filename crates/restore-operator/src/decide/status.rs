//! An EtcdRestore's status, which is stable while nothing changes, and its Events.

use etcd_operator_api::{
    EtcdRestore,
    condition::{Condition, READY},
    reason::RestoreReason,
    restore::{EtcdRestoreStatus, RestorePhase},
};
use jiff::{SignedDuration, Timestamp};

use super::model::State;

/// What to publish along with a status.
pub struct Event<'a> {
    /// That of the `Ready` condition.
    pub reason: &'a str,
    /// That of the `Ready` condition.
    pub message: &'a str,
    /// The restore has failed, or deletes users.
    pub is_warning: bool,
    /// The restore has ended, either way, which a metric counts.
    pub is_final: bool,
}

/// The whole status of a restore in this state. What the state does not carry over is dropped.
pub fn status(restore: &EtcdRestore, state: State, now: Timestamp) -> EtcdRestoreStatus {
    let previous = restore.status.clone().unwrap_or_default();
    let generation = restore.metadata.generation;
    let phase = phase(&state);
    let reason = reason(&state);
    let mut status = EtcdRestoreStatus {
        phase: Some(phase),
        observed_generation: generation,
        fingerprint: Some(restore.fingerprint()),
        ..Default::default()
    };
    if has_ended(&status) {
        status.ended_at = Some(format!("{now:.0}"));
    }

    let message = match state {
        State::Pending(message) | State::Staging(message) | State::Blocked(message) => message,
        State::Restoring {
            staged,
            time,
            dropped_users,
            message,
        } => {
            status.dropped_users = dropped_users.unwrap_or(previous.dropped_users);
            let origin = staged.as_ref().and_then(|staged| staged.origin.as_ref());
            status.lineage = origin
                .map(|origin| origin.lineage.clone())
                .or(previous.lineage);
            status.restored_time = time.map(with_milliseconds).or(previous.restored_time);
            status.staged = staged.map(|staged| *staged);
            message
        }
        State::Served { revision } => {
            status.succeeded = true;
            status.dropped_users = previous.dropped_users;
            status.restored_revision = Some(revision);
            status.lineage = previous.lineage;
            status.restored_time = previous.restored_time;
            let as_of = as_of(restore, &status, now);
            format!("the cluster serves the backup of revision {revision}{as_of}")
        }
        State::DryRunPassed(proof) => {
            let revision = proof.revision;
            status.dropped_users = proof.created_users;
            status.restored_revision = Some(revision);
            status.lineage = proof.origin.map(|origin| origin.lineage);
            status.restored_time = proof.time.map(with_milliseconds);
            let as_of = as_of(restore, &status, now);
            format!("the backup opens at revision {revision}{as_of}; a dry run changes nothing")
        }
        State::Failed { reason, message } => {
            status.reason = Some(format!("{reason}: {message}"));
            message
        }
    };

    let message = message + &about_dropped_users(&status.dropped_users);
    let ready = Condition::new(READY, phase == RestorePhase::Succeeded, reason, message);
    status.conditions = vec![ready.succeeding(&previous.conditions, generation, now)];
    status
}

/// There is one for each change of phase, and one for each end, even in the phase of the last.
pub fn event<'a>(previous: &EtcdRestoreStatus, status: &'a EtcdRestoreStatus) -> Option<Event<'a>> {
    let is_final = has_ended(status);
    if !is_final && status.phase == previous.phase {
        return None;
    }
    let ready = status.conditions.first()?;
    Some(Event {
        reason: ready.reason.as_deref().unwrap_or_default(),
        message: ready.message.as_deref().unwrap_or_default(),
        is_warning: status.phase == Some(RestorePhase::Failed) || !status.dropped_users.is_empty(),
        is_final,
    })
}

fn about_dropped_users(users: &[String]) -> String {
    if users.is_empty() {
        return String::new();
    }
    format!(
        ". A restore deletes the backup's users that spec.auth does not declare: {}",
        users.join(", ")
    )
}

fn phase(state: &State) -> RestorePhase {
    match state {
        State::Pending(_) => RestorePhase::Pending,
        State::Staging(_) | State::Blocked(_) => RestorePhase::Staging,
        State::Restoring { .. } => RestorePhase::Restoring,
        State::Served { .. } | State::DryRunPassed(_) => RestorePhase::Succeeded,
        State::Failed { .. } => RestorePhase::Failed,
    }
}

fn reason(state: &State) -> RestoreReason {
    match state {
        State::Pending(_) => RestoreReason::Pending,
        State::Staging(_) | State::Blocked(_) => RestoreReason::Staging,
        State::Restoring { .. } => RestoreReason::Restoring,
        State::Served { .. } => RestoreReason::Served,
        State::DryRunPassed(_) => RestoreReason::DryRunPassed,
        State::Failed { reason, .. } => *reason,
    }
}

fn has_ended(status: &EtcdRestoreStatus) -> bool {
    matches!(
        status.phase,
        Some(RestorePhase::Succeeded | RestorePhase::Failed)
    )
}

fn with_milliseconds(time: Timestamp) -> String {
    format!("{time:.3}")
}

/// A clause with the time that was reached, and how far short of the target that is.
fn as_of(restore: &EtcdRestore, status: &EtcdRestoreStatus, now: Timestamp) -> String {
    let Some(reached) = parse_time(status.restored_time.as_deref()) else {
        return String::new();
    };
    let mut clause = format!(", as of {reached:.0}");
    if let Some(target) = &restore.spec.target
        && let Some(Ok(wanted)) = target.moment()
    {
        let whole_seconds = wanted.time.duration_since(reached).as_secs();
        if wanted.time > now {
            clause += ", which is the latest state. The target is in the future: check its zone";
        } else if whole_seconds > 0 {
            let gap = SignedDuration::from_secs(whole_seconds);
            clause += &format!(", which is {gap:#} before the target: no log covers the rest");
        }
        if let Some(assumption) = wanted.assumption {
            clause += &format!(" ({assumption})");
        }
    }
    clause
}

fn parse_time(text: Option<&str>) -> Option<Timestamp> {
    text?.parse().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Of a restore to noon that has reached half past six.
    fn message_at(now: &str) -> String {
        let object = json!({
            "metadata": {"name": "r"},
            "spec": {"target": {"time": "2030-01-01T12:00:00Z"}},
            "status": {"restoredTime": "2030-01-01T06:30:00Z"},
        });
        let restore = serde_json::from_value(object).unwrap();
        let served = status(
            &restore,
            State::Served { revision: 7 },
            now.parse().unwrap(),
        );
        served.conditions[0].message.clone().unwrap()
    }

    #[test]
    fn a_restore_that_ends_short_of_its_time_says_by_how_much() {
        let message = message_at("2030-01-02T00:00:00Z");
        assert!(
            message.contains("as of 2030-01-01T06:30:00Z, which is 5h 30m before the target"),
            "{message}"
        );
    }

    #[test]
    fn a_target_in_the_future_is_blamed_on_its_zone_and_not_on_the_log() {
        let message = message_at("2030-01-01T07:00:00Z");
        assert!(
            message.ends_with("in the future: check its zone"),
            "{message}"
        );
    }

    #[test]
    fn a_new_message_is_no_event_but_a_second_failure_is() {
        let restore = EtcdRestore::new("r", Default::default());
        let status_in = |state| status(&restore, state, Timestamp::UNIX_EPOCH);
        let starting = status_in(State::Staging("starting".into()));
        let downloading = status_in(State::Staging("downloading".into()));
        assert!(event(&EtcdRestoreStatus::default(), &starting).is_some());
        assert!(event(&starting, &downloading).is_none());

        let failed = status_in(State::failed(RestoreReason::InvalidSpec, "why"));
        let again = event(&failed, &failed).unwrap();
        assert_eq!(again.reason, "InvalidSpec");
        assert!(again.is_warning && again.is_final);
    }
}
