//! EtcdKeyRestore: a request to bring some keys back into a running cluster.

use kube::{CustomResource, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    condition::Condition,
    digest::digest,
    encryption::Encryption,
    location::Locations,
    reference::Reference,
    restore::{EtcdRestore, EtcdRestoreSpec, RestoreTarget, StagingPod},
};

/// Which keys to bring back, from which backup, and into which cluster.
#[derive(Clone, CustomResource, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[kube(
    group = "etcd.database.coreos.com",
    version = "v1beta2",
    kind = "EtcdKeyRestore",
    namespaced,
    doc = "Brings some prefixes back from a backup into a running cluster, once. Other keys and \
           clients are not disturbed.",
    status = "EtcdKeyRestoreStatus",
    printcolumn(
        name = "Cluster",
        type_ = "string",
        json_path = ".spec.etcdCluster.name"
    ),
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(
        name = "Message",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].message"
    ),
    printcolumn(
        name = "Age",
        type_ = "date",
        json_path = ".metadata.creationTimestamp"
    )
)]
#[serde(rename_all = "camelCase")]
pub struct EtcdKeyRestoreSpec {
    /// The EtcdCluster that gets the keys.
    #[serde(default)]
    pub etcd_cluster: Reference,
    /// The EtcdBackup that has them. Set this or `backupStorageType`.
    pub backup: Option<Reference>,
    /// `S3`, `ABS`, `GCS`, `OSS` or `Volume`. The block of the same name gives the location.
    pub backup_storage_type: Option<String>,
    /// The point whose keys come back. Default: the latest.
    pub target: Option<RestoreTarget>,
    /// The keys that start with any of these are restored. At least one, and none empty.
    #[serde(default)]
    #[schemars(inner(length(max = 400)))]
    pub prefixes: Vec<String>,
    /// `Missing` (the default) creates only the keys that do not exist now. `Exact` also resets
    /// changed keys, and deletes those made since.
    pub mode: Option<KeyRestoreMode>,
    /// No key that was written after this revision of the cluster is changed. Default:
    /// `status.revisionBefore`.
    pub keep_writes_after: Option<i64>,
    /// The ID of the lineage to read, from `kubectl etcd backups`. Needed where the path holds
    /// several.
    pub lineage: Option<String>,
    /// The private keys. Default, with `backup`: that object's Secret.
    pub encryption: Option<Encryption>,
    /// Change this number to run the same restore again.
    pub attempt: Option<i64>,
    /// Count what would change, and change nothing.
    pub dry_run: Option<bool>,
    /// Set by `kubectl etcd`, with `dryRun`: the Pod answers one question about the backup, and
    /// this object is then deleted.
    pub browse: Option<bool>,
    /// Settings of the Pod that reads the backup and writes the keys.
    pub pod: Option<StagingPod>,
    /// The blocks that `backupStorageType` chooses from.
    #[serde(flatten)]
    pub locations: Locations,
}

/// What becomes of the keys that exist now.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[schemars(description = "")]
pub enum KeyRestoreMode {
    /// They all stay as they are.
    #[default]
    Missing,
    /// They are reset or deleted, so that the prefixes are as they were.
    Exact,
}

/// How far the restore has come.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EtcdKeyRestoreStatus {
    /// `Pending`, `Running`, then `Succeeded` or `Failed`. Editing a failed restore makes it go on.
    pub phase: Option<KeyRestorePhase>,
    /// The generation of the spec that this describes.
    pub observed_generation: Option<i64>,
    /// `Ready`: the restore has succeeded. Until then its message says what it does or waits for.
    pub conditions: Vec<Condition>,
    /// A digest of the fields of the spec that make it this restore and no other.
    pub fingerprint: Option<String>,
    /// What was changed, or in a dry run what would be.
    pub keys: Option<KeyCounts>,
    /// The cluster's revision before the first write. An `Exact` restore to it undoes this one.
    pub revision_before: Option<i64>,
    /// The revision of the backup that the keys came from.
    pub restored_revision: Option<i64>,
    /// A time at which that was the latest. It can be well before `spec.target.time` where no log
    /// is kept.
    pub restored_time: Option<String>,
    /// The Pod that does the work, while it runs.
    pub pod: Option<String>,
    /// When it succeeded or failed.
    pub ended_at: Option<String>,
}

/// An EtcdKeyRestore's `status.phase`.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[schemars(description = "")]
pub enum KeyRestorePhase {
    /// It waits for the cluster or the backup, or has not noted the cluster's revision yet.
    Pending,
    /// A Pod is reading the backup, or writing the keys.
    Running,
    /// Every key is restored or skipped.
    Succeeded,
    /// It has stopped, until it is edited.
    Failed,
}

/// Numbers of keys.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default)]
pub struct KeyCounts {
    /// Those that did not exist.
    pub created: i64,
    /// Those that had another value.
    pub updated: i64,
    /// Those that the backup lacks.
    pub deleted: i64,
    /// Those that were left, because they had a lease or a client wrote them meanwhile.
    pub skipped: i64,
}

impl EtcdKeyRestore {
    /// What makes two restores the same restore. Credentials and Pod settings do not.
    pub fn fingerprint(&self) -> String {
        let spec = &self.spec;
        let mut prefixes = spec.prefixes.clone();
        prefixes.sort();
        digest(&(
            self.as_restore().fingerprint(),
            prefixes,
            self.mode(),
            spec.keep_writes_after,
        ))
    }

    /// `spec.mode`, or its default.
    pub fn mode(&self) -> KeyRestoreMode {
        self.spec.mode.unwrap_or_default()
    }

    /// Whether it writes nothing.
    pub fn is_dry_run(&self) -> bool {
        self.spec.dry_run == Some(true) || self.is_browsing()
    }

    /// Whether it is there to answer a question of the plugin's.
    pub fn is_browsing(&self) -> bool {
        self.spec.browse == Some(true)
    }

    /// Names the present run. It changes with every edit, and when the object is recreated.
    pub fn run(&self) -> String {
        let uid = self.uid().unwrap_or_default();
        let generation = self.metadata.generation.unwrap_or(0);
        format!("{uid}/{generation}")
    }

    /// The EtcdRestore that would read the same backup at the same point. It is never created, but
    /// gives both kinds one meaning for the fields that they share.
    pub fn as_restore(&self) -> EtcdRestore {
        let spec = self.spec.clone();
        EtcdRestore {
            metadata: self.metadata.clone(),
            spec: EtcdRestoreSpec {
                etcd_cluster: spec.etcd_cluster,
                backup: spec.backup,
                backup_storage_type: spec.backup_storage_type,
                target: spec.target,
                lineage: spec.lineage,
                encryption: spec.encryption,
                attempt: spec.attempt,
                dry_run: Some(self.is_dry_run()),
                pod: spec.pod,
                locations: spec.locations,
                ..EtcdRestoreSpec::default()
            },
            status: None,
        }
    }
}
