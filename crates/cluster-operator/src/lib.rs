//! The cluster operator. Each pass over a cluster is observe, plan, act, report.

mod act;
pub mod controller;
mod memory;
mod metrics;
pub mod model;
mod observe;
pub mod plan;
mod render;
mod report;
