//! The cluster operator's decisions, with no I/O, so that the simulator runs the very code that ships.

pub mod model;
pub mod plan;
