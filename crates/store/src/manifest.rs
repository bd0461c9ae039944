use etcd_operator_api::lineage::Origin;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Error, Position};

/// Describes a snapshot. It is stored as `<key>.manifest.json`, so fields are only ever added.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    pub format: u32,
    /// Of the object as it is stored.
    pub size: u64,
    /// Empty while a single snapshot is being replaced: the manifest then says only whose key it is.
    pub sha256: String,
    /// The snapshot holds at least this revision.
    pub revision: i64,
    pub etcd_version: String,
    /// In hexadecimal.
    #[serde(rename = "clusterID")]
    pub cluster_id: String,
    pub source_member: String,
    pub taken_at: jiff::Timestamp,
    /// The EtcdBackup that took it, so that one that has lost its status does not take another over it.
    #[serde(rename = "backupUID")]
    pub backup_uid: String,
    /// The snapshot holds nothing later than this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_most: Option<Position>,
    /// The log that continues it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
    /// What was missed just before that log began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gap: Option<Gap>,
    /// The value of the `run` annotation when it was taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
    /// Whose data it holds. Format 1 has neither this nor the fields below.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lineage: Option<String>,
    /// The EtcdBackup, as `namespace/name`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub writer: Option<String>,
    /// The number of keys at `revision`, if etcd let them be counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keys: Option<i64>,
    /// Rises with each restore or recovery, in which revisions may go back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<i64>,
    /// Rises with each snapshot, to order those of one revision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sequence: Option<i64>,
    /// Above that of every lineage that was on the path when this one came, or zero if it inherited older objects.
    /// Absent if the path could not be listed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arrival: Option<i64>,
    /// The other lineage that the data was last restored from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Origin>,
    /// The objects from before lineages that are this one's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inherits: Option<Inheritance>,
}

/// What a lineage found to be its own when it first came to a path. It is decided once, since pruning erases the evidence.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Inheritance {
    pub snapshots: Vec<InheritedSpan>,
    pub logs: Vec<String>,
}

/// The snapshots of one history that lie between two positions, by the revisions and times in their names.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct InheritedSpan {
    /// Absent for those with no manifest.
    #[serde(rename = "clusterID", skip_serializing_if = "Option::is_none")]
    pub cluster_id: Option<String>,
    pub history: i64,
    pub from: Position,
    pub to: Position,
}

/// How far a log had come. It is stored as the log's `head.json`.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Head {
    #[serde(flatten)]
    pub end: Position,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lineage: Option<String>,
    /// The EtcdBackup, as `namespace/name`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub writer: Option<String>,
    /// The number of keys by then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keys: Option<i64>,
}

/// Nothing between these two can be restored.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Gap {
    pub from: Position,
    pub to: Position,
    pub cause: String,
}

impl Manifest {
    pub const FORMAT: u32 = 2;

    /// Whether it stands in for the manifest of a single snapshot that is being replaced.
    pub fn is_pending(&self) -> bool {
        self.sha256.is_empty()
    }

    /// The snapshot holds nothing later than this.
    pub fn bound(&self) -> Position {
        self.at_most.unwrap_or(Position {
            revision: self.revision,
            time: self.taken_at,
        })
    }
}

/// Reads a manifest, or a log's head.
pub fn parse<T: DeserializeOwned>(path: &str, json: &[u8]) -> Result<T, Error> {
    // The message of a wrong type quotes the value, which may be as long as the file.
    let unreadable = |error: serde_json::Error| Error::Unreadable {
        path: path.into(),
        why: error.to_string().chars().take(200).collect(),
    };
    let fields: serde_json::Value = serde_json::from_slice(json).map_err(unreadable)?;
    match fields["format"].as_u64() {
        Some(format) if format > Manifest::FORMAT.into() => Err(Error::LaterFormat {
            path: path.into(),
            format,
        }),
        _ => serde_json::from_value(fields).map_err(unreadable),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMAT_1: &str = r#"{"format":1,"size":4128,"sha256":"ab","revision":7,"etcdVersion":"3.5.30","clusterID":"c1","sourceMember":"main-x","takenAt":"2026-01-02T03:04:05Z","backupUID":"u"}"#;

    #[test]
    fn format_1_opens_whole() {
        assert_eq!(
            serde_json::to_string(&parse::<Manifest>("m", FORMAT_1.as_bytes()).unwrap()).unwrap(),
            FORMAT_1
        );
    }

    #[test]
    fn a_damaged_one_gives_a_short_error_and_never_a_panic() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut bytes = Vec::from(FORMAT_1);
            let at = random.usize(..bytes.len());
            match random.u8(..3) {
                0 => bytes[at] = random.u8(..),
                1 => bytes.truncate(at),
                _ => drop(bytes.splice(
                    at..at,
                    vec![*random.choice(b"[{\"9a").unwrap(); random.usize(..2000)],
                )),
            }
            assert!(
                parse::<Manifest>("m", &bytes)
                    .err()
                    .is_none_or(|why| why.to_string().len() < 1000)
            );
        }
    }

    #[test]
    fn a_later_format_is_not_taken_for_damage() {
        assert!(matches!(
            parse::<Manifest>("m", br#"{"format":3}"#),
            Err(Error::LaterFormat { format: 3, .. })
        ));
    }
}
