//! Where the bearer tokens for Google Cloud Storage come from.

use google_cloud_auth::credentials::{AccessTokenCredentials, mds};
use google_cloud_gax::retry_policy::{Aip194Strict, RetryPolicyExt};
use jiff::Timestamp;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};

use super::{identity::Ambient, interface::Fault, secret::Secret};
use crate::error::Error;

const SCOPE: &str = "https://www.googleapis.com/auth/devstorage.read_write";
const TOKEN_ATTEMPTS: u32 = 4;
const TOKEN_SECONDS: i64 = 900;

/// Whom requests are sent as.
pub enum Identity {
    /// The Secret's `access-token`, which is sent as it is.
    Token(String),
    /// The Secret's `credentials.json`.
    ServiceAccount(Box<ServiceAccount>),
    /// GKE's workload identity, or the node's.
    OfPod(AccessTokenCredentials),
}

impl Identity {
    /// The Pod's own identity is used only if the location names no Secret.
    pub fn read(secret: &Secret, ambient: &Ambient) -> Result<Self, Error> {
        if secret.name.is_none() {
            return Self::of_pod(ambient).ok_or(Error::NoIdentity("gcs.gcpSecret"));
        }
        if let Some(token) = secret.text("access-token") {
            return Ok(Self::Token(token));
        }
        match ServiceAccount::parse(&secret.required("credentials.json")?) {
            Some(account) => Ok(Self::ServiceAccount(Box::new(account))),
            None => Err(secret.error("has a credentials.json that is no service account's key")),
        }
    }

    fn of_pod(ambient: &Ambient) -> Option<Self> {
        let host = ambient.gce_metadata_host.as_ref()?;
        let credentials = mds::Builder::default()
            .with_endpoint(format!("http://{host}"))
            .with_retry_policy(Aip194Strict.with_attempt_limit(TOKEN_ATTEMPTS))
            .build_access_token_credentials();
        credentials.ok().map(Self::OfPod)
    }

    /// The bearer token for the next request.
    pub async fn token(&self) -> Result<String, Fault> {
        match self {
            Self::Token(token) => Ok(token.clone()),
            Self::ServiceAccount(account) => account.sign_token(),
            Self::OfPod(credentials) => match credentials.access_token().await {
                Ok(found) => Ok(found.token),
                Err(error) if error.is_transient() => Err(Fault::of_transport(&error)),
                Err(error) => Err(Fault::Refused(format!(
                    "this Pod has no Google identity: {error}"
                ))),
            },
        }
    }
}

/// Signs its own tokens, so the URLs in the key's file are never followed.
pub struct ServiceAccount {
    email: String,
    key_id: Option<String>,
    key: EncodingKey,
}

impl ServiceAccount {
    fn parse(json: &str) -> Option<Self> {
        let file: Value = serde_json::from_str(json).ok()?;
        let pem = file["private_key"].as_str()?;
        Some(Self {
            key: EncodingKey::from_rsa_pem(pem.as_bytes()).ok()?,
            email: file["client_email"].as_str()?.to_owned(),
            key_id: file["private_key_id"].as_str().map(str::to_owned),
        })
    }

    fn sign_token(&self) -> Result<String, Fault> {
        let now = Timestamp::now().as_second();
        let claims = json!({
            "iss": self.email,
            "sub": self.email,
            "scope": SCOPE,
            "iat": now,
            "exp": now + TOKEN_SECONDS,
        });
        let header = Header {
            kid: self.key_id.clone(),
            ..Header::new(Algorithm::RS256)
        };
        jsonwebtoken::encode(&header, &claims, &self.key)
            .map_err(|error| Fault::Refused(format!("its key cannot sign: {error}")))
    }
}
