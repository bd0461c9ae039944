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
use hyper::{Request, Uri, body::Frame, body::Incoming, header};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};

const MAX_TEXT_BYTES: usize = 4 << 20;

pub type Response = hyper::Response<UnsyncBoxBody<Bytes, io::Error>>;

pub fn text(status: StatusCode, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(
        Full::new(body.into())
            .map_err(|never| match never {})
            .boxed_unsync(),
    );
    *response.status_mut() = status;
    response.headers_mut().insert(
        header::CONTENT_TYPE,
        header::HeaderValue::from_static("text/plain; version=0.0.4"),
    );
    response
}

pub fn stream(chunks: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Response {
    Response::new(StreamBody::new(chunks.map_ok(Frame::data)).boxed_unsync())
}

/// `0.0.0.0` means both IP families where the host has both.
pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let both = address
        .ip()
        .is_unspecified()
        .then(|| SocketAddr::new(Ipv6Addr::UNSPECIFIED.into(), address.port()));
    let listener =
        std::net::TcpListener::bind(&*both.into_iter().chain([address]).collect::<Vec<_>>())?;
    listener.set_nonblocking(true)?;
    TcpListener::from_std(listener)
}

pub async fn serve(
    listener: TcpListener,
    respond: impl Fn(&str) -> Response + Clone + Send + Sync + 'static,
) {
    loop {
        let Ok((connection, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let respond = respond.clone();
        let service = hyper::service::service_fn(move |request: Request<Incoming>| {
            std::future::ready(Ok::<_, Infallible>(respond(request.uri().path())))
        });
        tokio::spawn(
            hyper::server::conn::http1::Builder::new()
                .serve_connection(TokioIo::new(connection), service),
        );
    }
}

async fn get(url: &str) -> anyhow::Result<Incoming> {
    let uri: Uri = url.parse()?;
    let authority = uri.authority().context("the URL has no host")?.as_str();
    let connection = TokioIo::new(TcpStream::connect(authority).await?);
    let (mut sender, connection) = hyper::client::conn::http1::handshake(connection).await?;
    tokio::spawn(connection);
    let request = Request::get(uri.path())
        .header(header::HOST, authority)
        .body(Empty::<Bytes>::new())?;
    let response = sender.send_request(request).await?;
    ensure!(
        response.status().is_success(),
        "it answered {}",
        response.status()
    );
    Ok(response.into_body())
}

pub async fn get_text(url: &str, limit: Duration) -> anyhow::Result<String> {
    let read = async {
        Limited::new(get(url).await?, MAX_TEXT_BYTES)
            .collect()
            .await
            .map_err(anyhow::Error::from_boxed)
    };
    let body = tokio::time::timeout(limit, read)
        .await
        .unwrap_or_else(|late| Err(late.into()));
    Ok(String::from_utf8(
        body.with_context(|| format!("cannot get {url}"))?
            .to_bytes()
            .into(),
    )?)
}

/// Fails when the server has been quiet for `silence`.
pub async fn get_stream(
    url: &str,
    silence: Duration,
) -> anyhow::Result<impl Stream<Item = io::Result<Bytes>> + use<>> {
    let body = tokio::time::timeout(silence, get(url))
        .await
        .unwrap_or_else(|late| Err(late.into()));
    let chunks = body
        .with_context(|| format!("cannot get {url}"))?
        .into_data_stream();
    Ok(futures::stream::try_unfold(
        chunks,
        move |mut chunks| async move {
            let chunk = tokio::time::timeout(silence, chunks.try_next())
                .await?
                .map_err(io::Error::other)?;
            Ok(chunk.map(|chunk| (chunk, chunks)))
        },
    ))
}
