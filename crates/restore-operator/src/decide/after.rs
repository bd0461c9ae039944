//! What follows a step: which state to report, and when to look again.

use std::time::Duration;

use etcd_operator_api::EtcdRestore;
use jiff::Timestamp;

use super::{drill::enforce_deadlines, first_seen, model::State, progress::Progress};

/// While the proof may come at any moment. Watches report what the Pod does before that.
const POLL_FOR_PROOF: Duration = Duration::from_millis(300);
const POLL_WHILE_WAITING: Duration = Duration::from_secs(1);
const RETRY_DRY_RUN: Duration = Duration::from_secs(3);

/// What follows a step that was performed.
#[derive(Debug, PartialEq)]
pub struct FollowUp {
    /// With `None`, status stays as it is.
    pub report: Option<State>,
    /// How long until the next pass, unless a watch comes first.
    pub delay: Duration,
}

/// What follows a read or a step that failed.
#[derive(Debug, PartialEq)]
pub enum Retry {
    /// Leave status as it is, and let the queue back off.
    Silently,
    /// Report this, and let the queue back off.
    WithBackoff(State),
    /// Report this, and try again after a fixed delay.
    After(Duration, State),
}

/// After a step that left the restore in `state`. `pod` is the staging Pod as it was before.
pub fn step(
    restore: &EtcdRestore,
    pod: Option<Progress>,
    state: State,
    now: Timestamp,
) -> FollowUp {
    let is_offered = restore.staged().is_some();
    // A restore that was staged under an earlier release keeps its status while it is annotated.
    if is_offered
        && matches!(state, State::Pending(_))
        && first_seen::missing_annotation(restore).is_some()
    {
        return FollowUp {
            report: None,
            delay: POLL_WHILE_WAITING,
        };
    }
    let delay = match pod {
        Some(Progress::Running(_)) if !is_offered => POLL_FOR_PROOF,
        _ => POLL_WHILE_WAITING,
    };
    FollowUp {
        report: Some(enforce_deadlines(restore, state, now)),
        delay,
    }
}

/// After an error with this message.
pub fn error(restore: &EtcdRestore, message: String, now: Timestamp) -> Retry {
    // Saying so would withdraw the snapshot from a founding.
    if restore.staged().is_some() {
        return Retry::Silently;
    }
    let pending = State::Pending(message);
    // A backoff would let a drill's deadline pass unnoticed.
    if restore.is_dry_run() {
        return Retry::After(RETRY_DRY_RUN, enforce_deadlines(restore, pending, now));
    }
    Retry::WithBackoff(pending)
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use etcd_operator_api::restore::{EtcdRestoreStatus, Staged};

    use super::*;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    fn unstaged() -> EtcdRestore {
        EtcdRestore::new("main", Default::default())
    }

    fn offered() -> EtcdRestore {
        let mut restore = unstaged();
        let staged = Staged {
            run: restore.run(),
            ..Default::default()
        };
        restore.status = Some(EtcdRestoreStatus {
            staged: Some(staged),
            ..Default::default()
        });
        restore
    }

    fn pending() -> State {
        State::Pending("why".into())
    }

    #[test]
    fn neither_an_error_nor_a_late_annotation_withdraws_an_offered_snapshot() {
        assert_eq!(error(&offered(), "why".into(), NOW), Retry::Silently);
        assert_eq!(step(&offered(), None, pending(), NOW).report, None);
        assert_eq!(
            step(&unstaged(), None, pending(), NOW).report,
            Some(pending())
        );
    }

    #[test]
    fn only_a_dry_run_is_retried_without_a_backoff() {
        let mut restore = unstaged();
        assert_eq!(
            error(&restore, "why".into(), NOW),
            Retry::WithBackoff(pending())
        );
        restore.spec.dry_run = Some(true);
        assert_eq!(
            error(&restore, "why".into(), NOW),
            Retry::After(RETRY_DRY_RUN, pending())
        );
    }

    #[test]
    fn a_pod_is_polled_fast_only_while_its_proof_is_due() {
        let running = || Some(Progress::Running(Ipv4Addr::LOCALHOST.into()));
        let delay = |restore, pod| step(&restore, pod, State::Staging(String::new()), NOW).delay;
        assert_eq!(delay(unstaged(), None), POLL_WHILE_WAITING);
        assert_eq!(delay(unstaged(), running()), POLL_FOR_PROOF);
        assert_eq!(delay(offered(), running()), POLL_WHILE_WAITING);
    }
}
