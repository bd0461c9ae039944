use etcd_operator_api::location::LocationError;

use crate::Position;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Location(#[from] LocationError),
    #[error("the Secret {secret} {problem}")]
    Credentials { secret: String, problem: String },
    #[error("{0} does not exist")]
    NotFound(String),
    #[error("the store refused {path}: {why}")]
    Refused { path: String, why: String },
    /// Trying again may help.
    #[error("the store is unavailable for {path}: {why}")]
    Unavailable { path: String, why: String },
    #[error("the snapshot is empty")]
    Empty,
    #[error(
        "the snapshot is truncated, or is not from `etcdctl snapshot save`: its {0} bytes end in no checksum"
    )]
    Truncated(u64),
    #[error("the snapshot has been altered: it does not match its own checksum")]
    Altered,
    #[error(
        "{0} is not the snapshot that its manifest describes. If it was replaced on purpose, delete the manifest"
    )]
    Replaced(String),
    #[error("{path} cannot be read: {why}")]
    Unreadable { path: String, why: String },
    /// Unlike a damaged one, it must not be passed over or replaced.
    #[error("{path} has format {format}, from a later release: upgrade the operators")]
    LaterFormat { path: String, format: u64 },
    #[error("{log} lacks a segment. It can be restored up to {end}")]
    MissingSegment { log: String, end: Position },
    #[error("the target is outside what {path} holds: {available}")]
    OutOfRange { path: String, available: String },
    /// `earlier` is the path, which holds an earlier lineage beside a later one.
    #[error(
        "{earlier} holds an earlier cluster's data, and the newest cluster may be a clone, or one that was made again, \
         empty. Set spec.lineage to one of: {available}"
    )]
    Ambiguous { earlier: String, available: String },
    #[error("{path} holds no lineage {lineage}. It holds: {available}")]
    UnknownLineage {
        path: String,
        lineage: String,
        available: String,
    },
    #[error(
        "the changes between {from:.0} and {to:.0} were logged late, so their times are unknown. Choose a time outside \
         that, or a revision: {revision} is the last from before"
    )]
    TimeUnknown {
        from: jiff::Timestamp,
        to: jiff::Timestamp,
        revision: i64,
    },
    #[error("set spec.{0}: this Pod has no cloud identity that it may use")]
    NoIdentity(&'static str),
    #[error("this replica may no longer write: it has lost its Lease")]
    LeaseLost,
    #[error("cannot write the snapshot: {0}")]
    Io(#[from] std::io::Error),
}
