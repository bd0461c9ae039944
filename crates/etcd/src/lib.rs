//! Calls to one etcd member, each with a deadline.
//!
//! etcd-client balances over several endpoints without regard to their health, so a [`Client`] has exactly one.

mod access;
mod accounts;
mod client;
mod error;
mod replay;
mod status;
mod watch;

pub use access::{Access, token_flag};
pub use accounts::{Account, Accounts, Grant};
pub use client::Client;
pub use error::Error;
pub use replay::{LeaseSurvey, Replay};
pub use status::{Alarm, KvHash, Peer, Status};
pub use watch::{Change, Delivery, LARGEST_REVISION, Received, Revision, Watch};
