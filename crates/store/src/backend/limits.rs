//! How long any store may take, and how much of its answers is held in memory.

use std::time::Duration;

use bytes::Bytes;
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};

use super::interface::Fault;

/// For opening a connection.
pub const CONNECT_LIMIT: Duration = Duration::from_secs(5);
/// Long enough for one part over a slow link.
pub const REQUEST_LIMIT: Duration = Duration::from_secs(300);
/// A download that stalls for this long has failed.
const SILENCE_LIMIT: Duration = Duration::from_secs(60);
/// The size limit of an answer that is held whole, such as a page of a listing or an error.
pub const LARGEST_ANSWER: usize = 8 << 20;

/// Fails a download that has gone quiet.
pub fn unless_silent(
    body: BoxStream<'static, Result<Bytes, Fault>>,
) -> BoxStream<'static, Result<Bytes, Fault>> {
    let chunks = stream::try_unfold(body, async |mut body| {
        let Ok(next) = tokio::time::timeout(SILENCE_LIMIT, body.try_next()).await else {
            return Err(Fault::Unavailable("it has stopped sending".into()));
        };
        Ok(next?.map(|chunk| (chunk, body)))
    });
    chunks.boxed()
}
