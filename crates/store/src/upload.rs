//! A multipart upload. Nothing shows under the key, and nothing that was there is lost, until it is completed.

use aws_sdk_s3::types::{CompletedMultipartUpload, CompletedPart};
use bytes::Bytes;
use futures::{Stream, TryStreamExt};

use crate::{Error, Fingerprint, Manifest, Object, Verifier};

/// S3 takes 10,000 parts, so this allows 80 GiB.
const PART_BYTES: usize = 8 << 20;

pub struct Upload<'a> {
    object: &'a Object,
    id: String,
    parts: Vec<CompletedPart>,
}

impl<'a> Upload<'a> {
    /// Also aborts the uploads to this key that a killed operator left behind.
    pub async fn begin(object: &'a Object) -> Result<Self, Error> {
        let Object { client, bucket, key, path } = object;
        // Credentials that may only write are enough for a backup, so a refusal here is no failure.
        let listed = client.list_multipart_uploads().bucket(bucket).prefix(key).send().await;
        for left in listed.iter().flat_map(|list| list.uploads()).filter(|left| left.key() == Some(key)) {
            Self { object, id: left.upload_id().unwrap_or_default().to_owned(), parts: Vec::new() }.abort().await;
        }
        let created = client.create_multipart_upload().bucket(bucket).key(key).send().await;
        let id = created.map_err(|error| Error::from_sdk(path, error))?.upload_id.unwrap_or_default();
        Ok(Self { object, id, parts: Vec::new() })
    }

    /// Sends a whole snapshot, one part while the next is read, and checks it against its own checksum.
    pub async fn send<E: From<Error>>(
        &mut self,
        snapshot: impl Stream<Item = Result<Bytes, E>>,
    ) -> Result<Fingerprint, E> {
        let (mut snapshot, mut verifier) = (std::pin::pin!(snapshot.into_stream()), Verifier::default());
        let (mut part, mut more) = read_part(&mut snapshot, &mut verifier).await?;
        while more {
            let sent = async { Ok(self.send_part(part).await?) };
            ((), (part, more)) = futures::try_join!(sent, read_part(&mut snapshot, &mut verifier))?;
        }
        let fingerprint = verifier.finish()?;
        if !part.is_empty() {
            self.send_part(part).await?;
        }
        Ok(fingerprint)
    }

    async fn send_part(&mut self, part: Vec<u8>) -> Result<(), Error> {
        let Object { client, bucket, key, path } = self.object;
        let number = self.parts.len() as i32 + 1;
        let request = client.upload_part().bucket(bucket).key(key).upload_id(&self.id).part_number(number);
        let sent = request.body(part.into()).send().await.map_err(|error| Error::from_sdk(path, error))?;
        self.parts.push(CompletedPart::builder().part_number(number).set_e_tag(sent.e_tag).build());
        Ok(())
    }

    pub async fn complete(&self, manifest: &Manifest) -> Result<(), Error> {
        let Object { client, bucket, key, path } = self.object;
        // An earlier backup's manifest would condemn the new snapshot if this process died before replacing it.
        match self.object.delete_manifest().await {
            Ok(()) | Err(Error::NotFound(_) | Error::Refused { .. }) => {}
            Err(error) => return Err(error),
        }
        let parts = CompletedMultipartUpload::builder().set_parts(Some(self.parts.clone())).build();
        let request = client.complete_multipart_upload().bucket(bucket).key(key).upload_id(&self.id);
        request.multipart_upload(parts).send().await.map_err(|error| Error::from_sdk(path, error))?;
        match self.object.put_manifest(manifest).await {
            // A policy written for coreos/etcd-operator may allow the one key only. The snapshot needs no manifest.
            Err(refusal @ Error::Refused { .. }) if self.object.manifest().await?.is_none() => {
                tracing::warn!("the snapshot is stored without a manifest: {refusal}");
                Ok(())
            }
            result => result,
        }
    }

    /// If this fails, the next upload to the key tries again.
    pub async fn abort(self) {
        let Object { client, bucket, key, path } = self.object;
        if let Err(error) = client.abort_multipart_upload().bucket(bucket).key(key).upload_id(self.id).send().await {
            tracing::warn!("cannot abort an upload: {}", Error::from_sdk(path, error));
        }
    }
}

/// Returns the part, and whether more may follow.
async fn read_part<E>(
    snapshot: &mut (impl Stream<Item = Result<Bytes, E>> + Unpin),
    verifier: &mut Verifier,
) -> Result<(Vec<u8>, bool), E> {
    let mut part = Vec::with_capacity(PART_BYTES + (64 << 10));
    while part.len() < PART_BYTES {
        let Some(chunk) = snapshot.try_next().await? else { return Ok((part, false)) };
        verifier.update(&chunk);
        part.extend_from_slice(&chunk);
    }
    Ok((part, true))
}
