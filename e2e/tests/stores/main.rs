//! The backup format and the stores, against real servers and emulators on the loopback address.
//! No Kubernetes.

mod clauses;
mod contract;
mod differential;
mod exactness;
mod files;
mod identity;
mod rules;
mod staging;
mod support;
mod volume;
