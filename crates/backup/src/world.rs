//! What a worker needs of its surroundings: Kubernetes, etcd, a store, and a clock.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use etcd_operator_api::{
    backup::{DrillResult, EtcdBackupStatus},
    lineage::Origin,
};
use etcd_operator_etcd::Revision;
use etcd_operator_store::{Packing, Position, Store, Writer};
use futures::stream::BoxStream;
use jiff::Timestamp;

/// The surroundings of one worker. Nothing here decides anything.
#[async_trait]
pub trait World: Send + Sync {
    fn now(&self) -> Now;
    fn random(&self) -> u32;
    async fn sleep(&self, span: Duration);
    /// False once another replica may have taken over.
    fn may_write(&self) -> bool;

    /// Waits until they differ from those last returned.
    async fn next_signals(&self) -> Signals;
    /// Whether the EtcdBackup still exists, unedited.
    async fn is_still_wanted(&self) -> anyhow::Result<bool>;
    /// Whether another writer's EtcdBackup exists, and still names this path.
    async fn lives(&self, writer: &Writer) -> anyhow::Result<bool>;
    async fn write_status(&self, status: &EtcdBackupStatus) -> anyhow::Result<()>;
    fn notify(&self, notice: Notice);

    async fn destination(&self, freshness: Freshness) -> anyhow::Result<Arc<Destination>>;

    /// Reads through the quorum.
    async fn cluster(&self) -> anyhow::Result<Cluster>;
    /// Waits for this backup's turn, and then chooses a member. The turn lasts as long as the result.
    async fn snapshot_source(&self) -> anyhow::Result<Box<dyn SnapshotSource>>;
    /// Waits for the memory that a merge takes, which is held as long as the result.
    async fn merge_turn(&self) -> Box<dyn Send>;

    /// Waits a few seconds at most for the next changes, once it has its turn. The watch stays open for the next call.
    async fn read_changes(&self, order: ReadOrder) -> Read;
    /// Closes the watch, and leaves the changes that it has not handed on in etcd's history.
    fn hang_up(&self);
    /// Says how much memory this backup's unstored changes take, and learns how all of them together stand.
    fn account(&self, queued_bytes: usize) -> Pressure;
}

/// A member that is ready to send a snapshot.
#[async_trait]
pub trait SnapshotSource: Send {
    fn facts(&self) -> SourceFacts;
    /// The snapshot's bytes, and a position that it holds nothing beyond.
    async fn open(
        &mut self,
    ) -> anyhow::Result<(BoxStream<'static, anyhow::Result<Bytes>>, Position)>;
}

/// The wall clock dates backups, and may jump. Timers use the uptime.
#[derive(Clone, Copy, Debug)]
pub struct Now {
    pub wall: Timestamp,
    pub uptime: Duration,
}

/// What can change without an edit of the spec.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signals {
    /// The value of the `run` annotation.
    pub request: Option<String>,
    /// The lineage that the `delete-lineage` annotation names.
    pub lineage_to_delete: Option<String>,
    pub is_being_restored: bool,
    pub drill: Option<DrillResult>,
    pub stop: Stop,
}

/// Whether the worker must end. It stores the changes that it has received first.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Stop {
    #[default]
    No,
    /// Another replica takes over, so an upload that is under way is still wanted.
    AfterUpload,
    Now,
}

/// Where and how a backup is stored.
pub struct Destination {
    pub store: Store,
    pub packing: Packing,
}

/// Whether to read the backup's Secrets again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Freshness {
    /// Read them, and fail if they are gone or wrong.
    Required,
    /// Read them. If they are gone or wrong, what is open goes on working, and the next snapshot says so.
    Preferred,
    AsOpened,
}

/// The cluster that a backup names, as it is now.
#[derive(Clone, Debug, PartialEq)]
pub struct Cluster {
    /// `None` for an etcd that is named by its endpoints.
    pub lineage: Option<String>,
    pub parent: Option<Origin>,
    pub cluster_id: u64,
    pub revision: i64,
}

/// What a manifest says of the member that was read.
#[derive(Clone, Debug)]
pub struct SourceFacts {
    pub cluster: Cluster,
    pub member: String,
    pub version: String,
    pub keys: Option<i64>,
}

/// Which changes to read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ReadOrder {
    pub cluster_id: u64,
    pub after: i64,
    pub size: MessageSize,
}

/// How large a message to take from etcd.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MessageSize {
    Usual,
    /// One log of a replica at a time, until it has caught up.
    Large,
    /// The same, and etcd cuts its messages, which is slow for those with many events.
    LargeInFragments,
}

/// The result of one attempt to read changes.
#[derive(Debug)]
pub struct Read {
    /// etcd's latest revision at some time, if it was asked and has answered.
    pub probe: Option<Position>,
    pub outcome: ReadOutcome,
}

/// What a read has found.
#[derive(Debug)]
pub enum ReadOutcome {
    /// Possibly none. `keys` is the count after the last of them.
    Revisions {
        revisions: Vec<Revision>,
        keys: Option<i64>,
    },
    /// The next message is above the size that was ordered. `fits_large` says whether a large one could hold it.
    TooLarge {
        bytes: usize,
        fits_large: bool,
    },
    /// Says why the next revision can never be had.
    Missed(&'static str),
    /// The cluster ID has changed, or the revision has gone back.
    NewHistory,
    Failed(String),
}

/// How much of a replica's memory for unstored changes is in use.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Pressure {
    Low,
    OverHalf,
    Full,
}

/// For Events and counters.
#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    SnapshotStored {
        path: String,
        revision: i64,
        bytes: u64,
    },
    SegmentStored,
    AttemptFailed,
    LineageDeleted(String),
    Warning {
        reason: &'static str,
        message: String,
    },
}
