//! `spec.service` and `spec.networkPolicy`: how the cluster is reached, and by whom.

use std::collections::BTreeMap;

use k8s_openapi::api::networking::v1::NetworkPolicyPeer;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Settings of the Service that clients connect to.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ServicePolicy {
    /// `ClusterIP` (the default), `NodePort` or `LoadBalancer`.
    #[serde(rename = "type")]
    pub type_: Option<ServiceType>,
    /// Its annotations.
    pub annotations: Option<BTreeMap<String, String>>,
    /// The port on every node, for the type `NodePort` or `LoadBalancer`. Default: any free one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_port: Option<i32>,
    /// Which controller makes the load balancer. Kubernetes lets it change only along with `type`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub load_balancer_class: Option<String>,
    /// The CIDRs that the load balancer admits. Default: all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub load_balancer_source_ranges: Option<Vec<String>>,
    /// `Cluster` (the default) or `Local`, for the type `NodePort` or `LoadBalancer`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external_traffic_policy: Option<String>,
    /// `Cluster` (the default) or `Local`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub internal_traffic_policy: Option<String>,
    /// `IPv4`, `IPv6` or both. Kubernetes never lets the first change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ip_families: Option<Vec<String>>,
    /// `SingleStack` (the default), `PreferDualStack` or `RequireDualStack`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ip_family_policy: Option<String>,
}

/// The types of Kubernetes Service that the client Service can have.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[schemars(description = "")]
pub enum ServiceType {
    /// Reached from within Kubernetes only.
    #[default]
    ClusterIP,
    /// Also reached at a port of every node.
    NodePort,
    /// Also reached through the platform's load balancer.
    LoadBalancer,
}

/// Whom the cluster's NetworkPolicy admits, beside the members and the operators.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct NetworkRules {
    /// Who may reach the client port, written as in a NetworkPolicy's `from`. Default: nobody.
    pub clients: Option<Vec<NetworkPolicyPeer>>,
    /// Who may reach the metrics port. Default: nobody.
    pub scrapers: Option<Vec<NetworkPolicyPeer>>,
}
