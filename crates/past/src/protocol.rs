//! What can be asked, and what is answered, as one line of JSON each.
//!
//! The plugin and the Pod that answers it can be of different releases, and scripts read the rows,
//! so fields are only ever added.

use std::io;

use etcd_operator_api::key_restore::KeyRestoreMode;
use etcd_operator_database::Scope;
use etcd_operator_store::Target;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::text::Text;

/// What the plugin sends to a Pod.
#[derive(Deserialize, Serialize)]
pub struct Request {
    /// The Pod's one-time key, which only those who may read the namespace's Secrets have.
    pub token: String,
    /// The one question that the Pod answers.
    pub question: Question,
}

/// One command's question.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum Question {
    /// Each change to some keys.
    History {
        /// Which keys.
        scope: Scope,
        /// Only the changes after this point.
        since: Option<Target>,
        /// Whether the rows have values.
        with_values: bool,
    },
    /// Some keys as they were.
    Get {
        /// Which keys.
        scope: Scope,
        /// When.
        at: Target,
        /// Whether the rows have values.
        with_values: bool,
    },
    /// How some keys differ between two points.
    Diff {
        /// Which keys.
        scope: Scope,
        /// The old side.
        from: Target,
        /// The new side.
        to: Target,
        /// Whether the rows have values.
        with_values: bool,
    },
    /// What takes the space and the writes.
    Top {
        /// How much of the tree to show.
        shape: TreeShape,
        /// Also what has grown since this point.
        since: Option<Target>,
    },
    /// What an EtcdKeyRestore would change. It takes the running cluster to answer this.
    Undo {
        /// As in its spec.
        prefixes: Vec<String>,
        /// As in its spec.
        mode: KeyRestoreMode,
        /// Its target.
        to: Target,
    },
}

/// How much of the tree of prefixes to show.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct TreeShape {
    /// Its root.
    pub prefix: String,
    /// How many levels there are below that.
    pub depth: usize,
    /// The most children of one prefix. The rest share a row.
    pub limit: usize,
}

/// One part of an answer.
#[derive(Debug, Deserialize, Serialize)]
pub enum Reply {
    /// What is being done.
    Progress {
        /// For a person.
        message: String,
        /// How far that step has come.
        percent: u64,
    },
    /// A point that the rows are about. A `Diff` has two.
    Point(Point),
    /// The running cluster's revision that an undo was planned against.
    Baseline(i64),
    /// One line of the result.
    Row(Row),
    /// Something that the user should know, beside the rows.
    Note(String),
    /// The last reply, if there is no answer.
    Failed(String),
    /// The last reply of a whole answer.
    Done,
}

/// Takes an answer as it is made.
pub trait Listener {
    /// An error stops the work.
    fn reply(&mut self, reply: Reply) -> io::Result<()>;

    /// Short for a [`Reply::Progress`].
    fn progress(&mut self, message: &str, percent: u64) -> io::Result<()> {
        let message = message.to_owned();
        self.reply(Reply::Progress { message, percent })
    }
}

impl<F: FnMut(Reply) -> io::Result<()>> Listener for F {
    fn reply(&mut self, reply: Reply) -> io::Result<()> {
        self(reply)
    }
}

/// A state of the keys that was read.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub struct Point {
    /// Its revision.
    pub revision: i64,
    /// A time at which it was the latest, if that is known.
    pub time: Option<Timestamp>,
}

/// One line of a result.
#[derive(Debug, Deserialize, PartialEq, Serialize)]
#[serde(tag = "kind")]
pub enum Row {
    /// Of a history.
    Change(ChangeRow),
    /// A place in a history at which changes may be missing.
    Gap {
        /// Which, and why.
        message: String,
    },
    /// Of a `Get`.
    Key(KeyRow),
    /// Of a `Diff` or an `Undo`.
    Difference(DifferenceRow),
    /// Of a `Top`.
    Usage(UsageRow),
}

/// What happened to a key, or would.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub enum Action {
    /// It was written. A log does not say whether it was new.
    Put,
    /// It is new.
    Create,
    /// It has another value.
    Update,
    /// It is gone.
    Delete,
    /// An undo leaves it, because it had a lease or has one.
    Skip,
}

/// A put, a deletion, or many deletions in one revision.
#[derive(Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ChangeRow {
    /// The revision that made it.
    pub revision: i64,
    /// When the backup saw it.
    pub time: Option<Timestamp>,
    /// Whether it was made about then. Otherwise it may have been made long before.
    pub is_time_exact: bool,
    /// `Put` or `Delete`.
    pub action: Action,
    /// The key, or what all the keys start with.
    pub key: Text,
    /// How many keys the row stands for.
    pub count: usize,
    /// How many keys the revision deleted, within the scope and outside it.
    pub deleted_in_revision: usize,
    /// The size of a put's value.
    pub bytes: Option<usize>,
    /// The ID of its lease, in hexadecimal.
    pub lease: Option<String>,
    /// Only if it was asked for.
    pub value: Option<Text>,
}

/// A key at one point.
#[derive(Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct KeyRow {
    /// The key.
    pub key: Text,
    /// The revision that created it.
    pub create_revision: i64,
    /// The revision that had last changed it.
    pub mod_revision: i64,
    /// How often it had been put.
    pub version: i64,
    /// The ID of its lease, in hexadecimal.
    pub lease: Option<String>,
    /// Only if it was asked for.
    pub value: Option<Text>,
}

/// A key that differs between two states.
#[derive(Debug, Deserialize, PartialEq, Serialize)]
pub struct DifferenceRow {
    /// What leads from the old state to the new.
    pub action: Action,
    /// The key.
    pub key: Text,
    /// Its old value, if it had one and values were asked for.
    pub before: Option<Text>,
    /// Its new value, likewise.
    pub after: Option<Text>,
}

/// One prefix. Its children follow it.
#[derive(Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct UsageRow {
    /// A prefix, or a whole key.
    pub prefix: Text,
    /// Zero for the root.
    pub level: usize,
    /// If the row is the sum of the smaller children of `prefix`, how many those are.
    pub others: Option<usize>,
    /// Of the keys and values, without their history.
    pub bytes: i64,
    /// How many keys there are.
    pub keys: i64,
    /// Puts and deletions, if any were watched.
    pub writes_per_second: Option<f64>,
    /// The growth of `bytes`, if that was asked for.
    pub bytes_added: Option<i64>,
    /// The growth of `keys`, likewise.
    pub keys_added: Option<i64>,
}

/// A lease's ID as etcdctl writes it.
pub(crate) fn lease_name(id: i64) -> Option<String> {
    (id != 0).then(|| format!("{id:x}"))
}
