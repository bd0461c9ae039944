//! A location in an object store, as it is typed on a command line.

use anyhow::bail;
use etcd_operator_api::location::{STORAGE_TYPES, VOLUME_TYPE};
use serde_json::{Value, json};

/// A URL such as `s3://bucket/key`, with the flags that go with it.
pub struct StoreLocation {
    /// In lower case, which is also the name of its block in a spec.
    scheme: String,
    /// `bucket/key`.
    pub path: String,
    secret: Option<String>,
    endpoint: Option<String>,
}

impl StoreLocation {
    /// `flag` gave the URL, and is named if that is wrong.
    pub fn parse(
        flag: &str,
        url: &str,
        secret: Option<&str>,
        endpoint: Option<&str>,
    ) -> anyhow::Result<Self> {
        let url = url.trim();
        match url.split_once("://") {
            Some((scheme, path)) if is_storage_type(scheme) => Ok(Self {
                scheme: scheme.to_lowercase(),
                path: path.to_owned(),
                secret: secret.map(str::to_owned),
                endpoint: endpoint.map(str::to_owned),
            }),
            _ => bail!("{flag} {url} must start with s3://, abs://, gcs://, oss:// or volume://"),
        }
    }

    /// The fields of an EtcdBackup's spec that name it.
    pub fn backup_spec(&self) -> Value {
        json!({"storageType": self.storage_type(), &self.scheme: self.block()})
    }

    /// The fields of an EtcdRestore's spec that name it.
    pub fn restore_spec(&self) -> Value {
        json!({"backupStorageType": self.storage_type(), &self.scheme: self.block()})
    }

    fn is_volume(&self) -> bool {
        VOLUME_TYPE.eq_ignore_ascii_case(&self.scheme)
    }

    fn storage_type(&self) -> String {
        if self.is_volume() {
            return VOLUME_TYPE.to_owned();
        }
        self.scheme.to_uppercase()
    }

    fn block(&self) -> Value {
        if self.is_volume() {
            let (claim, path) = self.path.split_once('/').unwrap_or((&self.path, ""));
            return json!({"claimName": claim, "path": path});
        }
        let provider = match self.scheme.as_str() {
            "s3" => "aws",
            "gcs" => "gcp",
            scheme => scheme,
        };
        let secret_field = format!("{provider}Secret");
        let mut block = json!({
            "path": self.path,
            secret_field: self.secret,
            "endpoint": self.endpoint,
        });
        if self.scheme == "s3" {
            block["forcePathStyle"] = json!(self.endpoint.is_some());
        }
        block
    }
}

fn is_storage_type(scheme: &str) -> bool {
    STORAGE_TYPES
        .iter()
        .chain([&VOLUME_TYPE])
        .any(|storage_type| storage_type.eq_ignore_ascii_case(scheme))
}

/// The flags that name a location with no EtcdBackup.
#[derive(clap::Args)]
pub struct FromFlags {
    /// A backup's path, where no EtcdBackup names it: s3://, abs://, gcs:// or oss://, then
    /// bucket/key, or volume://claim/path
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
    /// `None` without `--from`.
    pub fn location(&self) -> anyhow::Result<Option<StoreLocation>> {
        let Some(url) = &self.from else {
            return Ok(None);
        };
        let secret = self.secret.as_deref();
        let endpoint = self.endpoint.as_deref();
        Ok(Some(StoreLocation::parse("--from", url, secret, endpoint)?))
    }
}
