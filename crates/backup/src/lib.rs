//! All the work on one EtcdBackup.
//!
//! The state machine in `machine` decides, with no I/O and no clock of its own. It orders tasks, and is told how each
//! has ended. [`run`] performs them against a [`World`], which the backup operator backs with Kubernetes, etcd and an
//! object store, and the simulator with models of those.

mod job;
mod machine;
mod tasks;
mod worker;
mod world;

pub use job::{Job, LogPolicy};
pub use machine::refused_status;
pub use worker::run;
pub use world::{
    Cluster, Destination, Freshness, MessageSize, Notice, Now, Pressure, Read, ReadOrder,
    ReadOutcome, Signals, SnapshotSource, SourceFacts, Stop, World,
};
