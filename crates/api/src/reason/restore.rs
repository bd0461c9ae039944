//! The reasons of an EtcdRestore's condition and Events.

use crate::words::words;

words! {
    /// The reason of an EtcdRestore's `Ready` condition, and of its Events. From `InvalidSpec` on,
    /// the restore has failed: the Event is a Warning, `status.reason` starts with the reason, and
    /// the cluster keeps the data that it had.
    pub enum RestoreReason {
        // The order matters: `is_failure` compares by it.

        /// The restore waits for the EtcdCluster, the EtcdBackup or the cluster operator. The
        /// message says which.
        Pending,
        /// A Pod is downloading the backup, and checking that it opens. The cluster is untouched.
        /// If this lasts, the message says what holds the Pod up.
        Staging,
        /// The backup is proven, and the cluster operator is starting new members from it. If this
        /// lasts, read the EtcdCluster's status.
        Restoring,
        /// The cluster serves the restored data. The message has the backup's revision.
        Served,
        /// The backup opens. This was a dry run, so nothing has changed.
        DryRunPassed,
        /// A field is wrong, or the install does not allow the store's endpoint. Fix what the
        /// message names.
        InvalidSpec,
        /// The restore would replace the data of a cluster whose name differs from its own. If you
        /// mean that, set `spec.overwrite` to true.
        OverwriteNotSet,
        /// The cluster has applied this restore before, and this object is a copy, as from Velero
        /// or GitOps. Delete it at its source. To run it again, change `spec.attempt`.
        AlreadyApplied,
        /// This restore was asked for before and has ended, and clients may have written since. If
        /// a tool brought it back, delete it at its source. To run it now, change `spec.attempt`.
        AlreadyEnded,
        /// The path holds several lineages, and the restore cannot tell which you mean. Choose one
        /// from the message, and set `spec.lineage`.
        Ambiguous,
        /// An object is missing or damaged, a key is wrong, or the target or lineage is not on the
        /// path. The message says which. Edit the restore, which runs it again.
        BackupUnusable,
        /// The backup has etcd's authentication on, which would lock the operator out. Set
        /// `spec.auth` on the EtcdCluster, and then change the restore's `spec.attempt`.
        AuthNotDeclared,
        /// The backup opens, but new members could not be started from it. Fix what the message
        /// names, and then change `spec.attempt`.
        FoundingFailed,
        /// A drill could not start before its next slot, or did not end in time, which says nothing
        /// about the data. Mend what the message says that it waited for, or raise the EtcdBackup's
        /// `spec.drill.timeout`.
        TimedOut,
        /// The staging Pod ran out of memory or disk, which says nothing about the backup. Give it
        /// more with `spec.pod.resources`, or a larger node with `spec.pod.nodeSelector`.
        OutOfResources,
    }
}

impl RestoreReason {
    /// Whether it goes with the phase `Failed`.
    pub fn is_failure(self) -> bool {
        self >= Self::InvalidSpec
    }
}
