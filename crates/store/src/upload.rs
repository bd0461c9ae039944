//! An upload in parts. Nothing shows under the key, and nothing that was there is lost, until it is completed.

use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use sha2::{Digest, Sha256};

use crate::{
    Error, Fingerprint, Manifest, Packing, Snapshot, Store, Verifier,
    backend::{Part, Session},
    layout::manifest_key,
    packing::{Packer, Sink},
};

/// S3 takes 10,000 parts, so this allows 80 GiB. Some stores want every part but the last to be the same size.
const PART_BYTES: usize = 8 << 20;
/// Only what is written takes memory. glibc hands so large a block back to the system, and would keep a smaller one.
const BUFFER_BYTES: usize = 33 << 20;

pub struct Upload<'a> {
    store: &'a Store,
    session: Session,
    receipts: Vec<String>,
    unsent: Option<Part>,
}

impl<'a> Upload<'a> {
    /// For a backup that has its path to itself. It also aborts the uploads that a killed operator left behind.
    pub async fn begin(store: &'a Store, key: &str) -> Result<Self, Error> {
        let is_dated = |left: &str| key != store.key && Snapshot::parse(&store.key, left).is_some();
        store
            .abort_uploads(|left| left == key || is_dated(left))
            .await;
        Self::begin_beside_others(store, key).await
    }

    /// Leaves every other upload alone.
    pub async fn begin_beside_others(store: &'a Store, key: &str) -> Result<Self, Error> {
        let id = store.backend.begin(key).await.map_err(store.blame(key))?;
        Ok(Self {
            store,
            session: Session {
                key: key.to_owned(),
                id,
            },
            receipts: vec![],
            unsent: None,
        })
    }

    /// Sends a whole snapshot, one part while the next is read, and checks it against its own checksum.
    pub async fn send<E: From<Error>>(
        &mut self,
        snapshot: impl Stream<Item = Result<Bytes, E>>,
        packing: &Packing,
    ) -> Result<Fingerprint, E> {
        self.send_cut(snapshot, Cutter::new(packing, Some(Verifier::default()))?)
            .await
    }

    /// Sends bytes as they are.
    pub(crate) async fn send_unchecked(
        &mut self,
        bytes: impl Stream<Item = Result<Bytes, Error>>,
    ) -> Result<(), Error> {
        self.send_cut(bytes, Cutter::new(&Packing::default(), None)?)
            .await
            .map(drop)
    }

    async fn send_cut<E: From<Error>>(
        &mut self,
        snapshot: impl Stream<Item = Result<Bytes, E>>,
        mut cutter: Cutter,
    ) -> Result<Fingerprint, E> {
        let mut snapshot = std::pin::pin!(snapshot.into_stream());
        let (mut part, mut more) = cutter.next(&mut snapshot).await?;
        while more {
            let buffer = part.bytes.clone();
            let sent = async { Ok(self.send_part(part).await?) };
            ((), (part, more)) = futures::try_join!(sent, cutter.next(&mut snapshot))?;
            cutter.reuse(buffer);
        }
        match self.store.backend.commits_with_last_part() {
            true => self.unsent = Some(part),
            false => self.send_part(part).await?,
        }
        Ok(Fingerprint {
            size: cutter.size,
            sha256: hex::encode(cutter.hasher.finalize()),
        })
    }

    async fn send_part(&mut self, part: Part) -> Result<(), Error> {
        let receipt = self
            .store
            .backend
            .send(&self.session, part)
            .await
            .map_err(self.store.blame(&self.session.key))?;
        self.receipts.push(receipt);
        Ok(())
    }

    /// Stores the manifest and the snapshot. Wherever this is cut short, no snapshot is left without its lineage.
    pub async fn complete(&mut self, manifest: &Manifest) -> Result<(), Error> {
        let store = self.store;
        let manifest_key = manifest_key(&self.session.key);
        if self.session.key != store.key {
            store.put_json(&manifest_key, manifest).await?;
            return self.commit().await;
        }
        // Until the commit the key holds the earlier snapshot, which the new checksum would condemn.
        let earlier = store.manifest(&store.key).await.ok().flatten();
        let is_own =
            |earlier: &Manifest| earlier.lineage.is_none() || earlier.lineage == manifest.lineage;
        let standing = earlier.filter(is_own).unwrap_or_else(|| manifest.clone());
        let pending = Manifest {
            sha256: String::new(),
            size: 0,
            ..standing
        };
        match store.put_json(&manifest_key, &pending).await {
            // A policy written for coreos/etcd-operator may allow the one key only. The snapshot needs no manifest.
            Err(refusal @ Error::Refused { .. }) if store.manifest(&store.key).await?.is_none() => {
                tracing::warn!("the snapshot is stored without a manifest: {refusal}");
                return self.commit().await;
            }
            written => written?,
        }
        self.commit().await?;
        store.put_json(&manifest_key, manifest).await
    }

    pub(crate) async fn commit(&mut self) -> Result<(), Error> {
        let committed = self
            .store
            .backend
            .commit(&self.session, self.receipts.clone(), self.unsent.take())
            .await;
        committed.map_err(self.store.blame(&self.session.key))
    }

    /// If this fails, the next upload tries again.
    pub async fn abort(self) {
        if let Err(fault) = self.store.backend.abort(&self.session).await {
            tracing::warn!(
                "cannot abort an upload: {}",
                self.store.blame(&self.session.key)(fault)
            );
        }
    }
}

impl Store {
    /// Aborts the unfinished uploads on this path that `is_ours` picks by their keys.
    pub async fn abort_uploads(&self, is_ours: impl Fn(&str) -> bool) {
        // Credentials that may only write are enough for a backup, so a refusal here is no failure.
        let unfinished = self.backend.unfinished(&self.key).await.unwrap_or_default();
        for session in unfinished {
            if is_ours(&session.key) {
                Upload {
                    store: self,
                    session,
                    receipts: vec![],
                    unsent: None,
                }
                .abort()
                .await;
            }
        }
    }
}

/// Checks and packs a snapshot, and cuts the result into parts.
struct Cutter {
    /// `None` once the snapshot has ended, and passed.
    packer: Option<Box<dyn Packer>>,
    verifier: Option<Verifier>,
    output: Sink,
    hasher: Sha256,
    size: u64,
}

impl Cutter {
    fn new(packing: &Packing, verifier: Option<Verifier>) -> Result<Self, Error> {
        let output = Sink::default();
        Ok(Self {
            packer: Some(packing.packer(output.clone())?),
            verifier,
            output,
            hasher: Sha256::new(),
            size: 0,
        })
    }

    /// Spares the next part the page faults of a new buffer.
    fn reuse(&mut self, sent: Bytes) {
        if let Ok(buffer) = sent.try_into_mut() {
            let (mut buffer, mut output) = (Vec::from(buffer), self.output.bytes());
            buffer.clone_from(&output);
            *output = buffer;
        }
    }

    /// Returns the part, and whether more follow. No part is empty.
    async fn next<E: From<Error>>(
        &mut self,
        snapshot: &mut (impl Stream<Item = Result<Bytes, E>> + Unpin),
    ) -> Result<(Part, bool), E> {
        let held = self.output.bytes().len();
        self.output
            .bytes()
            .reserve_exact(BUFFER_BYTES.saturating_sub(held));
        while self.output.bytes().len() <= PART_BYTES
            && let Some(mut packer) = self.packer.take()
        {
            let Some(chunk) = snapshot.try_next().await? else {
                self.verifier.take().map(Verifier::finish).transpose()?;
                packer.end().map_err(Error::from)?;
                break;
            };
            if let Some(verifier) = &mut self.verifier {
                verifier.update(&chunk);
            }
            packer.write_all(&chunk).map_err(Error::from)?;
            self.packer = Some(packer);
        }
        let mut output = self.output.bytes();
        let end = output.len().min(PART_BYTES);
        let rest = output.split_off(end);
        let bytes = Bytes::from(std::mem::replace(&mut *output, rest));
        self.hasher.update(&bytes);
        let offset = self.size;
        self.size += bytes.len() as u64;
        Ok((
            Part {
                index: offset as usize / PART_BYTES,
                offset,
                bytes,
            },
            !output.is_empty(),
        ))
    }
}
