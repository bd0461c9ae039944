//! The names of a backup's objects.

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};

use crate::{Packing, Position};

/// As coreos/etcd-operator wrote it, in UTC.
const SNAPSHOT_TIME: &str = "%Y-%m-%d-%H:%M:%S";
const LOG_TIME: &str = "%Y%m%dT%H%M%SZ";
const ENDINGS: [&str; 4] = [".zst.age", ".zst", ".age", ""];

pub const MANIFEST_ENDING: &str = ".manifest.json";
const HEAD: &str = "head.json";
const SEGMENT_ENDING: &str = ".segment";
const MERGED_ENDING: &str = ".merged";
/// Precedes the tag in a snapshot's name.
const TAG_MARK: &str = "_by-";
const TAG_LENGTH: usize = 16;

pub fn manifest_key(key: &str) -> String {
    format!("{key}{MANIFEST_ENDING}")
}

/// One snapshot of a recurring backup, as far as its name tells.
#[derive(Clone, Debug, PartialEq)]
pub struct Snapshot {
    pub key: String,
    /// It holds at least this one.
    pub revision: i64,
    pub taken_at: Timestamp,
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
        let tag = tag
            .map(|tag| format!("{TAG_MARK}{tag}"))
            .unwrap_or_default();
        let compressed = if packing.compress { ".zst" } else { "" };
        let encrypted = if packing.encrypts() { ".age" } else { "" };
        format!("{base}_v{revision}_{time}{tag}{compressed}{encrypted}")
    }

    /// Only a name that a backup to this path could have written, to the letter.
    pub(crate) fn parse(base: &str, key: &str) -> Option<Self> {
        let name = ENDINGS.iter().find_map(|ending| key.strip_suffix(ending))?;
        let (revision, rest) = name
            .strip_prefix(base)?
            .strip_prefix("_v")?
            .split_once('_')?;
        let tag = tag_of(base, key);
        let time = rest.split_once(TAG_MARK).map_or(rest, |(time, _)| time);
        let taken_at = TimeZone::UTC
            .to_timestamp(DateTime::strptime(SNAPSHOT_TIME, time).ok()?)
            .ok()?;
        let revision = revision.parse().ok().filter(|revision| *revision >= 0)?;
        let is_exact = Self::tagged_key(base, revision, taken_at, tag, &Packing::default()) == name;
        is_exact.then(|| Self {
            key: key.to_owned(),
            revision,
            taken_at,
            has_manifest: false,
        })
    }

    /// By time, since revisions sort wrongly as text. `keys` is in order.
    pub(crate) fn all_among(base: &str, keys: &[String]) -> Vec<Self> {
        let mut all: Vec<_> = keys
            .iter()
            .filter_map(|key| Self::parse(base, key))
            .collect();
        for snapshot in &mut all {
            snapshot.has_manifest = keys.binary_search(&manifest_key(&snapshot.key)).is_ok();
        }
        all.sort_by_key(|snapshot| (snapshot.taken_at, snapshot.revision));
        all
    }
}

/// The tag in a snapshot's name.
pub fn tag_of<'a>(base: &str, key: &'a str) -> Option<&'a str> {
    let tag = key
        .strip_prefix(base)?
        .split_once(TAG_MARK)?
        .1
        .get(..TAG_LENGTH)?;
    tag.bytes()
        .all(|digit| digit.is_ascii_hexdigit())
        .then_some(tag)
}

/// An EtcdBackup that writes a lineage to a path. Its marker lets the path's other writers notice it.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Writer {
    pub lineage: String,
    pub namespace: String,
    pub name: String,
    pub uid: String,
}

impl Writer {
    /// The key of its marker. No Kubernetes name holds an underscore.
    pub fn key(&self, base: &str) -> String {
        format!(
            "{}{}_{}_{}_{}",
            writers_prefix(base),
            self.lineage,
            self.namespace,
            self.name,
            self.uid
        )
    }

    /// Sets its snapshots' names apart from every other writer's.
    pub fn tag(&self) -> String {
        etcd_operator_api::digest(&[&self.lineage, &self.uid])
    }

    pub(crate) fn parse(name: &str) -> Option<Self> {
        let parts: Vec<_> = name.split('_').map(str::to_owned).collect();
        let [lineage, namespace, name, uid] = parts.try_into().ok()?;
        Some(Self {
            lineage,
            namespace,
            name,
            uid,
        })
    }
}

pub fn writers_prefix(base: &str) -> String {
    format!("{base}.writers/")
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

pub fn log_prefix(base: &str, log: &str) -> String {
    format!("{base}.log/{log}/")
}

pub fn logs_prefix(base: &str) -> String {
    format!("{base}.log/")
}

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
    pub first: i64,
    pub last: Position,
}

impl SegmentName {
    /// The last revision leads, so that a listing can start at the first segment that a snapshot needs.
    pub fn key(&self, base: &str, log: &str) -> String {
        Piece {
            name: *self,
            is_merged: false,
        }
        .key(base, log)
    }
}

/// One object of a log: a segment, or many that were merged.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Piece {
    pub name: SegmentName,
    pub is_merged: bool,
}

impl Piece {
    pub fn key(&self, base: &str, log: &str) -> String {
        let SegmentName { first, last } = self.name;
        let ending = if self.is_merged {
            MERGED_ENDING
        } else {
            SEGMENT_ENDING
        };
        format!(
            "{base}.log/{log}/{:019}-{first:019}-{}{ending}",
            last.revision,
            last.time.as_millisecond()
        )
    }

    pub fn parse(file: &str) -> Option<Self> {
        let merged = file.strip_suffix(MERGED_ENDING);
        let mut numbers = merged
            .or(file.strip_suffix(SEGMENT_ENDING))?
            .split('-')
            .map(str::parse::<i64>);
        let revision = numbers.next()?.ok()?;
        let first = numbers.next()?.ok()?;
        let time = Timestamp::from_millisecond(numbers.next()?.ok()?).ok()?;
        let name = SegmentName {
            first,
            last: Position { revision, time },
        };
        let is_valid = numbers.next().is_none() && first <= revision && revision < i64::MAX;
        is_valid.then_some(Self {
            name,
            is_merged: merged.is_some(),
        })
    }
}

/// Whether an unfinished upload is a writer's own. One that has the path to itself also owns those with no tag.
pub fn is_upload_of(base: &str, key: &str, writer: &Writer, is_alone: bool) -> bool {
    if let Some(rest) = key.strip_prefix(&logs_prefix(base)) {
        let lineage = rest.split('/').next().and_then(lineage_of_log);
        return lineage.map_or(is_alone, |lineage| lineage == writer.lineage);
    }
    Snapshot::parse(base, key).is_some()
        && tag_of(base, key).map_or(is_alone, |tag| tag == writer.tag())
}

pub fn pins_prefix(base: &str) -> String {
    format!("{base}.pins/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_backups_own_snapshots_are_found_and_time_orders_them() {
        let mut keys = [
            "b/etcd_v8_2030-01-01-00:00:04_by-0123456789abcdef.zst",
            "b/etcd_v8_2030-01-01-00:00:04_by-hand",
            "b/etcd_v100_2030-01-01-00:00:02",
            "b/etcd_v99_2030-01-01-00:00:01.zst.age",
            "b/etcd_v99_2030-01-01-00:00:01.zst.age.manifest.json",
            "b/etcd_v7_2030-01-01-00:00:03.age",
            "b/etcd",
            "b/etcd-other_v1_2030-01-01-00:00:00",
            "b/etcd_v2_v1_2030-01-01-00:00:00",
            "b/etcd_v1_2030-01-01-00:00:00.keep",
            "b/etcd_v01_2030-01-01-00:00:00",
            "b/etcd_v1_2030-01-01-00:00:00_v5_2030-01-01-00:00:00",
        ];
        keys.sort();
        let found = Snapshot::all_among("b/etcd", &keys.map(String::from));
        assert_eq!(
            found
                .iter()
                .map(|it| (it.revision, it.has_manifest))
                .collect::<Vec<_>>(),
            [(99, true), (100, false), (7, false), (8, false)]
        );
    }
}
