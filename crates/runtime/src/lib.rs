//! Process plumbing for the etcd operators: flags, logs, probes, metrics, Leases, caches and the
//! work queue.
//!
//! An operator's `main` reads its [`Options`] with [`parse_flags`], and hands its work to [`run`],
//! or to [`run_side_by_side`] if every replica is to work. That work gets a [`Context`]. It starts
//! a [`cache::Cache`] for each kind that it reads, and runs a [`queue::Reconciler`] on a
//! [`queue::Queue`], which the caches wake.

pub mod cache;
mod context;
mod election;
pub mod http;
mod logging;
mod options;
mod predecessor;
mod probes;
mod process;
pub mod queue;
pub mod report;
mod roster;
mod selector;
mod stores;
mod throttle;

pub use context::Context;
pub use etcd_operator_api::exit;
pub use options::{Options, Scope, parse_flags};
pub use predecessor::Predecessor;
pub use process::{run, run_helper, run_side_by_side};
pub use roster::Roster;
pub use stores::StoreOptions;
