//! Downloads a snapshot to a file, unpacks it, and checks it.

use std::{
    fs::{self, File},
    io::{BufRead, Read, Write},
    path::Path,
};

use sha2::{Digest, Sha256};

use crate::{
    error::Error,
    packing::{self, Keys},
    snapshot::{Fingerprint, Verifier},
    store::Store,
};

/// Enough of a file's start to tell whether it is packed.
const TELLING_BYTES: u64 = 32;

impl Store {
    /// Leaves etcd's own file at `into`, checked against its checksum and any manifest. Returns the
    /// stored object's fingerprint.
    pub async fn download(
        &self,
        key: &str,
        keys: &Keys,
        into: &Path,
    ) -> Result<Fingerprint, Error> {
        let manifest = self.manifest(key).await?;
        let stored = into.with_extension("stored");
        let fingerprint = self.copy_to_file(key, &stored).await?;
        self.unpack_file(key, keys, &stored, into)?;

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

    /// Turns the file `stored` into the checked snapshot `into`. One that is not packed is renamed,
    /// and takes no more disk.
    fn unpack_file(&self, key: &str, keys: &Keys, stored: &Path, into: &Path) -> Result<(), Error> {
        let mut start = Vec::new();
        File::open(stored)?
            .take(TELLING_BYTES)
            .read_to_end(&mut start)?;
        let is_packed = packing::is_packed(&start);
        let mut unpacked = if is_packed {
            Some(File::create(into)?)
        } else {
            None
        };

        let mut plain = keys
            .unpack(File::open(stored)?)
            .map_err(|error| self.unreadable(key, error))?;
        let damaged = |error| self.unreadable(key, format!("it is damaged: {error}"));
        let mut verifier = Verifier::default();
        loop {
            let chunk = plain.fill_buf().map_err(damaged)?;
            if chunk.is_empty() {
                break;
            }
            verifier.update(chunk);
            if let Some(file) = &mut unpacked {
                file.write_all(chunk)?;
            }
            let length = chunk.len();
            plain.consume(length);
        }
        verifier.finish()?;

        if is_packed {
            fs::remove_file(stored)?;
        } else {
            fs::rename(stored, into)?;
        }
        Ok(())
    }
}
