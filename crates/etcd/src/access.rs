//! The credentials with which a member is called.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use hyper::header::HeaderValue;
use jsonwebtoken::{EncodingKey, Header};
use rustls::ClientConfig;
use tower::BoxError;

/// Covers the difference between two nodes' clocks.
const TOKEN_LIFE: Duration = Duration::from_secs(900);
/// etcd refuses a token from before the last change to its users and roles. None is after this one.
const LAST_AUTH_REVISION: u64 = 1 << 53;

/// How a member is reached, and as whom. The default is plaintext with no user.
#[derive(Clone, Default)]
pub struct Access {
    /// Used for `https` URLs.
    pub tls: Option<Arc<ClientConfig>>,
    /// The name that the certificate must have. Default: the URL's host.
    pub server_name: Option<String>,
    /// The key that the member signs its tokens with. A root token made with it needs no password
    /// and no quorum.
    pub token_key: Option<Vec<u8>>,
    /// A user and password, for a member that refuses the call without them.
    pub login: Option<(String, String)>,
}

/// The value of etcd's `--auth-token` that goes with [`Access::token_key`].
pub fn token_flag(key_file: &str) -> String {
    format!("jwt,sign-method=HS256,priv-key={key_file},ttl=30m")
}

/// A JWT for root, like one that the member would have signed with this key.
pub(crate) fn root_token(key: &[u8]) -> Result<HeaderValue, BoxError> {
    let expiry = SystemTime::UNIX_EPOCH.elapsed()? + TOKEN_LIFE;
    let claims = serde_json::json!({
        "username": "root",
        "revision": LAST_AUTH_REVISION,
        "exp": expiry.as_secs(),
    });
    let jwt = jsonwebtoken::encode(&Header::default(), &claims, &EncodingKey::from_secret(key)?)?;
    let mut token: HeaderValue = jwt.parse()?;
    token.set_sensitive(true);
    Ok(token)
}
