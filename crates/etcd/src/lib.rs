//! Calls to one etcd member, each with a deadline.
//!
//! etcd-client balances over several endpoints without regard to their health, so a [`Client`] has exactly one.

mod client;
mod error;
mod status;

pub use client::{Client, Tls};
pub use error::Error;
pub use status::{Alarm, KvHash, Peer, Status, minor_of};
