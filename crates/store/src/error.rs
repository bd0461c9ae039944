use aws_sdk_s3::{
    config::http::HttpResponse,
    error::{ProvideErrorMetadata, SdkError},
};
use etcd_operator_api::location::LocationError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Location(#[from] LocationError),
    #[error("the Secret {secret} {problem}")]
    Credentials { secret: String, problem: String },
    #[error("{0} does not exist")]
    NotFound(String),
    #[error("the store refused {path}: {why}")]
    Refused { path: String, why: String },
    /// Trying again may help.
    #[error("the store is unavailable for {path}: {why}")]
    Unavailable { path: String, why: String },
    #[error("the snapshot is empty")]
    Empty,
    #[error("the snapshot is truncated, or is not from `etcdctl snapshot save`: its {0} bytes end in no checksum")]
    Truncated(u64),
    #[error("the snapshot has been altered: it does not match its own checksum")]
    Altered,
    #[error("{0} is not the snapshot that its manifest describes. If it was replaced on purpose, delete the manifest")]
    Replaced(String),
    #[error("the manifest {path} cannot be read: {why}")]
    BadManifest { path: String, why: String },
    #[error("cannot write the snapshot: {0}")]
    Io(#[from] std::io::Error),
}

impl Error {
    pub(crate) fn from_sdk<E>(path: &str, error: SdkError<E, HttpResponse>) -> Self
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
    {
        let path = path.to_owned();
        let Some(status) = error.raw_response().map(|response| response.status().as_u16()) else {
            return Self::unavailable(&path, &error);
        };
        let why = match (error.code(), error.message()) {
            (Some(code), Some(message)) => format!("{code}: {message}"),
            (code, _) => code.map_or_else(|| format!("HTTP status {status}"), str::to_owned),
        };
        match status {
            404 if error.code() == Some("NoSuchKey") => Self::NotFound(path),
            300..500 if !matches!(status, 408 | 429) => Self::Refused { path, why },
            _ => Self::Unavailable { path, why },
        }
    }

    /// The SDK's outer errors say only "dispatch failure".
    pub(crate) fn unavailable(path: &str, error: &(dyn std::error::Error + 'static)) -> Self {
        let root = std::iter::successors(Some(error), |cause| cause.source()).last().unwrap_or(error);
        Self::Unavailable { path: path.to_owned(), why: root.to_string() }
    }
}
