//! What the end-to-end tests, the demo, the benchmarks and the chaos run share. It acts as a user
//! would, and panics on a surprise.
//!
//! A test makes a [`Namespace`], and in it a [`Cluster`]. It starts a [`Writer`], disturbs the
//! cluster, waits for the outcome with [`eventually`], and has the writer verify that no
//! acknowledged write was lost.

pub mod age;
pub mod archives;
pub mod backups;
pub mod bucket;
pub mod charts;
mod cluster;
pub mod daemon;
pub mod emulators;
pub mod history;
pub mod lab;
mod login;
pub mod lone_etcd;
pub mod minio;
pub mod mock;
mod namespace;
pub mod openssl;
pub mod original;
mod plugin;
mod policy;
pub mod relay;
pub mod target;
mod wait;
mod writer;

pub use cluster::{Cluster, claims};
pub use login::Login;
pub use namespace::Namespace;
pub use wait::{eventually, throughout};
pub use writer::{Acknowledged, Writer};
