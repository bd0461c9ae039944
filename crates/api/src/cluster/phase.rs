//! The values of an EtcdCluster's `status.phase` and `status.survives`, and of its members' `role`.

use crate::words::words;

words! {
    /// An EtcdCluster's `status.phase`, which sums up its conditions. None is final, and
    /// `status.reason` says more.
    pub enum ClusterPhase {
        /// The cluster has not been founded yet.
        Creating,
        /// A quorum serves, every voter is healthy, and nothing is stuck. A change may be under
        /// way.
        Running,
        /// A quorum serves, but a voter is unhealthy or something is stuck. Read `status.reason`.
        Degraded,
        /// No quorum answers the operator. Read `status.reason`.
        Unavailable,
        /// The cluster is being founded from a backup, or from the survivor of a lost quorum.
        Restoring,
        /// `spec.size` is 0, and the members are stopped.
        Hibernated,
        /// The cluster cannot be founded from this spec. Fix the field that the `Ready` condition's
        /// message names.
        Invalid,
    }
}

words! {
    /// A member's `role` in an EtcdCluster's `status.members.details`.
    pub enum MemberRole {
        /// It counts towards the quorum.
        Voter,
        /// It is copying the data, and does not vote until it has caught up.
        Learner,
        /// It is new, and is neither a learner nor a voter yet.
        Joining,
        /// It is being removed from the cluster.
        Leaving,
    }
}

words! {
    /// An EtcdCluster's `status.survives`: the largest loss that its quorum would outlast. It is
    /// worked out from where the healthy voters run, and is absent while no quorum answers.
    pub enum Survives {
        /// The loss of one node would end the quorum. The cluster has fewer than three voters, or
        /// one is down, or too many share a node.
        Nothing,
        /// The quorum would outlast the loss of any one node.
        Node,
        /// The quorum would outlast the loss of any one zone.
        Zone,
    }
}
