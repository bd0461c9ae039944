//! Why a question has no answer.

/// What has gone wrong, in words for the user.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The backup cannot be chosen or downloaded.
    #[error(transparent)]
    Store(#[from] etcd_operator_store::Error),

    /// The snapshot or its log cannot be read.
    #[error(transparent)]
    Database(#[from] etcd_operator_database::Error),

    /// The disk has failed, or whoever asked has gone.
    #[error(transparent)]
    Io(#[from] std::io::Error),

    /// The single snapshot at this path is no longer the one that its EtcdBackup reports.
    #[error(
        "{0} has been overwritten since the EtcdBackup stored it. To restore what it holds now, \
         give its location"
    )]
    Overwritten(String),

    /// A time was asked of something that has none.
    #[error("a snapshot holds no times, which only a continuous backup has. Give a revision")]
    NoTimes,

    /// The snapshot is not of the revision that its name and manifest say.
    #[error("the backup opens at revision {0}, and not at the target")]
    MissesTarget(i64),
}
