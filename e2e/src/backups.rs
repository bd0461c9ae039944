//! Continuous backups of the cluster `main`, as their user sees them.

use etcd_operator_api::{backup::EtcdBackupStatus, restore::EtcdRestoreStatus};
use serde_json::{Value, json};

use crate::{Cluster, Namespace, bucket, history};

/// The spec of a continuous backup.
pub fn continuous(s3: Value) -> Value {
    json!({"etcdCluster": {"name": "main"}, "storageType": "S3", "s3": s3, "continuous": {}})
}

impl Namespace {
    /// Applies the EtcdBackup `log`, with the Secret of the store under test, and waits for its first snapshot.
    pub async fn start_log(&self, spec: Value) -> EtcdBackupStatus {
        self.secret("aws", bucket::credentials());
        self.create("EtcdBackup", "log", spec);
        self.logged_up_to(1).await
    }

    /// Waits until the EtcdBackup `log` offers this revision.
    pub async fn logged_up_to(&self, revision: i64) -> EtcdBackupStatus {
        let has_it = |status: &EtcdBackupStatus| {
            status
                .recoverable
                .as_ref()
                .is_some_and(|range| range.to_revision >= revision)
        };
        self.backup_when("log", "the log to catch up", has_it).await
    }

    /// A dry run, with these fields, which is deleted once it has ended.
    pub async fn rehearse(&self, mut spec: Value) -> EtcdRestoreStatus {
        spec["dryRun"] = json!(true);
        let status = self.restore("rehearsal", spec).await;
        self.kubectl("delete etcdrestore rehearsal");
        status
    }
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
            let put = |nth| etcd_client::TxnOp::put(format!("{prefix}{batch}/{nth}"), "", None);
            client
                .txn(etcd_client::Txn::new().and_then((0..100).map(put).collect::<Vec<_>>()))
                .await
                .unwrap();
        }
    }
}
