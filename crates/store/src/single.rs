//! Finds out what the object with the path's own key is.

use std::sync::Arc;

use bytes::Bytes;
use futures::{TryStreamExt, stream::BoxStream};

use crate::{
    backend::Fault,
    error::Error,
    lineage::Entry,
    manifest::{Manifest, Replacement},
    packing,
    position::Position,
    store::Store,
    survey::UNKNOWN,
};

/// bbolt's magic number, and where in a database file it stands.
const BBOLT_MAGIC: [u8; 4] = 0xED0C_DAED_u32.to_le_bytes();
const BBOLT_MAGIC_AT: usize = 16;
/// Enough of an object's start to tell whether it is a snapshot.
const TELLING_BYTES: usize = 32;

/// An object, of which no more is downloaded than is asked for.
struct Opened {
    start: Vec<u8>,
    rest: BoxStream<'static, Result<Bytes, Fault>>,
    has_ended: bool,
}

impl Opened {
    /// Reads on until `start` is this long, or is the whole object.
    async fn read_to(&mut self, length: usize) -> Result<(), Fault> {
        while self.start.len() < length && !self.has_ended {
            match self.rest.try_next().await? {
                Some(chunk) => self.start.extend_from_slice(&chunk),
                None => self.has_ended = true,
            }
        }
        Ok(())
    }

    /// Of the two snapshots that a manifest describes during a replacement, the one that this is.
    async fn settle(&mut self, mut manifest: Manifest) -> Result<Manifest, Fault> {
        let Some(replacement) = manifest.replacement.take() else {
            return Ok(manifest);
        };
        self.read_to(Replacement::START_BYTES).await?;
        if Replacement::checksum_of_start(&self.start) == replacement.start_sha256 {
            Ok(replacement.manifest)
        } else {
            Ok(manifest)
        }
    }
}

impl Store {
    /// The snapshot that has the path's own key. An object that has no manifest and is no snapshot
    /// is nobody's.
    pub async fn single(&self) -> Result<Option<Entry>, Error> {
        let Some(mut object) = self.open_single().await? else {
            return Ok(None);
        };
        let manifest = match self.manifest(&self.key).await {
            Ok(Some(manifest)) => {
                let settled = object.settle(manifest).await;
                Some(settled.map_err(self.error_at(&self.key))?)
            }
            Ok(None) | Err(Error::Unreadable { .. }) => None,
            Err(error) => return Err(error),
        };
        let start = match &manifest {
            Some(manifest) => Position {
                revision: manifest.revision,
                time: manifest.taken_at,
            },
            None if looks_like_snapshot(&object.start) => UNKNOWN,
            None => return Ok(None),
        };
        Ok(Some(Entry {
            key: self.key.clone(),
            start,
            manifest: manifest.map(Arc::new),
            is_single: true,
            history: 0,
        }))
    }

    /// Reads a manifest of the path's own key as one of the object that is there now.
    pub(crate) async fn settle(&self, manifest: Manifest) -> Result<Manifest, Error> {
        if manifest.replacement.is_none() {
            return Ok(manifest);
        }
        let Some(mut object) = self.open_single().await? else {
            return Ok(manifest);
        };
        let settled = object.settle(manifest).await;
        settled.map_err(self.error_at(&self.key))
    }

    /// `None` also if it may not be read, since S3 says that of a missing object to one who may not
    /// list.
    async fn open_single(&self) -> Result<Option<Opened>, Error> {
        let rest = match self.backend.get(&self.key).await {
            Err(Fault::NotFound | Fault::Refused(_)) => return Ok(None),
            answer => answer.map_err(self.error_at(&self.key))?,
        };
        let mut object = Opened {
            start: Vec::new(),
            rest,
            has_ended: false,
        };
        let read = object.read_to(TELLING_BYTES).await;
        read.map_err(self.error_at(&self.key))?;
        Ok(Some(object))
    }
}

fn looks_like_snapshot(first_bytes: &[u8]) -> bool {
    let is_database = first_bytes
        .get(BBOLT_MAGIC_AT..)
        .is_some_and(|rest| rest.starts_with(&BBOLT_MAGIC));
    is_database || packing::is_packed(first_bytes)
}
