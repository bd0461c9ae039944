//! Downloads a snapshot to a file, unpacks it, and checks it.

use std::{
    fs::{self, File},
    io::Write,
    path::Path,
};

use sha2::{Digest, Sha256};

use crate::{
    error::Error,
    packing::Keys,
    snapshot::Fingerprint,
    store::Store,
    unpacking::{Checksum, Unpacked},
};

impl Store {
    /// Leaves etcd's own file at `into`, checked against its checksum and any manifest. Returns the
    /// stored object's fingerprint.
    pub async fn download(
        &self,
        key: &str,
        keys: &Keys,
        into: &Path,
    ) -> Result<Fingerprint, Error> {
        self.download_with(key, keys, Checksum::Required, into)
            .await
    }

    /// The same, where the file may be allowed to lack etcd's checksum.
    pub async fn download_with(
        &self,
        key: &str,
        keys: &Keys,
        checksum: Checksum,
        into: &Path,
    ) -> Result<Fingerprint, Error> {
        let manifest = self.manifest(key).await?;
        let stored = into.with_extension("stored");
        let fingerprint = self.copy_to_file(key, &stored).await?;
        match keys.unpack_file(&stored, into, checksum) {
            Ok(Unpacked::Into) => fs::remove_file(&stored)?,
            // It takes no more disk.
            Ok(Unpacked::WasPlain) => fs::rename(&stored, into)?,
            Err(Error::Unreadable { why, .. }) => return Err(self.unreadable(key, why)),
            Err(error) => return Err(error),
        }

        if let Some(manifest) = manifest
            && !manifest.is_pending()
            && manifest.sha256 != fingerprint.sha256
        {
            return Err(Error::Replaced(self.path(key)));
        }
        Ok(fingerprint)
    }

    /// Copies an object just as it is stored.
    async fn copy_to_file(&self, key: &str, path: &Path) -> Result<Fingerprint, Error> {
        let mut file = File::create(path)?;
        let mut hasher = Sha256::new();
        let mut size = 0;
        let write = |chunk: &[u8]| {
            hasher.update(chunk);
            size += chunk.len() as u64;
            file.write_all(chunk)?;
            Ok(())
        };
        self.read_chunks(key, write).await?;
        Ok(Fingerprint {
            size,
            sha256: hex::encode(hasher.finalize()),
        })
    }
}
