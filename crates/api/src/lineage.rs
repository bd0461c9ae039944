//! Lineages. A lineage is the life of one cluster's data, and says whose data an object in a store
//! holds.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The point of a lineage that some data was restored from.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct Origin {
    /// The lineage's ID.
    pub lineage: String,
    /// Which of its histories. Each restore or quorum recovery starts one with a higher number.
    pub history: i64,
    /// The revision that was restored.
    pub revision: i64,
}

/// What a path in a store holds of one lineage.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LineageSummary {
    /// What to give an EtcdRestore as `spec.lineage`.
    pub id: String,
    /// The EtcdBackup that wrote it last, as `namespace/name`. Older objects do not say.
    pub writer: Option<String>,
    /// The other lineage that its data was restored from.
    pub parent: Option<Origin>,
    /// The revision of its first snapshot.
    pub from_revision: i64,
    /// The last revision that it holds.
    pub to_revision: i64,
    /// The time of its first snapshot.
    pub from_time: Option<String>,
    /// The last time that it holds.
    pub to_time: Option<String>,
    /// The number of keys when they were last counted.
    pub keys: Option<i64>,
    /// The number of its snapshots.
    pub snapshots: i64,
}

/// What a person needs to tell it from the others, on one line.
impl fmt::Display for LineageSummary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let writer = self.writer.as_deref().unwrap_or("an unknown writer");
        write!(formatter, "{} (by {writer}", self.id)?;
        if let Some(from_time) = &self.from_time
            && let Some(to_time) = &self.to_time
        {
            write!(
                formatter,
                ", revisions {} to {}, {from_time} to {to_time}",
                self.from_revision, self.to_revision
            )?;
        }
        if let Some(keys) = self.keys {
            write!(formatter, ", {keys} keys")?;
        }
        if let Some(parent) = &self.parent {
            write!(
                formatter,
                ", restored from revision {} of {}",
                parent.revision, parent.lineage
            )?;
        }
        write!(formatter, ")")
    }
}

/// The stored form of an ID that a person has typed or pasted.
pub fn normalise(id: &str) -> String {
    id.trim().to_ascii_lowercase()
}
