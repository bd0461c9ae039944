//! The stored backup format, and the object stores that hold it. `docs/backup-format.md` specifies
//! the format.
//!
//! A [`Store`] is one backup's path in a bucket. [`Store::survey`] reads what that path holds into
//! a [`Catalog`] of lineages. What to write, prune and restore is decided from that alone, with no
//! I/O.
//!
//! | To | Start at |
//! |---|---|
//! | store a snapshot | [`Catalog::place`], then [`Upload`] |
//! | log the changes that follow it | [`Store::append`] and [`Store::merge`] |
//! | prune | [`Retention::prune`], then [`Store::carry_out`] |
//! | restore | [`Store::select_in`], then [`Store::download`] and [`Store::play`] |
//!
//! # Words
//!
//! - A **lineage** is the life of one cluster's data. Several may share a path.
//! - A **history** is a stretch of a lineage in which revisions only rise. A restore or a quorum
//!   recovery starts the next one.
//! - A **single** snapshot has the path's own key. A **dated** one is of a recurring backup, and
//!   has a revision and a time in its name.
//! - A **log** holds every revision of one history from some point on. It is stored as
//!   **segments**, which are later gathered into **merged objects**. Either is a **piece** of the
//!   log.

mod archive;
pub mod backend;
mod cutter;
mod deletion;
mod download;
mod error;
mod layout;
mod lineage;
mod log;
mod manifest;
mod merge;
mod merged;
mod packing;
mod pins;
mod playback;
mod position;
mod retention;
pub mod segment;
mod selection;
mod shortcuts;
mod single;
mod snapshot;
mod store;
mod survey;
#[cfg(test)]
mod testing;
mod unpacking;
mod upload;

pub use backend::{Ambient, AzureIdentity, Entries};
pub use deletion::Deletion;
pub use error::Error;
pub use layout::{SegmentName, Snapshot, Writer, is_upload_of, lineage_log_name, log_name};
pub use lineage::{Catalog, Entry, LastSnapshot, Lineage, Placement, Subject};
pub use log::Chain;
pub use manifest::{Gap, Head, Inheritance, InheritedSpan, Manifest, Replacement};
pub use merge::{Merging, SEGMENTS_PER_MERGE};
pub use packing::{Keys, Packing};
pub use pins::PIN_LIFE;
pub use position::{Position, Target};
pub use retention::Retention;
pub use selection::{Selection, Whose};
pub use snapshot::{Fingerprint, Verifier};
pub use store::Store;
pub use unpacking::{Checksum, Unpacked};
pub use upload::Upload;
