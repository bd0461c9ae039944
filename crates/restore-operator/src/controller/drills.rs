//! One pass over an EtcdBackup, which starts its next drill if that is due.

use std::{sync::Arc, time::Duration};

use etcd_operator_api::{EtcdBackup, decode::decode, names, reason::BackupEvent};
use etcd_operator_runtime::{
    Context,
    cache::{Cache, Freshness},
    queue::{Key, Next, Reconciler},
};
use jiff::Timestamp;
use kube::{
    ResourceExt,
    api::{DeleteParams, DynamicObject, PostParams, Preconditions},
};

use crate::{
    decide::drill::{self, Verdict},
    render::drill::dry_run,
};

/// Only a backup's own changes wake this loop, so its drill is polled.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);
const AFTER_START: Duration = Duration::from_secs(1);

/// What the loop over EtcdBackups works with.
pub struct DrillController {
    /// The client, the install's selector, and the way to publish Events.
    pub context: Context,
    /// The objects that this loop passes over.
    pub backups: Arc<Cache<DynamicObject>>,
    /// Shared with the loop over EtcdRestores, which runs the drills.
    pub restores: Arc<Cache<DynamicObject>>,
}

impl Reconciler for DrillController {
    type Memory = ();

    async fn reconcile(&self, key: &Key, _: &mut ()) -> anyhow::Result<Next> {
        let Some(backup) = self.selected_backup(key).await? else {
            return Ok(Next::Never);
        };
        let Some(schedule) = drill::schedule(&backup) else {
            return Ok(Next::Never);
        };
        let drill_key = Key {
            namespace: key.namespace.clone(),
            name: names::drill(&key.name),
        };

        // The cache can tell that nothing is due. A write needs a live read that agrees.
        let mut last_drill = None;
        for freshness in [Freshness::Cached, Freshness::Live] {
            last_drill = self.restores.get(&drill_key, freshness).await?;
            let Some(last_drill) = &last_drill else {
                continue;
            };
            match drill::judge_last(&backup, &schedule, last_drill, Timestamp::now()) {
                Verdict::Replace => {}
                Verdict::Wait(delay) => return Ok(Next::After(delay.min(LONGEST_SLEEP))),
                Verdict::NameTaken => {
                    self.warn_name_taken(&backup, &drill_key.name).await;
                    return Ok(Next::After(LONGEST_SLEEP));
                }
            }
        }

        let restores = self.restores.api(&key.namespace);
        if let Some(last_drill) = last_drill {
            let same_object = Preconditions {
                uid: last_drill.uid(),
                resource_version: None,
            };
            let params = DeleteParams::default().preconditions(same_object);
            restores.delete(&drill_key.name, &params).await?;
        }
        let next_drill = dry_run(&backup, &drill_key.name, &schedule, Timestamp::now())?;
        restores.create(&PostParams::default(), &next_drill).await?;
        Ok(Next::After(AFTER_START))
    }
}

impl DrillController {
    /// `None` for one that is gone, or another install's. The backup operator reports one that
    /// cannot be decoded.
    async fn selected_backup(&self, key: &Key) -> anyhow::Result<Option<EtcdBackup>> {
        let Some(object) = self.backups.get(key, Freshness::Cached).await? else {
            return Ok(None);
        };
        let backup = decode::<EtcdBackup>(&object).ok();
        Ok(backup.filter(|backup| self.context.selects(backup)))
    }

    async fn warn_name_taken(&self, backup: &EtcdBackup, name: &str) {
        let reason = BackupEvent::DrillBlocked.as_str();
        let message = format!("no drill can run while an EtcdRestore of another's is named {name}");
        self.context
            .reporter
            .warning(backup, reason, &message)
            .await;
    }
}
