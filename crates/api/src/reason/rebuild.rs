//! The reasons of an EtcdMemberRebuild's condition and Event.

use crate::{rebuild::RebuildPhase, words::words};

words! {
    /// The reason of an EtcdMemberRebuild's `Ready` condition, which is the same as its
    /// `status.phase`. `Failed` is also the reason of a Warning Event.
    pub enum RebuildReason {
        /// The rebuild waits for the cluster to be whole and idle. Read the EtcdCluster's status.
        Pending,
        /// The new member is joining, or the old one is being removed. `status.message` says what
        /// it waits for.
        Running,
        /// The member in `status.newMemberName` has replaced the old one.
        Succeeded,
        /// The cluster or the member does not exist, the node cannot be used, or the new member
        /// cannot be scheduled. Fix what the message names, and create another EtcdMemberRebuild.
        Failed,
    }
}

impl From<RebuildPhase> for RebuildReason {
    fn from(phase: RebuildPhase) -> Self {
        match phase {
            RebuildPhase::Pending => Self::Pending,
            RebuildPhase::Running => Self::Running,
            RebuildPhase::Succeeded => Self::Succeeded,
            RebuildPhase::Failed => Self::Failed,
        }
    }
}
