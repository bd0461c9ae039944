//! Reads what a path holds. Its cost grows with the snapshots and logs, and not with the segments.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use futures::{FutureExt, StreamExt, TryStreamExt, future::ready, stream};
use jiff::Timestamp;

use crate::{
    Catalog, Entry, Error, Head, Keys, Manifest, Position, Snapshot, Store, Writer, backend::Fault,
    layout, lineage::Inventory, store::LARGEST_JSON,
};

const READS_AT_ONCE: usize = 16;
/// bbolt's magic number, and where in a database file it stands.
const BBOLT_MAGIC: [u8; 4] = 0xED0C_DAED_u32.to_le_bytes();
const BBOLT_MAGIC_AT: usize = 16;
const TELLING_BYTES: usize = 32;
const UNKNOWN: Position = Position {
    revision: 0,
    time: Timestamp::UNIX_EPOCH,
};

impl Store {
    /// A dated snapshot's manifest never changes, so those that `earlier` has are not read again.
    pub async fn survey(&self, earlier: Option<&Catalog>) -> Result<Catalog, Error> {
        let mut inventory = Inventory::default();
        inventory.snapshots.extend(self.single().await?);
        match self.read_dated(earlier, &mut inventory).await {
            Err(Error::Refused { why, .. }) => {
                return Ok(Catalog {
                    refusal: Some(why),
                    ..Catalog::sort_out(inventory)
                });
            }
            read => read?,
        }
        inventory.logs = self.log_ends(&inventory.snapshots).await?;
        Ok(Catalog {
            writers: self.writers().await?,
            ..Catalog::sort_out(inventory)
        })
    }

    /// The EtcdBackups that have left their markers on the path. Credentials that may not see them find none.
    pub async fn writers(&self) -> Result<BTreeSet<Writer>, Error> {
        let prefix = layout::writers_prefix(&self.key);
        let keys = self.list_if_allowed(prefix.clone()).await?;
        Ok(keys
            .iter()
            .filter_map(|key| Writer::parse(&key[prefix.len()..]))
            .collect())
    }

    /// The snapshot that has the path's own key. An object that has no manifest and is no snapshot is nobody's.
    pub async fn single(&self) -> Result<Option<Entry>, Error> {
        let Some(first_bytes) = self.first_bytes().await? else {
            return Ok(None);
        };
        let manifest = match self.manifest(&self.key).await {
            Err(Error::Unreadable { .. }) => None,
            manifest => manifest?,
        };
        let is_database = first_bytes
            .get(BBOLT_MAGIC_AT..)
            .is_some_and(|rest| rest.starts_with(&BBOLT_MAGIC));
        if manifest.is_none() && !is_database && !Keys::is_packed(&first_bytes) {
            return Ok(None);
        }
        let start = manifest.as_ref().map_or(UNKNOWN, |own| Position {
            revision: own.revision,
            time: own.taken_at,
        });
        Ok(Some(Entry {
            key: self.key.clone(),
            start,
            manifest: manifest.map(Arc::new),
            is_single: true,
            history: 0,
        }))
    }

    /// `None` also if it may not be read, since S3 says that of a missing object to one who may not list.
    async fn first_bytes(&self) -> Result<Option<Vec<u8>>, Error> {
        let mut body = match self.backend.get(&self.key).await {
            Err(Fault::NotFound | Fault::Refused(_)) => return Ok(None),
            body => body.map_err(self.blame(&self.key))?,
        };
        let mut bytes = Vec::new();
        while bytes.len() < TELLING_BYTES
            && let Some(chunk) = body.try_next().await.map_err(self.blame(&self.key))?
        {
            bytes.extend(chunk.iter().take(TELLING_BYTES));
        }
        Ok(Some(bytes))
    }

    async fn read_dated(
        &self,
        earlier: Option<&Catalog>,
        inventory: &mut Inventory,
    ) -> Result<(), Error> {
        let keys = self.dated_keys().await?;
        let known: HashMap<_, _> = earlier
            .into_iter()
            .flat_map(Catalog::entries)
            .map(|entry| (entry.key.as_str(), entry))
            .collect();
        let is_listed = |key: &String| keys.binary_search(key).is_ok();
        let names: BTreeSet<_> = keys
            .iter()
            .map(|key| key.strip_suffix(layout::MANIFEST_ENDING).unwrap_or(key))
            .collect();
        let mut reads = Vec::new();
        for name in names {
            let has_manifest = is_listed(&layout::manifest_key(name));
            match known
                .get(name)
                .filter(|entry| entry.manifest.is_some() == has_manifest)
            {
                Some(entry) => reads.push(ready(Ok(Some((*entry).clone()))).left_future()),
                None => reads.push(self.read_entry(name, has_manifest).right_future()),
            }
        }
        let entries: Vec<_> = stream::iter(reads)
            .buffered(READS_AT_ONCE)
            .try_collect()
            .await?;
        let entries: Vec<_> = entries.into_iter().flatten().collect();
        // If no manifest at all could be read, the credentials are to blame, and reading one again says so.
        if entries.iter().all(|entry| entry.manifest.is_none())
            && let Some(key) = entries
                .iter()
                .map(|entry| layout::manifest_key(&entry.key))
                .find(is_listed)
            && let Err(refusal @ Error::Refused { .. }) = self.read(&key, LARGEST_JSON).await
        {
            return Err(refusal);
        }
        for entry in entries {
            match is_listed(&entry.key) {
                true => inventory.snapshots.push(entry),
                false => inventory.leftovers.push(entry),
            }
        }
        Ok(())
    }

    /// `None` if it is no snapshot's name, or if a pruning has just taken it.
    async fn read_entry(&self, key: &str, has_manifest: bool) -> Result<Option<Entry>, Error> {
        let Some(snapshot) = Snapshot::parse(&self.key, key) else {
            return Ok(None);
        };
        let snapshot = Snapshot {
            has_manifest,
            ..snapshot
        };
        let manifest: Option<Manifest> = match self.manifest_of(&snapshot).await {
            Err(Error::NotFound(_)) => return Ok(None),
            // Nothing says whose it is now, so it stands alone, and no retention takes it.
            Err(Error::Unreadable { .. } | Error::Refused { .. }) => None,
            manifest => manifest?,
        };
        let start = Position {
            revision: snapshot.revision,
            time: snapshot.taken_at,
        };
        Ok(Some(Entry {
            key: snapshot.key,
            start,
            manifest: manifest.map(Arc::new),
            is_single: false,
            history: 0,
        }))
    }

    async fn log_ends(&self, snapshots: &[Entry]) -> Result<BTreeMap<String, Head>, Error> {
        let prefix = layout::logs_prefix(&self.key);
        let folders = self.list_if_allowed(prefix.clone()).await?;
        let mut logs: BTreeSet<_> = folders
            .iter()
            .filter_map(|key| key[prefix.len()..].strip_suffix('/'))
            .collect();
        logs.extend(snapshots.iter().filter_map(Entry::log));
        let mut reads = Vec::new();
        for log in logs {
            let bases = snapshots
                .iter()
                .filter(|snapshot| snapshot.log() == Some(log));
            let first_base = bases
                .map(|snapshot| snapshot.start)
                .min_by_key(|start| start.revision);
            reads.push(self.log_end(log, first_base.unwrap_or(UNKNOWN)));
        }
        stream::iter(reads)
            .buffer_unordered(READS_AT_ONCE)
            .try_collect()
            .await
    }

    /// Lists only what follows the head. Nothing before `first_base`, the log's first snapshot, is of any use.
    async fn log_end(&self, log: &str, first_base: Position) -> Result<(String, Head), Error> {
        let stored = self
            .head(log)
            .await?
            .filter(|head| head.end.revision >= first_base.revision);
        let mut head = stored.unwrap_or(Head {
            end: first_base,
            lineage: None,
            writer: None,
            keys: None,
        });
        let mut pieces = std::pin::pin!(self.pieces(log, head.end.revision));
        while let Some(piece) = pieces.try_next().await? {
            head.end = head.end.max(piece.name.last);
        }
        Ok((log.to_owned(), head))
    }

    /// A policy written for coreos/etcd-operator may allow listing `<key>_v*` only.
    async fn list_if_allowed(&self, prefix: String) -> Result<Vec<String>, Error> {
        match self.collect(self.list_level(prefix, None)).await {
            Err(Error::Refused { .. }) => Ok(vec![]),
            keys => keys,
        }
    }
}
