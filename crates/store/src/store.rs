//! One backup's place in a store: its key, and the objects named after that.

use bytes::Bytes;
use etcd_operator_api::location::Location;
use futures::{Stream, StreamExt, TryStreamExt, future::ready, stream};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Ambient, Entries, Error, Manifest, Snapshot,
    backend::{self, Backend, Fault, Listing},
    layout,
};

const MOST_KEYS: usize = 500_000;
pub(crate) const LARGEST_JSON: usize = 1 << 20;

pub struct Store {
    pub(crate) backend: Box<dyn Backend>,
    bucket: String,
    pub key: String,
}

impl Store {
    /// `ambient` is used only where the location has no credentials of its own.
    pub fn open(location: &Location, secret: &Entries, ambient: &Ambient) -> Result<Self, Error> {
        let (bucket, key) = location.bucket_and_key()?;
        Ok(Self {
            backend: backend::open(location, secret, ambient)?,
            bucket: bucket.to_owned(),
            key: key.to_owned(),
        })
    }

    /// On a backend of the caller's own, such as a simulator's.
    pub fn on(backend: Box<dyn Backend>, bucket: &str, key: &str) -> Self {
        Self {
            backend,
            bucket: bucket.to_owned(),
            key: key.to_owned(),
        }
    }

    /// `bucket/key`.
    pub fn path(&self, key: &str) -> String {
        format!("{}/{key}", self.bucket)
    }

    pub(crate) fn blame(&self, key: &str) -> impl Fn(Fault) -> Error + use<> {
        let path = self.path(key);
        move |fault| match fault {
            Fault::NotFound => Error::NotFound(path.clone()),
            Fault::Refused(why) => Error::Refused {
                path: path.clone(),
                why,
            },
            Fault::Unavailable(why) => Error::Unavailable {
                path: path.clone(),
                why,
            },
        }
    }

    pub async fn put(&self, key: &str, bytes: Bytes) -> Result<(), Error> {
        self.backend.put(key, bytes).await.map_err(self.blame(key))
    }

    /// An object that is gone already counts as deleted.
    pub async fn delete(&self, key: &str) -> Result<(), Error> {
        match self.backend.delete(key).await {
            Err(Fault::NotFound) => Ok(()),
            result => result.map_err(self.blame(key)),
        }
    }

    pub(crate) async fn read_chunks(
        &self,
        key: &str,
        mut take: impl FnMut(&[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut body = self.backend.get(key).await.map_err(self.blame(key))?;
        while let Some(chunk) = body.try_next().await.map_err(self.blame(key))? {
            take(&chunk)?;
        }
        Ok(())
    }

    pub async fn read(&self, key: &str, limit: usize) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        let take = |chunk: &[u8]| {
            bytes.extend_from_slice(chunk);
            if bytes.len() > limit {
                Err(self.unreadable(key, "it is too large"))
            } else {
                Ok(())
            }
        };
        self.read_chunks(key, take).await.map(|()| bytes)
    }

    pub(crate) fn unreadable(&self, key: &str, why: impl ToString) -> Error {
        Error::Unreadable {
            path: self.path(key),
            why: why.to_string(),
        }
    }

    /// Over every page, in order.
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

    /// The same, with each folder as one entry that ends in a slash.
    pub(crate) fn list_level(
        &self,
        prefix: String,
        after: Option<String>,
    ) -> impl Stream<Item = Result<String, Error>> + Send {
        self.list_pages(Listing {
            prefix,
            after,
            stops_at_folders: true,
        })
    }

    fn list_pages(&self, listing: Listing) -> impl Stream<Item = Result<String, Error>> + Send {
        let pages = stream::try_unfold(Some(None), move |page| {
            let listing = listing.clone();
            async move {
                let Some(page) = page else { return Ok(None) };
                let mut found = self
                    .backend
                    .list(&listing, page)
                    .await
                    .map_err(self.blame(&listing.prefix))?;
                found.keys.retain(|key| {
                    key.starts_with(&listing.prefix) && Some(key) > listing.after.as_ref()
                });
                found.keys.sort();
                let next = found.next.filter(|token| !token.is_empty()).map(Some);
                Ok::<_, Error>(Some((stream::iter(found.keys.into_iter().map(Ok)), next)))
            }
        });
        pages.try_flatten()
    }

    /// All of a listing, unless it is too long to hold.
    pub(crate) async fn collect(
        &self,
        keys: impl Stream<Item = Result<String, Error>>,
    ) -> Result<Vec<String>, Error> {
        let mut keys: Vec<_> = keys.take(MOST_KEYS).try_collect().await?;
        if keys.len() == MOST_KEYS {
            return Err(self.unreadable(
                &self.key,
                format!("it has {MOST_KEYS} objects or more. Choose another path"),
            ));
        }
        keys.sort();
        Ok(keys)
    }

    pub(crate) async fn put_json(&self, key: &str, value: &impl Serialize) -> Result<(), Error> {
        self.put(
            key,
            serde_json::to_vec(value).expect("it serialises").into(),
        )
        .await
    }

    /// `None` also if it may not be read, since S3 says that of a missing object to one who may not list.
    pub(crate) async fn read_json<T: DeserializeOwned>(
        &self,
        key: &str,
    ) -> Result<Option<T>, Error> {
        match self.read(key, LARGEST_JSON).await {
            Err(Error::NotFound(_) | Error::Refused { .. }) => Ok(None),
            json => crate::manifest::parse(&self.path(key), &json?).map(Some),
        }
    }

    /// The manifest of the snapshot with this key.
    pub async fn manifest(&self, key: &str) -> Result<Option<Manifest>, Error> {
        self.read_json(&layout::manifest_key(key)).await
    }

    /// A manifest that the listing has shown must be read: to go on without it would lose sight of its log.
    pub async fn manifest_of(&self, snapshot: &Snapshot) -> Result<Option<Manifest>, Error> {
        if !snapshot.has_manifest {
            return Ok(None);
        }
        let key = layout::manifest_key(&snapshot.key);
        crate::manifest::parse(&self.path(&key), &self.read(&key, LARGEST_JSON).await?).map(Some)
    }

    /// Those of recurring backups, whoever wrote them, by the times in their names.
    pub async fn snapshots(&self) -> Result<Vec<Snapshot>, Error> {
        Ok(Snapshot::all_among(&self.key, &self.dated_keys().await?))
    }

    /// The keys that start with `<key>_v` and a digit. A neighbour such as `<key>_vault` costs no pages.
    pub(crate) async fn dated_keys(&self) -> Result<Vec<String>, Error> {
        let prefix = format!("{}_v", self.key);
        let after_digits = format!("{prefix}:");
        let keys = self
            .list_level(prefix, None)
            .try_take_while(|key| ready(Ok(*key < after_digits)));
        self.collect(keys).await
    }
}
