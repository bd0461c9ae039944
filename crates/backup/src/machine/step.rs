//! What the machine orders, and what it is told.

use std::{collections::BTreeSet, sync::Arc};

use etcd_operator_api::backup::EtcdBackupStatus;
use etcd_operator_etcd::Revision;
use etcd_operator_store::{Catalog, Deletion, Head, Lineage, Manifest, Merging, Writer};

use super::{LookOrder, View};
use crate::{Notice, Read, ReadOrder, Signals, SourceFacts};

pub enum Task {
    Chore(Chore),
    /// Only an upload answers, once it has taken back its parts.
    CancelChore,
    Read(ReadOrder),
    /// Also cancels a read, which then does not answer.
    HangUp,
    Write(LogWrite),
    WriteStatus(Box<EtcdBackupStatus>),
    Notify(Notice),
}

pub enum Chore {
    /// Survey the path, and place the cluster in it.
    Look(Box<LookOrder>),
    /// List the writers' markers only.
    Glance,
    /// Wait for a turn to take a snapshot, and choose a member.
    Prepare,
    Upload(Box<UploadOrder>),
    Prune(Deletion),
    Merge {
        log: String,
        done_through: i64,
        size: usize,
    },
    /// Delete another lineage, unless one of its writers lives.
    Remove {
        lineage: Box<Lineage>,
        writers: Vec<Writer>,
    },
}

pub struct UploadOrder {
    /// Complete but for what the transfer shows.
    pub manifest: Manifest,
    /// `None` for a single snapshot.
    pub writer: Option<Writer>,
    pub is_alone: bool,
    /// What was on the path when the snapshot was decided on.
    pub catalog: Arc<Catalog>,
}

pub enum LogWrite {
    Append {
        log: String,
        revisions: Arc<[Revision]>,
    },
    Head {
        log: String,
        head: Head,
    },
}

pub enum Event {
    Signals(Signals),
    ChoreEnded(ChoreOutcome),
    Read(Read),
    Written(Result<(), WriteFailure>),
    StatusWritten(bool),
}

pub struct WriteFailure {
    pub why: String,
    /// The store has answered, so this is no outage.
    pub is_refusal: bool,
}

pub enum ChoreOutcome {
    Looked(anyhow::Result<Box<View>>),
    Glanced(anyhow::Result<BTreeSet<Writer>>),
    Prepared(anyhow::Result<SourceFacts>),
    /// The snapshot's key, and its manifest.
    Uploaded(anyhow::Result<(String, Box<Manifest>)>),
    Pruned(anyhow::Result<Progress>),
    Merged {
        log: String,
        result: anyhow::Result<Merging>,
    },
    Removed {
        lineage: String,
        result: anyhow::Result<Progress>,
    },
}

/// How far a deletion has come.
#[derive(Debug, PartialEq)]
pub enum Progress {
    Done,
    MoreToDo,
    /// A restore is reading the path.
    Pinned,
    /// This EtcdBackup still writes the lineage.
    StillWritten(Writer),
}
