//! All that one pass knows of one cluster.

use std::{ops::Range, sync::Arc};

use etcd_operator_api::{EtcdCluster, EtcdMemberRebuild};
use etcd_operator_planner::model::Observation;
use k8s_openapi::api::{
    core::v1::{ConfigMap, PersistentVolumeClaim, Pod, Secret, Service},
    networking::v1::NetworkPolicy,
    policy::v1::PodDisruptionBudget,
};
use kube::api::DynamicObject;

use crate::security;

/// An observation, with what acting on it and reporting it need besides.
#[derive(Clone)]
pub struct Look {
    /// The cluster as it was read, with its status.
    pub cluster: Arc<EtcdCluster>,
    /// What the planner may know.
    pub seen: Observation,
    /// The objects that `seen` describes. A write to one is conditional on its UID.
    pub objects: Objects,
    /// The unfinished rebuilds, in the order of `seen.rebuilds`.
    pub rebuilds: Vec<EtcdMemberRebuild>,
    /// What the Secrets came to.
    pub security: security::Outcome,
    /// The writes that are due before anything is planned.
    pub secret_changes: Vec<SecretChange>,
    /// Whether the members were to be asked for hashes of their data.
    pub compares_data: bool,
    /// The positions of the users that setting the accounts is to deal with in this pass.
    pub users_to_set: Range<usize>,
}

/// The objects with a cluster's labels, and those that its ledger names.
#[derive(Clone, Default)]
pub struct Objects {
    /// The ConfigMap that is named for the ledger, whoever made it.
    pub config_map: Option<Arc<ConfigMap>>,
    /// The members' Pods.
    pub pods: Vec<Arc<Pod>>,
    /// The members' PVCs.
    pub pvcs: Vec<Arc<PersistentVolumeClaim>>,
    /// The operator's Services, and any that users have labelled as ours.
    pub services: Vec<Arc<Service>>,
    /// The NetworkPolicies.
    pub network_policies: Vec<Arc<NetworkPolicy>>,
    /// The PodDisruptionBudgets.
    pub budgets: Vec<Arc<PodDisruptionBudget>>,
}

/// A write to a Secret, or to a cert-manager Certificate.
#[derive(Clone)]
pub enum SecretChange {
    /// Must fail if a Secret of that name exists, since that one is not the operator's.
    CreateSecret(Box<Secret>),
    /// Carries the resource version that was read.
    ReplaceSecret(Box<Secret>),
    /// Carries the Secret that was read.
    DeleteSecret(Arc<Secret>),
    /// Must fail if a Certificate of that name exists.
    CreateCertificate(Box<DynamicObject>),
    /// A merge patch.
    PatchCertificate(Box<DynamicObject>),
    /// Carries the Certificate that was read.
    DeleteCertificate(Box<DynamicObject>),
}

impl Look {
    /// A look that holds only this observation so far.
    pub fn new(cluster: Arc<EtcdCluster>, seen: Observation) -> Self {
        Self {
            cluster,
            seen,
            objects: Objects::default(),
            rebuilds: Vec::new(),
            security: security::Outcome::default(),
            secret_changes: Vec::new(),
            compares_data: false,
            users_to_set: 0..usize::MAX,
        }
    }
}
