//! All the work on one EtcdBackup.
//!
//! The state machine in `machine` decides, with no I/O and no clock of its own. It orders tasks,
//! and is told how each has ended. [`run`] performs them against a [`World`], which the backup
//! operator backs with Kubernetes, etcd and an object store, and the simulator with models of
//! those.
//!
//! Some words are used throughout:
//!
//! - The **path** is the bucket and key that an EtcdBackup names, with all the objects beside it.
//! - A **lineage** is the life of one cluster's data. A path may hold several.
//! - A **recurring** backup stores dated snapshots. Any other stores a **single** snapshot, under
//!   the path's own key.
//! - A continuous backup also keeps a **log** of etcd's changes. That consists of **segments**, and
//!   a **head** that says how far they go. A snapshot that a log continues is a **base** of it.
//! - A **writer** is an EtcdBackup that has left a **marker** on the path.
//! - A **look** lists the path, and finds where the cluster belongs in it. A **glance** lists only
//!   the markers.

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
