//! Reads what a path holds. Its cost grows with the snapshots and logs, and not with the segments.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    pin::pin,
    sync::Arc,
};

use futures::{FutureExt, StreamExt, TryStreamExt, future::ready, stream};
use jiff::Timestamp;

use crate::{
    error::Error,
    layout::{self, Snapshot, Writer},
    lineage::{Catalog, Entry, Inventory},
    manifest::Head,
    position::Position,
    store::{LARGEST_JSON, Store},
};

const READS_AT_ONCE: usize = 16;
/// Stands in where neither a name nor a manifest gives a position.
pub(crate) const UNKNOWN: Position = Position {
    revision: 0,
    time: Timestamp::UNIX_EPOCH,
};

impl Store {
    /// Lists the path, and sorts its objects into lineages.
    ///
    /// A dated snapshot's manifest never changes, so those that `earlier` has are not read again.
    pub async fn survey(&self, earlier: Option<&Catalog>) -> Result<Catalog, Error> {
        let mut inventory = Inventory::default();
        inventory.snapshots.extend(self.single().await?);
        match self.add_dated(earlier, &mut inventory).await {
            Ok(()) => {}
            Err(Error::Refused { why, .. }) => {
                return Ok(Catalog {
                    refusal: Some(why),
                    ..Catalog::sort_out(inventory)
                });
            }
            Err(error) => return Err(error),
        }
        inventory.logs = self.log_ends(&inventory.snapshots).await?;
        let writers = self.writers().await?;
        Ok(Catalog {
            writers,
            ..Catalog::sort_out(inventory)
        })
    }

    /// The EtcdBackups that have left their markers on the path. Credentials that may not see them
    /// find none.
    pub async fn writers(&self) -> Result<BTreeSet<Writer>, Error> {
        let prefix = layout::writers_prefix(&self.key);
        let keys = self.list_if_allowed(prefix.clone()).await?;
        let writers = keys
            .iter()
            .filter_map(|key| Writer::parse(&key[prefix.len()..]));
        Ok(writers.collect())
    }

    /// Adds the dated snapshots, and the manifests that lack theirs. After an error it has added
    /// nothing.
    async fn add_dated(
        &self,
        earlier: Option<&Catalog>,
        inventory: &mut Inventory,
    ) -> Result<(), Error> {
        let listed = SortedKeys(self.dated_keys().await?);
        let entries = self.read_entries(&listed, earlier).await?;
        self.check_manifests_may_be_read(&listed, &entries).await?;
        for entry in entries {
            if listed.contains(&entry.key) {
                inventory.snapshots.push(entry);
            } else {
                inventory.leftovers.push(entry);
            }
        }
        Ok(())
    }

    /// An entry for each snapshot that is listed, or whose manifest is.
    async fn read_entries(
        &self,
        listed: &SortedKeys,
        earlier: Option<&Catalog>,
    ) -> Result<Vec<Entry>, Error> {
        let known: HashMap<&str, &Entry> = earlier
            .into_iter()
            .flat_map(Catalog::entries)
            .map(|entry| (entry.key.as_str(), entry))
            .collect();
        let mut reads = Vec::new();
        for key in listed.snapshot_keys() {
            let has_manifest = listed.contains(&layout::manifest_key(key));
            let read = match known.get(key) {
                Some(&entry) if entry.manifest.is_some() == has_manifest => {
                    ready(Ok(Some(entry.clone()))).left_future()
                }
                _ => self.read_entry(key, has_manifest).right_future(),
            };
            reads.push(read);
        }
        let entries: Vec<Option<Entry>> = stream::iter(reads)
            .buffered(READS_AT_ONCE)
            .try_collect()
            .await?;
        Ok(entries.into_iter().flatten().collect())
    }

    /// `None` if it is no snapshot's name, or if a pruning has just taken it.
    async fn read_entry(&self, key: &str, has_manifest: bool) -> Result<Option<Entry>, Error> {
        let Some(mut snapshot) = Snapshot::parse(&self.key, key) else {
            return Ok(None);
        };
        snapshot.has_manifest = has_manifest;
        let manifest = match self.manifest_of(&snapshot).await {
            Ok(manifest) => manifest,
            Err(Error::NotFound(_)) => return Ok(None),
            // Nothing says whose it is now, so it stands alone, and no retention takes it.
            Err(Error::Unreadable { .. } | Error::Refused { .. }) => None,
            Err(error) => return Err(error),
        };
        Ok(Some(Entry {
            key: snapshot.key,
            start: Position {
                revision: snapshot.revision,
                time: snapshot.taken_at,
            },
            manifest: manifest.map(Arc::new),
            is_single: false,
            history: 0,
        }))
    }

    /// If no manifest at all could be read, the credentials are to blame, and reading one again
    /// says so.
    async fn check_manifests_may_be_read(
        &self,
        listed: &SortedKeys,
        entries: &[Entry],
    ) -> Result<(), Error> {
        if entries.iter().any(|entry| entry.manifest.is_some()) {
            return Ok(());
        }
        let unread = entries
            .iter()
            .map(|entry| layout::manifest_key(&entry.key))
            .find(|key| listed.contains(key));
        let Some(key) = unread else {
            return Ok(());
        };
        match self.read(&key, LARGEST_JSON).await {
            Err(refusal @ Error::Refused { .. }) => Err(refusal),
            _ => Ok(()),
        }
    }

    /// How far each log goes, of those that have a folder and those that a snapshot names.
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
            let first_base = snapshots
                .iter()
                .filter(|snapshot| snapshot.log() == Some(log))
                .map(|snapshot| snapshot.start)
                .min_by_key(|start| start.revision)
                .unwrap_or(UNKNOWN);
            reads.push(async move {
                let head = self.log_end(log, first_base).await?;
                Ok((log.to_owned(), head))
            });
        }
        stream::iter(reads)
            .buffer_unordered(READS_AT_ONCE)
            .try_collect()
            .await
    }

    /// Lists only what follows the head. Nothing before `first_base`, the log's first snapshot, is
    /// of any use.
    async fn log_end(&self, log: &str, first_base: Position) -> Result<Head, Error> {
        let mut head = match self.head(log).await? {
            Some(stored) if stored.end.revision >= first_base.revision => stored,
            _ => Head::at(first_base),
        };
        let mut pieces = pin!(self.pieces(log, head.end.revision));
        while let Some(piece) = pieces.try_next().await? {
            head.end = head.end.max(piece.name.last);
        }
        Ok(head)
    }

    /// A policy written for coreos/etcd-operator may allow listing `<key>_v*` only.
    async fn list_if_allowed(&self, prefix: String) -> Result<Vec<String>, Error> {
        match self.collect(self.list_level(prefix)).await {
            Err(Error::Refused { .. }) => Ok(vec![]),
            keys => keys,
        }
    }
}

/// The listing of a path's dated snapshots and their manifests.
struct SortedKeys(Vec<String>);

impl SortedKeys {
    fn contains(&self, key: &String) -> bool {
        self.0.binary_search(key).is_ok()
    }

    /// A manifest stands for its snapshot, whether or not that exists.
    fn snapshot_keys(&self) -> BTreeSet<&str> {
        self.0
            .iter()
            .map(|key| key.strip_suffix(layout::MANIFEST_ENDING).unwrap_or(key))
            .collect()
    }
}
