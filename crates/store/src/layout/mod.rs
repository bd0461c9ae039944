//! The names of a backup's objects. Throughout, `base` is the backup's own key, with which they all
//! start.

#[cfg(test)]
mod tests;

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};

use crate::{packing::Packing, position::Position};

/// As coreos/etcd-operator wrote it, in UTC.
const SNAPSHOT_TIME: &str = "%Y-%m-%d-%H:%M:%S";
const LOG_TIME: &str = "%Y%m%dT%H%M%SZ";
/// What packing adds to a snapshot's name. The first that fits is taken, so the longest leads.
const PACKING_ENDINGS: [&str; 4] = [".zst.age", ".zst", ".age", ""];

/// What a manifest's key adds to its snapshot's.
pub const MANIFEST_ENDING: &str = ".manifest.json";
const HEAD: &str = "head.json";
const SEGMENT_ENDING: &str = ".segment";
const MERGED_ENDING: &str = ".merged";
/// Precedes the tag in a snapshot's name.
const TAG_MARK: &str = "_by-";
const TAG_LENGTH: usize = 16;

/// The key of the manifest of the snapshot with this key.
pub fn manifest_key(key: &str) -> String {
    format!("{key}{MANIFEST_ENDING}")
}

/// One snapshot of a recurring backup, as far as its name tells.
#[derive(Clone, Debug, PartialEq)]
pub struct Snapshot {
    /// Its whole key, without the bucket.
    pub key: String,
    /// It holds at least this one.
    pub revision: i64,
    /// When it was begun, to the second.
    pub taken_at: Timestamp,
    /// Whether the listing showed a manifest beside it.
    pub has_manifest: bool,
}

impl Snapshot {
    /// The name that coreos/etcd-operator would give it, with the endings of its packing.
    pub fn key_for(base: &str, revision: i64, taken_at: Timestamp, packing: &Packing) -> String {
        Self::tagged_key(base, revision, taken_at, None, packing)
    }

    /// On a shared path a tag keeps apart two writers' snapshots of the same revision and second.
    pub fn tagged_key(
        base: &str,
        revision: i64,
        taken_at: Timestamp,
        tag: Option<&str>,
        packing: &Packing,
    ) -> String {
        let time = taken_at.strftime(SNAPSHOT_TIME);
        let tag = match tag {
            Some(tag) => format!("{TAG_MARK}{tag}"),
            None => String::new(),
        };
        let compressed = if packing.compress { ".zst" } else { "" };
        let encrypted = if packing.encrypts() { ".age" } else { "" };
        format!("{base}_v{revision}_{time}{tag}{compressed}{encrypted}")
    }

    /// Takes only a name that a backup to this path could have written, to the letter.
    pub(crate) fn parse(base: &str, key: &str) -> Option<Self> {
        let name = PACKING_ENDINGS
            .iter()
            .find_map(|ending| key.strip_suffix(ending))?;
        let fields = name.strip_prefix(base)?.strip_prefix("_v")?;
        let (revision, time_and_tag) = fields.split_once('_')?;
        let time = match time_and_tag.split_once(TAG_MARK) {
            Some((time, _tag)) => time,
            None => time_and_tag,
        };

        let time = DateTime::strptime(SNAPSHOT_TIME, time).ok()?;
        let taken_at = TimeZone::UTC.to_timestamp(time).ok()?;
        let revision: i64 = revision.parse().ok()?;
        if revision < 0 {
            return None;
        }

        // The parsers above also take other spellings, such as leading zeros.
        let tag = tag_of(base, key);
        let exact_name = Self::tagged_key(base, revision, taken_at, tag, &Packing::default());
        if name != exact_name {
            return None;
        }
        Some(Self {
            key: key.to_owned(),
            revision,
            taken_at,
            has_manifest: false,
        })
    }

    /// The snapshots in a sorted listing, by time, since revisions sort wrongly as text.
    pub(crate) fn all_among(base: &str, keys: &[String]) -> Vec<Self> {
        let mut snapshots: Vec<_> = keys
            .iter()
            .filter_map(|key| Self::parse(base, key))
            .collect();
        for snapshot in &mut snapshots {
            snapshot.has_manifest = keys.binary_search(&manifest_key(&snapshot.key)).is_ok();
        }
        snapshots.sort_by_key(|snapshot| (snapshot.taken_at, snapshot.revision));
        snapshots
    }
}

/// The tag in a snapshot's name.
fn tag_of<'a>(base: &str, key: &'a str) -> Option<&'a str> {
    let (_, after_mark) = key.strip_prefix(base)?.split_once(TAG_MARK)?;
    let tag = after_mark.get(..TAG_LENGTH)?;
    let is_hexadecimal = tag.bytes().all(|digit| digit.is_ascii_hexdigit());
    is_hexadecimal.then_some(tag)
}

/// An EtcdBackup that writes a lineage to a path. Its marker lets the path's other writers notice
/// it.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Writer {
    /// The ID of the lineage that it writes.
    pub lineage: String,
    /// The EtcdBackup's namespace.
    pub namespace: String,
    /// The EtcdBackup's name.
    pub name: String,
    /// The EtcdBackup's UID, which tells it from a namesake in another Kubernetes cluster.
    pub uid: String,
}

impl Writer {
    /// The key of its marker. No Kubernetes name holds an underscore.
    pub fn key(&self, base: &str) -> String {
        let Self {
            lineage,
            namespace,
            name,
            uid,
        } = self;
        let prefix = writers_prefix(base);
        format!("{prefix}{lineage}_{namespace}_{name}_{uid}")
    }

    /// Sets its snapshots' names apart from every other writer's.
    pub fn tag(&self) -> String {
        etcd_operator_api::digest(&[&self.lineage, &self.uid])
    }

    /// Reads what follows [`writers_prefix`] in a marker's key.
    pub(crate) fn parse(file: &str) -> Option<Self> {
        let fields: Vec<_> = file.split('_').map(str::to_owned).collect();
        let [lineage, namespace, name, uid] = fields.try_into().ok()?;
        Some(Self {
            lineage,
            namespace,
            name,
            uid,
        })
    }
}

/// The folder of the writers' markers.
pub fn writers_prefix(base: &str) -> String {
    format!("{base}.writers/")
}

/// The folder of the restores' pins.
pub fn pins_prefix(base: &str) -> String {
    format!("{base}.pins/")
}

/// The name of a log of format 1.
pub fn log_name(began_at: Timestamp, cluster_id: u64) -> String {
    format!("{}-{cluster_id:x}", began_at.strftime(LOG_TIME))
}

/// The name of a lineage's log. The nonce keeps it new, whatever the clock says.
pub fn lineage_log_name(began_at: Timestamp, cluster_id: u64, lineage: &str, nonce: u32) -> String {
    format!("{}_{lineage}_{nonce:08x}", log_name(began_at, cluster_id))
}

/// The lineage in a log's name. Format 1 has none.
pub fn lineage_of_log(log: &str) -> Option<&str> {
    log.split('_').nth(1)
}

/// The cluster ID in the name of a log of format 1.
pub fn cluster_of_log(log: &str) -> Option<&str> {
    log.split_once('-').map(|(_, cluster_id)| cluster_id)
}

/// The folder that holds a folder for each log.
pub fn logs_prefix(base: &str) -> String {
    format!("{base}.log/")
}

/// The folder of one log's pieces and head.
pub fn log_prefix(base: &str, log: &str) -> String {
    format!("{base}.log/{log}/")
}

/// The key of the object that says how far a log had come.
pub fn head_key(base: &str, log: &str) -> String {
    format!("{base}.log/{log}/{HEAD}")
}

/// Sorts after every segment that ends at or before this revision, and before all the others.
pub fn boundary(base: &str, log: &str, revision: i64) -> String {
    format!("{base}.log/{log}/{:019}", revision.saturating_add(1))
}

/// The revisions that a segment holds.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct SegmentName {
    /// Its first revision.
    pub first: i64,
    /// Its last revision, and when that was received.
    pub last: Position,
}

impl SegmentName {
    /// The last revision leads, so that a listing can start at the first segment that a snapshot
    /// needs.
    pub fn key(&self, base: &str, log: &str) -> String {
        let piece = Piece {
            name: *self,
            is_merged: false,
        };
        piece.key(base, log)
    }
}

/// One object of a log: a segment, or many that were merged.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Piece {
    /// The revisions that it spans.
    pub name: SegmentName,
    /// Whether it is a merged object, and not a segment.
    pub is_merged: bool,
}

impl Piece {
    /// Where it is stored. Revisions are padded, so that keys sort as the last revisions do.
    pub fn key(&self, base: &str, log: &str) -> String {
        let first = self.name.first;
        let last = self.name.last.revision;
        let millisecond = self.name.last.time.as_millisecond();
        let ending = if self.is_merged {
            MERGED_ENDING
        } else {
            SEGMENT_ENDING
        };
        format!("{base}.log/{log}/{last:019}-{first:019}-{millisecond}{ending}")
    }

    /// Reads what follows [`log_prefix`] in a piece's key.
    pub fn parse(file: &str) -> Option<Self> {
        let is_merged = file.ends_with(MERGED_ENDING);
        let ending = if is_merged {
            MERGED_ENDING
        } else {
            SEGMENT_ENDING
        };
        let fields: Vec<_> = file.strip_suffix(ending)?.split('-').collect();
        let [last, first, millisecond] = fields[..] else {
            return None;
        };

        let first: i64 = first.parse().ok()?;
        let last = Position {
            revision: last.parse().ok()?,
            time: Timestamp::from_millisecond(millisecond.parse().ok()?).ok()?,
        };
        // Readers add one to the last revision, which must not overflow.
        if first > last.revision || last.revision == i64::MAX {
            return None;
        }
        Some(Self {
            name: SegmentName { first, last },
            is_merged,
        })
    }
}

/// Whether an unfinished upload is a writer's own. One that has the path to itself also owns those
/// with no tag.
pub fn is_upload_of(base: &str, key: &str, writer: &Writer, is_alone: bool) -> bool {
    if let Some(within_logs) = key.strip_prefix(&logs_prefix(base)) {
        let log = within_logs.split('/').next();
        return match log.and_then(lineage_of_log) {
            Some(lineage) => lineage == writer.lineage,
            None => is_alone,
        };
    }
    if Snapshot::parse(base, key).is_none() {
        return false;
    }
    match tag_of(base, key) {
        Some(tag) => tag == writer.tag(),
        None => is_alone,
    }
}
