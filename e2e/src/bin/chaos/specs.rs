//! The specs of the cluster under test, of its backup, and of the copies that are restored from it.

use etcd_operator_e2e::{backups::continuous, minio::Minio};
use serde_json::{Value, json};

fn with_tls_and_accounts(size: usize, version: &str) -> Value {
    json!({
        "size": size,
        "version": version,
        "TLS": {"auto": {}},
        "auth": {"users": [{"name": "app", "roles": ["root"]}]},
    })
}

/// The EtcdCluster that suffers the faults.
pub fn cluster_under_test() -> Value {
    let mut spec = with_tls_and_accounts(3, "3.6.18");
    spec["failover"] = json!({"after": "30s"});
    // Automatic recovery is armed, and no fault here may set it off.
    spec["quorumRecovery"] = json!({"policy": "Automatic", "after": "1s"});
    spec
}

/// Its continuous EtcdBackup, which is encrypted with the Secret `age`.
pub fn backup(minio: &Minio) -> Value {
    let mut spec = continuous(minio.location("log"));
    spec["encryption"] = json!({"secret": "age"});
    spec["continuous"]["snapshotAfterRevisions"] = json!(10_000);
    spec
}

/// An EtcdCluster that waits for the EtcdRestore `main`.
pub fn copy() -> Value {
    // The newest version opens a snapshot of any that the run has used.
    let mut spec = with_tls_and_accounts(1, "3.7.5");
    spec["restoreFrom"] = json!("main");
    spec
}

/// The EtcdRestore of a [`copy`], which names the [`backup`] only by its place in the bucket.
pub fn restore(minio: &Minio, revision: i64) -> Value {
    json!({
        "etcdCluster": {"name": "main"},
        "backupStorageType": "S3",
        "s3": minio.location("log"),
        "encryption": {"secret": "age"},
        "target": {"revision": revision},
    })
}
