//! An EtcdMemberRebuild's status.

use etcd_operator_api::{
    EtcdMemberRebuild,
    condition::{Condition, READY},
    reason::RebuildReason,
    rebuild::{EtcdMemberRebuildStatus, RebuildPhase},
};
use etcd_operator_planner::plan::RebuildProgress;
use jiff::Timestamp;

/// A status that a rebuild does not have yet. One that says `Failed` also gets a Warning Event.
#[derive(Clone, Debug)]
pub struct RebuildUpdate {
    /// The rebuild as it was read.
    pub rebuild: EtcdMemberRebuild,
    /// The status to write.
    pub status: EtcdMemberRebuildStatus,
}

impl RebuildUpdate {
    /// `None` if the rebuild's status says this already.
    pub fn of(
        rebuild: &EtcdMemberRebuild,
        progress: RebuildProgress,
        now: Timestamp,
    ) -> Option<Self> {
        let previous = rebuild.status.clone().unwrap_or_default();
        let generation = rebuild.metadata.generation;
        let has_succeeded = progress.phase == RebuildPhase::Succeeded;
        let reason = RebuildReason::from(progress.phase);
        let ready = Condition::new(READY, has_succeeded, reason, &progress.message);
        let status = EtcdMemberRebuildStatus {
            phase: Some(progress.phase),
            message: progress.message,
            new_member_name: progress.new_member,
            observed_generation: generation,
            conditions: vec![ready.succeeding(&previous.conditions, generation, now)],
        };
        if status == previous {
            return None;
        }
        let rebuild = rebuild.clone();
        Some(Self { rebuild, status })
    }

    /// Whether the rebuild has failed.
    pub fn is_failure(&self) -> bool {
        self.status.phase == Some(RebuildPhase::Failed)
    }
}

/// Fails an unfinished rebuild whose cluster does not exist.
pub fn rebuild_without_cluster(
    rebuild: &EtcdMemberRebuild,
    now: Timestamp,
) -> Option<RebuildUpdate> {
    if rebuild.is_finished() {
        return None;
    }
    let cluster = &rebuild.spec.etcd_cluster.name;
    let progress = RebuildProgress {
        phase: RebuildPhase::Failed,
        message: format!("there is no EtcdCluster {cluster} in this namespace"),
        new_member: None,
    };
    RebuildUpdate::of(rebuild, progress, now)
}
