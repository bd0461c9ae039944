//! The JSON objects of a backup: the manifest beside each snapshot, and the head of each log.

use etcd_operator_api::lineage::Origin;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};

use crate::{error::Error, position::Position};

/// The message of a wrong type quotes the value, which may be as long as the file.
const LONGEST_JSON_ERROR: usize = 200;

/// Describes a snapshot. It is stored as `<key>.manifest.json`, so fields are only ever added.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    /// The version of the stored format. See [`Self::FORMAT`].
    pub format: u32,
    /// The bytes in the snapshot as it is stored, after packing.
    pub size: u64,
    /// The checksum of those bytes. Empty while a single snapshot is being replaced: the manifest
    /// then says only whose key it is.
    pub sha256: String,
    /// The snapshot holds at least this revision.
    pub revision: i64,
    /// The version of etcd that it was read from.
    pub etcd_version: String,
    /// etcd's cluster ID, in hexadecimal.
    #[serde(rename = "clusterID")]
    pub cluster_id: String,
    /// The member that it was read from.
    pub source_member: String,
    /// When it was begun.
    pub taken_at: jiff::Timestamp,
    /// The EtcdBackup that took it, so that one that has lost its status does not take another over
    /// it.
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
    /// Above that of every lineage that was on the path when this one came, or zero if it inherited
    /// older objects. Absent if the path could not be listed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arrival: Option<i64>,
    /// The other lineage that the data was last restored from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Origin>,
    /// The objects from before lineages that are this one's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inherits: Option<Inheritance>,
    /// While a single snapshot is being replaced, the one that is to take its place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replacement: Option<Box<Replacement>>,
}

/// The new snapshot of a key that may still hold the earlier one. The last write of the manifest can
/// be lost, or be overtaken by a repeat of the one before, so the object itself must tell which it
/// is.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Replacement {
    /// The checksum of the new object's first 256 KiB.
    pub start_sha256: String,
    /// Describes the new object, but for its size and checksum.
    pub manifest: Manifest,
}

impl Replacement {
    /// More than zstd's first block, which holds the ID of the database's last transaction.
    pub(crate) const START_BYTES: usize = 256 << 10;

    /// The value of `start_sha256` for an object that begins with these bytes.
    pub(crate) fn checksum_of_start(bytes: &[u8]) -> String {
        let length = bytes.len().min(Self::START_BYTES);
        hex::encode(Sha256::digest(&bytes[..length]))
    }
}

/// What a lineage found to be its own when it first came to a path. It is decided once, since
/// pruning erases the evidence.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Inheritance {
    /// One span for each cluster ID and history.
    pub snapshots: Vec<InheritedSpan>,
    /// The names of the logs that continue those snapshots.
    pub logs: Vec<String>,
}

/// The snapshots of one history that lie between two positions, by the revisions and times in their
/// names.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct InheritedSpan {
    /// The cluster ID in their manifests. Absent for those with no manifest.
    #[serde(rename = "clusterID", skip_serializing_if = "Option::is_none")]
    pub cluster_id: Option<String>,
    /// The history that they are given in the lineage that inherits them.
    pub history: i64,
    /// The lowest revision and the earliest time, inclusive.
    pub from: Position,
    /// The highest revision and the latest time, inclusive.
    pub to: Position,
}

/// How far a log had come. It is stored as the log's `head.json`.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Head {
    /// The last revision in the log, and a time until which nothing else changed.
    #[serde(flatten)]
    pub end: Position,
    /// Whose data the log holds. Format 1 has neither this nor the fields below.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lineage: Option<String>,
    /// The EtcdBackup, as `namespace/name`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub writer: Option<String>,
    /// The number of keys by then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keys: Option<i64>,
}

impl Head {
    /// A head that says how far the log had come, and nothing else.
    pub(crate) fn at(end: Position) -> Self {
        Self {
            end,
            lineage: None,
            writer: None,
            keys: None,
        }
    }
}

/// A stretch between two logs. Nothing within it can be restored.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Gap {
    /// Where the earlier log ended.
    pub from: Position,
    /// Where the later log began.
    pub to: Position,
    /// Why the earlier log could not go on, for a person.
    pub cause: String,
}

impl Manifest {
    /// The format that this release writes, and the latest that it reads.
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

/// Reads a manifest, or a log's head. `path` is for messages.
pub fn parse<T: DeserializeOwned>(path: &str, json: &[u8]) -> Result<T, Error> {
    let unreadable = |error: serde_json::Error| Error::Unreadable {
        path: path.into(),
        why: error.to_string().chars().take(LONGEST_JSON_ERROR).collect(),
    };
    let fields: serde_json::Value = serde_json::from_slice(json).map_err(unreadable)?;
    if let Some(format) = fields["format"].as_u64()
        && format > Manifest::FORMAT.into()
    {
        return Err(Error::LaterFormat {
            path: path.into(),
            format,
        });
    }
    serde_json::from_value(fields).map_err(unreadable)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMAT_1: &str = concat!(
        r#"{"format":1,"size":4128,"sha256":"ab","revision":7,"etcdVersion":"3.5.30","#,
        r#""clusterID":"c1","sourceMember":"main-x","takenAt":"2026-01-02T03:04:05Z","#,
        r#""backupUID":"u"}"#,
    );

    #[test]
    fn format_1_opens_whole() {
        let manifest: Manifest = parse("m", FORMAT_1.as_bytes()).unwrap();
        assert_eq!(serde_json::to_string(&manifest).unwrap(), FORMAT_1);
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
                _ => {
                    let filler = *random.choice(b"[{\"9a").unwrap();
                    bytes.splice(at..at, vec![filler; random.usize(..2000)]);
                }
            }
            if let Err(error) = parse::<Manifest>("m", &bytes) {
                assert!(error.to_string().len() < 1000);
            }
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
