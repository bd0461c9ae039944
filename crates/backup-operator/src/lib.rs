//! The backup operator. It streams each EtcdBackup's snapshot from a member to the store, in constant memory.

mod attempt;
pub mod controller;
mod metrics;
mod plan;
mod report;
mod secrets;
mod source;
