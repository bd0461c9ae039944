//! Finds the snapshot in what other tools make of one: gzip, tar and zip.
//!
//! A file is taken for a snapshot by its first bytes, whatever its name.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Cursor, Read, Write},
};

/// The most that is unpacked from such a file: twice the largest database that etcd advises.
const MOST_BYTES: u64 = 16 << 30;
/// The most entries of an archive that are looked at.
const MOST_ENTRIES: usize = 10_000;
/// Enough of a file's start to tell what it is.
const TELLING_BYTES: u64 = 512;
const BOLT_MAGIC_OFFSET: usize = 16;
const BOLT_MAGIC: [u8; 4] = 0xED0C_DAED_u32.to_le_bytes();
const TAR_MAGIC_OFFSET: usize = 257;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Database,
    Gzip,
    Tar,
    Zip,
    Other,
}

/// A source, and what its first bytes say that it is.
struct Sniffed<R> {
    kind: Kind,
    whole: io::Chain<Cursor<Vec<u8>>, R>,
}

fn sniff<R: Read>(mut source: R) -> io::Result<Sniffed<R>> {
    let mut start = Vec::new();
    (&mut source).take(TELLING_BYTES).read_to_end(&mut start)?;
    let has = |offset: usize, magic: &[u8]| {
        start
            .get(offset..)
            .is_some_and(|rest| rest.starts_with(magic))
    };
    let kind = if has(0, b"\x1f\x8b") {
        Kind::Gzip
    } else if has(0, b"PK\x03\x04") {
        Kind::Zip
    } else if has(BOLT_MAGIC_OFFSET, &BOLT_MAGIC) {
        Kind::Database
    } else if has(TAR_MAGIC_OFFSET, b"ustar") {
        Kind::Tar
    } else {
        Kind::Other
    };
    let whole = Cursor::new(start).chain(source);
    Ok(Sniffed { kind, whole })
}

/// Whether a file that starts so is one of these.
pub fn is_archive(start: impl Read) -> io::Result<bool> {
    let kind = sniff(start)?.kind;
    Ok(matches!(kind, Kind::Gzip | Kind::Tar | Kind::Zip))
}

/// Whether a file that starts so is neither one of these nor a database.
pub fn is_something_else(start: impl Read) -> io::Result<bool> {
    Ok(sniff(start)?.kind == Kind::Other)
}

/// Copies a snapshot from a source that is either one, or holds just one. A zip file cannot be read
/// as a stream, so it is read from `file`, which is `None` if that holds the source packed.
pub fn extract(source: impl BufRead, file: Option<&File>, into: &mut dyn Write) -> io::Result<()> {
    let Sniffed { kind, mut whole } = sniff(source)?;
    match kind {
        Kind::Database | Kind::Other => io::copy(&mut whole, into).map(drop),
        Kind::Tar => from_tar(whole, into),
        Kind::Zip => match file {
            Some(file) => from_zip(file, into),
            None => Err(refusal(
                "it holds a zip file. Unpack that, and restore it".into(),
            )),
        },
        Kind::Gzip => {
            let inner = sniff(flate2::read::MultiGzDecoder::new(whole))?;
            match inner.kind {
                Kind::Tar => from_tar(inner.whole, into),
                Kind::Database => copy_within_limit(inner.whole, "its content", into),
                _ => Err(refusal("what it unpacks to is no etcd snapshot".into())),
            }
        }
    }
}

fn from_tar(source: impl Read, into: &mut dyn Write) -> io::Result<()> {
    let mut search = Search::new(into);
    let mut archive = tar::Archive::new(source);
    for entry in archive.entries()? {
        let entry = entry?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        search.consider(name, entry.size(), entry)?;
    }
    // gzip's own checksum comes last.
    io::copy(&mut archive.into_inner().take(1 << 20), &mut io::sink())?;
    search.finish()
}

fn from_zip(file: &File, into: &mut dyn Write) -> io::Result<()> {
    let mut search = Search::new(into);
    let mut archive = zip::ZipArchive::new(BufReader::new(file))?;
    for index in 0..archive.len() {
        let entry = archive.by_index(index)?;
        search.consider(entry.name().to_owned(), entry.size(), entry)?;
    }
    search.finish()
}

/// A walk through an archive's entries.
struct Search<'a> {
    into: &'a mut dyn Write,
    /// The names of those that are etcd databases.
    candidates: Vec<String>,
    entries: usize,
    declared_bytes: u64,
}

impl<'a> Search<'a> {
    fn new(into: &'a mut dyn Write) -> Self {
        Self {
            into,
            candidates: Vec::new(),
            entries: 0,
            declared_bytes: 0,
        }
    }

    fn consider(&mut self, name: String, size: u64, entry: impl Read) -> io::Result<()> {
        let name = format!("{:?}", name.chars().take(200).collect::<String>());
        self.entries += 1;
        self.declared_bytes = self.declared_bytes.saturating_add(size);
        if self.entries > MOST_ENTRIES {
            let why = format!("it has over {MOST_ENTRIES} entries. Store the snapshot by itself");
            return Err(refusal(why));
        }
        if self.declared_bytes > MOST_BYTES {
            return Err(too_large(&name));
        }
        let entry = sniff(entry)?;
        if entry.kind != Kind::Database {
            return Ok(());
        }
        if self.candidates.is_empty() {
            copy_within_limit(entry.whole, &name, self.into)?;
        }
        self.candidates.push(name);
        Ok(())
    }

    fn finish(self) -> io::Result<()> {
        match self.candidates.len() {
            0 => Err(refusal("none of its entries is an etcd snapshot".into())),
            1 => Ok(()),
            count => Err(refusal(format!(
                "it holds {count} snapshots, among them {}. Unpack the one that you want",
                self.candidates[..count.min(10)].join(", ")
            ))),
        }
    }
}

fn copy_within_limit(source: impl Read, name: &str, into: &mut dyn Write) -> io::Result<()> {
    if io::copy(&mut source.take(MOST_BYTES + 1), into)? > MOST_BYTES {
        return Err(too_large(name));
    }
    Ok(())
}

fn too_large(name: &str) -> io::Error {
    let limit = MOST_BYTES >> 30;
    refusal(format!(
        "with {name} it unpacks to over {limit} GiB. Unpack the snapshot yourself"
    ))
}

/// The file is not damaged, but is not what can be restored.
fn refusal(why: String) -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, why)
}

#[cfg(test)]
mod tests {
    use std::io::Seek;

    use super::*;

    fn database(fill: u8) -> Vec<u8> {
        let mut bytes = vec![fill; 4096];
        bytes[BOLT_MAGIC_OFFSET..][..4].copy_from_slice(&BOLT_MAGIC);
        bytes
    }

    fn gzip(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    fn tar(entries: &[(&str, Vec<u8>)]) -> Vec<u8> {
        let mut builder = tar::Builder::new(Vec::new());
        for (name, bytes) in entries {
            let mut header = tar::Header::new_gnu();
            header.set_size(bytes.len() as u64);
            builder.append_data(&mut header, name, &bytes[..]).unwrap();
        }
        builder.into_inner().unwrap()
    }

    fn zip(entries: &[(&str, Vec<u8>)]) -> Vec<u8> {
        let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (name, bytes) in entries {
            let options = zip::write::SimpleFileOptions::default();
            writer.start_file(*name, options).unwrap();
            writer.write_all(bytes).unwrap();
        }
        writer.finish().unwrap().into_inner()
    }

    fn unpack(bytes: &[u8]) -> Result<Vec<u8>, String> {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytes).unwrap();
        file.rewind().unwrap();
        let mut snapshot = Vec::new();
        let outcome = extract(BufReader::new(&file), Some(&file), &mut snapshot);
        outcome
            .map(|()| snapshot)
            .map_err(|error| error.to_string())
    }

    #[test]
    fn the_snapshot_is_found_among_other_files_and_a_cut_archive_is_refused() {
        let entries = [("._x.db", b"notes".to_vec()), ("any/name", database(7))];
        let archives = [gzip(&database(7)), gzip(&tar(&entries)), zip(&entries)];
        for archive in archives {
            assert_eq!(unpack(&archive).unwrap(), database(7));
            assert!(unpack(&archive[..archive.len() - 5]).is_err());
        }
        assert_eq!(unpack(&tar(&entries)).unwrap(), database(7));
    }

    #[test]
    fn several_snapshots_are_named_and_none_is_chosen() {
        let entries = [("monday.db", database(1)), ("tuesday.db", database(2))];
        for archive in [gzip(&tar(&entries)), zip(&entries)] {
            let why = unpack(&archive).unwrap_err();
            assert!(why.contains(r#""monday.db", "tuesday.db""#), "{why}");
        }
    }

    #[test]
    fn too_much_is_refused_before_it_is_unpacked() {
        let mut header = tar::Header::new_gnu();
        header.set_path("huge.db").unwrap();
        header.set_size(MOST_BYTES + 1);
        header.set_cksum();
        let why = unpack(&gzip(header.as_bytes())).unwrap_err();
        assert!(
            why.contains(r#""huge.db" it unpacks to over 16 GiB"#),
            "{why}"
        );
        assert!(
            unpack(&gzip(&[0; 1 << 20]))
                .unwrap_err()
                .contains("no etcd snapshot")
        );
    }
}
