//! What a report holds, and the archive that it is saved as.

use std::fs::File;

use flate2::{Compression, write::GzEncoder};
use jiff::Timestamp;
use serde_json::Value;

use super::redaction::Secrets;
use crate::output::{Format, explain};

/// All that was collected. Its secrets are hidden only as it is saved.
#[derive(Default)]
pub struct Bundle {
    manifests: Vec<Manifest>,
    logs: Vec<TextFile>,
    /// What could not be read, and why.
    pub left_out: Vec<String>,
}

/// An object, or a list of objects of one kind.
struct Manifest {
    path: String,
    content: Value,
}

struct TextFile {
    path: String,
    text: String,
}

impl Bundle {
    /// Adds `TITLE.yaml`, or notes why it could not be read.
    pub fn add_manifest(&mut self, title: &str, found: anyhow::Result<Value>) {
        match found {
            Ok(content) => self.manifests.push(Manifest {
                path: format!("{title}.yaml"),
                content,
            }),
            Err(error) => self.leave_out(title, error),
        }
    }

    /// Adds a container's log, at this path in the archive's folder.
    pub fn add_log(&mut self, path: String, text: String) {
        self.logs.push(TextFile { path, text });
    }

    /// Notes that something could not be read.
    pub fn leave_out(&mut self, what: &str, error: impl Into<anyhow::Error>) {
        self.left_out
            .push(format!("{what}: {}", explain(&error.into())));
    }

    /// The UIDs of the objects that have been added so far.
    pub fn uids(&self) -> Vec<Value> {
        let mut uids = Vec::new();
        for manifest in &self.manifests {
            let objects = match &manifest.content {
                Value::Array(list) => list.as_slice(),
                object => std::slice::from_ref(object),
            };
            for object in objects {
                uids.extend(object["metadata"].get("uid").cloned());
            }
        }
        uids
    }

    /// Writes a `.tar.gz` with everything in one folder.
    pub fn save(self, file: File, folder: &str) -> anyhow::Result<()> {
        let mut archive = tar::Builder::new(GzEncoder::new(file, Compression::default()));
        for TextFile { path, text } in self.into_redacted_files()? {
            let mut header = tar::Header::new_gnu();
            header.set_size(text.len() as u64);
            header.set_mode(0o644);
            header.set_mtime(Timestamp::now().as_second().unsigned_abs());
            archive.append_data(&mut header, format!("{folder}/{path}"), text.as_bytes())?;
        }
        archive.into_inner()?.finish()?;
        Ok(())
    }

    fn into_redacted_files(mut self) -> anyhow::Result<Vec<TextFile>> {
        let objects = self
            .manifests
            .iter_mut()
            .map(|manifest| &mut manifest.content);
        let secrets = Secrets::take_from(objects);

        let mut files = Vec::new();
        for log in self.logs {
            files.push(TextFile {
                path: log.path,
                text: secrets.scrub(&log.text),
            });
        }
        for manifest in self.manifests {
            let text = Format::Yaml.render(&manifest.content)?;
            files.push(TextFile {
                path: manifest.path,
                text,
            });
        }
        if !self.left_out.is_empty() {
            files.push(TextFile {
                path: "left-out.txt".to_owned(),
                text: self.left_out.join("\n") + "\n",
            });
        }
        Ok(files)
    }
}
