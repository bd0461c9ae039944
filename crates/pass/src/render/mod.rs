//! Makes Kubernetes objects from the spec and the ledger. There is one module for each kind.
//!
//! The goldens in `tests/goldens` pin every object.

pub mod budget;
pub mod config_map;
pub mod metadata;
pub mod network_policy;
pub mod pod;
pub mod pvc;
pub mod secret;
pub mod service;
