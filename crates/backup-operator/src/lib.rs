//! The backup operator. It streams snapshots, and the changes between them, from etcd to a store in bounded memory.
//!
//! Every replica works. `assignment` shares out the backups, `claim` keeps two replicas off the same one, and a
//! `worker` then does all that one backup needs.

mod assignment;
mod changes;
mod claim;
pub mod controller;
mod finalizer;
mod log;
mod metrics;
mod plan;
mod report;
mod rounds;
mod secrets;
mod snapshot;
mod source;
mod worker;
