//! The operator's rules. Nothing here has a client, a clock or randomness of its own.

pub mod after;
pub mod drill;
pub mod first_seen;
pub mod keys;
pub mod model;
mod order;
pub mod plan;
pub mod progress;
pub mod status;
