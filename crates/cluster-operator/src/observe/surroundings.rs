//! What lies around a cluster: the requests made of it, and the nodes and storage classes that it runs on.

use std::collections::BTreeSet;

use etcd_operator_api::{
    EtcdBackup, EtcdCluster, EtcdMemberRebuild, EtcdRestore,
    cluster::{AppliedRestore, KnownRestore},
};
use etcd_operator_runtime::{
    cache::{Freshness, is_object_name},
    queue::Key,
};
use k8s_openapi::api::{
    core::v1::{Node, PersistentVolume, PersistentVolumeSpec},
    storage::v1::StorageClass,
};
use kube::{Api, ResourceExt};

use super::{Objects, Observer, readable};
use crate::model::{NodeState, Observation, Probe, RebuildRequest, RestoreRequest, Storage};

const OUT_OF_SERVICE_TAINT: &str = "node.kubernetes.io/out-of-service";
const DEFAULT_CLASS_ANNOTATIONS: [&str; 2] = [
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
];

impl Observer {
    /// Returns the unfinished rebuilds.
    pub(super) async fn read_requests(
        &self,
        key: &Key,
        cluster: &EtcdCluster,
        freshness: Freshness,
        seen: &mut Observation,
    ) -> kube::Result<Vec<EtcdMemberRebuild>> {
        // Most clusters have no open request, and for them a list of the whole namespace is not worth its cost.
        let mut restores: Vec<EtcdRestore> =
            readable(&self.restores, key, Freshness::Cached).await?;
        if freshness == Freshness::Live
            && (seen.is_originals() || restores.iter().any(|it| it.staged().is_some()))
        {
            restores = readable(&self.restores, key, freshness).await?;
        }
        let mut rebuilds: Vec<EtcdMemberRebuild> =
            readable(&self.rebuilds, key, Freshness::Cached).await?;
        if freshness == Freshness::Live && rebuilds.iter().any(|rebuild| !rebuild.is_finished()) {
            rebuilds = readable(&self.rebuilds, key, freshness).await?;
        }
        let backups: Vec<EtcdBackup> = readable(&self.backups, key, Freshness::Cached).await?;

        let spent = restores
            .iter()
            .filter(|restore| restore.was_finished_by_original());
        seen.spent_restores = spent.filter_map(|restore| as_applied(restore, 0)).collect();
        let founded = seen
            .ledger
            .as_ref()
            .is_some_and(|ledger| ledger.header.history.is_some());
        restores.retain(|restore| restore.may_replace(cluster, founded));
        restores.sort_by_key(ResourceExt::creation_timestamp);
        seen.asked_restores = restores.iter().filter_map(as_known).collect();
        seen.restores = restores.iter().filter_map(restore_request).collect();
        rebuilds.retain(|rebuild| !rebuild.is_finished());
        rebuilds.sort_by_key(ResourceExt::creation_timestamp);
        seen.rebuilds = rebuilds.iter().map(rebuild_request).collect();
        seen.members_being_backed_up = backups
            .iter()
            .filter_map(EtcdBackup::member_in_use)
            .map(str::to_owned)
            .collect();
        Ok(rebuilds)
    }

    pub(super) async fn read_nodes(&self, seen: &mut Observation) -> kube::Result<()> {
        let members = seen
            .ledger
            .iter()
            .flat_map(|ledger| &ledger.members)
            .filter(|member| !member.is_out());
        let silent =
            members.filter(|member| !seen.probes.get(&member.name).is_some_and(Probe::serves));
        let in_doubt =
            silent.filter(|member| seen.desired.size > 0 || seen.pods.contains_key(&member.name));
        let theirs = in_doubt.filter_map(|it| {
            seen.pods
                .get(&it.name)
                .and_then(|pod| pod.node.clone())
                .or(it.node.clone())
        });
        let names: BTreeSet<_> = theirs
            .chain(
                seen.rebuilds
                    .iter()
                    .filter_map(|rebuild| rebuild.node.clone()),
            )
            .collect();
        let nodes = Api::<Node>::all(self.client.clone());
        for name in names {
            let node = if is_object_name(&name) {
                nodes.get_opt(&name).await?
            } else {
                None
            };
            seen.nodes
                .insert(name, node.as_ref().map_or(NodeState::Gone, node_state));
        }
        Ok(())
    }

    /// Tells the volumes that have gone with their nodes from those that another node can mount.
    pub(super) async fn read_volumes(
        &self,
        objects: &Objects,
        seen: &mut Observation,
    ) -> kube::Result<()> {
        for claim in &objects.claims {
            let name = claim.name_any();
            let node = seen
                .ledger
                .as_ref()
                .and_then(|ledger| ledger.member(&name)?.node.clone());
            let Some(node) = node.filter(|node| seen.nodes.get(node) == Some(&NodeState::Gone))
            else {
                continue;
            };
            let Some(volume) = claim
                .spec
                .as_ref()
                .and_then(|spec| spec.volume_name.as_ref())
            else {
                continue;
            };
            let volume = Api::<PersistentVolume>::all(self.client.clone())
                .get_opt(volume)
                .await?;
            let is_local = volume
                .and_then(|volume| volume.spec)
                .is_none_or(|spec| is_tied_to(&spec, &node));
            seen.claims
                .entry(name)
                .and_modify(|claim| claim.is_local = is_local);
        }
        Ok(())
    }

    pub(super) async fn read_storage_classes(&self, seen: &mut Observation) -> kube::Result<()> {
        let pinned = seen
            .ledger
            .as_ref()
            .and_then(|ledger| ledger.header.default_storage.as_ref());
        let wanted = seen.desired.storage.as_ref().or(pinned);
        let bytes = if let Some(Storage::Claim { bytes, .. }) = wanted {
            *bytes
        } else {
            0
        };
        if wanted.is_some()
            && seen
                .claims
                .values()
                .all(|claim| claim.requested_bytes >= bytes)
        {
            return Ok(());
        }
        for class in Api::<StorageClass>::all(self.client.clone())
            .list(&Default::default())
            .await?
        {
            let says = |annotation: &&str| {
                class
                    .annotations()
                    .get(*annotation)
                    .is_some_and(|value| value == "true")
            };
            seen.has_default_class |= DEFAULT_CLASS_ANNOTATIONS.iter().any(says);
            for claim in seen
                .claims
                .values_mut()
                .filter(|claim| claim.class == class.metadata.name)
            {
                claim.expandable = class.allow_volume_expansion == Some(true);
            }
        }
        Ok(())
    }
}

/// Local CSI drivers each have a topology key of their own, with the node's name as its value.
fn is_tied_to(volume: &PersistentVolumeSpec, node: &str) -> bool {
    let terms = volume
        .node_affinity
        .iter()
        .flat_map(|it| &it.required)
        .flat_map(|it| &it.node_selector_terms);
    let mut rules = terms.flat_map(|term| {
        term.match_expressions
            .iter()
            .chain(&term.match_fields)
            .flatten()
    });
    volume.local.is_some()
        || volume.host_path.is_some()
        || rules.any(|rule| {
            rule.key == "kubernetes.io/hostname"
                || rule.values.as_deref().is_some_and(|it| it == [node])
        })
}

fn restore_request(restore: &EtcdRestore) -> Option<RestoreRequest> {
    let staged = restore.staged()?.clone();
    Some(RestoreRequest {
        restore: as_applied(restore, staged.revision)?,
        staged,
    })
}

fn as_applied(restore: &EtcdRestore, revision: i64) -> Option<AppliedRestore> {
    Some(AppliedRestore {
        name: restore.name_any(),
        uid: restore.uid()?,
        fingerprint: restore.fingerprint(),
        revision,
    })
}

fn as_known(restore: &EtcdRestore) -> Option<KnownRestore> {
    if restore.is_dry_run() {
        return None;
    }
    let failed_generation = if restore.has_failed() {
        restore.metadata.generation
    } else {
        None
    };
    Some(KnownRestore {
        fingerprint: restore.fingerprint(),
        uid: restore.uid()?,
        failed_generation,
    })
}

fn rebuild_request(rebuild: &EtcdMemberRebuild) -> RebuildRequest {
    let node = rebuild
        .spec
        .node_name
        .clone()
        .filter(|node| !node.is_empty());
    RebuildRequest {
        uid: rebuild.uid().unwrap_or_default(),
        member: rebuild.spec.member_name.clone(),
        node,
    }
}

fn node_state(node: &Node) -> NodeState {
    let mut taints = node
        .spec
        .iter()
        .flat_map(|spec| spec.taints.iter().flatten());
    let mut conditions = node
        .status
        .iter()
        .flat_map(|status| status.conditions.iter().flatten());
    match conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True") {
        // A node that still reports in is not off, whatever its taints say.
        false if taints.any(|taint| taint.key == OUT_OF_SERVICE_TAINT) => NodeState::Gone,
        false => NodeState::Unreachable,
        true if node
            .spec
            .as_ref()
            .is_some_and(|spec| spec.unschedulable == Some(true)) =>
        {
            NodeState::Cordoned
        }
        true => NodeState::Ready,
    }
}
