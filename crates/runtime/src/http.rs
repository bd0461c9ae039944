//! Plain HTTP inside the cluster: a server for GET requests, and a client for them.

use std::{
    convert::Infallible,
    io,
    net::{Ipv6Addr, SocketAddr},
    time::Duration,
};

use anyhow::{Context, ensure};
use bytes::Bytes;
use futures::{Stream, TryStreamExt};
use http_body_util::{BodyExt, Empty, Full, Limited, StreamBody, combinators::UnsyncBoxBody};
pub use hyper::StatusCode;
use hyper::{
    Request, Uri,
    body::{Frame, Incoming},
    header::{self, HeaderValue},
};
use hyper_util::rt::TokioIo;
use tokio::{
    net::{TcpListener, TcpStream},
    time::{sleep, timeout},
};

const MAX_TEXT_BYTES: usize = 4 << 20;

/// What [`serve`] answers with. [`text`] and [`stream`] make one.
pub type Response = hyper::Response<UnsyncBoxBody<Bytes, io::Error>>;

/// An answer in plain text, with the content type that Prometheus expects.
pub fn text(status: StatusCode, body: impl Into<Bytes>) -> Response {
    let body = Full::new(body.into()).map_err(|never| match never {});
    let content_type = HeaderValue::from_static("text/plain; version=0.0.4");
    let mut response = Response::new(body.boxed_unsync());
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, content_type);
    response
}

/// A successful answer that is sent as it is produced. An error in it breaks the connection.
pub fn stream(chunks: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Response {
    let body = StreamBody::new(chunks.map_ok(Frame::data));
    Response::new(body.boxed_unsync())
}

/// Opens a port. `0.0.0.0` means both IP families where the host has both.
pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    // The first that can be bound is taken.
    let mut candidates = Vec::new();
    if address.ip().is_unspecified() {
        candidates.push(SocketAddr::new(
            Ipv6Addr::UNSPECIFIED.into(),
            address.port(),
        ));
    }
    candidates.push(address);
    let listener = std::net::TcpListener::bind(candidates.as_slice())?;
    listener.set_nonblocking(true)?;
    TcpListener::from_std(listener)
}

/// Answers every request with what `respond` gives for its path. It never returns.
pub async fn serve(
    listener: TcpListener,
    respond: impl Fn(&str) -> Response + Clone + Send + Sync + 'static,
) {
    loop {
        let Ok((socket, _peer)) = listener.accept().await else {
            // The cause may last, as a lack of file descriptors does.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        let respond = respond.clone();
        let service = hyper::service::service_fn(move |request: Request<Incoming>| {
            let response = respond(request.uri().path());
            std::future::ready(Ok::<_, Infallible>(response))
        });
        let server = hyper::server::conn::http1::Builder::new();
        tokio::spawn(server.serve_connection(TokioIo::new(socket), service));
    }
}

/// The body of a successful answer, over a connection of its own.
async fn get(url: &str) -> anyhow::Result<Incoming> {
    let uri: Uri = url.parse()?;
    let authority = uri.authority().context("the URL has no host")?.as_str();
    let socket = TokioIo::new(TcpStream::connect(authority).await?);
    let (mut sender, connection) = hyper::client::conn::http1::handshake(socket).await?;
    tokio::spawn(connection);

    let request = Request::get(uri.path())
        .header(header::HOST, authority)
        .body(Empty::<Bytes>::new())?;
    let response = sender.send_request(request).await?;
    let status = response.status();
    ensure!(status.is_success(), "it answered {status}");
    Ok(response.into_body())
}

/// Gives a request to `url` a time limit, and names the URL in any error.
async fn within<T>(
    limit: Duration,
    url: &str,
    request: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    let result = match timeout(limit, request).await {
        Ok(result) => result,
        Err(elapsed) => Err(elapsed.into()),
    };
    result.with_context(|| format!("cannot get {url}"))
}

/// A whole answer of up to 4 MiB, which must arrive within `limit`. The URL must give a port.
pub async fn get_text(url: &str, limit: Duration) -> anyhow::Result<String> {
    let read = async {
        let body = Limited::new(get(url).await?, MAX_TEXT_BYTES);
        body.collect().await.map_err(anyhow::Error::from_boxed)
    };
    let bytes = within(limit, url, read).await?.to_bytes();
    Ok(String::from_utf8(bytes.into())?)
}

/// An answer as it arrives. It fails when the server has been quiet for `silence`.
pub async fn get_stream(
    url: &str,
    silence: Duration,
) -> anyhow::Result<impl Stream<Item = io::Result<Bytes>> + use<>> {
    let chunks = within(silence, url, get(url)).await?.into_data_stream();
    Ok(futures::stream::try_unfold(
        chunks,
        move |mut chunks| async move {
            let next = timeout(silence, chunks.try_next()).await?;
            let chunk = next.map_err(io::Error::other)?;
            Ok(chunk.map(|chunk| (chunk, chunks)))
        },
    ))
}
