//! The backup operator's end.

use std::{io, net::SocketAddr, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use rustls::ClientConfig;
use serde::de::DeserializeOwned;
use tokio::{net::TcpStream, sync::Mutex, time::timeout};
use tokio_rustls::{TlsConnector, client::TlsStream};

use super::{Request, SERVER_NAME, read_frame, write_frame};
use crate::backend::{
    interface::{Backend, Fault, Listing, Page, Part, Session},
    limits::{CONNECT_LIMIT, REQUEST_LIMIT, unless_silent},
};

type Connection = TlsStream<TcpStream>;

/// Where the server is now, and how to greet it.
#[derive(Clone)]
pub struct Whereabouts {
    /// Its Pod's address and port.
    pub address: SocketAddr,
    /// Trusts only that server.
    pub tls: Arc<ClientConfig>,
}

/// Finds the server, and starts one if there is none.
#[async_trait]
pub trait Locator: Send + Sync {
    /// Asked before the first request, and after each connection that fails.
    async fn locate(&self) -> Result<Whereabouts, Fault>;
}

/// A store whose requests another Pod carries out.
pub struct Remote {
    locator: Box<dyn Locator>,
    known: Mutex<Option<Whereabouts>>,
}

impl Remote {
    /// Looks for nothing yet.
    pub fn new(locator: Box<dyn Locator>) -> Self {
        Self {
            locator,
            known: Mutex::default(),
        }
    }

    async fn connect(&self) -> Result<Connection, Fault> {
        let known = self.known.lock().await.clone();
        if let Some(whereabouts) = known
            && let Ok(connection) = dial(&whereabouts).await
        {
            return Ok(connection);
        }
        // Held meanwhile, so that several requests do not each start a server.
        let mut known = self.known.lock().await;
        let whereabouts = known.insert(self.locator.locate().await?);
        dial(whereabouts).await.map_err(|error| {
            Fault::Unavailable(format!(
                "the volume's Pod cannot be reached on port {} ({error}). Does a NetworkPolicy \
                 keep the backup operator out?",
                whereabouts.address.port()
            ))
        })
    }

    async fn ask<T: DeserializeOwned>(&self, request: Request, bytes: &[u8]) -> Result<T, Fault> {
        let mut connection = self.connect().await?;
        exchange(&mut connection, request, bytes).await
    }
}

async fn dial(whereabouts: &Whereabouts) -> io::Result<Connection> {
    let connecting = async {
        let tcp = TcpStream::connect(whereabouts.address).await?;
        tcp.set_nodelay(true)?;
        let name = SERVER_NAME.try_into().map_err(io::Error::other)?;
        TlsConnector::from(whereabouts.tls.clone())
            .connect(name, tcp)
            .await
    };
    timeout(CONNECT_LIMIT, connecting).await?
}

async fn exchange<T: DeserializeOwned>(
    connection: &mut Connection,
    request: Request,
    bytes: &[u8],
) -> Result<T, Fault> {
    let asking = async {
        write_frame(connection, &serde_json::to_vec(&request)?).await?;
        write_frame(connection, bytes).await?;
        let answer = read_frame(connection).await?;
        io::Result::Ok(serde_json::from_slice::<Result<T, Fault>>(&answer)?)
    };
    let answer = timeout(REQUEST_LIMIT, asking)
        .await
        .map_err(io::Error::from);
    answer.flatten().map_err(lost)?
}

fn lost(error: io::Error) -> Fault {
    Fault::Unavailable(format!("the volume's Pod has stopped answering: {error}"))
}

#[async_trait]
impl Backend for Remote {
    async fn get(&self, key: &str) -> Result<BoxStream<'static, Result<Bytes, Fault>>, Fault> {
        let mut connection = self.connect().await?;
        exchange::<()>(&mut connection, Request::Get(key.to_owned()), &[]).await?;
        let chunks = stream::try_unfold(connection, async |mut connection| {
            let chunk = read_frame(&mut connection).await.map_err(lost)?;
            Ok((!chunk.is_empty()).then_some((chunk, connection)))
        });
        Ok(unless_silent(chunks.boxed()))
    }

    async fn put(&self, key: &str, bytes: Bytes) -> Result<(), Fault> {
        self.ask(Request::Put(key.to_owned()), &bytes).await
    }

    async fn delete(&self, key: &str) -> Result<(), Fault> {
        self.ask(Request::Delete(key.to_owned()), &[]).await
    }

    async fn list(&self, listing: &Listing, _page: Option<String>) -> Result<Page, Fault> {
        let keys = self.ask(Request::List(listing.clone()), &[]).await?;
        Ok(Page { keys, next: None })
    }

    async fn begin(&self, key: &str) -> Result<String, Fault> {
        self.ask(Request::Begin(key.to_owned()), &[]).await
    }

    async fn send(&self, session: &Session, part: Part) -> Result<String, Fault> {
        let request = Request::Send {
            session: session.clone(),
            index: part.index,
            offset: part.offset,
        };
        self.ask(request, &part.bytes).await
    }

    async fn commit(
        &self,
        session: &Session,
        _receipts: Vec<String>,
        _last: Option<Part>,
    ) -> Result<(), Fault> {
        self.ask(Request::Commit(session.clone()), &[]).await
    }

    async fn abort(&self, session: &Session) -> Result<(), Fault> {
        self.ask(Request::Abort(session.clone()), &[]).await
    }

    async fn unfinished(&self, prefix: &str) -> Result<Vec<Session>, Fault> {
        self.ask(Request::Unfinished(prefix.to_owned()), &[]).await
    }
}
