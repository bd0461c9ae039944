//! The stored backup format, and the object stores that hold it. `docs/backup-format.md` specifies the format.

mod backend;
mod download;
mod error;
mod layout;
mod log;
mod manifest;
mod packing;
mod retention;
pub mod segment;
mod selection;
mod snapshot;
mod store;
mod upload;

pub use backend::{Ambient, Entries};
pub use error::Error;
pub use layout::{SegmentName, Snapshot, log_name};
pub use log::{Chain, Position, Target};
pub use manifest::{Gap, Manifest};
pub use packing::{Keys, Packing};
pub use retention::Retention;
pub use selection::Selection;
pub use snapshot::{Fingerprint, Verifier};
pub use store::Store;
pub use upload::Upload;
