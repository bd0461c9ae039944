//! The one-time key, with which a staging Pod encrypts the snapshot and a founder decrypts it.

use std::path::Path;

use anyhow::{Context, anyhow};

/// Reads it from where the staging Secret is mounted.
pub fn read(file: &Path) -> anyhow::Result<age::pq::Identity> {
    let text =
        std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    text.trim()
        .parse()
        .map_err(|why| anyhow!("{} holds no key: {why}", file.display()))
}
