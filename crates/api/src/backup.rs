//! EtcdBackup.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Reference, condition::Condition, location::Locations};

/// What to back up, and where to.
#[derive(Clone, CustomResource, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[kube(
    group = "etcd.database.coreos.com",
    version = "v1beta2",
    kind = "EtcdBackup",
    namespaced,
    doc = "One snapshot of an etcd cluster, in an object store. Deleting this leaves the snapshot.",
    status = "EtcdBackupStatus",
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(name = "Revision", type_ = "integer", json_path = ".status.etcdRevision"),
    printcolumn(name = "Path", type_ = "string", json_path = ".status.lastBackup.path"),
    printcolumn(name = "Reason", type_ = "string", json_path = ".status.Reason"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp")
)]
#[serde(rename_all = "camelCase")]
pub struct EtcdBackupSpec {
    /// The EtcdCluster to back up. Set this or `etcdEndpoints`.
    pub etcd_cluster: Option<Reference>,
    /// Client endpoints of any etcd. A bare Service name is looked up in this namespace.
    pub etcd_endpoints: Option<Vec<String>>,
    /// A Secret with `etcd-client.crt`, `etcd-client.key` and `etcd-client-ca.crt`, or `tls.crt`, `tls.key` and
    /// `ca.crt`, for endpoints that need TLS. Default, with `etcdCluster`: its `status.clientSecret`.
    #[serde(rename = "clientTLSSecret")]
    pub client_tls_secret: Option<String>,
    /// A Secret with an administrator's `username` and `password`. Default, with `etcdCluster`: its `status.rootSecret`.
    pub auth_secret: Option<String>,
    /// `S3`. The block of the same name gives the location.
    pub storage_type: String,
    /// Limits.
    pub backup_policy: Option<BackupPolicy>,
    #[serde(flatten)]
    pub locations: Locations,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BackupPolicy {
    /// The longest that one attempt may take. Default: no limit while it makes progress.
    pub timeout_in_second: Option<i64>,
    /// Not supported yet: a value above 0 fails the backup.
    pub backup_interval_in_second: Option<i64>,
    /// Not supported yet: no backup is ever deleted.
    pub max_backups: Option<i64>,
}

/// How the backup went.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EtcdBackupStatus {
    /// `Running`, `Retrying`, `Succeeded`, or `Failed` when only a change to the spec can help.
    pub phase: Option<BackupPhase>,
    /// The generation of the spec that this describes.
    pub observed_generation: Option<i64>,
    /// `Ready`: the snapshot is stored and verified.
    pub conditions: Vec<Condition>,
    /// Whether the snapshot is stored and verified.
    pub succeeded: bool,
    /// Why the last attempt failed.
    #[serde(rename = "Reason")]
    pub reason: Option<String>,
    /// The version of the member that was read.
    pub etcd_version: Option<String>,
    /// The snapshot holds at least this revision.
    pub etcd_revision: Option<i64>,
    /// When the snapshot was started.
    pub last_success_date: Option<String>,
    /// The member that is, or was, read.
    pub source_member: Option<String>,
    /// The stored snapshot.
    pub last_backup: Option<StoredBackup>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub enum BackupPhase {
    Running,
    Retrying,
    Succeeded,
    Failed,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct StoredBackup {
    /// `bucket/key`.
    pub path: String,
    /// The object's size in bytes.
    pub size: i64,
    /// The object's SHA-256, in hexadecimal.
    pub sha256: String,
    /// The snapshot holds at least this revision.
    pub revision: i64,
}

impl EtcdBackup {
    /// Whether it must never run again. coreos/etcd-operator wrote no phase, and never retried.
    pub fn is_finished(&self) -> bool {
        let failed_long_ago = |status: &EtcdBackupStatus| {
            status.phase.is_none() && status.reason.as_ref().is_some_and(|reason| !reason.is_empty())
        };
        self.status.as_ref().is_some_and(|status| status.succeeded || failed_long_ago(status))
    }

    /// The member whose snapshot is being read now.
    pub fn member_in_use(&self) -> Option<&str> {
        self.status.as_ref().filter(|status| status.phase == Some(BackupPhase::Running))?.source_member.as_deref()
    }
}
