//! zstd, then age, each optional. A reader tells them by their first bytes.

#![allow(
    deprecated,
    reason = "X25519 is what `age-keygen` makes unless it is told otherwise"
)]

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    sync::Arc,
};

use crate::{Entries, Error};

const RECIPIENTS_KEY: &str = "recipients";
const IDENTITY_KEY: &str = "identity";
const AGE_MAGIC: &[u8] = b"age-encryption.org/";
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
/// The fastest ordinary level. etcd's pages are mostly text or zeros, and gain little from more.
const LEVEL: i32 = 1;

#[derive(Clone, Default)]
pub struct Packing {
    pub compress: bool,
    recipients: Vec<Arc<dyn age::Recipient + Send + Sync>>,
}

/// The private keys that a restore may try.
#[derive(Default)]
pub struct Keys(Vec<Box<dyn age::Identity + Send + Sync>>);

pub(crate) trait Packer: Write + Send {
    fn end(self: Box<Self>) -> io::Result<()>;
}

/// Each line of a key file that is no comment. A line that cannot be read is never quoted: it may be a private key.
fn parse_lines<T>(
    secret: &str,
    entries: &Entries,
    key: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Vec<T>, Error> {
    let fault = |problem| Error::Credentials {
        secret: secret.to_owned(),
        problem,
    };
    let text = String::from_utf8_lossy(entries.get(key).map_or(&[], Vec::as_slice));
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
    let keys = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let read = |(number, line)| {
        parse(line).ok_or_else(|| {
            fault(format!(
                "has no age key of that kind on line {number} of {key}"
            ))
        })
    };
    let all: Vec<_> = keys.map(read).collect::<Result<_, _>>()?;
    if all.is_empty() {
        Err(fault(format!(
            "does not exist, or has no age key in a key named {key}"
        )))
    } else {
        Ok(all)
    }
}

impl Packing {
    pub fn plain(compress: bool) -> Self {
        Self {
            compress,
            recipients: vec![],
        }
    }

    pub fn encrypting(compress: bool, secret: &str, entries: &Entries) -> Result<Self, Error> {
        let parse = |line: &str| -> Option<Arc<dyn age::Recipient + Send + Sync>> {
            match line.parse::<age::x25519::Recipient>() {
                Ok(classic) => Some(Arc::new(classic)),
                Err(_) => Some(Arc::new(line.parse::<age::pq::Recipient>().ok()?)),
            }
        };
        let packing = Self {
            compress,
            recipients: parse_lines(secret, entries, RECIPIENTS_KEY, parse)?,
        };
        let problem = "mixes post-quantum recipients with others, which age refuses".to_owned();
        packing
            .pack(&[])
            .map(|_| packing.clone())
            .map_err(|_| Error::Credentials {
                secret: secret.to_owned(),
                problem,
            })
    }

    pub fn encrypts(&self) -> bool {
        !self.recipients.is_empty()
    }

    pub(crate) fn packer(&self, sink: Sink) -> io::Result<Box<dyn Packer>> {
        let mut packer: Box<dyn Packer> = Box::new(sink);
        if self.encrypts() {
            let recipients = self
                .recipients
                .iter()
                .map(|recipient| &**recipient as &dyn age::Recipient);
            packer = Box::new(
                age::Encryptor::with_recipients(recipients)
                    .map_err(io::Error::other)?
                    .wrap_output(packer)?,
            );
        }
        if self.compress {
            packer = Box::new(zstd::Encoder::new(packer, LEVEL)?);
        }
        Ok(packer)
    }

    pub fn pack(&self, plain: &[u8]) -> io::Result<Vec<u8>> {
        let sink = Sink::default();
        let mut packer = self.packer(sink.clone())?;
        packer.write_all(plain)?;
        packer.end()?;
        Ok(std::mem::take(&mut sink.bytes()))
    }
}

impl Keys {
    pub fn read(secret: &str, entries: &Entries) -> Result<Self, Error> {
        let parse = |line: &str| -> Option<Box<dyn age::Identity + Send + Sync>> {
            match line.parse::<age::x25519::Identity>() {
                Ok(classic) => Some(Box::new(classic)),
                Err(_) => Some(Box::new(line.parse::<age::pq::Identity>().ok()?)),
            }
        };
        parse_lines(secret, entries, IDENTITY_KEY, parse).map(Self)
    }

    pub(crate) fn is_packed(start: &[u8]) -> bool {
        start.starts_with(AGE_MAGIC) || start.starts_with(ZSTD_MAGIC)
    }

    pub(crate) fn unpack<'a>(&self, stored: impl Read + 'a) -> io::Result<Box<dyn BufRead + 'a>> {
        let mut reader: Box<dyn BufRead> = Box::new(BufReader::new(stored));
        if reader.fill_buf()?.starts_with(AGE_MAGIC) {
            let identities = self
                .0
                .iter()
                .map(|identity| &**identity as &dyn age::Identity);
            let opened =
                age::Decryptor::new_buffered(reader).and_then(|file| file.decrypt(identities));
            reader = Box::new(BufReader::new(opened.map_err(|error| match error {
                age::DecryptError::NoMatchingKeys if self.0.is_empty() => {
                    io::Error::other("it is encrypted: set spec.encryption.secret")
                }
                age::DecryptError::NoMatchingKeys => {
                    io::Error::other("it is encrypted to none of the keys given")
                }
                other => io::Error::other(format!("its encryption is damaged: {other}")),
            })?));
        }
        if reader.fill_buf()?.starts_with(ZSTD_MAGIC) {
            reader = Box::new(BufReader::new(zstd::Decoder::with_buffer(reader)?));
        }
        Ok(reader)
    }
}

/// Where a packer's output collects, since neither encoder hands out the writer within it.
#[derive(Clone, Default)]
pub(crate) struct Sink(Arc<std::sync::Mutex<Vec<u8>>>);

impl Sink {
    pub fn bytes(&self) -> std::sync::MutexGuard<'_, Vec<u8>> {
        self.0
            .lock()
            .unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Packer for Sink {
    fn end(self: Box<Self>) -> io::Result<()> {
        Ok(())
    }
}

impl Packer for age::stream::StreamWriter<Box<dyn Packer>> {
    fn end(self: Box<Self>) -> io::Result<()> {
        self.finish()?.end()
    }
}

impl Packer for zstd::Encoder<'static, Box<dyn Packer>> {
    fn end(self: Box<Self>) -> io::Result<()> {
        self.finish()?.end()
    }
}
