//! One backup's place in a store: its key, and the objects named after that.
//!
//! This module has the plain reads, writes and listings. Others add what is built on them.

use bytes::Bytes;
use etcd_operator_api::location::Location;
use futures::{Stream, StreamExt, TryStreamExt, future::ready, stream};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    backend::{self, Ambient, Backend, Entries, Fault, Listing, Page},
    error::Error,
    layout::{self, Snapshot},
    manifest::{self, Manifest},
};

/// The length at which a listing is too long to hold in memory.
const MOST_KEYS: usize = 500_000;
/// The size limit of a manifest or a log's head.
pub(crate) const LARGEST_JSON: usize = 1 << 20;

/// One backup's path in a bucket, with the means to reach it.
pub struct Store {
    pub(crate) backend: Box<dyn Backend>,
    bucket: String,
    /// The key of a single snapshot. The keys of all the backup's other objects start with it.
    pub key: String,
}

/// Which page of a listing to ask for next.
enum NextPage {
    First,
    Token(String),
    Finished,
}

impl Store {
    /// Prepares a client, and sends no request yet. `ambient` is used only where the location has
    /// no credentials of its own.
    pub fn open(location: &Location, secret: &Entries, ambient: &Ambient) -> Result<Self, Error> {
        let (bucket, key) = location.bucket_and_key()?;
        let backend = backend::open(location, secret, ambient)?;
        Ok(Self::on(backend, bucket, key))
    }

    /// A store on a backend of the caller's own, such as a simulator's.
    pub fn on(backend: Box<dyn Backend>, bucket: &str, key: &str) -> Self {
        Self {
            backend,
            bucket: bucket.to_owned(),
            key: key.to_owned(),
        }
    }

    /// A key as messages show it: `bucket/key`.
    pub fn path(&self, key: &str) -> String {
        format!("{}/{key}", self.bucket)
    }

    /// For `map_err`: turns a backend's fault into an error that names the object.
    pub(crate) fn error_at(&self, key: &str) -> impl Fn(Fault) -> Error + use<> {
        let path = self.path(key);
        move |fault| {
            let path = path.clone();
            match fault {
                Fault::NotFound => Error::NotFound(path),
                Fault::Refused(why) => Error::Refused { path, why },
                Fault::Unavailable(why) => Error::Unavailable { path, why },
            }
        }
    }

    pub(crate) fn unreadable(&self, key: &str, why: impl ToString) -> Error {
        Error::Unreadable {
            path: self.path(key),
            why: why.to_string(),
        }
    }

    /// Writes an object in one request, over any that has the key.
    pub async fn put(&self, key: &str, bytes: Bytes) -> Result<(), Error> {
        self.backend
            .put(key, bytes)
            .await
            .map_err(self.error_at(key))
    }

    pub(crate) async fn put_json(&self, key: &str, value: &impl Serialize) -> Result<(), Error> {
        let json = serde_json::to_vec(value).expect("it serialises");
        self.put(key, json.into()).await
    }

    /// An object that is gone already counts as deleted.
    pub async fn delete(&self, key: &str) -> Result<(), Error> {
        match self.backend.delete(key).await {
            Err(Fault::NotFound) => Ok(()),
            result => result.map_err(self.error_at(key)),
        }
    }

    /// Hands an object to `take` as it arrives.
    pub(crate) async fn read_chunks(
        &self,
        key: &str,
        mut take: impl FnMut(&[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut body = self.backend.get(key).await.map_err(self.error_at(key))?;
        while let Some(chunk) = body.try_next().await.map_err(self.error_at(key))? {
            take(&chunk)?;
        }
        Ok(())
    }

    /// A whole object, unless it has more than `limit` bytes.
    pub async fn read(&self, key: &str, limit: usize) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        let append = |chunk: &[u8]| {
            bytes.extend_from_slice(chunk);
            if bytes.len() > limit {
                return Err(self.unreadable(key, "it is too large"));
            }
            Ok(())
        };
        self.read_chunks(key, append).await?;
        Ok(bytes)
    }

    pub(crate) async fn read_json<T: DeserializeOwned>(&self, key: &str) -> Result<T, Error> {
        let json = self.read(key, LARGEST_JSON).await?;
        manifest::parse(&self.path(key), &json)
    }

    /// `None` also if it may not be read, since S3 says that of a missing object to one who may not
    /// list.
    pub(crate) async fn read_optional_json<T: DeserializeOwned>(
        &self,
        key: &str,
    ) -> Result<Option<T>, Error> {
        match self.read_json(key).await {
            Ok(value) => Ok(Some(value)),
            Err(Error::NotFound(_) | Error::Refused { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The manifest of the snapshot with this key.
    pub async fn manifest(&self, key: &str) -> Result<Option<Manifest>, Error> {
        self.read_optional_json(&layout::manifest_key(key)).await
    }

    /// A manifest that the listing has shown must be read: to go on without it would lose sight of
    /// its log.
    pub async fn manifest_of(&self, snapshot: &Snapshot) -> Result<Option<Manifest>, Error> {
        if !snapshot.has_manifest {
            return Ok(None);
        }
        let key = layout::manifest_key(&snapshot.key);
        self.read_json(&key).await.map(Some)
    }

    /// The keys that start with `prefix` and sort after `after`, over every page, in order.
    pub fn list(
        &self,
        prefix: String,
        after: Option<String>,
    ) -> impl Stream<Item = Result<String, Error>> + Send {
        self.list_pages(Listing {
            prefix,
            after,
            stops_at_folders: false,
        })
    }

    /// Like [`Self::list`], with each folder as one entry that ends in a slash.
    pub(crate) fn list_level(
        &self,
        prefix: String,
    ) -> impl Stream<Item = Result<String, Error>> + Send {
        self.list_pages(Listing {
            prefix,
            after: None,
            stops_at_folders: true,
        })
    }

    /// A page is asked for only once the keys before it have been taken.
    fn list_pages(&self, listing: Listing) -> impl Stream<Item = Result<String, Error>> + Send {
        let pages = stream::try_unfold(NextPage::First, move |next| {
            let listing = listing.clone();
            async move {
                let token = match next {
                    NextPage::First => None,
                    NextPage::Token(token) => Some(token),
                    NextPage::Finished => return Ok(None),
                };
                let page = self.list_page(&listing, token).await?;
                let next = match page.next {
                    Some(token) if !token.is_empty() => NextPage::Token(token),
                    _ => NextPage::Finished,
                };
                let keys = stream::iter(page.keys.into_iter().map(Ok));
                Ok::<_, Error>(Some((keys, next)))
            }
        });
        pages.try_flatten()
    }

    /// One page, sorted, and with only what was asked for, whatever the store sent.
    async fn list_page(&self, listing: &Listing, token: Option<String>) -> Result<Page, Error> {
        let answer = self.backend.list(listing, token).await;
        let mut page = answer.map_err(self.error_at(&listing.prefix))?;
        page.keys.retain(|key| {
            let is_after_start = listing.after.as_ref().is_none_or(|after| key > after);
            key.starts_with(&listing.prefix) && is_after_start
        });
        page.keys.sort();
        Ok(page)
    }

    /// All of a listing, sorted, unless it is too long to hold.
    pub(crate) async fn collect(
        &self,
        keys: impl Stream<Item = Result<String, Error>>,
    ) -> Result<Vec<String>, Error> {
        let mut keys: Vec<_> = keys.take(MOST_KEYS).try_collect().await?;
        if keys.len() == MOST_KEYS {
            let why = format!("it has {MOST_KEYS} objects or more. Choose another path");
            return Err(self.unreadable(&self.key, why));
        }
        keys.sort();
        Ok(keys)
    }

    /// The snapshots of recurring backups, whoever wrote them, by the times in their names.
    pub async fn snapshots(&self) -> Result<Vec<Snapshot>, Error> {
        let keys = self.dated_keys().await?;
        Ok(Snapshot::all_among(&self.key, &keys))
    }

    /// The keys that start with `<key>_v` and a digit. A neighbour such as `<key>_vault` costs no
    /// pages.
    pub(crate) async fn dated_keys(&self) -> Result<Vec<String>, Error> {
        let prefix = format!("{}_v", self.key);
        // The colon follows the nine in ASCII.
        let after_digits = format!("{prefix}:");
        let keys = self
            .list_level(prefix)
            .try_take_while(|key| ready(Ok(*key < after_digits)));
        self.collect(keys).await
    }
}
