//! Reads and writes keys in bulk, beside a cluster's own clients.

mod pager;

use bytes::Bytes;
use etcd_client::{Compare, CompareOp, GetOptions, Txn, TxnOp};
use pager::{Page, Pager};
use prost::Message;

use crate::{
    client::Client,
    error::Error,
    limits::{CHANGE_TIMEOUT, SCAN_TIMEOUT, within},
};

/// A key as etcd holds it.
pub struct StoredKey {
    /// Any bytes, and not always UTF-8.
    pub key: Vec<u8>,
    /// Likewise.
    pub value: Vec<u8>,
    /// The revision that last changed it.
    pub mod_revision: i64,
    /// The ID of its lease, or zero for none.
    pub lease: i64,
    /// The size of its record in the database.
    pub stored_bytes: u64,
}

/// A put or a deletion that is made only if the key is still as it was seen.
pub struct ConditionalWrite {
    /// The key to change.
    pub key: Bytes,
    /// `None` deletes the key.
    pub value: Option<Bytes>,
    /// The revision that had last changed the key. Zero if it did not exist.
    pub seen_mod_revision: i64,
}

/// Reads a prefix at one revision, in small pages. It can go on over a new connection.
pub struct Scan {
    pager: Pager,
    revision: i64,
}

impl Scan {
    /// An empty prefix has every key.
    pub fn new(prefix: &[u8], revision: i64) -> Self {
        Self {
            pager: Pager::new(prefix),
            revision,
        }
    }

    /// The next keys in order, which may be none. `None` once all have been read.
    pub async fn next_page(&mut self, client: &Client) -> Result<Option<Vec<StoredKey>>, Error> {
        if self.pager.is_done {
            return Ok(None);
        }
        let options = GetOptions::new()
            .with_range(self.pager.range_end())
            .with_limit(self.pager.limit)
            .with_revision(self.revision);
        let mut kv = client
            .etcd
            .kv_client()
            .max_decoding_message_size(usize::MAX);
        let read = kv.get(self.pager.from.clone(), Some(options));
        let response = within(SCAN_TIMEOUT, read).await?.0;

        let last_key = response.kvs.last().map(|pair| pair.key.as_slice());
        self.pager.advance(&Page {
            continues_after: last_key.filter(|_| response.more),
            keys_in_range: response.count,
            keys: response.kvs.len() as i64,
            bytes: response.encoded_len() as i64,
        });
        let keys = response.kvs.into_iter().map(|pair| StoredKey {
            stored_bytes: pair.encoded_len() as u64,
            key: pair.key,
            value: pair.value,
            mod_revision: pair.mod_revision,
            lease: pair.lease,
        });
        Ok(Some(keys.collect()))
    }
}

impl Client {
    /// Makes all of the writes in one revision or, if any of their keys has changed, none. Returns
    /// the cluster's revision after that.
    pub async fn write_if_unchanged(&mut self, writes: &[ConditionalWrite]) -> Result<i64, Error> {
        let mut conditions = Vec::new();
        let mut operations = Vec::new();
        for write in writes {
            let key = &write.key[..];
            let seen = write.seen_mod_revision;
            conditions.push(Compare::mod_revision(key, CompareOp::Equal, seen));
            operations.push(match &write.value {
                Some(value) => TxnOp::put(key, value.to_vec(), None),
                None => TxnOp::delete(key, None),
            });
        }
        let txn = Txn::new().when(conditions).and_then(operations);
        let response = within(CHANGE_TIMEOUT, self.etcd.txn(txn)).await?;
        let revision = response.header().map(|header| header.revision());
        revision.ok_or_else(|| Error::other("etcd's answer names no revision"))
    }
}
