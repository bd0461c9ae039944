//! The reasons of an EtcdKeyRestore's condition and Events.

use crate::words::words;

words! {
    /// The reason of an EtcdKeyRestore's `Ready` condition, and of its Events. From `InvalidSpec`
    /// on, the restore has failed, and the Event is a Warning. Keys that it had written by then
    /// stay.
    pub enum KeyRestoreReason {
        // The order matters: `is_failure` compares by it.

        /// The restore waits for the EtcdCluster or the EtcdBackup, or is noting the cluster's
        /// revision. The message says which.
        Pending,
        /// A Pod is reading the backup, or writing the keys. The message says how far it is.
        Running,
        /// Every key is restored or skipped. `status.keys` has the numbers.
        Restored,
        /// This was a dry run, so nothing has changed. `status.keys` says what would.
        DryRunPassed,
        /// A field is wrong, or the install does not allow the store's endpoint. Fix what the
        /// message names.
        InvalidSpec,
        /// This restore was asked for before, and this object is a copy, as from Velero or GitOps.
        /// Delete it at its source. To run it again, change `spec.attempt`.
        AlreadyEnded,
        /// The path holds several lineages. Choose one from the message, and set `spec.lineage`.
        Ambiguous,
        /// An object is missing or damaged, a key is wrong, or the target is not in the backup. The
        /// message says which. Edit the restore, which runs it again.
        BackupUnusable,
        /// The keys would fill the database. Raise the cluster's `spec.etcd.quotaBackendBytes`,
        /// and then change `spec.attempt`.
        QuotaTooSmall,
        /// Some values are larger than the cluster's `max-request-bytes`, and all the others are
        /// restored. Raise that, and then change `spec.attempt`.
        KeysTooLarge,
        /// The cluster was compacted, restored or replaced while the restore was interrupted, so it
        /// cannot tell what clients have written since it began. Change `spec.attempt` to go on
        /// from the present.
        HistoryLost,
        /// The Pod ran out of memory or disk. Give it more with `spec.pod.resources`.
        OutOfResources,
    }
}

impl KeyRestoreReason {
    /// Whether it goes with the phase `Failed`.
    pub fn is_failure(self) -> bool {
        self >= Self::InvalidSpec
    }
}
