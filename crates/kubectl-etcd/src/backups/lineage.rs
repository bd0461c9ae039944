//! The lineages that a backup reports, and the table that shows them.

use etcd_operator_api::{backup::EtcdBackupStatus, lineage::LineageSummary};

use crate::output::{self, Row, heading, or_dash, whole_seconds};

/// The titles of the cells of a [`row`].
pub const HEADING: &str = "LINEAGE WRITER FROM TO REVISIONS KEYS SNAPSHOTS PARENT";

/// A backup's own lineage, and then the others on its path.
pub fn reported_in(status: &EtcdBackupStatus) -> Vec<LineageSummary> {
    let mut lineages = Vec::new();
    lineages.extend(own_lineage(status));
    lineages.extend_from_slice(&status.other_lineages);
    lineages
}

fn own_lineage(status: &EtcdBackupStatus) -> Option<LineageSummary> {
    let mut own = status.own_lineage.clone()?;
    // Status follows the log more often than it lists the path.
    if let Some(recoverable) = &status.recoverable
        && recoverable.to_revision > own.to_revision
    {
        own.to_revision = recoverable.to_revision;
        own.to_time = Some(whole_seconds(&recoverable.to_time));
        own.keys = None;
    }
    Some(own)
}

/// The heading, and a line for each lineage.
pub fn table<'a>(lineages: impl IntoIterator<Item = &'a LineageSummary>) -> String {
    let mut rows = vec![heading(HEADING)];
    rows.extend(lineages.into_iter().map(row));
    output::table(&rows)
}

/// One lineage, in the columns of [`HEADING`].
pub fn row(lineage: &LineageSummary) -> Row {
    let revisions = match lineage.to_time {
        Some(_) => format!("{}-{}", lineage.from_revision, lineage.to_revision),
        None => "-".to_owned(),
    };
    let parent = lineage.parent.as_ref();
    vec![
        lineage.id.clone(),
        or_dash(lineage.writer.as_ref()),
        or_dash(lineage.from_time.as_ref()),
        or_dash(lineage.to_time.as_ref()),
        revisions,
        or_dash(lineage.keys),
        lineage.snapshots.to_string(),
        or_dash(parent.map(|parent| format!("{}@{}", parent.lineage, parent.revision))),
    ]
}
