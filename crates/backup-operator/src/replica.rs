//! What all the workers of one replica share, and what each has of its own.

use std::sync::Arc;

use etcd_operator_api::EtcdBackup;
use etcd_operator_runtime::{Context, Predecessor, Roster, StoreOptions};
use etcd_operator_store::Ambient;
use k8s_openapi::api::core::v1::Secret;
use kube::Api;

use crate::{budget::Budget, metrics::Metrics};

/// One Pod of the backup operator.
pub struct Replica {
    /// The way to Kubernetes, and which objects this install serves.
    pub context: Context,
    /// This replica's identity, and which others live.
    pub roster: Roster,
    /// Says whether coreos/etcd-operator's backup operator is still running.
    pub predecessor: Predecessor,
    /// The Pod's cloud identity, if the flags lend it to backups.
    pub ambient: Ambient,
    /// Which endpoints a store may have, and which CAs to trust there.
    pub stores: StoreOptions,
    /// The memory that uploads and logs take turns for.
    pub budget: Budget,
    /// Those of the replica, and of each backup that it has.
    pub metrics: Metrics,
}

/// One EtcdBackup, on the replica that works on it.
pub struct BackupContext {
    /// Shared with the other workers.
    pub replica: Arc<Replica>,
    /// The object as it was when the worker started.
    pub backup: Arc<EtcdBackup>,
    /// Those of the backup's own namespace, which are the only ones that it may name.
    pub secrets: Api<Secret>,
}
