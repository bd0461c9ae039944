//! The PodDisruptionBudget, which lets one voter go at a time.

use etcd_operator_api::EtcdCluster;
use etcd_operator_planner::model::Role;
use k8s_openapi::{
    api::policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec},
    apimachinery::pkg::util::intstr::IntOrString,
};
use kube::ResourceExt;

use super::metadata;

/// The budget that keeps this many voters.
pub fn budget(cluster: &EtcdCluster, min_available: usize) -> PodDisruptionBudget {
    let voters = metadata::role_labels(cluster, Role::Voter);
    let spec = PodDisruptionBudgetSpec {
        min_available: Some(IntOrString::Int(min_available as i32)),
        selector: Some(metadata::selector(voters)),
        ..PodDisruptionBudgetSpec::default()
    };
    PodDisruptionBudget {
        metadata: metadata::with_users(cluster, metadata::owned_by(cluster, &cluster.name_any())),
        spec: Some(spec),
        status: None,
    }
}
