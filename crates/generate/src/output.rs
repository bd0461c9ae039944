//! Writes generated files under one directory.

use std::{fs, path::Path};

use anyhow::Context;
use serde_json::Value;

/// Where the files go. Every path that it is given is relative to its root.
pub struct Output<'a> {
    root: &'a Path,
    notice: Option<&'a str>,
}

impl<'a> Output<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self { root, notice: None }
    }

    /// Starts each YAML and Markdown file with this comment.
    pub fn with_notice(mut self, notice: &'a str) -> Self {
        self.notice = Some(notice);
        self
    }

    /// Writes exactly this text, and makes any directory that is missing.
    pub fn text(&self, path: &str, text: &str) -> anyhow::Result<()> {
        let path = self.root.join(path);
        if let Some(directory) = path.parent() {
            fs::create_dir_all(directory)?;
        }
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))
    }

    /// Sorts the keys, so that the file changes only with its content.
    pub fn yaml(&self, path: &str, value: &Value) -> anyhow::Result<()> {
        let mut sorted = value.clone();
        sorted.sort_all_objects();
        let yaml = serde_saphyr::to_string(&sorted)?;
        match self.notice {
            Some(notice) => self.text(path, &format!("# {notice}\n{yaml}")),
            None => self.text(path, &yaml),
        }
    }

    pub fn markdown(&self, path: &str, page: &str) -> anyhow::Result<()> {
        match self.notice {
            Some(notice) => self.text(path, &format!("<!-- {notice} -->\n{page}")),
            None => self.text(path, page),
        }
    }
}
