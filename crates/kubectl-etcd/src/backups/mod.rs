//! What several commands need to know about backups and the lineages that they hold.

pub mod lineage;
pub mod listing;
pub mod lookup;
pub mod summary;
