//! The cluster operator. Each pass over a cluster is observe, plan, act, report.

mod act;
pub mod controller;
#[cfg(test)]
mod goldens;
mod memory;
mod metrics;
mod observe;
mod original_metrics;
mod render;
mod report;
pub mod save;
mod security;

use etcd_operator_planner::{model, plan};
