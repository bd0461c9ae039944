//! The connection to a member: TCP, TLS, and the gRPC channel on top.

use std::{
    io,
    sync::{Arc, OnceLock},
    time::Duration,
};

use hyper::{Request, Uri, header::HeaderName};
use hyper_util::rt::TokioIo;
use rustls::{ClientConfig, pki_types::ServerName};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};
use tokio_rustls::TlsConnector;
use tonic::transport::Endpoint;
use tower::{BoxError, ServiceExt, util::BoxCloneSyncService};

use crate::{
    access::{Access, root_token},
    error::Error,
};

const PING_INTERVAL: Duration = Duration::from_secs(10);
const PING_TIMEOUT: Duration = Duration::from_secs(20);

/// A stream of bytes, with or without TLS.
pub trait Connection: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Connection for T {}

/// Opens connections to one member.
#[derive(Clone)]
pub struct Dialler {
    /// `host:port`.
    address: String,
    tls: Option<Tls>,
}

#[derive(Clone)]
struct Tls {
    config: Arc<ClientConfig>,
    server_name: ServerName<'static>,
    /// The member's certificate in the first handshake, as DER.
    served: Arc<OnceLock<Vec<u8>>>,
}

fn bad_url() -> Error {
    Error::other("it is not an http or https URL")
}

impl Tls {
    fn new(host: &str, access: &Access) -> Result<Self, Error> {
        let Some(config) = access.tls.clone() else {
            return Err(Error::other(
                "it needs a client certificate, and none is given",
            ));
        };
        // A URL has an IPv6 address in brackets, and a certificate has it without.
        let bare_host = host.trim_matches(['[', ']']);
        let name = access.server_name.as_deref().unwrap_or(bare_host);
        let server_name = ServerName::try_from(name.to_owned()).map_err(|_| bad_url())?;
        Ok(Self {
            config,
            server_name,
            served: Arc::default(),
        })
    }
}

impl Dialler {
    /// Checks the URL, and dials nothing yet.
    pub fn new(url: &str, access: &Access) -> Result<Self, Error> {
        let uri: Uri = url.parse().map_err(|_| bad_url())?;
        let host = uri.host().ok_or_else(bad_url)?;
        let tls = match uri.scheme_str() {
            Some("http") => None,
            Some("https") => Some(Tls::new(host, access)?),
            _ => return Err(bad_url()),
        };
        let default_port = if tls.is_some() { 443 } else { 80 };
        let port = uri.port_u16().unwrap_or(default_port);
        Ok(Self {
            address: format!("{host}:{port}"),
            tls,
        })
    }

    /// Connects. With TLS, it asks for `protocol` by ALPN.
    pub async fn dial(self, protocol: &str) -> io::Result<Box<dyn Connection>> {
        let tcp = TcpStream::connect(&self.address).await?;
        tcp.set_nodelay(true)?;
        let Some(tls) = self.tls else {
            return Ok(Box::new(tcp));
        };
        let encrypted = TlsConnector::from(tls.config)
            .with_alpn(vec![protocol.into()])
            .connect(tls.server_name, tcp)
            .await?;
        if let Some([leaf, ..]) = encrypted.get_ref().1.peer_certificates() {
            tls.served.get_or_init(|| leaf.to_vec());
        }
        Ok(Box::new(encrypted))
    }

    /// `None` without TLS, and until it has connected.
    pub fn served_certificate(&self) -> Option<&[u8]> {
        Some(self.tls.as_ref()?.served.get()?)
    }

    /// A gRPC channel, whose calls are root's if there is a `token_key`.
    ///
    /// It dials at the first call, and only once: a second time, the name or address might lead to
    /// another etcd.
    pub fn channel(
        &self,
        token_key: Option<&[u8]>,
        connect_timeout: Duration,
    ) -> Result<etcd_client::Channel, Error> {
        let token = match token_key {
            Some(key) => Some(root_token(key).map_err(Error::other)?),
            None => None,
        };
        let mut unused_dialler = Some(self.clone());
        let dial_once = tower::service_fn(move |_uri| {
            let dialler = unused_dialler.take();
            async {
                match dialler {
                    Some(dialler) => dialler.dial("h2").await.map(TokioIo::new),
                    None => Err(io::Error::other("the connection was lost")),
                }
            }
        });
        // Pings end a long call to a member whose node has died. etcd hangs up on pings while idle.
        let channel = Endpoint::from_shared(format!("http://{}", self.address))
            .map_err(Error::other)?
            .connect_timeout(connect_timeout)
            .http2_keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(PING_TIMEOUT)
            .keep_alive_while_idle(false)
            .connect_with_connector_lazy(dial_once);
        let add_token = move |mut request: Request<_>| {
            if let Some(token) = &token {
                let name = HeaderName::from_static("token");
                request.headers_mut().insert(name, token.clone());
            }
            request
        };
        let service = channel.map_request(add_token).map_err(BoxError::from);
        Ok(etcd_client::Channel::Custom(BoxCloneSyncService::new(
            service,
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(url: &str) -> Result<String, String> {
        match Dialler::new(url, &Access::default()) {
            Ok(dialler) => Ok(dialler.address),
            Err(error) => Err(error.to_string()),
        }
    }

    #[test]
    fn a_url_gives_a_host_and_a_port() {
        assert_eq!(address("http://m.example:2379").unwrap(), "m.example:2379");
        assert_eq!(address("http://m.example/path").unwrap(), "m.example:80");
        assert_eq!(address("http://[fd00::1]:2379").unwrap(), "[fd00::1]:2379");
    }

    #[test]
    fn other_schemes_and_bare_addresses_are_refused() {
        for url in ["m.example:2379", "unix://m.example", "http://", ""] {
            assert_eq!(address(url).unwrap_err(), "it is not an http or https URL");
        }
    }

    #[test]
    fn https_without_a_certificate_does_not_fall_back_to_plaintext() {
        assert_eq!(
            address("https://m.example:2379").unwrap_err(),
            "it needs a client certificate, and none is given"
        );
    }
}
