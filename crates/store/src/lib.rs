//! The stored backup format, and the object stores that hold it. `docs/backup-format.md` specifies the format.
//!
//! [`Store::survey`] reads what a path holds into a [`Catalog`] of lineages. What to write, prune and restore is decided
//! from that alone, with no I/O.

pub mod backend;
mod download;
mod error;
mod layout;
mod lineage;
mod log;
mod manifest;
mod merge;
mod packing;
mod pins;
mod playback;
mod retention;
pub mod segment;
mod selection;
mod shortcuts;
mod snapshot;
mod store;
mod survey;
mod upload;

pub use backend::{Ambient, AzureIdentity, Entries};
pub use error::Error;
pub use layout::{SegmentName, Snapshot, Writer, is_upload_of, lineage_log_name, log_name};
pub use lineage::{Catalog, Entry, LastSnapshot, Lineage, Placement, Subject};
pub use log::{Chain, Position, Target};
pub use manifest::{Gap, Head, Inheritance, InheritedSpan, Manifest};
pub use merge::{Merging, SEGMENTS_PER_MERGE};
pub use packing::{Keys, Packing};
pub use pins::PIN_LIFE;
pub use retention::{Deletion, Retention};
pub use selection::{Selection, Whose};
pub use snapshot::{Fingerprint, Verifier};
pub use store::Store;
pub use upload::Upload;
