//! What each kind of store must be able to do, and what they share.

mod aws_files;
mod azure;
mod gcs;
mod identity;
mod s3;
mod s3_http;

use std::{collections::BTreeMap, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use etcd_operator_api::location::Location;
use futures::{StreamExt, TryStreamExt, stream::BoxStream};
pub use identity::{Ambient, AzureIdentity};

use crate::Error;

const CONNECT_LIMIT: Duration = Duration::from_secs(5);
/// Long enough for one part over a slow link.
const REQUEST_LIMIT: Duration = Duration::from_secs(300);
/// A download that stalls for this long has failed.
const SILENCE_LIMIT: Duration = Duration::from_secs(60);
/// Of an answer that is held whole, such as a page of a listing or an error.
const LARGEST_ANSWER: usize = 8 << 20;
/// The key, in any store's Secret, of CAs to trust beside the public ones.
const CA_KEY: &str = "ca.crt";

/// A Secret's keys and values.
pub type Entries = BTreeMap<String, Vec<u8>>;

/// Why a request failed.
#[derive(Debug)]
pub enum Fault {
    NotFound,
    Refused(String),
    Unavailable(String),
}

/// Which keys to list.
#[derive(Clone)]
pub struct Listing {
    pub prefix: String,
    /// A hint, which a store may ignore.
    pub after: Option<String>,
    /// Gives each folder as one entry, which ends in a slash, in place of all that is in it.
    pub stops_at_folders: bool,
}

impl Listing {
    fn delimiter(&self) -> Option<&'static str> {
        self.stops_at_folders.then_some("/")
    }
}

/// One answer to a listing.
pub struct Page {
    pub keys: Vec<String>,
    pub next: Option<String>,
}

/// One part of an upload.
pub struct Part {
    /// From zero.
    pub index: usize,
    pub offset: u64,
    pub bytes: Bytes,
}

/// An upload in parts.
#[derive(Clone)]
pub struct Session {
    pub key: String,
    pub id: String,
}

/// The requests that an object store takes.
#[async_trait]
pub trait Backend: Send + Sync {
    async fn get(&self, key: &str) -> Result<BoxStream<'static, Result<Bytes, Fault>>, Fault>;
    async fn put(&self, key: &str, bytes: Bytes) -> Result<(), Fault>;
    async fn delete(&self, key: &str) -> Result<(), Fault>;
    /// Pages come in order.
    async fn list(&self, listing: &Listing, page: Option<String>) -> Result<Page, Fault>;

    async fn begin(&self, key: &str) -> Result<String, Fault>;
    /// Returns the store's receipt.
    async fn send(&self, session: &Session, part: Part) -> Result<String, Fault>;
    /// `last` is given only if [`Self::commits_with_last_part`].
    async fn commit(
        &self,
        session: &Session,
        receipts: Vec<String>,
        last: Option<Part>,
    ) -> Result<(), Fault>;
    async fn abort(&self, session: &Session) -> Result<(), Fault>;

    fn commits_with_last_part(&self) -> bool {
        false
    }

    /// Only S3 keeps these for ever. Azure and GCS drop them after a week.
    async fn unfinished(&self, _prefix: &str) -> Result<Vec<Session>, Fault> {
        Ok(vec![])
    }
}

/// A store's Secret, which may not exist.
struct Secret<'a> {
    name: Option<&'a str>,
    entries: &'a Entries,
    /// The install's own CAs.
    ca_bundle: Option<&'a str>,
}

impl Secret<'_> {
    fn fault(&self, problem: impl ToString) -> Error {
        Error::Credentials {
            secret: self.name.unwrap_or_default().to_owned(),
            problem: problem.to_string(),
        }
    }

    /// Without what `echo` and editors add.
    fn text(&self, key: &str) -> Option<String> {
        let text = String::from_utf8_lossy(self.entries.get(key)?);
        Some(text.trim_start_matches('\u{feff}').trim().to_owned()).filter(|text| !text.is_empty())
    }

    fn required(&self, key: &str) -> Result<String, Error> {
        self.text(key)
            .ok_or_else(|| self.fault(format!("does not exist, or has no key named {key}")))
    }

    fn private_ca(&self) -> Result<Option<String>, Error> {
        let read = |pem: String| {
            etcd_operator_pki::Bundle::read(pem.as_bytes()).map(|bundle| bundle.pem())
        };
        let own = self.text(CA_KEY).map(read).transpose();
        let own = own.map_err(|error| self.fault(format!("has a {CA_KEY} that {error}")))?;
        let all: Vec<_> = own.as_deref().into_iter().chain(self.ca_bundle).collect();
        Ok((!all.is_empty()).then(|| all.join("\n")))
    }
}

pub(crate) fn open(
    location: &Location,
    entries: &Entries,
    ambient: &Ambient,
) -> Result<Box<dyn Backend>, Error> {
    let bucket = location.bucket_and_key()?.0;
    let secret = Secret {
        name: location.secret(),
        entries,
        ca_bundle: ambient.ca_bundle.as_deref(),
    };
    let endpoint = location.endpoint();
    Ok(match location {
        Location::S3(at) => Box::new(s3::S3::amazon(
            bucket,
            endpoint,
            at.force_path_style == Some(true),
            &secret,
            ambient,
        )?),
        Location::Oss(_) => Box::new(s3::S3::alibaba(bucket, endpoint, &secret)?),
        Location::Abs(_) => Box::new(azure::Azure::new(bucket, endpoint, &secret, ambient)?),
        Location::Gcs(_) => Box::new(gcs::Gcs::new(bucket, endpoint, &secret, ambient)?),
    })
}

/// Fails a download that has gone quiet.
fn unless_silent(
    body: BoxStream<'static, Result<Bytes, Fault>>,
) -> BoxStream<'static, Result<Bytes, Fault>> {
    let chunks = futures::stream::try_unfold(body, async |mut body| {
        let next = tokio::time::timeout(SILENCE_LIMIT, body.try_next()).await;
        let chunk = next.unwrap_or(Err(Fault::Unavailable("it has stopped sending".into())))?;
        Ok(chunk.map(|chunk| (chunk, body)))
    });
    chunks.boxed()
}

/// It follows no redirect, so that no token is sent anywhere else.
fn http_client(private_ca: Option<&str>) -> reqwest::Result<reqwest::Client> {
    let roots = private_ca
        .map(|pem| reqwest::Certificate::from_pem_bundle(pem.as_bytes()))
        .transpose()?;
    let builder = reqwest::Client::builder()
        .connect_timeout(CONNECT_LIMIT)
        .read_timeout(REQUEST_LIMIT);
    builder
        .redirect(reqwest::redirect::Policy::none())
        .tls_certs_merge(roots.unwrap_or_default())
        .build()
}

impl Fault {
    /// Outer errors say only "dispatch failure", and may quote a URL that holds a token.
    fn unavailable(error: &(dyn std::error::Error + 'static)) -> Self {
        let root = std::iter::successors(Some(error), |cause| cause.source())
            .last()
            .unwrap_or(error);
        match root.to_string() {
            // What rustls says of an answer in plain HTTP.
            why if why.contains("InvalidContentType") => Self::Refused(
                "it does not speak TLS. For plain HTTP, start the endpoint with http://".into(),
            ),
            why => Self::Unavailable(why),
        }
    }

    fn of_status(status: u16, why: String) -> Self {
        if (300..500).contains(&status) && !matches!(status, 408 | 429) {
            Self::Refused(why)
        } else {
            Self::Unavailable(why)
        }
    }
}
