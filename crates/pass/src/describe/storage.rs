//! PersistentVolumes and StorageClasses, which are read only when a decision depends on them.

use etcd_operator_planner::model::{NodeState, Storage};
use k8s_openapi::api::{
    core::v1::{PersistentVolume, PersistentVolumeClaim, PersistentVolumeSpec},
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
    member: String,
    node: String,
}

impl Look {
    /// The volumes to look up, once the nodes have been.
    pub fn volumes_to_read(&self) -> Vec<VolumeInDoubt> {
        let pvcs = self.objects.pvcs.iter();
        pvcs.filter_map(|pvc| self.doubt_about(pvc)).collect()
    }

    fn doubt_about(&self, pvc: &PersistentVolumeClaim) -> Option<VolumeInDoubt> {
        let member = self.seen.ledger.as_ref()?.member(&pvc.name_any())?;
        let node = member.node.as_ref()?;
        if self.seen.nodes.get(node) != Some(&NodeState::Gone) {
            return None;
        }
        Some(VolumeInDoubt {
            name: pvc.spec.as_ref()?.volume_name.clone()?,
            member: member.name.clone(),
            node: node.clone(),
        })
    }

    /// Adds a volume that was looked up. `None` means that it does not exist.
    pub fn add_volume(&mut self, doubt: &VolumeInDoubt, volume: Option<&PersistentVolume>) {
        let spec = volume.and_then(|volume| volume.spec.as_ref());
        if let Some(pvc) = self.seen.claims.get_mut(&doubt.member) {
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
    let terms = required.flat_map(|selector| &selector.node_selector_terms);
    let mut rules = terms.flat_map(|term| {
        term.match_expressions
            .iter()
            .chain(&term.match_fields)
            .flatten()
    });
    // Local CSI drivers each have a topology key of their own, with the node's name as its value.
    rules.any(|rule| {
        rule.key == "kubernetes.io/hostname"
            || rule
                .values
                .as_deref()
                .is_some_and(|values| values == [node])
    })
}
