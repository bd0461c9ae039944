//! A place in a store, as it is typed on a command line.

use anyhow::Context;
use etcd_operator_api::location::STORAGE_TYPES;
use serde_json::{Value, json};

/// The parts of a spec that name a location.
pub struct Place {
    pub storage_type: String,
    /// The name of its block, such as `s3`.
    pub block: String,
    pub location: Value,
}

impl Place {
    /// `flag` gave the URL, and is named if that is wrong.
    pub fn parse(
        flag: &str,
        url: &str,
        secret: Option<&str>,
        endpoint: Option<&str>,
    ) -> anyhow::Result<Self> {
        let url = url.trim();
        let is_known = |(scheme, _): &(&str, &str)| {
            STORAGE_TYPES
                .iter()
                .any(|known| known.eq_ignore_ascii_case(scheme))
        };
        let known = url.split_once("://").filter(is_known);
        let (scheme, path) = known.with_context(|| {
            format!("{flag} {url} must start with s3://, abs://, gcs:// or oss://")
        })?;
        let block = scheme.to_lowercase();
        let secret_field = format!("{}Secret", block.replace("s3", "aws").replace("gcs", "gcp"));
        let mut location = json!({"path": path, secret_field: secret, "endpoint": endpoint});
        if block == "s3" {
            location["forcePathStyle"] = json!(endpoint.is_some());
        }
        Ok(Self {
            storage_type: scheme.to_uppercase(),
            block,
            location,
        })
    }

    /// As an EtcdBackup's spec has it.
    pub fn backup_spec(&self) -> Value {
        json!({"storageType": self.storage_type, &self.block: self.location})
    }
}

/// The flags that name a location with no EtcdBackup.
#[derive(clap::Args)]
pub struct FromFlags {
    /// A backup's path, where no EtcdBackup names it: s3://, abs://, gcs:// or oss://, then bucket/key
    #[arg(long, value_name = "URL", conflicts_with = "backup")]
    from: Option<String>,
    /// The Secret with the store's keys
    #[arg(long, requires = "from")]
    secret: Option<String>,
    /// The URL of a self-hosted store, which is addressed by path
    #[arg(long, requires = "from")]
    endpoint: Option<String>,
}

impl FromFlags {
    pub fn place(&self) -> anyhow::Result<Option<Place>> {
        let parse = |url: &String| {
            Place::parse(
                "--from",
                url,
                self.secret.as_deref(),
                self.endpoint.as_deref(),
            )
        };
        self.from.as_ref().map(parse).transpose()
    }
}
