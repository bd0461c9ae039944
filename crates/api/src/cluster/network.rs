use std::collections::BTreeMap;

use k8s_openapi::api::networking::v1::NetworkPolicyPeer;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct ServicePolicy {
    /// `ClusterIP` (the default), `NodePort` or `LoadBalancer`.
    #[serde(rename = "type")]
    pub type_: Option<ServiceType>,
    /// Its annotations.
    pub annotations: Option<BTreeMap<String, String>>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub enum ServiceType {
    #[default]
    ClusterIP,
    NodePort,
    LoadBalancer,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct NetworkRules {
    /// Who may reach the client port, written as in a NetworkPolicy's `from`. Default: nobody.
    pub clients: Option<Vec<NetworkPolicyPeer>>,
    /// Who may reach the metrics port. Default: nobody.
    pub scrapers: Option<Vec<NetworkPolicyPeer>>,
}
