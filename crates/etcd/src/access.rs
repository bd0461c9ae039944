//! How a member is reached, and as whom.

use std::{
    io,
    sync::Arc,
    time::{Duration, SystemTime},
};

use hyper::{Request, Uri, header::HeaderValue};
use hyper_util::rt::TokioIo;
use jsonwebtoken::{EncodingKey, Header};
use rustls::{ClientConfig, pki_types::ServerName};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};
use tokio_rustls::TlsConnector;
use tonic::transport::Endpoint;
use tower::{BoxError, ServiceExt, util::BoxCloneSyncService};

use crate::Error;

/// Covers the difference between two nodes' clocks.
const TOKEN_LIFE: Duration = Duration::from_secs(900);
/// etcd refuses a token from before the last change to its users and roles. None is after this one.
const LAST_AUTH_REVISION: u64 = 1 << 53;

#[derive(Clone, Default)]
pub struct Access {
    /// Used for `https` URLs.
    pub tls: Option<Arc<ClientConfig>>,
    /// The name that the certificate must have. Default: the URL's host.
    pub server_name: Option<String>,
    /// The key that the member signs its tokens with. A root token made with it needs no password and no quorum.
    pub token_key: Option<Vec<u8>>,
    /// A user and password, for a member that refuses the call without them.
    pub login: Option<(String, String)>,
}

pub(crate) trait Connection: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Connection for T {}

/// The value of etcd's `--auth-token` that goes with [`Access::token_key`].
pub fn token_flag(key_file: &str) -> String {
    format!("jwt,sign-method=HS256,priv-key={key_file},ttl=30m")
}

#[derive(Clone)]
pub(crate) struct Dialler {
    address: String,
    tls: Option<(Arc<ClientConfig>, ServerName<'static>)>,
}

impl Dialler {
    pub fn new(url: &str, access: &Access) -> Result<Self, Error> {
        let bad = || Error::Other("it is not an http or https URL".into());
        let uri: Uri = url.parse().map_err(|_| bad())?;
        let host = uri.host().ok_or_else(bad)?;
        let (tls, usual_port) = match uri.scheme_str() {
            Some("http") => (None, 80),
            Some("https") => {
                let config = access.tls.clone().ok_or(Error::Other(
                    "it needs a client certificate, and none is given".into(),
                ))?;
                let name = access
                    .server_name
                    .as_deref()
                    .unwrap_or(host.trim_matches(['[', ']']));
                (
                    Some((config, name.to_owned().try_into().map_err(|_| bad())?)),
                    443,
                )
            }
            _ => return Err(bad()),
        };
        Ok(Self {
            address: format!("{host}:{}", uri.port_u16().unwrap_or(usual_port)),
            tls,
        })
    }

    pub async fn dial(self, protocol: &str) -> io::Result<Box<dyn Connection>> {
        let connection = TcpStream::connect(&self.address).await?;
        connection.set_nodelay(true)?;
        let Some((config, name)) = self.tls else {
            return Ok(Box::new(connection));
        };
        Ok(Box::new(
            TlsConnector::from(config)
                .with_alpn(vec![protocol.into()])
                .connect(name, connection)
                .await?,
        ))
    }

    /// Dials at the first call, and only once: a second time, the name or address might lead to another etcd.
    pub fn channel(
        &self,
        token_key: Option<&[u8]>,
        limit: Duration,
    ) -> Result<etcd_client::Channel, Error> {
        let (dialler, token) = (
            self.clone(),
            token_key
                .map(root_token)
                .transpose()
                .map_err(Error::other)?,
        );
        let mut dialler = Some(dialler);
        let connector = tower::service_fn(move |_| {
            let dialler = dialler
                .take()
                .ok_or_else(|| io::Error::other("the connection was lost"));
            async { dialler?.dial("h2").await.map(TokioIo::new) }
        });
        // Pings end a long call to a member whose node has died. etcd hangs up on pings while idle.
        let channel = Endpoint::from_shared(format!("http://{}", self.address))
            .map_err(Error::other)?
            .connect_timeout(limit)
            .http2_keep_alive_interval(Duration::from_secs(10))
            .keep_alive_timeout(Duration::from_secs(20))
            .keep_alive_while_idle(false)
            .connect_with_connector_lazy(connector);
        let sign = move |mut request: Request<_>| {
            request.headers_mut().extend(
                token
                    .clone()
                    .map(|token| (hyper::header::HeaderName::from_static("token"), token)),
            );
            request
        };
        Ok(etcd_client::Channel::Custom(BoxCloneSyncService::new(
            channel.map_request(sign).map_err(BoxError::from),
        )))
    }
}

fn root_token(key: &[u8]) -> Result<HeaderValue, BoxError> {
    let expiry = (SystemTime::UNIX_EPOCH.elapsed()? + TOKEN_LIFE).as_secs();
    let claims =
        serde_json::json!({"username": "root", "revision": LAST_AUTH_REVISION, "exp": expiry});
    let mut token: HeaderValue =
        jsonwebtoken::encode(&Header::default(), &claims, &EncodingKey::from_secret(key)?)?
            .parse()?;
    token.set_sensitive(true);
    Ok(token)
}
