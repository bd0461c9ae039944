//! Decides what an EtcdBackup needs next. Pure.

use std::time::Duration;

use etcd_operator_api::{EtcdBackup, location::S3Location};
use jiff::Timestamp;

const FIRST_BACKOFF: Duration = Duration::from_secs(2);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);

#[derive(Debug, PartialEq)]
pub enum Step<'a> {
    Done,
    /// Only an edit of the spec can help.
    Refuse(String),
    Wait(Duration),
    Attempt {
        location: &'a S3Location,
        limit: Option<Duration>,
    },
}

/// The failed attempts at one generation of one object. A restart forgets them, which only hastens the next.
pub struct Failures {
    of: (Option<String>, Option<i64>),
    count: u32,
    last_at: Timestamp,
}

impl Failures {
    pub fn one_more(earlier: Option<&Self>, backup: &EtcdBackup, now: Timestamp) -> Self {
        let count = earlier.filter(|it| it.of == identity(backup)).map_or(0, |it| it.count);
        Self { of: identity(backup), count: count.saturating_add(1), last_at: now }
    }

    fn pause(&self, now: Timestamp) -> Duration {
        let backoff = FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(self.count - 1)).min(LONGEST_BACKOFF);
        backoff.saturating_sub(now.duration_since(self.last_at).unsigned_abs())
    }
}

fn identity(backup: &EtcdBackup) -> (Option<String>, Option<i64>) {
    (backup.metadata.uid.clone(), backup.metadata.generation)
}

pub fn plan<'a>(backup: &'a EtcdBackup, failures: Option<&Failures>, now: Timestamp) -> Step<'a> {
    if backup.is_finished() || backup.metadata.deletion_timestamp.is_some() {
        return Step::Done;
    }
    let policy = backup.spec.backup_policy.clone().unwrap_or_default();
    if policy.backup_interval_in_second > Some(0) {
        return Step::Refuse("spec.backupPolicy.backupIntervalInSecond is not supported yet: remove it".into());
    }
    let location = match backup.spec.locations.select(&backup.spec.storage_type) {
        Ok(location) => location,
        Err(error) => return Step::Refuse(error.to_string()),
    };
    let pause = failures.filter(|it| it.of == identity(backup)).map_or(Duration::ZERO, |it| it.pause(now));
    if !pause.is_zero() {
        return Step::Wait(pause);
    }
    let limit = policy.timeout_in_second.filter(|seconds| *seconds > 0);
    Step::Attempt { location, limit: limit.map(|seconds| Duration::from_secs(seconds.unsigned_abs())) }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    fn backup(status: Value) -> EtcdBackup {
        let spec = json!({"storageType": "S3", "s3": {"path": "b/k", "awsSecret": "aws"}});
        serde_json::from_value(json!({"metadata": {"generation": 1}, "spec": spec, "status": status})).unwrap()
    }

    #[test]
    fn a_finished_backup_stays_inert_and_an_interrupted_one_resumes() {
        for status in [json!({"succeeded": true}), json!({"succeeded": false, "Reason": "from the original"})] {
            assert_eq!(plan(&backup(status), None, NOW), Step::Done);
        }
        for status in [json!(null), json!({"phase": "Running"}), json!({"phase": "Retrying", "Reason": "down"})] {
            assert!(matches!(plan(&backup(status), None, NOW), Step::Attempt { limit: None, .. }));
        }
    }

    #[test]
    fn retries_back_off_until_the_spec_is_edited() {
        let (mut backup, mut failures, mut pauses) = (backup(json!(null)), None, Vec::new());
        for _ in 0..100 {
            failures = Some(Failures::one_more(failures.as_ref(), &backup, NOW));
            let Step::Wait(pause) = plan(&backup, failures.as_ref(), NOW) else { panic!("no pause") };
            pauses.push(pause.as_secs());
        }
        assert_eq!((&pauses[..6], pauses[99]), (&[2, 4, 8, 16, 32, 60][..], 60));
        backup.metadata.generation = Some(2);
        assert!(matches!(plan(&backup, failures.as_ref(), NOW), Step::Attempt { .. }));
    }
}
