//! The promises, checked against the truth that only the simulator knows.
//!
//! - Nothing is destroyed before its replacement is proven.
//! - What status calls recoverable can be restored, exactly, and is the data of the cluster that it
//!   names.
//! - A backup never overwrites or prunes another lineage's objects, and a restore never guesses
//!   between lineages.
//! - A log that lags is not `Ready`, and every backup catches up once the faults have ended.

mod inspector;
mod progress;
mod requests;
mod truth;

pub use inspector::Inspector;
