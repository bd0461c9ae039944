//! An upload in parts. Nothing shows under the key, and nothing that was there is lost, until it is
//! completed.

use std::pin::pin;

use bytes::Bytes;
use futures::{Stream, TryStreamExt};

use crate::{
    backend::{Part, Session},
    cutter::Cutter,
    error::Error,
    layout::{self, Snapshot},
    manifest::{Manifest, Replacement},
    packing::Packing,
    snapshot::{Fingerprint, Verifier},
    store::Store,
};

/// A multipart upload under way. Begin it, [send](Self::send) the snapshot, and then
/// [complete](Self::complete) or [abort](Self::abort) it.
pub struct Upload<'a> {
    store: &'a Store,
    session: Session,
    /// What the store answered to each part, in order.
    receipts: Vec<String>,
    /// The last part, held back from a store that would take it for the commit.
    unsent: Option<Part>,
    /// Tells a single snapshot from the one that it replaces.
    start_sha256: String,
}

impl<'a> Upload<'a> {
    /// For a backup that has its path to itself. It also aborts the uploads that a killed operator
    /// left behind.
    pub async fn begin(store: &'a Store, key: &str) -> Result<Self, Error> {
        let is_recurring = key != store.key;
        let is_ours = |unfinished: &str| {
            unfinished == key || (is_recurring && Snapshot::parse(&store.key, unfinished).is_some())
        };
        store.abort_uploads(is_ours).await;
        Self::begin_beside_others(store, key).await
    }

    /// Leaves every other upload alone.
    pub async fn begin_beside_others(store: &'a Store, key: &str) -> Result<Self, Error> {
        let id = store
            .backend
            .begin(key)
            .await
            .map_err(store.error_at(key))?;
        let session = Session {
            key: key.to_owned(),
            id,
        };
        Ok(Self::of_session(store, session))
    }

    fn of_session(store: &'a Store, session: Session) -> Self {
        Self {
            store,
            session,
            receipts: vec![],
            unsent: None,
            start_sha256: String::new(),
        }
    }

    fn is_single(&self) -> bool {
        self.session.key == self.store.key
    }

    /// Sends a whole snapshot, one part while the next is read, and checks it against its own
    /// checksum.
    pub async fn send<E: From<Error>>(
        &mut self,
        snapshot: impl Stream<Item = Result<Bytes, E>>,
        packing: &Packing,
    ) -> Result<Fingerprint, E> {
        let cutter = Cutter::new(packing, Some(Verifier::default()))?;
        self.send_in_parts(snapshot, cutter).await
    }

    /// Sends bytes as they are.
    pub(crate) async fn send_unchecked(
        &mut self,
        bytes: impl Stream<Item = Result<Bytes, Error>>,
    ) -> Result<(), Error> {
        let cutter = Cutter::new(&Packing::default(), None)?;
        self.send_in_parts(bytes, cutter).await?;
        Ok(())
    }

    async fn send_in_parts<E: From<Error>>(
        &mut self,
        input: impl Stream<Item = Result<Bytes, E>>,
        mut cutter: Cutter,
    ) -> Result<Fingerprint, E> {
        let mut input = pin!(input.into_stream());
        let mut cut = cutter.next(&mut input).await?;
        if self.is_single() {
            self.start_sha256 = Replacement::checksum_of_start(&cut.part.bytes);
        }
        while !cut.is_last {
            let part = cut.part;
            let buffer = part.bytes.clone();
            let sending = async { self.send_part(part).await.map_err(E::from) };
            ((), cut) = futures::try_join!(sending, cutter.next(&mut input))?;
            cutter.reuse(buffer);
        }
        if self.store.backend.commits_with_last_part() {
            self.unsent = Some(cut.part);
        } else {
            self.send_part(cut.part).await?;
        }
        Ok(cutter.fingerprint())
    }

    async fn send_part(&mut self, part: Part) -> Result<(), Error> {
        let answer = self.store.backend.send(&self.session, part).await;
        let receipt = answer.map_err(self.store.error_at(&self.session.key))?;
        self.receipts.push(receipt);
        Ok(())
    }

    /// Stores the manifest and the snapshot. Wherever this is cut short, no snapshot is left
    /// without its lineage.
    pub async fn complete(&mut self, manifest: &Manifest) -> Result<(), Error> {
        if self.is_single() {
            self.complete_single(manifest).await
        } else {
            self.complete_dated(manifest).await
        }
    }

    /// The key is new, so the manifest can simply go first.
    async fn complete_dated(&mut self, manifest: &Manifest) -> Result<(), Error> {
        self.put_manifest(manifest).await?;
        self.commit().await
    }

    /// Until the commit the key holds the earlier snapshot, which the new checksum would condemn.
    /// So a manifest with no checksum stands in, and describes both.
    async fn complete_single(&mut self, manifest: &Manifest) -> Result<(), Error> {
        let store = self.store;
        let earlier = match store.read_json(&layout::manifest_key(&store.key)).await {
            Ok(stored) => store.settle(stored).await,
            Err(error) => Err(error),
        };
        let mut pending = pending_manifest(earlier, manifest)?;
        pending.replacement = Some(Box::new(Replacement {
            start_sha256: self.start_sha256.clone(),
            manifest: without_checksum(manifest.clone()),
        }));
        match self.put_manifest(&pending).await {
            Ok(()) => {}
            // A policy written for coreos/etcd-operator may allow the one key only. The snapshot
            // needs no manifest.
            Err(refusal @ Error::Refused { .. }) => {
                let would_leave_stale_manifest = store.manifest(&store.key).await?.is_some();
                if would_leave_stale_manifest {
                    return Err(refusal);
                }
                tracing::warn!("the snapshot is stored without a manifest: {refusal}");
                return self.commit().await;
            }
            Err(error) => return Err(error),
        }
        self.commit().await?;
        self.put_manifest(manifest).await
    }

    async fn put_manifest(&self, manifest: &Manifest) -> Result<(), Error> {
        let key = layout::manifest_key(&self.session.key);
        self.store.put_json(&key, manifest).await
    }

    /// Makes the object show under its key.
    pub(crate) async fn commit(&mut self) -> Result<(), Error> {
        let receipts = self.receipts.clone();
        let last_part = self.unsent.take();
        let answer = self
            .store
            .backend
            .commit(&self.session, receipts, last_part)
            .await;
        answer.map_err(self.store.error_at(&self.session.key))
    }

    /// Has the store drop the parts. If this fails, the next upload tries again.
    pub async fn abort(self) {
        if let Err(fault) = self.store.backend.abort(&self.session).await {
            let error = self.store.error_at(&self.session.key)(fault);
            tracing::warn!("cannot abort an upload: {error}");
        }
    }
}

/// Says whose key a single snapshot has while it is replaced. `earlier` is the result of reading
/// the key's manifest.
///
/// It must not give the earlier snapshot the new one's revision, or a restore would prefer that
/// snapshot to a log that goes further.
fn pending_manifest(earlier: Result<Manifest, Error>, new: &Manifest) -> Result<Manifest, Error> {
    let standing = match earlier {
        Ok(earlier) if earlier.lineage.is_none() || earlier.lineage == new.lineage => earlier,
        // The upload was allowed, so the key holds no snapshot for this to misdescribe.
        Ok(_) | Err(Error::NotFound(_)) => new.clone(),
        // Another try would not tell what the key holds either.
        Err(Error::Refused { .. } | Error::Unreadable { .. }) => Manifest {
            revision: 0,
            at_most: None,
            keys: None,
            ..new.clone()
        },
        Err(error) => return Err(error),
    };
    Ok(without_checksum(standing))
}

fn without_checksum(manifest: Manifest) -> Manifest {
    Manifest {
        sha256: String::new(),
        size: 0,
        ..manifest
    }
}

impl Store {
    /// Aborts the unfinished uploads on this path that `is_ours` picks by their keys.
    pub async fn abort_uploads(&self, is_ours: impl Fn(&str) -> bool) {
        // Credentials that may only write are enough for a backup, so a refusal here is no failure.
        let unfinished = self.backend.unfinished(&self.key).await.unwrap_or_default();
        for session in unfinished {
            if is_ours(&session.key) {
                Upload::of_session(self, session).abort().await;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn manifest(revision: i64) -> Manifest {
        Manifest {
            sha256: "ab".into(),
            revision,
            lineage: Some("a".into()),
            ..Manifest::default()
        }
    }

    #[test]
    fn a_single_snapshot_keeps_its_revision_until_it_is_replaced() {
        let pending = pending_manifest(Ok(manifest(4)), &manifest(9)).unwrap();
        assert!(pending.is_pending());
        assert_eq!(pending.revision, 4);
    }

    #[test]
    fn one_whose_manifest_may_not_be_read_claims_no_revision() {
        let refusal = Error::Refused {
            path: "bucket/etcd.manifest.json".into(),
            why: "AccessDenied".into(),
        };
        let pending = pending_manifest(Err(refusal), &manifest(9)).unwrap();
        assert_eq!(pending.lineage.as_deref(), Some("a"));
        assert_eq!(pending.bound().revision, 0);
    }

    #[test]
    fn any_other_failure_to_read_it_fails_the_try() {
        let failure = Error::LaterFormat {
            path: "bucket/etcd.manifest.json".into(),
            format: 3,
        };
        assert!(pending_manifest(Err(failure), &manifest(9)).is_err());
    }
}
