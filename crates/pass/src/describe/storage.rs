//! PersistentVolumes and StorageClasses, which are read only when a decision depends on them.

use etcd_operator_planner::model::{NodeState, Storage};
use k8s_openapi::api::{
    core::v1::{
        NodeSelectorRequirement, NodeSelectorTerm, PersistentVolume, PersistentVolumeClaim,
        PersistentVolumeSpec,
    },
    storage::v1::StorageClass,
};
use kube::ResourceExt;

use super::look::Look;
use crate::render::metadata::annotation;

const DEFAULT_CLASS_ANNOTATIONS: [&str; 2] = [
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
];

/// The volume of a member whose node is gone. It may have gone too, or another node may mount it.
pub struct VolumeInDoubt {
    /// The PersistentVolume's name.
    pub name: String,
    pvc: String,
    node: String,
}

impl Look {
    /// The volumes to look up, once the nodes have been.
    pub fn volumes_to_read(&self) -> Vec<VolumeInDoubt> {
        let pvcs = self.objects.pvcs.iter();
        pvcs.filter_map(|pvc| self.doubt_about(pvc)).collect()
    }

    fn doubt_about(&self, pvc: &PersistentVolumeClaim) -> Option<VolumeInDoubt> {
        let ledger = self.seen.ledger.as_ref()?;
        let pvc_name = pvc.name_any();
        let node = ledger
            .users_of(&pvc_name)
            .filter_map(|user| ledger.member(user)?.node.as_ref())
            .find(|node| self.seen.node(node) == NodeState::Gone)?;
        Some(VolumeInDoubt {
            name: pvc.spec.as_ref()?.volume_name.clone()?,
            pvc: pvc_name.clone(),
            node: node.clone(),
        })
    }

    /// Adds a volume that was looked up. `None` means that it does not exist.
    pub fn add_volume(&mut self, doubt: &VolumeInDoubt, volume: Option<&PersistentVolume>) {
        let spec = volume.and_then(|volume| volume.spec.as_ref());
        if let Some(pvc) = self.seen.claims.get_mut(&doubt.pvc) {
            pvc.is_local = spec.is_none_or(|spec| is_tied_to(spec, &doubt.node));
        }
    }

    /// Whether the default storage has yet to be chosen, or a PVC is smaller than it should be.
    pub fn needs_storage_classes(&self) -> bool {
        let ledger = self.seen.ledger.as_ref();
        let pinned = ledger.and_then(|ledger| ledger.header.default_storage.as_ref());
        match self.seen.desired.storage.as_ref().or(pinned) {
            None => true,
            Some(Storage::Ephemeral) => false,
            Some(Storage::Claim { bytes, .. }) => self
                .seen
                .claims
                .values()
                .any(|pvc| pvc.requested_bytes < *bytes),
        }
    }

    /// Adds all the StorageClasses that there are.
    pub fn add_storage_classes(&mut self, classes: &[StorageClass]) {
        for class in classes {
            let says_default = |key: &&str| annotation(&class.metadata, key) == Some("true");
            self.seen.has_default_class |= DEFAULT_CLASS_ANNOTATIONS.iter().any(says_default);
            for pvc in self.seen.claims.values_mut() {
                if pvc.class == class.metadata.name {
                    pvc.expandable = class.allow_volume_expansion == Some(true);
                }
            }
        }
    }
}

fn is_tied_to(volume: &PersistentVolumeSpec, node: &str) -> bool {
    if volume.local.is_some() || volume.host_path.is_some() {
        return true;
    }
    let required = volume
        .node_affinity
        .iter()
        .flat_map(|affinity| &affinity.required);
    let terms: Vec<_> = required
        .flat_map(|selector| &selector.node_selector_terms)
        .collect();
    // A node needs to meet only one of the terms.
    !terms.is_empty() && terms.iter().all(|term| allows_only(term, node))
}

/// Local CSI drivers each have a topology key of their own, with the node's name as its value. A
/// replicated volume lists several nodes.
fn allows_only(term: &NodeSelectorTerm, node: &str) -> bool {
    let mut rules = term
        .match_expressions
        .iter()
        .chain(&term.match_fields)
        .flatten();
    rules.any(|rule| match rule.values.as_deref() {
        Some([only]) if rule.operator == "In" => only == node || is_host_name_of(rule, only, node),
        _ => false,
    })
}

/// A node's host name may be the first label of its name.
fn is_host_name_of(rule: &NodeSelectorRequirement, host: &str, node: &str) -> bool {
    rule.key == "kubernetes.io/hostname" && node.split('.').next() == Some(host)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn is_local(hosts_by_term: Value) -> bool {
        let term = |hosts: &Value| {
            let rule = json!({"key": "kubernetes.io/hostname", "operator": "In", "values": hosts});
            json!({"matchExpressions": [rule]})
        };
        let terms: Vec<_> = hosts_by_term.as_array().unwrap().iter().map(term).collect();
        let volume = json!({"nodeAffinity": {"required": {"nodeSelectorTerms": terms}}});
        is_tied_to(&serde_json::from_value(volume).unwrap(), "a.internal")
    }

    #[test]
    fn a_volume_that_another_node_can_mount_is_not_local() {
        assert!(is_local(json!([["a.internal"]])));
        assert!(is_local(json!([["a"]])));
        assert!(!is_local(json!([["a", "b"]])));
        assert!(!is_local(json!([["a"], ["b"]])));
        assert!(!is_local(json!([])));
    }
}
