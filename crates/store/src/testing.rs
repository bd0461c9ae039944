//! What the tests share: a bucket in memory, small builders, and seeded random input.

use std::{
    collections::{BTreeMap, BTreeSet},
    panic::{self, AssertUnwindSafe},
    sync::Mutex,
};

use async_trait::async_trait;
use bytes::Bytes;
use fastrand::Rng;
use futures::{
    FutureExt, StreamExt,
    stream::{self, BoxStream},
};
use jiff::Timestamp;

use crate::{
    backend::{Backend, Fault, Listing, Page, Part, Session},
    lineage::Entry,
    position::Position,
    store::Store,
};

pub fn time(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

pub fn at(revision: i64, second: i64) -> Position {
    Position {
        revision,
        time: time(second),
    }
}

/// A dated snapshot that has no manifest.
pub fn unlabelled(revision: i64, second: i64) -> Entry {
    Entry {
        key: format!("v{revision}@{second}"),
        start: at(revision, second),
        manifest: None,
        is_single: false,
        history: 0,
    }
}

/// Checks a property once for each seed below `count`, and names the seed that fails.
pub fn for_seeds(count: u64, property: impl Fn(&mut Rng)) {
    for seed in 0..count {
        let check = AssertUnwindSafe(|| property(&mut Rng::with_seed(seed)));
        assert!(panic::catch_unwind(check).is_ok(), "seed {seed} fails");
    }
}

pub fn arbitrary_bytes(random: &mut Rng, longest: usize) -> Vec<u8> {
    let mut bytes = vec![0; random.usize(..=longest)];
    random.fill(&mut bytes);
    bytes
}

/// Flips one bit, cuts the end off, or inserts or removes one byte.
pub fn damage(random: &mut Rng, bytes: &mut Vec<u8>) {
    let index = random.usize(..bytes.len());
    match random.u8(..4) {
        0 => bytes[index] ^= 1 << random.u8(..8),
        1 => bytes.truncate(index),
        2 => bytes.insert(index, random.u8(..)),
        _ => drop(bytes.remove(index)),
    }
}

/// Runs something that waits for nothing, as every request to a [`Bucket`] does.
pub fn run<T>(future: impl Future<Output = T>) -> T {
    future
        .now_or_never()
        .expect("a bucket in memory answers at once")
}

/// An object store in memory. It takes no upload in parts.
pub struct Bucket {
    objects: Mutex<BTreeMap<String, Bytes>>,
    chunk_size: usize,
    may_list: bool,
}

impl Default for Bucket {
    fn default() -> Self {
        Self::with_chunks_of(1024)
    }
}

impl Bucket {
    /// Downloads arrive in chunks of this many bytes.
    pub fn with_chunks_of(chunk_size: usize) -> Self {
        Self {
            objects: Mutex::default(),
            chunk_size,
            may_list: true,
        }
    }

    pub fn refusing_to_list() -> Self {
        Self {
            may_list: false,
            ..Self::default()
        }
    }

    /// The path `bucket/etcd`.
    pub fn into_store(self) -> Store {
        Store::on(Box::new(self), "bucket", "etcd")
    }
}

#[async_trait]
impl Backend for Bucket {
    async fn get(&self, key: &str) -> Result<BoxStream<'static, Result<Bytes, Fault>>, Fault> {
        let objects = self.objects.lock().unwrap();
        let object = objects.get(key).ok_or(Fault::NotFound)?;
        let chunks: Vec<_> = object
            .chunks(self.chunk_size)
            .map(Bytes::copy_from_slice)
            .collect();
        Ok(stream::iter(chunks).map(Ok).boxed())
    }

    async fn put(&self, key: &str, bytes: Bytes) -> Result<(), Fault> {
        self.objects.lock().unwrap().insert(key.to_owned(), bytes);
        Ok(())
    }

    async fn delete(&self, key: &str) -> Result<(), Fault> {
        self.objects.lock().unwrap().remove(key);
        Ok(())
    }

    async fn list(&self, listing: &Listing, _page: Option<String>) -> Result<Page, Fault> {
        if !self.may_list {
            return Err(Fault::Refused("AccessDenied".into()));
        }
        let mut keys = BTreeSet::new();
        for key in self.objects.lock().unwrap().keys() {
            let Some(rest) = key.strip_prefix(&listing.prefix) else {
                continue;
            };
            match rest.split_once('/') {
                Some((folder, _)) if listing.stops_at_folders => {
                    keys.insert(format!("{}{folder}/", listing.prefix))
                }
                _ => keys.insert(key.clone()),
            };
        }
        Ok(Page {
            keys: keys.into_iter().collect(),
            next: None,
        })
    }

    async fn begin(&self, _key: &str) -> Result<String, Fault> {
        Err(Fault::Refused("it takes no upload in parts".into()))
    }

    async fn send(&self, _: &Session, _: Part) -> Result<String, Fault> {
        unreachable!("no upload begins")
    }

    async fn commit(&self, _: &Session, _: Vec<String>, _: Option<Part>) -> Result<(), Fault> {
        unreachable!("no upload begins")
    }

    async fn abort(&self, _: &Session) -> Result<(), Fault> {
        unreachable!("no upload begins")
    }
}
