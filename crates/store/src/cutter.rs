//! Checks and packs a stream as it arrives, and cuts the result into the parts of an upload.

use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use sha2::{Digest, Sha256};

use crate::{
    backend::Part,
    error::Error,
    packing::{Packer, Packing, Sink},
    snapshot::{Fingerprint, Verifier},
};

/// S3 takes 10,000 parts, so this allows 80 GiB. Some stores want every part but the last to be the
/// same size.
const PART_BYTES: usize = 8 << 20;
/// Only what is written takes memory. glibc hands so large a block back to the system, and would
/// keep a smaller one.
const BUFFER_BYTES: usize = 33 << 20;

/// Turns one stream into parts.
pub struct Cutter {
    /// `None` once the input has ended, and passed.
    packer: Option<Box<dyn Packer>>,
    /// `None` for input that is no snapshot.
    verifier: Option<Verifier>,
    /// What is packed and not yet cut.
    output: Sink,
    /// The hash and the size of the parts so far.
    hasher: Sha256,
    size: u64,
}

/// The next part of an upload.
pub struct Cut {
    /// It is never empty.
    pub part: Part,
    /// Whether no part follows. All the input has then been read, and has passed its check.
    pub is_last: bool,
}

impl Cutter {
    /// With a verifier, the last part is withheld unless the input is a sound snapshot.
    pub fn new(packing: &Packing, verifier: Option<Verifier>) -> Result<Self, Error> {
        let output = Sink::default();
        Ok(Self {
            packer: Some(packing.packer(output.clone())?),
            verifier,
            output,
            hasher: Sha256::new(),
            size: 0,
        })
    }

    /// Reads as much of the input as the next part needs.
    pub async fn next<E: From<Error>>(
        &mut self,
        input: &mut (impl Stream<Item = Result<Bytes, E>> + Unpin),
    ) -> Result<Cut, E> {
        let held = self.output.bytes().len();
        self.output
            .bytes()
            .reserve_exact(BUFFER_BYTES.saturating_sub(held));
        // It reads past a full part, since only that shows whether the part is the last.
        while self.output.bytes().len() <= PART_BYTES && self.packer.is_some() {
            match input.try_next().await? {
                Some(chunk) => self.pack(&chunk)?,
                None => self.end_input()?,
            }
        }
        Ok(self.cut())
    }

    fn pack(&mut self, chunk: &[u8]) -> Result<(), Error> {
        if let Some(verifier) = &mut self.verifier {
            verifier.update(chunk);
        }
        if let Some(packer) = &mut self.packer {
            packer.write_all(chunk)?;
        }
        Ok(())
    }

    fn end_input(&mut self) -> Result<(), Error> {
        if let Some(verifier) = self.verifier.take() {
            verifier.finish()?;
        }
        if let Some(packer) = self.packer.take() {
            packer.end()?;
        }
        Ok(())
    }

    fn cut(&mut self) -> Cut {
        let mut output = self.output.bytes();
        let length = output.len().min(PART_BYTES);
        let rest = output.split_off(length);
        let bytes = Bytes::from(std::mem::replace(&mut *output, rest));

        let offset = self.size;
        self.hasher.update(&bytes);
        self.size += bytes.len() as u64;
        let part = Part {
            index: offset as usize / PART_BYTES,
            offset,
            bytes,
        };
        Cut {
            part,
            is_last: output.is_empty(),
        }
    }

    /// Takes back the memory of a part that has been sent, to spare the next the page faults of a
    /// new buffer.
    pub fn reuse(&mut self, sent: Bytes) {
        let Ok(buffer) = sent.try_into_mut() else {
            return;
        };
        let mut buffer = Vec::from(buffer);
        let mut output = self.output.bytes();
        buffer.clone_from(&output);
        *output = buffer;
    }

    /// Identifies all the parts together, as they are stored.
    pub fn fingerprint(self) -> Fingerprint {
        Fingerprint {
            size: self.size,
            sha256: hex::encode(self.hasher.finalize()),
        }
    }
}
