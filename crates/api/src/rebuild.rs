//! EtcdMemberRebuild: a request to replace one member of a cluster.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{condition::Condition, reference::Reference};

/// Which member to rebuild. It cannot be edited.
#[derive(Clone, CustomResource, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[kube(
    group = "etcd.database.coreos.com",
    version = "v1beta2",
    kind = "EtcdMemberRebuild",
    namespaced,
    doc = "Replaces one member with a new one on a fresh volume, which joins as a learner first.",
    status = "EtcdMemberRebuildStatus",
    printcolumn(name = "Member", type_ = "string", json_path = ".spec.memberName"),
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.message"),
    printcolumn(
        name = "Age",
        type_ = "date",
        json_path = ".metadata.creationTimestamp"
    )
)]
#[serde(rename_all = "camelCase")]
pub struct EtcdMemberRebuildSpec {
    /// The EtcdCluster that the member belongs to.
    pub etcd_cluster: Reference,
    /// The member, as the cluster's `status.members` names it.
    pub member_name: String,
    /// The node that the new member starts on. Default: the scheduler's choice.
    pub node_name: Option<String>,
}

/// How far the rebuild has come.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EtcdMemberRebuildStatus {
    /// `Pending`, `Running`, then `Succeeded` or `Failed`.
    pub phase: Option<RebuildPhase>,
    /// What it is waiting for, or why it failed.
    pub message: String,
    /// The member that takes the old one's place.
    pub new_member_name: Option<String>,
    /// The generation of the spec that this describes.
    pub observed_generation: Option<i64>,
    /// `Ready`: the rebuild has succeeded.
    pub conditions: Vec<Condition>,
}

/// An EtcdMemberRebuild's `status.phase`.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[schemars(description = "")]
pub enum RebuildPhase {
    /// It waits for the cluster to be whole and idle.
    Pending,
    /// The new member is joining, or the old one is being removed.
    Running,
    /// The new member votes, and the old one is gone.
    Succeeded,
    /// It cannot be carried out, and is not tried again.
    Failed,
}

impl EtcdMemberRebuild {
    /// Whether it has succeeded or failed. Both are final.
    pub fn is_finished(&self) -> bool {
        let phase = self.status.as_ref().and_then(|status| status.phase);
        matches!(phase, Some(RebuildPhase::Succeeded | RebuildPhase::Failed))
    }
}
