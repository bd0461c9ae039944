//! A drill's EtcdRestore: a dry run that its backup owns, with its deadlines as annotations.

use etcd_operator_api::{EtcdBackup, EtcdRestore, names, schedule::Schedule};
use jiff::Timestamp;
use kube::{Resource, ResourceExt, api::DynamicObject};
use serde_json::json;

use crate::decide::drill::{END_BY_ANNOTATION, START_BY_ANNOTATION, end_by, start_by};

/// The drill that starts now.
pub fn dry_run(
    backup: &EtcdBackup,
    name: &str,
    schedule: &Schedule,
    now: Timestamp,
) -> serde_json::Result<DynamicObject> {
    let drill = backup.spec.drill.clone().unwrap_or_default();
    serde_json::from_value(json!({
        "apiVersion": EtcdRestore::api_version(&()),
        "kind": EtcdRestore::kind(&()),
        "metadata": {
            "name": name,
            "labels": names::inherited_labels(backup.labels()),
            "annotations": {
                END_BY_ANNOTATION: end_by(drill.timeout.as_deref(), now),
                START_BY_ANNOTATION: start_by(schedule, now),
            },
            "ownerReferences": [backup.controller_owner_ref(&())],
        },
        "spec": {
            "dryRun": true,
            "backup": {"name": backup.name_any()},
            "etcdCluster": backup.spec.etcd_cluster,
            "encryption": drill.encryption,
            "pod": drill.pod,
        },
    }))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use etcd_operator_api::decode::decode;
    use jiff::SignedDuration;

    use super::*;
    use crate::decide::{
        drill::{Verdict, enforce_deadlines, judge_last},
        model::State,
        status::status,
    };

    fn backup() -> EtcdBackup {
        let spec = json!({
            "storageType": "S3",
            "etcdCluster": {"name": "main"},
            "drill": {"schedule": "", "timeout": "30m"},
        });
        let mut backup = EtcdBackup::new("b", serde_json::from_value(spec).unwrap());
        backup.metadata.uid = Some("uid".into());
        backup
    }

    fn every_ten_minutes() -> Schedule {
        Schedule::cron("*/10 * * * *", None).unwrap()
    }

    fn minute(minutes: i64) -> Timestamp {
        let start: Timestamp = "2030-01-01T00:00:00Z".parse().unwrap();
        start + SignedDuration::from_mins(minutes)
    }

    fn first_drill() -> DynamicObject {
        dry_run(&backup(), "b-drill", &every_ten_minutes(), minute(0)).unwrap()
    }

    #[test]
    fn a_blocked_drill_fails_by_its_next_slot_and_a_working_one_by_its_timeout() {
        let drill: EtcdRestore = decode(&first_drill()).unwrap();
        let failure_at = |state, minutes| match enforce_deadlines(&drill, state, minute(minutes)) {
            State::Failed { message, .. } => Some(message),
            _ => None,
        };

        let blocked = || State::Pending("exceeded quota".into());
        assert_eq!(failure_at(blocked(), 9), None);
        let too_late = failure_at(blocked(), 10).unwrap();
        assert!(too_late.ends_with("slot: exceeded quota"));

        let working = || State::Staging("downloading".into());
        assert_eq!(failure_at(working(), 29), None);
        let too_slow = failure_at(working(), 30).unwrap();
        assert!(too_slow.ends_with("timeout: downloading"));
    }

    #[test]
    fn a_drill_is_replaced_at_the_first_slot_after_its_end_and_only_by_its_owner() {
        let verdict_at = |drill: &DynamicObject, minutes| {
            judge_last(&backup(), &every_ten_minutes(), drill, minute(minutes))
        };
        let mut drill = first_drill();
        assert!(matches!(verdict_at(&drill, 11), Verdict::Wait(_)));

        let ended = status(
            &decode(&drill).unwrap(),
            State::Served { revision: 7 },
            minute(12),
        );
        drill.data["status"] = json!(ended);
        assert_eq!(
            verdict_at(&drill, 19),
            Verdict::Wait(Duration::from_secs(60))
        );
        assert_eq!(verdict_at(&drill, 20), Verdict::Replace);

        drill.metadata.owner_references = None;
        assert_eq!(verdict_at(&drill, 20), Verdict::NameTaken);
    }
}
