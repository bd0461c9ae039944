//! Every change to every key, as whole revisions.

mod assembler;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, SystemTime},
};

use assembler::Assembler;
use etcd_client::{WatchOptions, WatchStream};
use futures::{StreamExt, TryStreamExt, stream};

use crate::{
    client::Client,
    error::Error,
    limits::{CALLS_AT_ONCE, CHANGE_TIMEOUT, within},
    revision::{LARGEST_REVISION, Revision},
};

const COMPACTED: &str = "etcd has compacted them away";

/// What one wait on a [`Watch`] has brought.
pub enum Received {
    /// The next revisions, with none left out. Empty if etcd's message completed none.
    Revisions(Vec<Revision>),
    /// etcd sent no message in time.
    Nothing,
    /// Says why the next revision can never be had.
    Missed(&'static str),
}

/// How etcd is asked to send changes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Delivery {
    /// In bytes. A larger message ends the watch, before it takes any memory.
    pub largest_message: usize,
    /// Has etcd cut its messages at its request limit. That takes it a time that grows with the
    /// square of their events.
    pub in_fragments: bool,
}

/// Follows all the keys of one member. After an error, or once it has missed a revision, it is of
/// no more use.
pub struct Watch {
    client: Client,
    stream: WatchStream,
    /// The last revision that was handed out, or else the one that the watch began after.
    last: i64,
    assembler: Assembler,
    /// The revision that the watch began after was still there when the first events came.
    has_checked_start: bool,
}

impl Client {
    /// Like [`Self::watch_with`], in fragments of up to [`LARGEST_REVISION`].
    pub async fn watch_after(&self, last: i64) -> Result<Watch, Error> {
        let delivery = Delivery {
            largest_message: LARGEST_REVISION,
            in_fragments: true,
        };
        self.watch_with(last, delivery).await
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
        let stream = within(CHANGE_TIMEOUT, watcher.watch("", Some(options))).await?;
        Ok(Watch {
            client: self.clone(),
            stream,
            last,
            assembler: Assembler::default(),
            has_checked_start: false,
        })
    }
}

impl Watch {
    /// The keys created, less those deleted, by the changes received so far.
    pub fn keys_added(&self) -> i64 {
        self.assembler.keys_added()
    }

    /// Waits up to `patience` for etcd's next message, and returns the revisions that it completes.
    pub async fn receive(&mut self, patience: Duration) -> Result<Received, Error> {
        let Ok(message) = tokio::time::timeout(patience, self.stream.message()).await else {
            return Ok(Received::Nothing);
        };
        let Some(response) = message? else {
            return Err(Error::other("etcd ended the watch"));
        };
        if response.compact_revision() != 0 {
            return Ok(Received::Missed(COMPACTED));
        }
        if response.canceled() {
            let why = response.cancel_reason();
            return Err(Error::Other(format!("etcd ended the watch: {why}")));
        }
        let received_at = unix_milliseconds();
        // Some versions silently drop the deletions of the very revision that was compacted at.
        if !self.has_checked_start && !response.events().is_empty() {
            if self.client.is_compacted(self.last).await? {
                return Ok(Received::Missed(COMPACTED));
            }
            self.has_checked_start = true;
        }
        let mut revisions = match self.assembler.add(response.0, self.last, received_at) {
            Ok(revisions) => revisions,
            Err(missed) => return Ok(Received::Missed(missed.why())),
        };
        self.fill_in_lease_ttls(&mut revisions).await?;
        self.last += revisions.len() as i64;
        Ok(Received::Revisions(revisions))
    }

    /// Events name a key's lease, but not how long that lasts, which a replay must know.
    async fn fill_in_lease_ttls(&mut self, revisions: &mut [Revision]) -> Result<(), Error> {
        let look_up = |id| {
            let mut leases = self.client.etcd.lease_client();
            async move {
                match within(CHANGE_TIMEOUT, leases.time_to_live(id, None)).await {
                    Ok(lease) => Ok((id, lease.granted_ttl().max(0))),
                    // This is how etcd 3.1 answers for one that has ended.
                    Err(error) if error.says("lease not found") => Ok((id, 0)),
                    Err(error) => Err(error),
                }
            }
        };
        let ids: BTreeSet<i64> = revisions.iter().flat_map(Revision::lease_ids).collect();
        let ttls: BTreeMap<i64, i64> = stream::iter(ids)
            .map(look_up)
            .buffer_unordered(CALLS_AT_ONCE)
            .try_collect()
            .await?;
        for revision in revisions {
            for id in revision.lease_ids() {
                revision.lease_ttls.insert(id, ttls[&id]);
            }
        }
        Ok(())
    }
}

fn unix_milliseconds() -> i64 {
    let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    since_1970.as_millis() as i64
}
