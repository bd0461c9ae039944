//! Keeps the database files small, and brings a full database back to taking writes.
//!
//! These are the last rules that act, since they stall members that are healthy and on target. They
//! come before the last rule of `status`, which only says what is left to wait for.

pub mod defragment;
pub mod full_database;
pub mod growth;
