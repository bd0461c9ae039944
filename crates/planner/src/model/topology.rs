//! The nodes of the Kubernetes cluster, as far as placing members depends on them.

use std::{collections::BTreeMap, sync::Arc};

use etcd_operator_api::cluster::PodPolicy;
use k8s_openapi::api::core::v1::{NodeSelectorRequirement, NodeSelectorTerm, Taint, Toleration};
use serde::{Deserialize, Serialize};

use super::objects::NodeState;

/// The label that names a node's zone.
pub const ZONE_LABEL: &str = "topology.kubernetes.io/zone";

/// Every node, by name. It comes from a cache, so it only guides placement, and is never evidence
/// that a member is lost.
pub type Topology = BTreeMap<String, Arc<NodeFacts>>;

/// One node.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeFacts {
    /// Whether it reports, and takes Pods.
    pub state: NodeState,
    /// Its labels.
    pub labels: BTreeMap<String, String>,
    /// Its taints.
    pub taints: Vec<Taint>,
}

/// The move of one voter to a better place. It stays in the ledger after a failure, so that the
/// same move is not tried again.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Move {
    /// The voter that gets a successor.
    pub member: String,
    /// The successor must run on one of these.
    pub nodes: Vec<String>,
    /// The generation of the spec when it began.
    pub generation: i64,
    /// Why it was given up.
    pub failure: Option<String>,
}

impl NodeFacts {
    /// Its zone, if it names one.
    pub fn zone(&self) -> Option<&str> {
        self.labels.get(ZONE_LABEL).map(String::as_str)
    }

    /// Whether the spec allows a member here. The scheduler has the last word, since it also knows
    /// of resources, volumes and other Pods.
    pub fn admits(&self, policy: &PodPolicy) -> bool {
        let mut selector = policy.node_selector.iter().flatten();
        self.state == NodeState::Ready
            && selector.all(|(key, value)| self.labels.get(key) == Some(value))
            && required_terms(policy).is_none_or(|terms| terms.iter().any(|term| self.meets(term)))
            && self.taints.iter().all(|taint| is_tolerated(taint, policy))
    }

    fn meets(&self, term: &NodeSelectorTerm) -> bool {
        let mut requirements = term.match_expressions.iter().flatten();
        requirements.all(|requirement| self.fulfils(requirement))
    }

    fn fulfils(&self, requirement: &NodeSelectorRequirement) -> bool {
        let label = self.labels.get(&requirement.key);
        let mut values = requirement.values.iter().flatten();
        let is_listed = values.any(|value| Some(value) == label);
        match requirement.operator.as_str() {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "DoesNotExist" => label.is_none(),
            _ => label.is_some(),
        }
    }
}

fn required_terms(policy: &PodPolicy) -> Option<&[NodeSelectorTerm]> {
    let affinity = policy.affinity.as_ref()?.node_affinity.as_ref()?;
    let required = &affinity.required_during_scheduling_ignored_during_execution;
    Some(&required.as_ref()?.node_selector_terms)
}

fn is_tolerated(taint: &Taint, policy: &PodPolicy) -> bool {
    let mut tolerations = policy.tolerations.iter().flatten();
    taint.effect == "PreferNoSchedule" || tolerations.any(|given| tolerates(given, taint))
}

fn tolerates(toleration: &Toleration, taint: &Taint) -> bool {
    let text = |field: &Option<String>| field.clone().unwrap_or_default();
    let key = text(&toleration.key);
    let effect = text(&toleration.effect);
    let has_value = toleration.operator.as_deref() == Some("Exists")
        || text(&toleration.value) == text(&taint.value);
    (key.is_empty() || key == taint.key)
        && (effect.is_empty() || effect == taint.effect)
        && has_value
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn admits(policy: Value) -> bool {
        let taint = json!({"key": "dedicated", "value": "etcd", "effect": "NoSchedule"});
        let node = NodeFacts {
            state: NodeState::Ready,
            labels: [("disk".into(), "ssd".into())].into(),
            taints: vec![serde_json::from_value(taint).unwrap()],
        };
        node.admits(&serde_json::from_value(policy).unwrap())
    }

    #[test]
    fn a_node_admits_a_member_that_selects_it_and_tolerates_its_taints() {
        let tolerations = json!([{"key": "dedicated", "value": "etcd"}]);
        assert!(!admits(json!({})));
        assert!(!admits(json!({"tolerations": [{"key": "dedicated"}]})));
        assert!(admits(json!({"tolerations": [{"operator": "Exists"}]})));
        assert!(admits(
            json!({"tolerations": tolerations, "nodeSelector": {"disk": "ssd"}})
        ));
        assert!(!admits(
            json!({"tolerations": tolerations, "nodeSelector": {"disk": "hdd"}})
        ));

        for (operator, is_admitted) in [("In", true), ("NotIn", false), ("DoesNotExist", false)] {
            let requirement = json!({"key": "disk", "operator": operator, "values": ["ssd"]});
            let required = json!({"nodeSelectorTerms": [{"matchExpressions": [requirement]}]});
            let affinity = json!({"requiredDuringSchedulingIgnoredDuringExecution": required});
            let policy =
                json!({"tolerations": tolerations, "affinity": {"nodeAffinity": affinity}});
            assert_eq!(admits(policy), is_admitted, "{operator}");
        }
    }
}
