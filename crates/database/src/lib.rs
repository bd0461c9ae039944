//! Reads etcd's database file, merges a log into it, and writes a fresh one, for etcd 3.1 to 3.7.
//!
//! It has no async and no network. Its memory grows with the number of keys, since values stay on
//! disk.
//!
//! | To | Use |
//! |---|---|
//! | read the changes that a snapshot still holds | [`Snapshot::for_each_record`] |
//! | get the keys at a revision | [`Keyspace::load`], then [`Keyspace::apply`] for each later one |
//! | make a snapshot of those | [`Keyspace::save`] |

mod bolt;
mod error;
mod keyspace;
mod record;
mod save;
mod scope;
mod snapshot;
mod spool;
#[cfg(test)]
mod tests;

pub use error::Error;
pub use keyspace::{Entry, Keyspace};
pub use record::Record;
pub use scope::Scope;
pub use snapshot::Snapshot;
