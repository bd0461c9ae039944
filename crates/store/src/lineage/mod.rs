//! Whose data a path holds. Pure: a survey lists the objects, and this sorts them into lineages.
//!
//! A [`Catalog`] holds a path's [`Lineage`]s, and each of those has an [`Entry`] for each of its
//! snapshots. A [`Placement`] says where the next snapshot belongs.

mod before_lineages;
mod catalog;
mod contents;
mod entry;
mod placement;
#[cfg(test)]
mod tests;

pub use catalog::Catalog;
pub use contents::Lineage;
pub use entry::Entry;
pub(crate) use entry::Inventory;
pub use placement::{LastSnapshot, Placement, Subject};
