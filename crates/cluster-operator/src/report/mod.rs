//! Works out the status of a cluster and of its rebuilds. Pure, and stable while nothing changes.

pub mod cluster;
pub mod rebuild;
