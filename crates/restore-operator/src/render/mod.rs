//! Builds the objects that the operator creates. The files in `goldens/` show them in full.

mod containers;
pub mod drill;
pub mod install;
pub mod keys;
pub mod shape;
pub mod staging;
