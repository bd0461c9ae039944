//! Backups and restores of the cluster `main`, as their user sees them.

use etcd_client::{Txn, TxnOp};
use etcd_operator_api::{
    EtcdBackup, EtcdKeyRestore, EtcdRestore,
    backup::EtcdBackupStatus,
    key_restore::EtcdKeyRestoreStatus,
    restore::{EtcdRestoreStatus, RestorePhase},
};
use serde_json::{Value, json};

use crate::{Cluster, Namespace, bucket, history};

/// The spec of a continuous backup of `main`, with this as its `spec.s3`.
pub fn continuous(s3: Value) -> Value {
    json!({"etcdCluster": {"name": "main"}, "storageType": "S3", "s3": s3, "continuous": {}})
}

impl Namespace {
    /// Backs up `main` once to [`bucket::location`], and waits for that to finish.
    pub async fn back_up(&self, name: &str) -> EtcdBackup {
        self.secret("aws", bucket::credentials());
        let s3 = bucket::location(self, name);
        let spec = json!({"etcdCluster": {"name": "main"}, "storageType": "S3", "s3": s3});
        self.create("EtcdBackup", name, spec);
        self.until(name, "the backup", EtcdBackup::is_finished)
            .await
    }

    /// Waits for a status that describes the present spec, and of which `holds` is true.
    pub async fn backup_when(
        &self,
        name: &str,
        what: &str,
        holds: impl Fn(&EtcdBackupStatus) -> bool,
    ) -> EtcdBackupStatus {
        let is_awaited = |backup: &EtcdBackup| {
            let Some(status) = &backup.status else {
                return false;
            };
            status.observed_generation == backup.metadata.generation && holds(status)
        };
        let backup = self.until(name, what, is_awaited).await;
        backup.status.unwrap()
    }

    /// Applies the EtcdBackup `log`, with the Secret of the store under test, and waits for its
    /// first snapshot.
    pub async fn start_log(&self, spec: Value) -> EtcdBackupStatus {
        self.secret("aws", bucket::credentials());
        self.create("EtcdBackup", "log", spec);
        self.logged_up_to(1).await
    }

    /// Waits until the EtcdBackup `log` offers this revision.
    pub async fn logged_up_to(&self, revision: i64) -> EtcdBackupStatus {
        let has_revision = |status: &EtcdBackupStatus| {
            status
                .recoverable
                .as_ref()
                .is_some_and(|range| range.to_revision >= revision)
        };
        self.backup_when("log", "the log to catch up", has_revision)
            .await
    }

    /// Applies a restore, and waits for it to end either way.
    pub async fn restore(&self, name: &str, spec: Value) -> EtcdRestoreStatus {
        self.create("EtcdRestore", name, spec);
        let restore = self.until(name, "the restore to end", has_ended).await;
        restore.status.unwrap()
    }

    /// Applies an EtcdKeyRestore, and waits for it to end either way.
    pub async fn restore_keys(&self, name: &str, spec: Value) -> EtcdKeyRestoreStatus {
        self.create("EtcdKeyRestore", name, spec);
        self.key_restore_ended(name).await
    }

    /// Waits for an EtcdKeyRestore to end either way.
    pub async fn key_restore_ended(&self, name: &str) -> EtcdKeyRestoreStatus {
        let has_ended = |restore: &EtcdKeyRestore| {
            let status = restore.status.as_ref();
            status.is_some_and(|status| status.ended_at.is_some())
        };
        let restore = self.until(name, "the keys' restore to end", has_ended);
        restore.await.status.unwrap()
    }

    /// A dry run, with these fields, which is deleted once it has ended.
    pub async fn rehearse(&self, mut spec: Value) -> EtcdRestoreStatus {
        spec["dryRun"] = json!(true);
        let status = self.restore("rehearsal", spec).await;
        self.kubectl("delete etcdrestore rehearsal");
        status
    }
}

fn has_ended(restore: &EtcdRestore) -> bool {
    let Some(status) = &restore.status else {
        return false;
    };
    let is_current = status.observed_generation == restore.metadata.generation;
    let is_final = matches!(
        status.phase,
        Some(RestorePhase::Succeeded | RestorePhase::Failed)
    );
    is_current && is_final
}

impl Cluster<'_> {
    /// Waits until the EtcdBackup `log` has every write so far, and returns the revision.
    pub async fn all_logged(&self) -> i64 {
        let revision = history::revision(&mut self.client().await).await;
        self.space.logged_up_to(revision).await;
        revision
    }

    /// Stores this many short keys, a hundred to a revision.
    pub async fn fill_with_keys(&self, prefix: &str, count: usize) {
        let mut client = self.client().await;
        for batch in 0..count / 100 {
            let puts: Vec<_> = (0..100)
                .map(|nth| TxnOp::put(format!("{prefix}{batch}/{nth}"), "", None))
                .collect();
            client.txn(Txn::new().and_then(puts)).await.unwrap();
        }
    }
}
