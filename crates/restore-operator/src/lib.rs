//! The restore operator. It proves a backup in a staging Pod, and offers the result to the cluster
//! operator. It also brings some keys back into a running cluster.
//!
//! ```text
//! read (I/O)  →  decide::plan (pure)  →  perform (I/O)  →  decide::after, decide::status (pure)
//! ```
//!
//! [`controller`] reads and performs, `decide` holds the rules, and `render` builds the objects
//! that are created. [`helper`] is this same program as a container of a staging Pod or of a
//! *founder*, which is a first member of the restored cluster.

pub mod controller;
mod decide;
#[cfg(test)]
mod goldens;
pub mod helper;
mod render;
