//! Process plumbing for the etcd operators: flags, logs, probes, metrics, Leases, caches and the work queue.

pub mod cache;
mod election;
pub mod exit;
pub mod http;
mod options;
mod predecessor;
mod process;
pub mod queue;
pub mod report;
mod roster;
mod selector;
mod stores;
mod throttle;

pub use options::{Options, Scope, parse_flags};
pub use predecessor::Predecessor;
pub use process::{Context, run, run_helper, run_side_by_side};
pub use roster::Roster;
pub use stores::StoreOptions;
