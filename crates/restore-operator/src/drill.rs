//! Drills: on a backup's schedule, a dry run of restoring it. The backup operator copies the result to the backup.

use std::{sync::Arc, time::Duration};

use etcd_operator_api::{EtcdBackup, EtcdRestore, decode::decode, names, schedule::Schedule};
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

use crate::plan::is_finished;

/// A drill that has not ended by then gives way to the next.
const PATIENCE: SignedDuration = SignedDuration::from_hours(1);
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

pub struct Drills {
    pub context: Context,
    pub backups: Arc<Cache<DynamicObject>>,
    pub restores: Arc<Cache<DynamicObject>>,
}

impl Reconciler for Drills {
    type Memory = ();

    async fn reconcile(&self, key: &Key, _: &mut ()) -> anyhow::Result<Next> {
        let backup =
            self.backups.get(key, Freshness::Cached).await?.and_then(|object| decode::<EtcdBackup>(&object).ok());
        let backup = backup.filter(|backup| self.context.selects(backup));
        let Some((backup, schedule)) = backup.and_then(|backup| schedule(&backup).map(|it| (backup, it))) else {
            return Ok(Next::Never);
        };
        let (own, api) = (Key { name: names::drill(&key.name), ..key.clone() }, self.restores.api(&key.namespace));
        for freshness in [Freshness::Cached, Freshness::Live] {
            let last = self.restores.get(&own, freshness).await?;
            if let Some(last) = &last {
                if !last.owner_references().iter().any(|owner| Some(&owner.uid) == backup.metadata.uid.as_ref()) {
                    let message = format!("no drill can run while an EtcdRestore of another's is named {}", own.name);
                    self.context.reporter.warning(&backup, "DrillBlocked", &message).await;
                    return Ok(Next::After(LONGEST_SLEEP));
                }
                let pause = decode(last).map_or(Duration::ZERO, |last| pause(&schedule, &last, Timestamp::now()));
                if !pause.is_zero() {
                    return Ok(Next::After(pause.min(LONGEST_SLEEP)));
                }
            }
            if let Some(last) = last.filter(|_| freshness == Freshness::Live) {
                let only = Preconditions { uid: last.uid(), resource_version: None };
                api.delete(&own.name, &DeleteParams::default().preconditions(only)).await?;
            }
        }
        api.create(&Default::default(), &dry_run(&backup, &own.name)?).await?;
        Ok(Next::After(Duration::from_secs(1)))
    }
}

/// `None` until there is something to restore. The backup operator reports a schedule that cannot be read.
fn schedule(backup: &EtcdBackup) -> Option<Schedule> {
    let is_active = !backup.is_suspended() && backup.metadata.deletion_timestamp.is_none();
    backup.status.as_ref().filter(|_| is_active)?.last_success_date.as_ref()?;
    let zone = backup.spec.backup_policy.as_ref().and_then(|policy| policy.time_zone.as_deref());
    Schedule::cron(&backup.spec.drill.as_ref()?.schedule, zone).ok()
}

fn pause(schedule: &Schedule, last: &EtcdRestore, now: Timestamp) -> Duration {
    let began = last.creation_timestamp().map_or(now, |time| time.0);
    let ended = last.status.as_ref().and_then(|status| status.ended_at.as_ref()?.parse().ok());
    match ended.filter(|_| is_finished(last)) {
        // From its end, so that a drill that outlasts its interval still leaves its result to be seen.
        Some(ended) => schedule.after(ended).duration_since(now).try_into().unwrap_or_default(),
        None if now.duration_since(began) < PATIENCE => Duration::from_secs(2),
        None => schedule.after(began).duration_since(now).try_into().unwrap_or_default(),
    }
}

fn dry_run(backup: &EtcdBackup, name: &str) -> serde_json::Result<DynamicObject> {
    let drill = backup.spec.drill.clone().unwrap_or_default();
    serde_json::from_value(json!({
        "apiVersion": EtcdRestore::api_version(&()),
        "kind": EtcdRestore::kind(&()),
        "metadata": {"name": name, "labels": names::inherited_labels(backup.labels()), "ownerReferences": [backup.controller_owner_ref(&())]},
        "spec": {
            "dryRun": true,
            "backup": {"name": backup.name_any()},
            "etcdCluster": backup.spec.etcd_cluster,
            "encryption": drill.encryption,
            "pod": drill.pod,
        },
    }))
}
