//! Checks that the manual is true: its links lead somewhere, and its manifests and steps work.
//!
//! `links` needs only the files. `manifests` needs the lab.

mod links;
mod manifests;
mod markdown;
