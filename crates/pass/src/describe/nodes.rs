//! Nodes. Those of members that do not serve are read live, since they are evidence of a loss.

use std::collections::BTreeSet;

use etcd_operator_planner::model::{NodeFacts, NodeState, Probe};
use k8s_openapi::api::core::v1::Node;

use super::look::Look;

const OUT_OF_SERVICE_TAINT: &str = "node.kubernetes.io/out-of-service";

impl Look {
    /// The nodes of the members that should serve and do not, and those that a rebuild names.
    pub fn nodes_to_read(&self) -> BTreeSet<String> {
        let seen = &self.seen;
        let mut nodes = BTreeSet::new();
        for member in seen.ledger.iter().flat_map(|ledger| &ledger.members) {
            let pod = seen.pods.get(&member.name);
            let serves = seen.probes.get(&member.name).is_some_and(Probe::serves);
            let hibernates = seen.desired.size == 0 && pod.is_none();
            if member.is_out() || serves || hibernates {
                continue;
            }
            let scheduled_to = pod.and_then(|pod| pod.node.as_ref());
            nodes.extend(scheduled_to.or(member.node.as_ref()).cloned());
        }
        nodes.extend(
            seen.rebuilds
                .iter()
                .filter_map(|rebuild| rebuild.node.clone()),
        );
        nodes
    }

    /// Adds a node that was looked up. `None` means that it does not exist.
    pub fn add_node(&mut self, name: String, node: Option<&Node>) {
        let state = node.map_or(NodeState::Gone, state_of);
        self.seen.nodes.insert(name, state);
    }
}

/// What placing members needs to know of a node.
pub fn node_facts(node: &Node) -> NodeFacts {
    let taints = node.spec.as_ref().and_then(|spec| spec.taints.clone());
    NodeFacts {
        state: state_of(node),
        labels: node.metadata.labels.clone().unwrap_or_default(),
        taints: taints.unwrap_or_default(),
    }
}

fn state_of(node: &Node) -> NodeState {
    let spec = node.spec.as_ref();
    let mut conditions = node
        .status
        .iter()
        .flat_map(|status| status.conditions.iter().flatten());
    let is_ready =
        conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True");
    // A node that still reports in is not off, whatever its taints say.
    if is_ready {
        let is_cordoned = spec.is_some_and(|spec| spec.unschedulable == Some(true));
        return if is_cordoned {
            NodeState::Cordoned
        } else {
            NodeState::Ready
        };
    }
    let mut taints = spec
        .into_iter()
        .flat_map(|spec| spec.taints.iter().flatten());
    if taints.any(|taint| taint.key == OUT_OF_SERVICE_TAINT) {
        NodeState::Gone
    } else {
        NodeState::Unreachable
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn state(ready: &str, spec: Value) -> NodeState {
        let status = json!({"conditions": [{"type": "Ready", "status": ready}]});
        state_of(&serde_json::from_value(json!({"spec": spec, "status": status})).unwrap())
    }

    #[test]
    fn a_node_is_gone_only_if_it_is_both_silent_and_out_of_service() {
        let tainted = || json!({"taints": [{"key": OUT_OF_SERVICE_TAINT, "effect": "NoExecute"}]});
        assert_eq!(state("Unknown", tainted()), NodeState::Gone);
        assert_eq!(state("True", tainted()), NodeState::Ready);
        assert_eq!(state("Unknown", json!({})), NodeState::Unreachable);
        assert_eq!(
            state("True", json!({"unschedulable": true})),
            NodeState::Cordoned
        );
    }
}
