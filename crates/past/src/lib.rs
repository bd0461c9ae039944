//! A cluster's past, as its backup or a snapshot file holds it.
//!
//! A [`Source`] gives the keys at any point, and answers a [`Question`] with [`Reply`]s. The plugin
//! asks a file itself, and asks a backup through a Pod, so both travel as JSON. [`undo`] plans the
//! writes that bring keys back.

mod answer;
mod backup;
mod error;
mod history;
mod protocol;
mod source;
mod text;
pub mod undo;
mod usage;

pub use backup::{Backup, State};
pub use error::Error;
pub use etcd_operator_database::Scope;
pub use etcd_operator_store::Target;
pub use protocol::{
    Action, ChangeRow, DifferenceRow, KeyRow, Listener, Point, Question, Reply, Request, Row,
    TreeShape, UsageRow,
};
pub use source::{SnapshotFile, Source};
pub use text::Text;
pub use usage::Usage;
