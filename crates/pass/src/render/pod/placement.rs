//! Where a member's Pod may run, and how long it stays on a node that cannot be reached.

use etcd_operator_api::{
    cluster::PodPolicy,
    names::{CLUSTER_LABEL, HISTORY_LABEL, MEMBER_LABEL},
};
use etcd_operator_planner::model::{Desired, Ledger, Member, ZONE_LABEL};
use k8s_openapi::{
    api::core::v1::{
        Affinity, NodeSelectorRequirement, NodeSelectorTerm, PodAffinityTerm, PodAntiAffinity,
        Toleration, WeightedPodAffinityTerm,
    },
    apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement},
};

use crate::render::metadata::{self, Labels};

const NODE_TOPOLOGY: &str = "kubernetes.io/hostname";

/// The user's tolerations, and those that keep the Pod on a silent node. Kubernetes would delete it
/// five minutes into a power cut, and then only the operator could bring it back.
pub fn tolerations(policy: &PodPolicy) -> Vec<Toleration> {
    let mut tolerations = policy.tolerations.clone().unwrap_or_default();
    for taint in [
        "node.kubernetes.io/not-ready",
        "node.kubernetes.io/unreachable",
    ] {
        let is_given = tolerations
            .iter()
            .any(|given| given.key.as_deref() == Some(taint));
        if !is_given {
            tolerations.push(Toleration {
                key: Some(taint.into()),
                operator: Some("Exists".into()),
                effect: Some("NoExecute".into()),
                ..Toleration::default()
            });
        }
    }
    tolerations
}

/// The user's affinity, with our anti-affinity unless it has its own.
pub fn affinity(
    desired: &Desired,
    ledger: &Ledger,
    member: &Member,
    policy: &PodPolicy,
) -> Affinity {
    let mut affinity = policy.affinity.clone().unwrap_or_default();
    if affinity.pod_anti_affinity.is_none() {
        affinity.pod_anti_affinity = Some(anti_affinity(desired, member, policy));
    }
    let nodes = nodes_chosen_for(ledger, member);
    if !nodes.is_empty() {
        pin(&mut affinity, nodes);
    }
    affinity
}

/// The nodes that a rebuild or a move names for a successor. Once that votes, it is free.
fn nodes_chosen_for<'a>(ledger: &'a Ledger, member: &'a Member) -> &'a [String] {
    if member.votes() {
        return &[];
    }
    if let Some(rebuild) = &member.rebuild {
        return rebuild.node.as_slice();
    }
    match &ledger.header.last_move {
        Some(last) if last.failure.is_none() && member.replaces.as_ref() == Some(&last.member) => {
            &last.nodes
        }
        _ => &[],
    }
}

fn anti_affinity(desired: &Desired, member: &Member, policy: &PodPolicy) -> PodAntiAffinity {
    let prefer_apart = |weight: i32, topology: &str| WeightedPodAffinityTerm {
        weight,
        pod_affinity_term: term(members_that_stay(member), topology),
    };
    let preferred = vec![
        prefer_apart(100, NODE_TOPOLOGY),
        prefer_apart(50, ZONE_LABEL),
    ];
    let mut rules = PodAntiAffinity {
        preferred_during_scheduling_ignored_during_execution: Some(preferred),
        required_during_scheduling_ignored_during_execution: None,
    };
    if policy.anti_affinity == Some(true) && policy.affinity.is_none() {
        let cluster = Labels::from([(CLUSTER_LABEL.into(), desired.name.clone())]);
        let required = vec![term(metadata::selector(cluster), NODE_TOPOLOGY)];
        rules.required_during_scheduling_ignored_during_execution = Some(required);
    }
    rules
}

/// With no free node or zone, a successor must take its predecessor's, or it ends up beside a
/// member that stays.
fn members_that_stay(member: &Member) -> LabelSelector {
    // Founders spread among themselves, whatever the old members occupy.
    let history = Labels::from([(HISTORY_LABEL.into(), member.token.clone())]);
    let mut selector = metadata::selector(history);
    if let Some(predecessor) = &member.replaces {
        selector.match_expressions = Some(vec![LabelSelectorRequirement {
            key: MEMBER_LABEL.into(),
            operator: "NotIn".into(),
            values: Some(vec![predecessor.clone()]),
        }]);
    }
    selector
}

fn term(pods: LabelSelector, topology: &str) -> PodAffinityTerm {
    PodAffinityTerm {
        label_selector: Some(pods),
        topology_key: topology.to_owned(),
        ..PodAffinityTerm::default()
    }
}

/// Through the scheduler. `nodeName` would skip the taints, and the provisioning of the volume.
fn pin(affinity: &mut Affinity, nodes: &[String]) {
    let node_affinity = affinity.node_affinity.get_or_insert_default();
    let required = node_affinity
        .required_during_scheduling_ignored_during_execution
        .get_or_insert_default();
    let terms = &mut required.node_selector_terms;
    if terms.is_empty() {
        terms.push(NodeSelectorTerm::default());
    }
    // A requirement on the name takes one value only, and a node needs to meet only one term.
    for term in std::mem::take(terms) {
        terms.extend(nodes.iter().map(|node| only_on(node, term.clone())));
    }
}

fn only_on(node: &str, mut term: NodeSelectorTerm) -> NodeSelectorTerm {
    let fields = term.match_fields.get_or_insert_default();
    fields.push(NodeSelectorRequirement {
        key: "metadata.name".into(),
        operator: "In".into(),
        values: Some(vec![node.into()]),
    });
    term
}
