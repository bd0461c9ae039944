//! Keeps the values of a log on disk, in a file that has no name and goes with the process.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    path::Path,
};

const BUFFER_BYTES: usize = 1 << 20;

/// Bytes that are only ever added to.
pub struct Spool {
    file: File,
    bytes_in_file: u64,
    /// What follows the file's bytes.
    buffer: Vec<u8>,
}

impl Spool {
    pub fn new(directory: &Path) -> io::Result<Self> {
        Ok(Self {
            file: tempfile::tempfile_in(directory)?,
            bytes_in_file: 0,
            buffer: Vec::new(),
        })
    }

    /// Returns where the message starts.
    pub fn append(&mut self, message: &impl prost::Message) -> io::Result<u64> {
        if self.buffer.len() >= BUFFER_BYTES {
            self.file.seek(SeekFrom::End(0))?;
            self.file.write_all(&self.buffer)?;
            self.bytes_in_file += self.buffer.len() as u64;
            self.buffer.clear();
        }
        let offset = self.bytes_in_file + self.buffer.len() as u64;
        message.encode(&mut self.buffer)?;
        Ok(offset)
    }

    /// Reads one message back. It is wholly in the file, or wholly in the buffer.
    pub fn read_at(&self, offset: u64, message: &mut [u8]) -> io::Result<()> {
        if let Some(position) = offset.checked_sub(self.bytes_in_file) {
            return (&self.buffer[position as usize..]).read_exact(message);
        }
        let mut file = &self.file;
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(message)
    }
}
