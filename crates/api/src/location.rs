//! Where a backup is stored.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const STORAGE_TYPES: [&str; 4] = ["S3", "ABS", "GCS", "OSS"];

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct Locations {
    /// Amazon S3, or a store that speaks its protocol.
    pub s3: Option<S3Location>,
    /// Azure Blob Storage. Not supported yet.
    pub abs: Option<AbsLocation>,
    /// Google Cloud Storage. Not supported yet.
    pub gcs: Option<GcsLocation>,
    /// Alibaba Object Storage Service. Not supported yet.
    pub oss: Option<OssLocation>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct S3Location {
    /// `bucket/key`.
    pub path: String,
    /// A Secret in this namespace, with an AWS `credentials` file and optionally a `config` file.
    pub aws_secret: Option<String>,
    /// The store's URL. Without a scheme it is HTTPS. Default: Amazon's.
    pub endpoint: Option<String>,
    /// Put the bucket in the URL's path, not its host name. Most self-hosted stores need this.
    pub force_path_style: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AbsLocation {
    /// `container/key`.
    pub path: String,
    /// A Secret with `storage-account` and `storage-key`.
    pub abs_secret: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GcsLocation {
    /// `bucket/key`.
    pub path: String,
    /// A Secret with `access-token` or `credentials.json`.
    pub gcp_secret: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OssLocation {
    /// `bucket/key`.
    pub path: String,
    /// A Secret with `accessKeyID` and `accessKeySecret`.
    pub oss_secret: Option<String>,
    /// The store's URL.
    pub endpoint: Option<String>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum LocationError {
    #[error("storage type {0:?} is not supported: use S3")]
    Unsupported(String),
    #[error("the storage type is S3, so set spec.s3")]
    Missing,
    #[error("spec.s3.path {0:?} must be bucket/key, such as backups/etcd.db")]
    BadPath(String),
    #[error("set spec.s3.awsSecret to a Secret with an AWS credentials file")]
    NoSecret,
}

impl Locations {
    /// The block that the storage type selects, checked.
    pub fn select(&self, storage_type: &str) -> Result<&S3Location, LocationError> {
        if storage_type != "S3" {
            return Err(LocationError::Unsupported(storage_type.to_owned()));
        }
        let s3 = self.s3.as_ref().ok_or(LocationError::Missing)?;
        s3.bucket_and_key()?;
        s3.secret()?;
        Ok(s3)
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &str> {
        let (s3, abs) = (self.s3.as_ref().map(|at| &*at.path), self.abs.as_ref().map(|at| &*at.path));
        let (gcs, oss) = (self.gcs.as_ref().map(|at| &*at.path), self.oss.as_ref().map(|at| &*at.path));
        [s3, abs, gcs, oss].into_iter().flatten()
    }
}

impl S3Location {
    pub fn bucket_and_key(&self) -> Result<(&str, &str), LocationError> {
        let halves = self.path.split_once('/');
        halves
            .filter(|(bucket, key)| !bucket.is_empty() && !key.is_empty() && !bucket.contains(':'))
            .ok_or_else(|| LocationError::BadPath(self.path.clone()))
    }

    pub fn secret(&self) -> Result<&str, LocationError> {
        self.aws_secret.as_deref().filter(|name| !name.is_empty()).ok_or(LocationError::NoSecret)
    }
}
