//! What can go wrong with a backup's objects, in words that are fit for a resource's status.

use etcd_operator_api::location::LocationError;

use crate::position::Position;

/// Why a backup could not be written, read or chosen. A path is given as `bucket/key`.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The spec does not name a usable place in a store.
    #[error(transparent)]
    Location(#[from] LocationError),

    /// A Secret with a store's credentials or with age keys is missing or malformed.
    #[error("the Secret {secret} {problem}")]
    Credentials {
        /// The Secret's name.
        secret: String,
        /// The rest of the sentence. It never quotes the Secret's contents.
        problem: String,
    },

    /// No object has this path.
    #[error("{0} does not exist")]
    NotFound(String),

    /// The store rejected a request, and would do so again.
    #[error("the store refused {path}: {why}")]
    Refused {
        /// The object or prefix that was asked for.
        path: String,
        /// The store's own words, if it gave any.
        why: String,
    },

    /// A transient error: trying again may help.
    #[error("the store is unavailable for {path}: {why}")]
    Unavailable {
        /// The object or prefix that was asked for.
        path: String,
        /// The store's own words, or the network's error.
        why: String,
    },

    /// The snapshot has no bytes at all.
    #[error("the snapshot is empty")]
    Empty,

    /// The snapshot has this size, which is not whole pages and a checksum.
    #[error(
        "the snapshot is truncated, or is not from `etcdctl snapshot save`: its {0} bytes end in \
         no checksum. For a copy of member/snap/db, set spec.skipHashCheck, or give the plugin \
         --skip-hash-check"
    )]
    Truncated(u64),

    /// The snapshot does not match the checksum that etcd put at its end.
    #[error("the snapshot has been altered: it does not match its own checksum")]
    Altered,

    /// The snapshot at this path is sound, but does not match the checksum in its manifest.
    #[error(
        "{0} is not the snapshot that its manifest describes. If it was replaced on purpose, \
         delete the manifest"
    )]
    Replaced(String),

    /// An object is damaged, too large, or encrypted to a key that was not given.
    #[error("{path} cannot be read: {why}")]
    Unreadable {
        /// The object at fault.
        path: String,
        /// What is wrong with it, and perhaps what can be restored in spite of that.
        why: String,
    },

    /// A later release wrote this object. Unlike a damaged one, it must not be passed over or
    /// replaced.
    #[error("{path} has format {format}, from a later release: upgrade the operators")]
    LaterFormat {
        /// The manifest or log head.
        path: String,
        /// The format that it declares.
        format: u64,
    },

    /// A log has a hole before the target.
    #[error("{log} lacks a segment. It can be restored up to {end}")]
    MissingSegment {
        /// The path of the log's folder.
        log: String,
        /// The last point before the hole.
        end: Position,
    },

    /// No snapshot or log covers the target.
    #[error("the target is outside what {path} holds: {available}")]
    OutOfRange {
        /// The backup's path.
        path: String,
        /// What can be restored instead, for a person.
        available: String,
    },

    /// A path holds several lineages, and a person must choose.
    #[error(
        "{earlier} holds an earlier cluster's data, and the newest cluster may be a clone, or one \
         that was made again, empty. Set spec.lineage, or give the plugin --lineage, with one of: \
         {available}"
    )]
    Ambiguous {
        /// The path, which holds an earlier lineage beside a later one.
        earlier: String,
        /// The lineages to choose from, for a person.
        available: String,
    },

    /// The lineage that a person has named is not on the path.
    #[error("{path} holds no lineage {lineage}. It holds: {available}")]
    UnknownLineage {
        /// The backup's path.
        path: String,
        /// The ID that was asked for.
        lineage: String,
        /// The lineages that are there, for a person.
        available: String,
    },

    /// The target is a time at which the log was not following etcd, and later caught up.
    #[error(
        "the changes between {from:.0} and {to:.0} were logged late, so their times are unknown. \
         Choose a time outside that, or a revision: {revision} is the last from before"
    )]
    TimeUnknown {
        /// The changes are known to have come after this.
        from: jiff::Timestamp,
        /// When the first of them was received.
        to: jiff::Timestamp,
        /// The last revision before them.
        revision: i64,
    },

    /// The spec lacks this field, which names a Secret, and no workload identity stands in for it.
    #[error("set spec.{0}: this Pod has no cloud identity that it may use")]
    NoIdentity(&'static str),

    /// A write or a deletion was not sent, since another replica may have taken over.
    #[error("this replica may no longer write: it has lost its Lease")]
    LeaseLost,

    /// A local file, the compressor or the encryptor failed.
    #[error("cannot write the snapshot: {0}")]
    Io(#[from] std::io::Error),
}
