//! Why a database file cannot be read or written, in words for its user.

/// What has gone wrong.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The disk has failed, or is full.
    #[error(transparent)]
    Io(#[from] std::io::Error),

    /// The file does not start as a database does.
    #[error("it is no etcd database. Give a file from `etcdctl snapshot save`")]
    NotADatabase,

    /// The file does not end with a checksum.
    #[error("it ends in no checksum, so it is truncated, or is not from `etcdctl snapshot save`")]
    NoChecksum,

    /// Its pages or records contradict each other, or its checksum.
    #[error("the database is damaged: {0}. Use another snapshot")]
    Damaged(String),

    /// A later etcd may have changed what the records mean.
    #[error(
        "the database has the storage version {0:?}, and this release reads those up to 3.7. Use \
         a later release"
    )]
    UnknownStorageVersion(String),

    /// The file no longer holds the revision, or does not hold it yet.
    #[error("the snapshot holds the revisions {oldest} to {newest}, and not {wanted}")]
    OutOfRange {
        /// What was asked for.
        wanted: i64,
        /// The revision at which it was compacted.
        oldest: i64,
        /// The snapshot's own.
        newest: i64,
    },

    /// The log does not continue this snapshot.
    #[error("the log does not fit its snapshot: {0}. Restore the snapshot's own revision")]
    LogDoesNotFit(String),
}

impl Error {
    pub(crate) fn damaged(what: impl ToString) -> Self {
        Self::Damaged(what.to_string())
    }
}
