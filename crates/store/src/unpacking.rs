//! Turns a file, however it was packed, into etcd's own, and checks that.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, BufWriter, ErrorKind, Write},
    path::Path,
};

use crate::{
    archive,
    error::Error,
    packing::{self, Keys},
    snapshot::Verifier,
};

const BUFFER_BYTES: usize = 256 << 10;

/// Whether a file must end in etcd's checksum. One that does is always held to it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Checksum {
    /// As a snapshot does.
    Required,
    /// A member's own database file has none.
    Optional,
}

/// Where etcd's own file is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unpacked {
    /// At the path that was given for it.
    Into,
    /// It is the stored file itself.
    WasPlain,
}

impl Keys {
    /// Undoes age, zstd, gzip, tar and zip.
    pub fn unpack_file(
        &self,
        stored: &Path,
        into: &Path,
        checksum: Checksum,
    ) -> Result<Unpacked, Error> {
        let unreadable = |why: String| Error::Unreadable {
            path: stored.display().to_string(),
            why,
        };
        let file = File::open(stored)?;
        let mut source = BufReader::with_capacity(BUFFER_BYTES, &file);
        let start = source.fill_buf()?;
        let as_stored = (!packing::is_packed(start)).then_some(&file);
        let is_packed = as_stored.is_none() || archive::is_archive(start)?;
        let is_no_database = !is_packed && archive::is_something_else(start)?;

        let mut output = Output::default();
        if is_packed {
            output.file = Some(BufWriter::with_capacity(BUFFER_BYTES, File::create(into)?));
        }
        let plain = self
            .unpack(source)
            .map_err(|error| unreadable(error.to_string()))?;
        match archive::extract(plain, as_stored, &mut output) {
            Ok(()) => output.flush()?,
            Err(error) if output.has_failed => return Err(error.into()),
            Err(error) if error.kind() == ErrorKind::Unsupported => {
                return Err(unreadable(error.to_string()));
            }
            Err(error) => return Err(unreadable(format!("it is damaged: {error}"))),
        }
        match output.verifier.finish() {
            Ok(_) => {}
            Err(Error::Truncated(_)) if is_no_database => {
                return Err(unreadable(
                    "it is no etcd database, and no archive of one".into(),
                ));
            }
            Err(Error::Truncated(_)) if checksum == Checksum::Optional => {}
            Err(error) => return Err(error),
        }
        Ok(if is_packed {
            Unpacked::Into
        } else {
            Unpacked::WasPlain
        })
    }
}

#[derive(Default)]
struct Output {
    verifier: Verifier,
    file: Option<BufWriter<File>>,
    /// Tells a full disk from a damaged source.
    has_failed: bool,
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.verifier.update(bytes);
        if let Some(file) = &mut self.file {
            file.write_all(bytes)
                .inspect_err(|_| self.has_failed = true)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.as_mut().map_or(Ok(()), Write::flush)
    }
}
