use std::{
    fs::{self, File},
    io::{BufRead, Read, Write},
    path::Path,
};

use sha2::{Digest, Sha256};

use crate::{Error, Fingerprint, Keys, Store, Verifier};

impl Store {
    /// Leaves etcd's own file, checked against its checksum and any manifest. Returns the stored object's fingerprint.
    pub async fn download(
        &self,
        key: &str,
        keys: &Keys,
        into: &Path,
    ) -> Result<Fingerprint, Error> {
        let (manifest, stored) = (self.manifest(key).await?, into.with_extension("stored"));
        let (mut file, mut hasher, mut size) = (File::create(&stored)?, Sha256::new(), 0);
        let take = |chunk: &[u8]| {
            hasher.update(chunk);
            size += chunk.len() as u64;
            Ok(file.write_all(chunk)?)
        };
        self.read_chunks(key, take).await?;
        self.unpack(key, keys, &stored, into)?;
        let fingerprint = Fingerprint {
            size,
            sha256: hex::encode(hasher.finalize()),
        };
        match manifest
            .is_some_and(|manifest| !manifest.is_pending() && manifest.sha256 != fingerprint.sha256)
        {
            true => Err(Error::Replaced(self.path(key))),
            false => Ok(fingerprint),
        }
    }

    fn unpack(&self, key: &str, keys: &Keys, stored: &Path, into: &Path) -> Result<(), Error> {
        let (mut start, mut verifier) = (Vec::new(), Verifier::default());
        File::open(stored)?.take(32).read_to_end(&mut start)?;
        let mut copy = Keys::is_packed(&start)
            .then(|| File::create(into))
            .transpose()?;
        let mut plain = keys
            .unpack(File::open(stored)?)
            .map_err(|error| self.unreadable(key, error))?;
        while let chunk @ [_, ..] = plain
            .fill_buf()
            .map_err(|error| self.unreadable(key, format!("it is damaged: {error}")))?
        {
            verifier.update(chunk);
            copy.as_mut()
                .map(|copy| copy.write_all(chunk))
                .transpose()?;
            let length = chunk.len();
            plain.consume(length);
        }
        verifier.finish()?;
        Ok(if copy.is_some() {
            fs::remove_file(stored)
        } else {
            fs::rename(stored, into)
        }?)
    }
}
