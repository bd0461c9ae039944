//! `spec.pod`: the settings of the members' Pods.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{
    Affinity, Container, EnvVar, LocalObjectReference, PersistentVolumeClaimSpec,
    PodSecurityContext, ResourceRequirements, SecurityContext, Toleration,
    TopologySpreadConstraint, Volume, VolumeMount,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::flags::variable_of;

/// The names of the containers that the operator puts into a member's Pod.
pub const OWNED_CONTAINERS: [&str; 5] = ["etcd", "fetch", "load", "discard", "sweep"];
/// The names of the volumes that it puts there.
pub const OWNED_VOLUMES: [&str; 7] = [
    "etcd-data",
    "etcd-tls",
    "etcd-token",
    "seed",
    "seed-key",
    "seed-tls",
    "seed-token",
];
/// The directories of the etcd container that hold its data, its keys and its programs.
pub const OWNED_PATHS: [&str; 4] = [
    "/var/etcd",
    "/etc/etcdtls",
    "/etc/etcdtoken",
    "/usr/local/bin",
];

/// Settings of the members' Pods.
// Members are rolled when the digest of this changes, so every field is left out when unset.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PodPolicy {
    /// More labels. A change restarts nothing. `app`, and keys that start with `etcd_` or `etcd.database.coreos.com/`, are
    /// reserved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub labels: Option<BTreeMap<String, String>>,
    /// More annotations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub annotations: Option<BTreeMap<String, String>>,
    /// Labels that a member's node must have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_selector: Option<BTreeMap<String, String>>,
    /// Scheduling rules. Without a `podAntiAffinity`, members prefer different nodes and zones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub affinity: Option<Affinity>,
    /// Requires a different node for each member. Ignored when `affinity` is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub anti_affinity: Option<bool>,
    /// Spreading rules.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topology_spread_constraints: Option<Vec<TopologySpreadConstraint>>,
    /// Taints that members tolerate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerations: Option<Vec<Toleration>>,
    /// CPU and memory of each container.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<ResourceRequirements>,
    /// Environment of the etcd container. Variables that the operator owns are refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub etcd_env: Option<Vec<EnvVar>>,
    /// Each member's claim. Left out, it is 10Gi (or four times the quota, if more) of the default
    /// StorageClass, or emptyDir if there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub persistent_volume_claim_spec: Option<PersistentVolumeClaimSpec>,
    /// Replaces the default, which is user and group 65532. Set `{}` where the platform assigns
    /// them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub security_context: Option<PodSecurityContext>,
    /// Laid over the default of the operator's containers, which is no privileges and a read-only
    /// root file system.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub container_security_context: Option<SecurityContext>,
    /// More containers, beside etcd. One that fails is named in status, and replaces no member.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sidecars: Option<Vec<Container>>,
    /// Containers that run before the operator's own, at each start of a Pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub init_containers: Option<Vec<Container>>,
    /// More volumes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub volumes: Option<Vec<Volume>>,
    /// More mounts in the etcd container, of `volumes`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub volume_mounts: Option<Vec<VolumeMount>>,
    /// The Pods' PriorityClass.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority_class_name: Option<String>,
    /// Secrets for pulling images.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image_pull_secrets: Option<Vec<LocalObjectReference>>,
    /// The Pods' ServiceAccount. Its token is not mounted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_account_name: Option<String>,
    /// Accepted and unused: members need no container that waits for DNS.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub busybox_image: Option<String>,
    /// Accepted and unused: members need no container that waits for DNS.
    #[serde(rename = "DNSTimeoutInSecond", skip_serializing_if = "Option::is_none")]
    pub dns_timeout_in_second: Option<i64>,
    /// Appended to the members' `.svc` names, such as `.cluster.local`. Rarely needed.
    #[serde(rename = "ClusterDomain", skip_serializing_if = "Option::is_none")]
    pub cluster_domain: Option<String>,
}

impl PodPolicy {
    /// The value of the variable that stands for an etcd flag. Empty if it comes from a reference.
    pub fn variable(&self, flag: &str) -> Option<&str> {
        let name = variable_of(flag);
        let variables = self.etcd_env.as_ref()?;
        let variable = variables.iter().find(|variable| variable.name == name)?;
        Some(variable.value.as_deref().unwrap_or_default())
    }
}
