//! Files packed as other backup tools pack them.

use std::{
    fs,
    io::{Cursor, Write},
    path::Path,
};

use zip::{ZipWriter, write::SimpleFileOptions};

use crate::target;

/// An entry's name, and its bytes.
pub type Entry<'a> = (&'a str, &'a [u8]);

/// By the stock `gzip`.
pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("file");
    fs::write(&file, bytes).unwrap();
    target::run(&format!("gzip {}", file.display()));
    fs::read(file.with_extension("gz")).unwrap()
}

/// By the stock `tar`, with an entry for each folder too.
pub fn tar_gz(entries: &[Entry]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let contents = folder.path().join("contents");
    for (name, bytes) in entries {
        let file = contents.join(name);
        fs::create_dir_all(file.parent().unwrap_or(Path::new("."))).unwrap();
        fs::write(file, bytes).unwrap();
    }
    let archive = folder.path().join("archive");
    target::run(&format!(
        "tar -czf {} -C {} .",
        archive.display(),
        contents.display()
    ));
    fs::read(archive).unwrap()
}

/// With each entry's size after its bytes, as Go writes them for k3s and RKE2.
pub fn zip(entries: &[Entry]) -> Vec<u8> {
    let mut writer = ZipWriter::new_stream(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        writer
            .start_file(*name, SimpleFileOptions::default())
            .unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner().into_inner()
}
