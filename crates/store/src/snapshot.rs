//! Checks a snapshot as it streams past. etcd sends its database file, then that file's SHA-256.

use sha2::{Digest, Sha256};

use crate::error::Error;

const CHECKSUM_BYTES: usize = 32;
/// A database file is whole pages, and every page size is a multiple of this.
const SECTOR: u64 = 512;

/// Identifies a whole snapshot, its trailing checksum included.
#[derive(Clone, Debug, PartialEq)]
pub struct Fingerprint {
    /// In bytes.
    pub size: u64,
    /// In hexadecimal.
    pub sha256: String,
}

/// Checks an unpacked snapshot against etcd's checksum, without holding it in memory.
#[derive(Default)]
pub struct Verifier {
    hasher: Sha256,
    /// The last bytes seen, held back because they may be the checksum.
    tail: Vec<u8>,
    size: u64,
}

impl Verifier {
    /// Takes the next bytes, of any length.
    pub fn update(&mut self, chunk: &[u8]) {
        self.size += chunk.len() as u64;
        self.tail.extend_from_slice(chunk);
        let body_length = self.tail.len().saturating_sub(CHECKSUM_BYTES);
        self.hasher
            .update(self.tail.drain(..body_length).as_slice());
    }

    /// Fails unless the bytes were a whole snapshot that matches its checksum.
    pub fn finish(mut self) -> Result<Fingerprint, Error> {
        if self.size == 0 {
            return Err(Error::Empty);
        }
        if self.size % SECTOR != CHECKSUM_BYTES as u64 {
            return Err(Error::Truncated(self.size));
        }
        let checksum = self.hasher.clone().finalize();
        if checksum[..] != self.tail[..] {
            return Err(Error::Altered);
        }
        self.hasher.update(&self.tail);
        Ok(Fingerprint {
            size: self.size,
            sha256: hex::encode(self.hasher.finalize()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn snapshot() -> Vec<u8> {
        let file: Vec<u8> = (0..4096u32).map(|offset| (offset % 251) as u8).collect();
        [&file[..], &Sha256::digest(&file)[..]].concat()
    }

    fn verify(bytes: &[u8], chunk_size: usize) -> Result<Fingerprint, Error> {
        let mut verifier = Verifier::default();
        for chunk in bytes.chunks(chunk_size) {
            verifier.update(chunk);
        }
        verifier.finish()
    }

    #[test]
    fn chunk_boundaries_do_not_matter() {
        let expected = Fingerprint {
            size: 4128,
            sha256: hex::encode(Sha256::digest(snapshot())),
        };
        for chunk_size in [1, 31, 32, 33, 4096, 5000] {
            assert_eq!(verify(&snapshot(), chunk_size).unwrap(), expected);
        }
    }

    #[test]
    fn every_cut_and_every_flip_is_caught() {
        assert!(matches!(verify(&[], 1), Err(Error::Empty)));
        for at in 0..snapshot().len() {
            assert!(verify(&snapshot()[..at], 999).is_err());
            let mut flipped = snapshot();
            flipped[at] ^= 1;
            assert!(matches!(verify(&flipped, 999), Err(Error::Altered)));
        }
    }
}
