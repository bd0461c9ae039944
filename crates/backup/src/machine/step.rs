//! What the machine orders, and what it is told.

use std::{collections::BTreeSet, sync::Arc};

use etcd_operator_api::backup::EtcdBackupStatus;
use etcd_operator_etcd::Revision;
use etcd_operator_store::{Catalog, Deletion, Head, Lineage, Manifest, Merging, Writer};
use jiff::Timestamp;

use super::view::{LookOrder, View};
use crate::world::{Notice, Read, ReadOrder, Signals, SourceFacts};

/// An order to the worker.
pub enum Task {
    /// Answered by [`Event::ChoreEnded`].
    Chore(Chore),
    /// Only an upload answers, once it has taken back its parts.
    CancelChore,
    /// Read the next changes from etcd. Answered by [`Event::Read`].
    Read(ReadOrder),
    /// Close the watch. Also cancels a read, which then does not answer.
    HangUp,
    /// Answered by [`Event::Written`].
    Write(LogWrite),
    /// Answered by [`Event::StatusWritten`].
    WriteStatus(Box<EtcdBackupStatus>),
    /// Has no answer.
    Notify(Notice),
}

/// Work on the path, of which only one piece runs at a time.
pub enum Chore {
    /// Survey the path, and place the cluster in it.
    Look(Box<LookOrder>),
    /// List the writers' markers only.
    Glance,
    /// Wait for a turn to take a snapshot, and choose a member.
    Prepare,
    /// Store a snapshot of the member that was chosen.
    Upload(Box<UploadOrder>),
    /// Delete old snapshots and segments of the backup's own lineage.
    Prune(Deletion),
    /// Replace some of a log's segments by one object.
    Merge {
        /// The log's name.
        log: String,
        /// Nothing up to this revision is left to merge.
        done_through: i64,
        /// How many segments to take.
        size: usize,
    },
    /// Delete another lineage, unless one of its writers lives.
    Remove {
        /// Its objects, as the last look found them.
        lineage: Box<Lineage>,
        /// Those who have left a marker for it.
        writers: Vec<Writer>,
    },
}

/// A snapshot to store.
pub struct UploadOrder {
    /// Complete but for what the transfer shows.
    pub manifest: Manifest,
    /// `None` for a single snapshot.
    pub writer: Option<Writer>,
    /// Nobody else uses the path, so the snapshot's name needs no tag.
    pub is_alone: bool,
    /// A second in which an earlier worker may have named a snapshot that the catalog lacks.
    pub interrupted_at: Option<Timestamp>,
    /// What was on the path when the snapshot was decided on.
    pub catalog: Arc<Catalog>,
}

/// One object of a log.
pub enum LogWrite {
    /// A new segment.
    Append {
        /// The log's name.
        log: String,
        /// Never empty, and shared with the log in case it must try again.
        revisions: Arc<[Revision]>,
    },
    /// The object that says how far the log goes.
    Head {
        /// The log's name.
        log: String,
        /// Replaces the one before.
        head: Head,
    },
}

/// What the machine is told.
pub enum Event {
    /// They have changed, and these are the new ones.
    Signals(Signals),
    /// The path is free for the next chore.
    ChoreEnded(ChoreOutcome),
    /// A read from etcd has ended.
    Read(Read),
    /// A write to the log has ended.
    Written(Result<(), WriteFailure>),
    /// A write of the status has ended.
    StatusWritten {
        /// False if it failed, or was not tried because the Lease may be lost.
        is_written: bool,
    },
}

/// A write to the log that did not succeed.
pub struct WriteFailure {
    /// In words that stay the same while the cause does.
    pub why: String,
    /// The store has answered, so this is no outage.
    pub is_refusal: bool,
}

/// How a [`Chore`] has ended.
pub enum ChoreOutcome {
    /// With what the path holds.
    Looked(anyhow::Result<Box<View>>),
    /// With the markers that the path holds.
    Glanced(anyhow::Result<BTreeSet<Writer>>),
    /// With the member that was chosen.
    Prepared(anyhow::Result<SourceFacts>),
    /// An upload that was cancelled in time ends in an error.
    Uploaded(anyhow::Result<Uploaded>),
    /// Perhaps only in part.
    Pruned(anyhow::Result<Progress>),
    /// The log may have ended meanwhile.
    Merged {
        /// The log's name.
        log: String,
        /// What is left to merge.
        result: anyhow::Result<Merging>,
    },
    /// The annotation may name another lineage by now.
    Removed {
        /// The ID of the lineage that was ordered.
        lineage: String,
        /// How far its deletion has come.
        result: anyhow::Result<Progress>,
    },
}

/// A snapshot that is complete in the store.
pub struct Uploaded {
    /// Its key in the bucket.
    pub key: String,
    /// With the size and the digest of what was sent.
    pub manifest: Box<Manifest>,
}

/// How far a deletion has come.
#[derive(Debug, PartialEq)]
pub enum Progress {
    /// All that was ordered is gone.
    Done,
    /// It has stopped part of the way, and goes on after another look.
    MoreToDo,
    /// A restore is reading the path.
    Pinned,
    /// This EtcdBackup still writes the lineage.
    StillWritten(Writer),
}
