//! Faults that the planner once got wrong, each told as a story: this cluster, this fault, these
//! steps.
//!
//! The observations are built by hand, so a story stays the same when the simulator changes.

mod cluster;
mod growth;
mod outages;
mod replacements;
