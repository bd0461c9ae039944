//! Every change to every key, as whole revisions.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, SystemTime},
};

use bytes::Bytes;
use etcd_client::{EventType, WatchOptions, WatchStream};
use futures::{StreamExt, TryStreamExt};

use crate::{
    Client, Error,
    client::{CALLS_AT_ONCE, CHANGE, within},
};

/// About a million deleted keys. A larger revision is not held in memory, and counts as missed.
pub const LARGEST_REVISION: usize = 64 << 20;
/// What a change takes beyond its key and value, at most, once encoded.
const CHANGE_OVERHEAD: usize = 24;
const COMPACTED: &str = "etcd has compacted them away";

/// Backups store this message, so its fields are only ever added to.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Revision {
    #[prost(int64, tag = "1")]
    pub number: i64,
    /// In milliseconds since 1970. etcd keeps no times.
    #[prost(int64, tag = "2")]
    pub received_at: i64,
    #[prost(message, repeated, tag = "3")]
    pub changes: Vec<Change>,
    /// The granted seconds of each lease that the changes name, or zero if it had ended before it was looked up.
    #[prost(btree_map = "int64, int64", tag = "4")]
    pub lease_ttls: BTreeMap<i64, i64>,
    /// Set if it was received late: all that is known is that it came after this time.
    #[prost(int64, optional, tag = "5")]
    pub late_since: Option<i64>,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct Change {
    #[prost(bytes = "bytes", tag = "1")]
    pub key: Bytes,
    /// `None` deletes the key.
    #[prost(bytes = "bytes", optional, tag = "2")]
    pub value: Option<Bytes>,
    #[prost(int64, tag = "3")]
    pub lease: i64,
}

pub enum Received {
    Revisions(Vec<Revision>),
    Nothing,
    /// Says why the next revision can never be had.
    Missed(&'static str),
}

/// How etcd is asked to send changes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Delivery {
    /// A larger message ends the watch, before it takes any memory.
    pub largest_message: usize,
    /// Has etcd cut its messages at its request limit. That takes it a time that grows with the square of their events.
    pub in_fragments: bool,
}

pub struct Watch {
    client: Client,
    stream: WatchStream,
    last: i64,
    /// etcd cuts a large response anywhere, even within a revision.
    unfinished: Option<(Revision, usize)>,
    has_checked_start: bool,
    keys_added: i64,
}

impl Client {
    pub async fn watch_after(&self, last: i64) -> Result<Watch, Error> {
        self.watch_with(
            last,
            Delivery {
                largest_message: LARGEST_REVISION,
                in_fragments: true,
            },
        )
        .await
    }

    /// Watches every key, from the revision that follows `last`.
    pub async fn watch_with(&self, last: i64, delivery: Delivery) -> Result<Watch, Error> {
        let mut options = WatchOptions::new()
            .with_all_keys()
            .with_start_revision(last + 1);
        if delivery.in_fragments {
            options = options.with_fragment();
        }
        let mut watcher = self
            .etcd
            .watch_client()
            .max_decoding_message_size(delivery.largest_message);
        let stream = within(CHANGE, watcher.watch("", Some(options))).await?;
        Ok(Watch {
            client: self.clone(),
            stream,
            last,
            unfinished: None,
            has_checked_start: false,
            keys_added: 0,
        })
    }
}

impl Watch {
    /// The keys created, less those deleted, by the changes received so far.
    pub fn keys_added(&self) -> i64 {
        self.keys_added
    }

    pub async fn receive(&mut self, patience: Duration) -> Result<Received, Error> {
        let Ok(message) = tokio::time::timeout(patience, self.stream.message()).await else {
            return Ok(Received::Nothing);
        };
        let response = message?.ok_or(Error::other("etcd ended the watch"))?;
        if response.compact_revision() != 0 {
            return Ok(Received::Missed(COMPACTED));
        }
        if response.canceled() {
            return Err(Error::Other(format!(
                "etcd ended the watch: {}",
                response.cancel_reason()
            )));
        }
        let received_at = SystemTime::UNIX_EPOCH
            .elapsed()
            .map_or(0, |since| since.as_millis() as i64);
        // Some versions silently drop the deletions of the very revision that was compacted at.
        if !self.has_checked_start && !response.events().is_empty() {
            if self.client.is_compacted(self.last).await? {
                return Ok(Received::Missed(COMPACTED));
            }
            self.has_checked_start = true;
        }
        let (is_cut, mut whole) = (response.0.fragment, Vec::new());
        for event in response.0.events {
            let Some(entry) = event.kv.filter(|entry| entry.mod_revision > self.last) else {
                continue;
            };
            whole.extend(
                self.unfinished
                    .take_if(|(it, _)| it.number != entry.mod_revision)
                    .map(|(it, _)| it),
            );
            let fresh = || {
                (
                    Revision {
                        number: entry.mod_revision,
                        received_at,
                        ..Revision::default()
                    },
                    0,
                )
            };
            let (revision, bytes) = self.unfinished.get_or_insert_with(fresh);
            *bytes += entry.key.len() + entry.value.len() + CHANGE_OVERHEAD;
            if *bytes > LARGEST_REVISION {
                return Ok(Received::Missed("one revision is too large to log"));
            }
            let value = (event.r#type != EventType::Delete as i32).then(|| entry.value.into());
            self.keys_added += if value.is_some() {
                i64::from(entry.version == 1)
            } else {
                -1
            };
            revision.changes.push(Change {
                key: entry.key.into(),
                value,
                lease: entry.lease,
            });
        }
        whole.extend(self.unfinished.take_if(|_| !is_cut).map(|(it, _)| it));
        self.finish(whole).await
    }

    async fn finish(&mut self, mut whole: Vec<Revision>) -> Result<Received, Error> {
        if !whole
            .iter()
            .map(|it| it.number)
            .eq((self.last + 1..).take(whole.len()))
        {
            return Ok(Received::Missed("etcd has skipped them"));
        }
        let leases = |revision: &Revision| {
            revision
                .changes
                .iter()
                .map(|it| it.lease)
                .filter(|id| *id != 0)
                .collect::<BTreeSet<_>>()
        };
        let ask = |id| {
            let mut leases = self.client.etcd.lease_client();
            async move {
                Ok::<_, Error>((
                    id,
                    within(CHANGE, leases.time_to_live(id, None))
                        .await?
                        .granted_ttl(),
                ))
            }
        };
        let ids: BTreeSet<_> = whole.iter().flat_map(leases).collect();
        let ttls: BTreeMap<_, _> = futures::stream::iter(ids)
            .map(ask)
            .buffer_unordered(CALLS_AT_ONCE)
            .try_collect()
            .await?;
        for revision in &mut whole {
            revision.lease_ttls = leases(revision)
                .into_iter()
                .map(|id| (id, ttls[&id].max(0)))
                .collect();
        }
        self.last += whole.len() as i64;
        Ok(Received::Revisions(whole))
    }
}
