//! The restore operator. It proves a backup in a staging Pod, and offers the result to the cluster operator.

pub mod controller;
mod drill;
#[cfg(test)]
mod goldens;
pub mod helper;
mod moment;
mod plan;
mod progress;
mod report;
mod staging;
