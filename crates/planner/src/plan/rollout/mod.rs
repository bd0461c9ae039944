//! Brings the members that stay onto the spec's version, settings and size of volume, in place.
//!
//! These rules come before `maintenance`, because the spec may hold the remedy: a full database
//! gets a larger quota or volume only by a rollout. What the user asked for also goes before what
//! can be done at any time.

pub mod old_log;
pub mod restart;
pub mod versions;
pub mod volumes;
