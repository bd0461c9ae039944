//! Recognises in a status the refusals that a backup is right to make.
//!
//! Each has the reason `AttemptFailed`, like any outage, so only the message tells it apart.

use etcd_operator_api::backup::EtcdBackupStatus;

fn failure_mentions(status: &EtcdBackupStatus, words: &str) -> bool {
    let failure = status.reason.as_deref();
    failure.is_some_and(|failure| failure.contains(words))
}

/// Another EtcdBackup writes the same lineage to the path.
pub fn gives_way_to_rival(status: &EtcdBackupStatus) -> bool {
    failure_mentions(status, "another EtcdBackup")
}

/// A single snapshot's key holds what is, or may be, another cluster's data.
pub fn spares_another_cluster(status: &EtcdBackupStatus) -> bool {
    failure_mentions(status, "another etcd cluster")
}

/// The failure says which lineage is in the way, so that a person can delete it.
pub fn names_a_lineage(status: &EtcdBackupStatus) -> bool {
    failure_mentions(status, "the lineage")
}
