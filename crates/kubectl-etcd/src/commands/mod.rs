//! One module for each subcommand, with its flags and what it does.

mod backup;
mod backups;
mod ctl;
mod delete_lineage;
mod diff;
mod get;
mod history;
mod rebuild;
mod recover;
mod report;
mod restart;
mod restore;
mod status;
mod take_over;
mod top;
mod undo;

pub use backup::Backup;
pub use backups::Backups;
pub use ctl::Ctl;
pub use delete_lineage::DeleteLineage;
pub use diff::Diff;
pub use get::Get;
pub use history::History;
pub use rebuild::Rebuild;
pub use recover::Recover;
pub use report::Report;
pub use restart::Restart;
pub use restore::Restore;
pub use status::Status;
pub use take_over::TakeOver;
pub use top::Top;
pub use undo::Undo;
