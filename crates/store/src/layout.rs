//! The names of a backup's objects.

use std::collections::HashSet;

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};

use crate::{Packing, Position};

/// As coreos/etcd-operator wrote it, in UTC.
const SNAPSHOT_TIME: &str = "%Y-%m-%d-%H:%M:%S";
const LOG_TIME: &str = "%Y%m%dT%H%M%SZ";
const ENDINGS: [&str; 4] = [".zst.age", ".zst", ".age", ""];

pub fn manifest_key(key: &str) -> String {
    format!("{key}.manifest.json")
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
    pub fn key_for(base: &str, revision: i64, taken_at: Timestamp, packing: &Packing) -> String {
        let ending =
            [(packing.compress, ".zst"), (packing.encrypts(), ".age")].map(|(on, it)| if on { it } else { "" });
        format!("{base}_v{revision}_{}{}", taken_at.strftime(SNAPSHOT_TIME), ending.concat())
    }

    /// Only a name that this backup could have written, to the letter.
    pub(crate) fn parse(base: &str, key: &str) -> Option<Self> {
        let name = ENDINGS.iter().find_map(|ending| key.strip_suffix(ending))?;
        let (revision, time) = name.strip_prefix(base)?.strip_prefix("_v")?.split_once('_')?;
        let taken_at = TimeZone::UTC.to_timestamp(DateTime::strptime(SNAPSHOT_TIME, time).ok()?).ok()?;
        let revision = revision.parse().ok().filter(|revision| *revision >= 0)?;
        let is_exact = Self::key_for(base, revision, taken_at, &Packing::default()) == name;
        is_exact.then(|| Self { key: key.to_owned(), revision, taken_at, has_manifest: false })
    }

    /// By time, since revisions sort wrongly as text and may go back.
    pub(crate) fn all_among(base: &str, keys: &[String]) -> Vec<Self> {
        let present: HashSet<_> = keys.iter().collect();
        let found = keys.iter().filter_map(|key| Self::parse(base, key));
        let mut all: Vec<_> =
            found.map(|it| Self { has_manifest: present.contains(&manifest_key(&it.key)), ..it }).collect();
        all.sort_by_key(|it| (it.taken_at, it.revision));
        all
    }
}

/// Logs sort by when they began.
pub fn log_name(began_at: Timestamp, cluster_id: u64) -> String {
    format!("{}-{cluster_id:x}", began_at.strftime(LOG_TIME))
}

pub fn logs_prefix(base: &str) -> String {
    format!("{base}.log/")
}

pub fn head_key(base: &str, log: &str) -> String {
    format!("{base}.log/{log}/head.json")
}

/// Sorts after every segment that ends at or before this revision, and before all the others.
pub fn boundary(base: &str, log: &str, revision: i64) -> String {
    format!("{base}.log/{log}/{:019}", revision.saturating_add(1))
}

/// The log that an object belongs to, if it is a segment or a head.
pub fn log_of<'a>(base: &str, key: &'a str) -> Option<&'a str> {
    let (log, name) = key.strip_prefix(&logs_prefix(base))?.split_once('/')?;
    (name == "head.json" || SegmentName::parse(name).is_some()).then_some(log)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SegmentName {
    pub first: i64,
    pub last: Position,
}

impl SegmentName {
    /// The last revision leads, so that a listing can start at the first segment that a snapshot needs.
    pub fn key(&self, base: &str, log: &str) -> String {
        format!(
            "{base}.log/{log}/{:019}-{:019}-{}.segment",
            self.last.revision,
            self.first,
            self.last.time.as_millisecond()
        )
    }

    pub(crate) fn parse(name: &str) -> Option<Self> {
        let numbers: Vec<i64> =
            name.strip_suffix(".segment")?.split('-').map(str::parse).collect::<Result<_, _>>().ok()?;
        let [revision, first, time] = numbers[..] else { return None };
        let last = Position { revision, time: Timestamp::from_millisecond(time).ok()? };
        (first <= revision && revision < i64::MAX).then_some(Self { first, last })
    }
}

pub fn pins_prefix(base: &str) -> String {
    format!("{base}.pins/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_backups_own_snapshots_are_found_and_time_orders_them() {
        let keys = [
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
        let found = Snapshot::all_among("b/etcd", &keys.map(String::from));
        assert_eq!(
            found.iter().map(|it| (it.revision, it.has_manifest)).collect::<Vec<_>>(),
            [(99, true), (100, false), (7, false)]
        );
    }
}
