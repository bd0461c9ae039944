//! `spec.service` and `spec.networkPolicy`: how the cluster is reached, and by whom.

use std::collections::BTreeMap;

use k8s_openapi::api::networking::v1::NetworkPolicyPeer;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Settings of the Service that clients connect to.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct ServicePolicy {
    /// `ClusterIP` (the default), `NodePort` or `LoadBalancer`.
    #[serde(rename = "type")]
    pub type_: Option<ServiceType>,
    /// Its annotations.
    pub annotations: Option<BTreeMap<String, String>>,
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
