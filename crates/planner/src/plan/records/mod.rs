//! Keeps the ledger true: it is this cluster's, it survives the loss of its ConfigMap, and it
//! follows etcd and the scheduler.
//!
//! These rules come first, because every other rule acts on the ledger. `upkeep`, which is next,
//! would start a member that etcd has removed, or give a new PVC to one that has run already.

pub mod copies;
pub mod defaults;
pub mod follow;
pub mod ownership;
