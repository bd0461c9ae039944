//! A store in another Pod, which is how the backup operator reaches a volume in a namespace.
//!
//! Each request has a connection of its own, with mutual TLS. A frame is its length in four bytes,
//! and then that many. The client sends a request as JSON, and then a frame of bytes. The server
//! answers with a result as JSON. An object's chunks follow that, and then an empty frame.

mod client;
mod server;

use std::io;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

pub use self::{
    client::{Locator, Remote, Whereabouts},
    server::serve,
};
use super::interface::{Listing, Session};

/// The name that both ends' certificate has.
pub const SERVER_NAME: &str = "volume";
/// Above any segment, part or listing.
const LARGEST_FRAME: usize = 1 << 30;

/// One for each of [`Backend`](super::Backend)'s methods.
#[derive(Deserialize, Serialize)]
enum Request {
    Get(String),
    Put(String),
    Delete(String),
    List(Listing),
    Begin(String),
    Send {
        session: Session,
        index: usize,
        offset: u64,
    },
    Commit(Session),
    Abort(Session),
    Unfinished(String),
}

async fn write_frame(stream: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> io::Result<()> {
    let length = u32::try_from(bytes.len()).map_err(io::Error::other)?;
    stream.write_u32(length).await?;
    stream.write_all(bytes).await?;
    stream.flush().await
}

async fn read_frame(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Bytes> {
    let length = stream.read_u32().await? as usize;
    if length > LARGEST_FRAME {
        return Err(io::Error::other("a frame is too large"));
    }
    // It grows as the bytes come, so a length alone takes no memory.
    let mut bytes = Vec::new();
    if stream.take(length as u64).read_to_end(&mut bytes).await? < length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(bytes.into())
}
