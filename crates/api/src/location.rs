//! Where a backup is stored.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const STORAGE_TYPES: [&str; 4] = ["S3", "ABS", "GCS", "OSS"];

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct Locations {
    /// Amazon S3, or a store that speaks its protocol.
    pub s3: Option<S3Location>,
    /// Azure Blob Storage.
    pub abs: Option<AbsLocation>,
    /// Google Cloud Storage.
    pub gcs: Option<GcsLocation>,
    /// Alibaba Object Storage Service.
    pub oss: Option<OssLocation>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct S3Location {
    /// `bucket/key`.
    #[serde(default)]
    pub path: String,
    /// A Secret in this namespace, with an AWS `credentials` file and optionally `config` and `ca.crt`. Without the
    /// first, the web identity of the Pod is used where that is allowed.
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
    /// A Secret with `storage-account` and `storage-key`, and optionally `cloud` and `ca.crt`.
    pub abs_secret: Option<String>,
    /// The account's URL. Default: that of its cloud.
    pub endpoint: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GcsLocation {
    /// `bucket/key`.
    pub path: String,
    /// A Secret with `access-token` or `credentials.json`. Without one, the Pod's identity is used where that is allowed.
    pub gcp_secret: Option<String>,
    /// The store's URL. Default: Google's.
    pub endpoint: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OssLocation {
    /// `bucket/key`.
    pub path: String,
    /// A Secret with `accessKeyID` and `accessKeySecret`.
    pub oss_secret: Option<String>,
    /// The store's URL. Default: `https://oss-cn-hangzhou.aliyuncs.com`.
    pub endpoint: Option<String>,
}

/// The block that a storage type selects.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub enum Location {
    S3(S3Location),
    Abs(AbsLocation),
    Gcs(GcsLocation),
    Oss(OssLocation),
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum LocationError {
    #[error("storage type {0:?} is not supported: use S3, ABS, GCS or OSS")]
    Unsupported(String),
    #[error("the storage type is {0}, so set spec.{block}", block = .0.to_lowercase())]
    Missing(String),
    #[error("the path {0:?} must be bucket/key, such as backups/etcd.db")]
    BadPath(String),
    #[error("set spec.{0} to a Secret with the store's keys")]
    NoSecret(&'static str),
}

impl Locations {
    pub fn select(&self, storage_type: &str) -> Result<Location, LocationError> {
        let location = match storage_type {
            "S3" => self.s3.clone().map(Location::S3),
            "ABS" => self.abs.clone().map(Location::Abs),
            "GCS" => self.gcs.clone().map(Location::Gcs),
            "OSS" => self.oss.clone().map(Location::Oss),
            other => return Err(LocationError::Unsupported(other.to_owned())),
        };
        let location = location.ok_or_else(|| LocationError::Missing(storage_type.to_owned()))?;
        location.bucket_and_key()?;
        match (&location, location.secret()) {
            (Location::Abs(_), None) => Err(LocationError::NoSecret("abs.absSecret")),
            (Location::Oss(_), None) => Err(LocationError::NoSecret("oss.ossSecret")),
            _ => Ok(location),
        }
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &str> {
        let (s3, abs) = (
            self.s3.as_ref().map(|at| &*at.path),
            self.abs.as_ref().map(|at| &*at.path),
        );
        let (gcs, oss) = (
            self.gcs.as_ref().map(|at| &*at.path),
            self.oss.as_ref().map(|at| &*at.path),
        );
        [s3, abs, gcs, oss].into_iter().flatten()
    }
}

impl Location {
    /// The path, the Secret and the endpoint.
    fn fields(&self) -> (&String, &Option<String>, &Option<String>) {
        match self {
            Self::S3(at) => (&at.path, &at.aws_secret, &at.endpoint),
            Self::Abs(at) => (&at.path, &at.abs_secret, &at.endpoint),
            Self::Gcs(at) => (&at.path, &at.gcp_secret, &at.endpoint),
            Self::Oss(at) => (&at.path, &at.oss_secret, &at.endpoint),
        }
    }

    pub fn path(&self) -> &str {
        self.fields().0
    }

    pub fn with_path(self, path: String) -> Self {
        match self {
            Self::S3(at) => Self::S3(S3Location { path, ..at }),
            Self::Abs(at) => Self::Abs(AbsLocation { path, ..at }),
            Self::Gcs(at) => Self::Gcs(GcsLocation { path, ..at }),
            Self::Oss(at) => Self::Oss(OssLocation { path, ..at }),
        }
    }

    pub fn bucket_and_key(&self) -> Result<(&str, &str), LocationError> {
        let halves = self.path().split_once('/');
        halves
            .filter(|(bucket, key)| !bucket.is_empty() && !key.is_empty() && !bucket.contains(':'))
            .ok_or_else(|| LocationError::BadPath(self.path().to_owned()))
    }

    pub fn secret(&self) -> Option<&str> {
        self.fields().1.as_deref().filter(|name| !name.is_empty())
    }

    /// With its scheme, which is `https` unless it was given.
    pub fn endpoint(&self) -> Option<String> {
        let url = self
            .fields()
            .2
            .as_deref()
            .map(str::trim)
            .filter(|url| !url.is_empty())?;
        Some(if url.contains("://") {
            url.into()
        } else {
            format!("https://{url}")
        })
    }
}
