//! Drills: on a backup's schedule, a dry run of restoring it. The backup operator copies the result to the backup.

use std::{sync::Arc, time::Duration};

use etcd_operator_api::{
    EtcdBackup, EtcdRestore, decode::decode, names, quantity, schedule::Schedule,
};
use etcd_operator_runtime::{
    Context,
    cache::{Cache, Freshness},
    queue::{Key, Next, Reconciler},
};
use jiff::{SignedDuration, Timestamp};
use kube::{
    Resource, ResourceExt,
    api::{DeleteParams, DynamicObject, Preconditions},
};
use serde_json::json;

use crate::plan::{State, failed, is_finished};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);
/// However near its next slot is, a drill has this long to get a running Pod.
const LEAST_TIME_TO_START: SignedDuration = SignedDuration::from_secs(15);
/// On a drill: when it fails if it has not ended, and when if something still keeps its Pod from running.
const END_BY_ANNOTATION: &str = "etcd.database.coreos.com/end-by";
const START_BY_ANNOTATION: &str = "etcd.database.coreos.com/start-by";
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

pub struct Drills {
    pub context: Context,
    pub backups: Arc<Cache<DynamicObject>>,
    pub restores: Arc<Cache<DynamicObject>>,
}

impl Reconciler for Drills {
    type Memory = ();

    async fn reconcile(&self, key: &Key, _: &mut ()) -> anyhow::Result<Next> {
        let backup = self
            .backups
            .get(key, Freshness::Cached)
            .await?
            .and_then(|object| decode::<EtcdBackup>(&object).ok());
        let backup = backup.filter(|backup| self.context.selects(backup));
        let Some((backup, schedule)) =
            backup.and_then(|backup| schedule(&backup).map(|it| (backup, it)))
        else {
            return Ok(Next::Never);
        };
        let (own, api) = (
            Key {
                name: names::drill(&key.name),
                ..key.clone()
            },
            self.restores.api(&key.namespace),
        );
        for freshness in [Freshness::Cached, Freshness::Live] {
            let last = self.restores.get(&own, freshness).await?;
            if let Some(last) = &last {
                if !last
                    .owner_references()
                    .iter()
                    .any(|owner| Some(&owner.uid) == backup.metadata.uid.as_ref())
                {
                    let message = format!(
                        "no drill can run while an EtcdRestore of another's is named {}",
                        own.name
                    );
                    self.context
                        .reporter
                        .warning(&backup, "DrillBlocked", &message)
                        .await;
                    return Ok(Next::After(LONGEST_SLEEP));
                }
                let pause = decode(last).map_or(Duration::ZERO, |last| {
                    pause(&schedule, &last, Timestamp::now())
                });
                if !pause.is_zero() {
                    return Ok(Next::After(pause.min(LONGEST_SLEEP)));
                }
            }
            if let Some(last) = last.filter(|_| freshness == Freshness::Live) {
                let only = Preconditions {
                    uid: last.uid(),
                    resource_version: None,
                };
                api.delete(&own.name, &DeleteParams::default().preconditions(only))
                    .await?;
            }
        }
        api.create(
            &Default::default(),
            &dry_run(&backup, &own.name, &schedule, Timestamp::now())?,
        )
        .await?;
        Ok(Next::After(Duration::from_secs(1)))
    }
}

/// `None` until there is something to restore. The backup operator reports a schedule that cannot be read.
fn schedule(backup: &EtcdBackup) -> Option<Schedule> {
    let is_active = !backup.is_suspended() && backup.metadata.deletion_timestamp.is_none();
    backup
        .status
        .as_ref()
        .filter(|_| is_active)?
        .last_success_date
        .as_ref()?;
    let zone = backup
        .spec
        .backup_policy
        .as_ref()
        .and_then(|policy| policy.time_zone.as_deref());
    Schedule::cron(&backup.spec.drill.as_ref()?.schedule, zone).ok()
}

fn pause(schedule: &Schedule, last: &EtcdRestore, now: Timestamp) -> Duration {
    let began = last.creation_timestamp().map_or(now, |time| time.0);
    let ended = last
        .status
        .as_ref()
        .and_then(|status| status.ended_at.as_ref()?.parse().ok());
    match ended.filter(|_| is_finished(last)) {
        // From its end, so that a drill that outlasts its interval still leaves its result to be seen.
        Some(ended) => schedule
            .after(ended)
            .duration_since(now)
            .try_into()
            .unwrap_or_default(),
        None if last.annotations().contains_key(END_BY_ANNOTATION) => Duration::from_secs(2),
        // One from an earlier release has no deadline, and gives way to the next.
        None => schedule
            .after(began + DEFAULT_TIMEOUT)
            .duration_since(now)
            .try_into()
            .unwrap_or_default(),
    }
}

/// Fails a drill that has run out of time, with what it was waiting for.
pub fn enforce_deadlines(restore: &EtcdRestore, state: State, now: Timestamp) -> State {
    let has_passed = |annotation: &str| {
        let deadline = restore
            .annotations()
            .get(annotation)
            .and_then(|time| time.parse::<Timestamp>().ok());
        restore.is_dry_run() && deadline.is_some_and(|deadline| deadline <= now)
    };
    match &state {
        State::Pending(why) | State::Blocked(why) | State::Staging(why)
            if has_passed(END_BY_ANNOTATION) =>
        {
            failed(
                "TimedOut",
                format!("the drill did not end within spec.drill.timeout: {why}"),
            )
        }
        State::Pending(why) | State::Blocked(why) if has_passed(START_BY_ANNOTATION) => failed(
            "TimedOut",
            format!("the drill could not start before its next slot: {why}"),
        ),
        _ => state,
    }
}

pub fn dry_run(
    backup: &EtcdBackup,
    name: &str,
    schedule: &Schedule,
    now: Timestamp,
) -> serde_json::Result<DynamicObject> {
    let drill = backup.spec.drill.clone().unwrap_or_default();
    let timeout = drill
        .timeout
        .as_deref()
        .and_then(quantity::duration)
        .filter(|timeout| !timeout.is_zero());
    let annotations = json!({
        END_BY_ANNOTATION: now.saturating_add(timeout.unwrap_or(DEFAULT_TIMEOUT)).unwrap_or(Timestamp::MAX),
        START_BY_ANNOTATION: schedule.after(now).max(now + LEAST_TIME_TO_START),
    });
    serde_json::from_value(json!({
        "apiVersion": EtcdRestore::api_version(&()),
        "kind": EtcdRestore::kind(&()),
        "metadata": {
            "name": name,
            "labels": names::inherited_labels(backup.labels()),
            "annotations": annotations,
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
    use super::*;

    #[test]
    fn a_blocked_drill_fails_by_its_next_slot_and_a_working_one_by_its_timeout() {
        let spec = json!({"storageType": "S3", "etcdCluster": {"name": "main"}, "drill": {"schedule": "", "timeout": "30m"}});
        let mut backup = EtcdBackup::new("b", serde_json::from_value(spec).unwrap());
        backup.metadata.uid = Some("uid".into());
        let start: Timestamp = "2030-01-01T00:00:00Z".parse().unwrap();
        let schedule = Schedule::cron("*/10 * * * *", None).unwrap();
        let drill: EtcdRestore =
            decode(&dry_run(&backup, "b-drill", &schedule, start).unwrap()).unwrap();
        let cause_after = |state, minutes| match enforce_deadlines(
            &drill,
            state,
            start + SignedDuration::from_mins(minutes),
        ) {
            State::Failed { message, .. } => Some(message),
            _ => None,
        };
        assert_eq!(
            cause_after(State::Pending("exceeded quota".into()), 9),
            None
        );
        assert!(
            cause_after(State::Pending("exceeded quota".into()), 10)
                .unwrap()
                .ends_with("slot: exceeded quota")
        );
        assert_eq!(cause_after(State::Staging("downloading".into()), 29), None);
        assert!(
            cause_after(State::Staging("downloading".into()), 30)
                .unwrap()
                .ends_with("timeout: downloading")
        );
    }
}
