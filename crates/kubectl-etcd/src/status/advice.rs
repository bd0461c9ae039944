//! What to do next, the most urgent first. Pure.

use etcd_operator_api::{cluster::EtcdClusterStatus, condition};
use jiff::{SignedDuration, Timestamp};

use super::Summary;
use crate::output::relative;

const CERTIFICATE_NOTICE: SignedDuration = SignedDuration::from_hours(14 * 24);
const FULL_PERCENT: u64 = 80;

pub fn next_steps(summary: &Summary, status: &EtcdClusterStatus, now: Timestamp) -> Vec<String> {
    let command = |verb: &str| {
        format!(
            "kubectl etcd -n {} {verb} {}",
            summary.namespace, summary.name
        )
    };
    let urgent = match status.reason.as_deref() {
        _ if status.observed_generation.is_none() => Some(
            "No operator has reported on it. Check that one runs, and serves this namespace"
                .to_owned(),
        ),
        Some("RecoveryAwaitsConsent") => Some(format!(
            "If the lost members cannot come back: {}",
            command("recover")
        )),
        Some("NoSurvivor") => Some(format!("Restore a backup: {}", command("restore"))),
        Some("Hibernated") => Some(format!(
            "To wake it: kubectl -n {} scale etcd {} --replicas 3",
            summary.namespace, summary.name
        )),
        _ if !summary.ready => Some(format!(
            "Follow the message above. If it stays unclear: {}",
            command("report")
        )),
        _ => None,
    };
    let in_use = summary
        .members
        .iter()
        .filter_map(|member| member.db_bytes_in_use)
        .max()
        .unwrap_or(0);
    let space = (in_use * 100 >= summary.quota_bytes * FULL_PERCENT).then(|| {
        "Data is close to the quota: delete keys, or raise spec.etcd.quotaBackendBytes".to_owned()
    });
    let is_near = |expiry: &&String| {
        expiry
            .parse()
            .is_ok_and(|expiry| now.duration_until(expiry) < CERTIFICATE_NOTICE)
    };
    let certificates = summary
        .certificate_expiry
        .as_ref()
        .filter(is_near)
        .map(|expiry| {
            format!(
                "A certificate expires {}. Renew it, unless the operator or cert-manager issues it",
                relative(expiry, now)
            )
        });
    let lasting = [
        condition::DURABLE,
        condition::SUPPORTED,
        condition::REVISION_BUMPED,
    ]
    .into_iter()
    .filter_map(|type_| {
        let message = condition::find(&status.conditions, type_)
            .filter(|it| !it.holds())?
            .message
            .as_ref()?;
        Some(format!("Not {type_}: {message}"))
    });
    let failing = summary.backups.iter().filter_map(|it| {
        Some(format!(
            "Fix the backup {}: {}",
            it.name,
            it.problem.as_ref()?
        ))
    });
    let unprotected = summary.backups.iter().all(|backup| !backup.recurring).then(|| {
        "Nothing backs it up on a schedule: apply an EtcdBackup with spec.continuous or a schedule".to_owned()
    });
    [urgent, space, certificates]
        .into_iter()
        .flatten()
        .chain(failing)
        .chain(lasting)
        .chain(unprotected)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_outage_comes_before_the_chores() {
        let now: Timestamp = "2030-01-01T00:00:00Z".parse().unwrap();
        let expiry = Some("2030-01-04T00:00:00Z".to_owned());
        let summary = Summary {
            namespace: "n".into(),
            name: "a".into(),
            quota_bytes: 1,
            certificate_expiry: expiry,
            ..Default::default()
        };
        let reason = Some("RecoveryAwaitsConsent".to_owned());
        let steps = next_steps(
            &summary,
            &EtcdClusterStatus {
                reason,
                observed_generation: Some(1),
                ..Default::default()
            },
            now,
        );
        assert_eq!(steps.len(), 3, "{steps:?}");
        assert!(
            steps[0].ends_with("kubectl etcd -n n recover a") && steps[1].contains("expires in 3d"),
            "{steps:?}"
        );
        assert!(next_steps(&summary, &Default::default(), now)[0].starts_with("No operator"));
    }
}
