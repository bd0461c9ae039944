//! The requests that every kind of store takes, and the ways in which they fail.

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use serde::{Deserialize, Serialize};

/// The requests that an object store takes, within one bucket.
#[async_trait]
pub trait Backend: Send + Sync {
    /// An object's contents, as they arrive.
    async fn get(&self, key: &str) -> Result<BoxStream<'static, Result<Bytes, Fault>>, Fault>;

    /// Writes an object in one request, over any that has the key.
    async fn put(&self, key: &str, bytes: Bytes) -> Result<(), Fault>;

    /// For an object that does not exist, it may succeed or give [`Fault::NotFound`].
    async fn delete(&self, key: &str) -> Result<(), Fault>;

    /// The first page of a listing, or the one that an earlier [`Page::next`] names. Pages come in
    /// order.
    async fn list(&self, listing: &Listing, page: Option<String>) -> Result<Page, Fault>;

    /// Starts an upload in parts, and returns its ID.
    async fn begin(&self, key: &str) -> Result<String, Fault>;

    /// Sends the next part, and returns the store's receipt.
    async fn send(&self, session: &Session, part: Part) -> Result<String, Fault>;

    /// Makes the parts one object. `last` is given only if [`Self::commits_with_last_part`].
    async fn commit(
        &self,
        session: &Session,
        receipts: Vec<String>,
        last: Option<Part>,
    ) -> Result<(), Fault>;

    /// Drops an upload's parts, and leaves what its key holds.
    async fn abort(&self, session: &Session) -> Result<(), Fault>;

    /// Whether sending the last part completes an upload, so that it must be held back until the
    /// commit.
    fn commits_with_last_part(&self) -> bool {
        false
    }

    /// The uploads that were neither committed nor aborted. Some may lie outside the prefix.
    ///
    /// Only S3 and a volume keep these for ever. Azure and GCS drop them after a week.
    async fn unfinished(&self, _prefix: &str) -> Result<Vec<Session>, Fault> {
        Ok(vec![])
    }
}

/// Why a request failed.
#[derive(Debug, Deserialize, Serialize)]
pub enum Fault {
    /// No object has the key.
    NotFound,
    /// The store rejected the request for this reason, and would do so again.
    Refused(String),
    /// A transient error: trying again may help.
    Unavailable(String),
}

impl Fault {
    /// For a request that got no answer. It gives the root cause, since outer errors say only
    /// "dispatch failure", and may quote a URL that holds a token.
    pub(super) fn of_transport(error: &(dyn std::error::Error + 'static)) -> Self {
        let mut root = error;
        while let Some(cause) = root.source() {
            root = cause;
        }
        let why = root.to_string();
        // What rustls says of an answer in plain HTTP.
        if why.contains("InvalidContentType") {
            return Self::Refused(
                "it does not speak TLS. For plain HTTP, start the endpoint with http://".into(),
            );
        }
        Self::Unavailable(why)
    }

    /// For an answer with this HTTP status.
    pub(super) fn of_status(status: u16, why: String) -> Self {
        const REQUEST_TIMEOUT: u16 = 408;
        const TOO_MANY_REQUESTS: u16 = 429;
        match status {
            REQUEST_TIMEOUT | TOO_MANY_REQUESTS => Self::Unavailable(why),
            300..500 => Self::Refused(why),
            _ => Self::Unavailable(why),
        }
    }
}

/// Which keys to list.
#[derive(Clone, Deserialize, Serialize)]
pub struct Listing {
    /// Only those that start with this.
    pub prefix: String,
    /// Only those that sort after this. It is a hint, which a store may ignore.
    pub after: Option<String>,
    /// Gives each folder as one entry, which ends in a slash, in place of all that is in it.
    pub stops_at_folders: bool,
}

impl Listing {
    pub(super) fn delimiter(&self) -> Option<&'static str> {
        self.stops_at_folders.then_some("/")
    }
}

/// One answer to a listing.
pub struct Page {
    /// Objects and folders, in any order.
    pub keys: Vec<String>,
    /// The token of the next page. After the last it is `None`, or empty.
    pub next: Option<String>,
}

/// One part of an upload.
pub struct Part {
    /// Its place among the parts, from zero.
    pub index: usize,
    /// The bytes in the parts before it.
    pub offset: u64,
    /// Never empty, and of the same length in every part but the last.
    pub bytes: Bytes,
}

/// An upload in parts.
#[derive(Clone, Deserialize, Serialize)]
pub struct Session {
    /// The key that the object will have.
    pub key: String,
    /// What [`Backend::begin`] returned.
    pub id: String,
}
