//! The stored backup format, and the object stores that hold it.
//!
//! A backup is etcd's own snapshot file, and beside it a small [`Manifest`]. The snapshot alone is enough to restore.

mod credentials;
mod download;
mod error;
mod manifest;
mod object;
mod snapshot;
mod upload;

pub use credentials::Credentials;
pub use error::Error;
pub use manifest::Manifest;
pub use object::Object;
pub use snapshot::{Fingerprint, Verifier};
pub use upload::Upload;
