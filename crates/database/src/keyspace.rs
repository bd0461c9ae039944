//! The keys as they were at one revision: an index in memory, with the values on disk.

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
};

use bytes::Bytes;
use etcd_operator_etcd::{Change, Revision};
use prost::Message;

use crate::{
    error::Error,
    record::{ChangeId, KeyValue},
    scope::Scope,
    snapshot::Snapshot,
    spool::Spool,
};

/// A snapshot's keys, and the revisions of a log that have been applied to them.
pub struct Keyspace {
    pub(crate) snapshot: Snapshot,
    /// Records up to this revision are in the snapshot, and later ones in the spool.
    pub(crate) snapshot_revision: i64,
    spool: Spool,
    scope: Scope,
    entries: BTreeMap<Box<[u8]>, Entry>,
    revision: i64,
    /// The granted seconds of the leases that the log has named, where it knew them.
    pub(crate) lease_ttls: HashMap<i64, i64>,
}

/// What etcd knows of a key, but for its value. There is one in memory for each key.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    /// The revision that created the key.
    pub create_revision: i64,
    /// The revision that last changed it.
    pub mod_revision: i64,
    /// How often it has been put since it was created.
    pub version: i64,
    /// The ID of its lease, or zero for none.
    pub lease: i64,
    /// Where its record is.
    offset: u64,
    length: u32,
    /// That record's place among the changes of its revision.
    index: u32,
}

impl Entry {
    fn of(pair: &KeyValue, index: u32, offset: u64, length: u32) -> Self {
        Self {
            create_revision: pair.create_revision,
            mod_revision: pair.mod_revision,
            version: pair.version,
            lease: pair.lease,
            offset,
            length,
            index,
        }
    }

    pub(crate) fn id(&self) -> ChangeId {
        ChangeId {
            revision: self.mod_revision,
            index: self.index,
        }
    }

    /// The size of the key and its value as etcd stores them, which adds about 20 bytes.
    pub fn stored_bytes(&self) -> u64 {
        self.length.into()
    }
}

impl Keyspace {
    /// Indexes the keys within `scope`, as they were at the revision `at`, or else at the
    /// snapshot's own. The values of a log will be kept in the directory `scratch`.
    pub fn load(
        snapshot: Snapshot,
        scope: Scope,
        at: Option<i64>,
        scratch: &Path,
    ) -> Result<Self, Error> {
        let mut entries = BTreeMap::new();
        let newest = snapshot.for_each_record(|record| {
            let key = &record.key()[..];
            if at.is_some_and(|at| record.revision() > at) || !scope.contains(key) {
                return Ok::<_, Error>(());
            }
            if record.value().is_some() {
                let entry = Entry::of(&record.pair, record.id.index, record.offset, record.length);
                entries.insert(key.into(), entry);
            } else {
                entries.remove(key);
            }
            Ok(())
        })?;

        let oldest = snapshot.oldest_revision();
        let revision = at.unwrap_or(newest);
        if !(oldest..=newest).contains(&revision) {
            return Err(Error::OutOfRange {
                wanted: revision,
                oldest,
                newest,
            });
        }
        Ok(Self {
            snapshot,
            snapshot_revision: revision,
            spool: Spool::new(scratch)?,
            scope,
            entries,
            revision,
            lease_ttls: HashMap::new(),
        })
    }

    /// Applies the next revision of a log. One that it has already is passed over, since a snapshot
    /// may hold more than its name says. After an error it is of no more use.
    pub fn apply(&mut self, revision: &Revision) -> Result<(), Error> {
        let number = revision.number;
        if number <= self.revision {
            return Ok(());
        }
        if number != self.revision + 1 {
            let reached = self.revision;
            let gap = format!("it goes from revision {reached} to {number}");
            return Err(Error::LogDoesNotFit(gap));
        }
        for (index, change) in (0..).zip(&revision.changes) {
            if self.scope.contains(&change.key) {
                self.change(number, index, change)?;
            }
        }
        let known_ttls = revision.lease_ttls.iter().filter(|(_id, ttl)| **ttl > 0);
        self.lease_ttls.extend(known_ttls);
        self.revision = number;
        Ok(())
    }

    /// A log has no create revisions or versions. They follow from the key's last entry.
    fn change(&mut self, revision: i64, index: u32, change: &Change) -> Result<(), Error> {
        let key = &change.key[..];
        let Some(value) = &change.value else {
            // etcd reports no deletion of a key that it lacks.
            if self.entries.remove(key).is_none() {
                let stranger = format!("revision {revision} deletes a key that does not exist");
                return Err(Error::LogDoesNotFit(stranger));
            }
            return Ok(());
        };
        let previous = self.entries.get(key);
        let pair = KeyValue {
            key: change.key.clone(),
            create_revision: previous.map_or(revision, |entry| entry.create_revision),
            mod_revision: revision,
            version: previous.map_or(1, |entry| entry.version + 1),
            value: value.clone(),
            lease: change.lease,
        };
        let offset = self.spool.append(&pair)?;
        let entry = Entry::of(&pair, index, offset, pair.encoded_len() as u32);
        self.entries.insert(key.into(), entry);
        Ok(())
    }

    /// The revision that it has reached.
    pub fn revision(&self) -> i64 {
        self.revision
    }

    /// The keys, in order.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (&[u8], &Entry)> {
        self.entries.iter().map(|(key, entry)| (&key[..], entry))
    }

    /// `None` if the key does not exist, or is outside the scope.
    pub fn get(&self, key: &[u8]) -> Option<&Entry> {
        self.entries.get(key)
    }

    /// Reads the value of one of its own entries.
    pub fn value(&self, entry: &Entry) -> Result<Bytes, Error> {
        let record = Bytes::from(self.record(entry)?);
        Ok(KeyValue::read(record)?.value)
    }

    /// The entry as etcd stores it.
    pub(crate) fn record(&self, entry: &Entry) -> Result<Vec<u8>, Error> {
        let mut record = vec![0; entry.length as usize];
        if entry.mod_revision <= self.snapshot_revision {
            self.snapshot.file.read_at(entry.offset, &mut record)?;
        } else {
            self.spool.read_at(entry.offset, &mut record)?;
        }
        Ok(record)
    }
}
