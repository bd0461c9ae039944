//! The end that has the volume.

use std::{io, sync::Arc, time::Duration};

use futures::TryStreamExt;
use rustls::ServerConfig;
use serde::Serialize;
use tokio::{
    net::{TcpListener, TcpStream},
    time::timeout,
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};

use super::{Request, read_frame, write_frame};
use crate::backend::{
    Directory,
    interface::{Backend, Fault, Part},
    limits::{CONNECT_LIMIT, REQUEST_LIMIT},
};

type Connection = TlsStream<TcpStream>;

/// After a failure to accept, as when the process is out of descriptors.
const PAUSE: Duration = Duration::from_millis(100);

/// Carries out the requests of those who have the certificate, for as long as the process lives.
pub async fn serve(listener: TcpListener, tls: Arc<ServerConfig>, directory: Directory) {
    let acceptor = TlsAcceptor::from(tls);
    loop {
        let Ok((tcp, _address)) = listener.accept().await else {
            tokio::time::sleep(PAUSE).await;
            continue;
        };
        let acceptor = acceptor.clone();
        let directory = directory.clone();
        // The client reports whatever goes wrong.
        tokio::spawn(async move {
            tcp.set_nodelay(true)?;
            let mut connection = timeout(CONNECT_LIMIT, acceptor.accept(tcp)).await??;
            carry_out(&mut connection, &directory).await
        });
    }
}

async fn carry_out(connection: &mut Connection, store: &Directory) -> io::Result<()> {
    let request = timeout(REQUEST_LIMIT, read_frame(connection)).await??;
    let bytes = timeout(REQUEST_LIMIT, read_frame(connection)).await??;
    match serde_json::from_slice(&request)? {
        Request::Get(key) => send_object(connection, store, &key).await,
        Request::Put(key) => answer(connection, store.put(&key, bytes).await).await,
        Request::Delete(key) => answer(connection, store.delete(&key).await).await,
        Request::List(listing) => {
            let page = store.list(&listing, None).await;
            answer(connection, page.map(|page| page.keys)).await
        }
        Request::Begin(key) => answer(connection, store.begin(&key).await).await,
        Request::Send {
            session,
            index,
            offset,
        } => {
            let part = Part {
                index,
                offset,
                bytes,
            };
            answer(connection, store.send(&session, part).await).await
        }
        Request::Commit(session) => {
            answer(connection, store.commit(&session, Vec::new(), None).await).await
        }
        Request::Abort(session) => answer(connection, store.abort(&session).await).await,
        Request::Unfinished(prefix) => answer(connection, store.unfinished(&prefix).await).await,
    }
}

async fn answer(
    connection: &mut Connection,
    outcome: Result<impl Serialize, Fault>,
) -> io::Result<()> {
    let json = serde_json::to_vec(&outcome)?;
    write_frame(connection, &json).await
}

/// A read that fails halfway ends the connection without the empty frame.
async fn send_object(connection: &mut Connection, store: &Directory, key: &str) -> io::Result<()> {
    let mut chunks = match store.get(key).await {
        Ok(chunks) => chunks,
        Err(fault) => return answer(connection, Err::<(), _>(fault)).await,
    };
    answer(connection, Ok(())).await?;
    let unreadable = |fault| io::Error::other(format!("{fault:?}"));
    while let Some(chunk) = chunks.try_next().await.map_err(unreadable)? {
        timeout(REQUEST_LIMIT, write_frame(connection, &chunk)).await??;
    }
    write_frame(connection, &[]).await
}
