use etcd_operator_api::{
    EtcdMemberRebuild,
    condition::{Condition, READY},
    rebuild::{EtcdMemberRebuildStatus, RebuildPhase},
};

use crate::plan::RebuildProgress;

/// The status to write, unless the object has it already.
pub fn change(
    rebuild: &EtcdMemberRebuild,
    progress: RebuildProgress,
    now: jiff::Timestamp,
) -> Option<EtcdMemberRebuildStatus> {
    let RebuildProgress {
        phase,
        message,
        new_member,
    } = progress;
    let (previous, generation) = (
        rebuild.status.clone().unwrap_or_default(),
        rebuild.metadata.generation,
    );
    let ready = Condition::new(
        READY,
        phase == RebuildPhase::Succeeded,
        format!("{phase:?}"),
        &message,
    );
    let status = EtcdMemberRebuildStatus {
        phase: Some(phase),
        message,
        new_member_name: new_member,
        observed_generation: generation,
        conditions: vec![ready.succeeding(&previous.conditions, generation, now)],
    };
    (status != previous).then_some(status)
}
