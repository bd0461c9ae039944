//! Real programs that use, or guard, a managed cluster.
//!
//! They need the lab, and `e2e/lab/install adopters`.

mod apiserver;
mod cert_manager;
mod network_policy;
mod patroni;
