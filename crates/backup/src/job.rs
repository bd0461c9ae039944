//! What an EtcdBackup asks for, checked, and when it next needs a snapshot. Pure.

use std::time::Duration;

use etcd_operator_api::{EtcdBackup, location::Location, quantity, schedule::Schedule};
use etcd_operator_store::{Retention, SEGMENTS_PER_MERGE};
use jiff::Timestamp;
use kube::ResourceExt;

const FIRST_BACKOFF: Duration = Duration::from_secs(2);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
const SNAPSHOT_AFTER_REVISIONS: i64 = 200_000;

/// An EtcdBackup's spec, in the form that the work needs.
#[derive(Clone)]
pub struct Job {
    /// False for one that only lists its path.
    pub has_source: bool,
    pub location: Location,
    pub is_recurring: bool,
    pub is_suspended: bool,
    pub limit: Option<Duration>,
    pub schedule: Option<Schedule>,
    pub retention: Retention,
    pub log: Option<LogPolicy>,
}

/// How a continuous backup keeps its log.
#[derive(Clone, Copy)]
pub struct LogPolicy {
    pub flush_every: Duration,
    pub snapshot_after: i64,
    pub segments_per_merge: usize,
}

impl Job {
    /// Fails where only an edit of the spec can help.
    pub fn of(backup: &EtcdBackup) -> Result<Self, String> {
        let (spec, policy) = (
            &backup.spec,
            backup.spec.backup_policy.clone().unwrap_or_default(),
        );
        let has_source = backup.has_source();
        if !has_source && !backup.is_suspended() {
            return Err(
                "set spec.etcdCluster.name or spec.etcdEndpoints to what is to be backed up".into(),
            );
        }
        let positive = |number: Option<i64>| number.filter(|number| *number > 0);
        let seconds = |number: i64| Duration::from_secs(number.unsigned_abs());
        let cron = |field: &str, text: &str| {
            Schedule::cron(text, policy.time_zone.as_deref())
                .map_err(|error| format!("spec.{field}: {error}"))
        };
        spec.drill
            .as_ref()
            .map(|drill| cron("drill.schedule", &drill.schedule))
            .transpose()?;
        let name = format!(
            "{}/{}",
            backup.namespace().unwrap_or_default(),
            backup.name_any()
        );
        let interval = positive(policy.backup_interval_in_second)
            .map(|seconds| Schedule::every(seconds, &name));
        let log = spec.continuous.as_ref().map(|log| LogPolicy {
            flush_every: seconds(positive(log.flush_interval_in_second).unwrap_or(1)),
            snapshot_after: positive(log.snapshot_after_revisions)
                .unwrap_or(SNAPSHOT_AFTER_REVISIONS),
            segments_per_merge: SEGMENTS_PER_MERGE,
        });
        Ok(Self {
            has_source,
            location: spec
                .locations
                .select(&spec.storage_type)
                .map_err(|error| error.to_string())?,
            is_recurring: backup.is_recurring(),
            is_suspended: backup.is_suspended(),
            limit: positive(policy.timeout_in_second).map(seconds),
            schedule: policy
                .schedule
                .as_ref()
                .map(|text| cron("backupPolicy.schedule", text))
                .transpose()?
                .or(interval),
            retention: Retention {
                most: positive(policy.max_backups).map(|most| most as usize),
                longest: policy
                    .max_age
                    .as_deref()
                    .and_then(quantity::duration)
                    .filter(|age| !age.is_zero()),
                is_continuous: log.is_some(),
            },
            log: log.filter(|_| !backup.is_suspended()),
        })
    }

    /// `bucket/key`.
    pub(crate) fn path_of(&self, key: &str) -> String {
        let bucket = self.location.path().split('/').next().unwrap_or_default();
        format!("{bucket}/{key}")
    }

    /// Whether credentials that may only write are too few.
    pub fn must_list(&self) -> bool {
        self.log.is_some() || (self.is_recurring && self.retention.deletes()) || !self.has_source
    }

    /// The first snapshot is due at once. After that, any snapshot fills the slots before it, so an outage of the
    /// operator is made up for once.
    pub fn next_run(&self, last: Option<Timestamp>, now: Timestamp) -> Option<Timestamp> {
        let schedule = self.schedule.as_ref().filter(|_| !self.is_suspended)?;
        Some(last.map_or(now, |last| schedule.after(last)))
    }
}

pub fn backoff(failures: u32) -> Duration {
    FIRST_BACKOFF
        .saturating_mul(2u32.saturating_pow(failures.saturating_sub(1)))
        .min(LONGEST_BACKOFF)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn backup(policy: Value, status: Value) -> EtcdBackup {
        let spec = json!({"etcdEndpoints": ["a"], "storageType": "S3", "s3": {"path": "b/k"}, "backupPolicy": policy});
        serde_json::from_value(
            json!({"metadata": {"generation": 1}, "spec": spec, "status": status}),
        )
        .unwrap()
    }

    #[test]
    fn a_finished_backup_stays_inert_and_an_interrupted_or_recurring_one_goes_on() {
        for status in [
            json!({"succeeded": true}),
            json!({"succeeded": false, "Reason": "from the original"}),
        ] {
            assert!(backup(json!(null), status.clone()).is_finished());
            assert!(!backup(json!({"backupIntervalInSecond": 5}), status).is_finished());
        }
        for status in [
            json!(null),
            json!({"phase": "Running"}),
            json!({"phase": "Retrying", "Reason": "down"}),
        ] {
            assert!(!backup(json!(null), status).is_finished());
        }
    }

    #[test]
    fn a_slot_is_due_until_a_snapshot_follows_it() {
        let at = |time: &str| format!("2030-01-01T{time}Z").parse::<Timestamp>().ok();
        let job = Job::of(&backup(json!({"schedule": "@hourly"}), json!(null))).unwrap();
        let next = |last| job.next_run(last, at("09:30:00").unwrap());
        assert_eq!(
            [next(None), next(at("03:59:59")), next(at("09:00:00"))],
            [at("09:30:00"), at("04:00:00"), at("10:00:00")]
        );
        let wrong = Job::of(&backup(json!({"schedule": "hourly"}), json!(null)))
            .err()
            .unwrap();
        assert!(wrong.starts_with("spec.backupPolicy.schedule: "));
    }

    #[test]
    fn retries_back_off_to_a_minute() {
        assert_eq!(
            [1, 2, 5, 6, 1000].map(|failures| backoff(failures).as_secs()),
            [2, 4, 32, 60, 60]
        );
    }
}
