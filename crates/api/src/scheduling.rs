//! Why no node takes a Pod, read from the scheduler's message and put into our own words.

use k8s_openapi::{
    api::core::v1::{PodAffinity, PodAffinityTerm, WeightedPodAffinityTerm},
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};

use crate::{digest, names::VOLUME_LABEL};

/// One of the scheduler's objections.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Shortage {
    /// No PersistentVolume is free, and none can be made.
    Volume,
    /// The PVC is to be bound before the Pod is scheduled, and that has not happened.
    Binding,
    /// The Pod's volume is on a node or in a zone that cannot take it.
    VolumesNode,
    /// Required anti-affinity rules the nodes out.
    FreeNode,
    /// Nodes lack the CPU, the memory or a place for one more Pod.
    Resources,
    /// Nodes do not match the selector, the affinity or the spread constraints.
    MatchingNode,
    /// Nodes are cordoned or tainted.
    OpenNode,
}

/// The scheduler's phrases, which have changed between releases. The most telling come first.
const PHRASES: [(&str, Shortage); 14] = [
    ("didn't find available persistent volumes", Shortage::Volume),
    ("did not have enough free storage", Shortage::Volume),
    (
        "unbound immediate PersistentVolumeClaims",
        Shortage::Binding,
    ),
    ("volume node affinity conflict", Shortage::VolumesNode),
    ("PersistentVolume's node affinity", Shortage::VolumesNode),
    ("anti-affinity", Shortage::FreeNode),
    ("Insufficient ", Shortage::Resources),
    ("Too many pods", Shortage::Resources),
    ("Pod's node affinity", Shortage::MatchingNode),
    ("pod affinity rules", Shortage::MatchingNode),
    ("topology spread constraints", Shortage::MatchingNode),
    ("untolerated taint", Shortage::OpenNode),
    ("were unschedulable", Shortage::OpenNode),
    ("no nodes available", Shortage::OpenNode),
];

impl Shortage {
    /// Whether the scheduler's message names this shortage, for any node.
    pub fn is_in(self, message: &str) -> bool {
        Self::all_in(message).contains(&self)
    }

    fn all_in(message: &str) -> Vec<Self> {
        let named = PHRASES
            .iter()
            .filter(|(phrase, _)| message.contains(phrase));
        let mut shortages: Vec<Self> = named.map(|(_, shortage)| *shortage).collect();
        shortages.dedup();
        shortages
    }

    /// Each cause in the scheduler's message, with its way out. A message that has none that we
    /// know stays as it is.
    pub fn explain(message: &str) -> String {
        let shortages = Self::all_in(message);
        if shortages.is_empty() {
            return message.to_owned();
        }
        let causes: Vec<_> = shortages.into_iter().map(Self::describe).collect();
        causes.join(", and ")
    }

    fn describe(self) -> &'static str {
        match self {
            Self::Volume => {
                "no PersistentVolume is free (add one, or recycle one that is Released)"
            }
            Self::Binding => {
                "its PVC gets no volume (check that the StorageClass exists, and read the PVC's \
                 Events)"
            }
            Self::VolumesNode => "its volume is tied to a node or a zone (bring that back)",
            Self::FreeNode => {
                "required anti-affinity leaves no node free (add a node, or relax it in spec.pod)"
            }
            Self::Resources => {
                "nodes lack CPU or memory (add capacity, or lower spec.pod.resources)"
            }
            Self::MatchingNode => {
                "nodes do not match (check nodeSelector, affinity and topologySpreadConstraints in \
                 spec.pod)"
            }
            Self::OpenNode => {
                "nodes are cordoned or tainted (uncordon one, or set spec.pod.tolerations)"
            }
        }
    }
}

/// Draws a Pod to the node where a backup's claim is in use, since it may attach to one node only.
pub fn beside_users_of(claim: &str) -> PodAffinity {
    let labels = [(VOLUME_LABEL.to_owned(), digest(&claim))];
    let users = LabelSelector {
        match_labels: Some(labels.into()),
        match_expressions: None,
    };
    let term = WeightedPodAffinityTerm {
        weight: 100,
        pod_affinity_term: PodAffinityTerm {
            label_selector: Some(users),
            topology_key: "kubernetes.io/hostname".into(),
            ..PodAffinityTerm::default()
        },
    };
    PodAffinity {
        preferred_during_scheduling_ignored_during_execution: Some(vec![term]),
        required_during_scheduling_ignored_during_execution: None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cause_is_named_once_with_its_way_out_and_unknown_words_are_kept() {
        let message = "0/3 nodes are available: 1 Insufficient cpu, 1 Insufficient memory, \
                       2 node(s) didn't match pod anti-affinity rules.";
        assert_eq!(
            Shortage::all_in(message),
            [Shortage::FreeNode, Shortage::Resources]
        );
        assert!(Shortage::explain(message).starts_with("required anti-affinity leaves no node"));
        assert_eq!(Shortage::explain("a plugin says no"), "a plugin says no");
    }
}
