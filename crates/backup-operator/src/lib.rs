//! The backup operator. It streams snapshots, and the changes between them, from etcd to a store in bounded memory.
//!
//! Every replica works. `assignment` shares out the backups, `claim` keeps two replicas off the same one, and a
//! `worker` then runs the state machine of `etcd-operator-backup` in its real `surroundings`.

mod assignment;
mod budget;
mod changes;
mod claim;
pub mod controller;
mod finalizer;
mod metrics;
mod secrets;
mod source;
mod surroundings;
mod worker;
