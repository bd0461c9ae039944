//! Google Cloud Storage, by its JSON API. Its emulators lack the XML API that `object_store` speaks.

use std::time::Duration;

use async_trait::async_trait;
use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use google_cloud_auth::credentials::{AccessTokenCredentials, mds};
use google_cloud_gax::retry_policy::{Aip194Strict, RetryPolicyExt};
use jiff::Timestamp;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url, header};
use serde_json::{Value, json};

use super::{
    Ambient, Backend, Fault, LARGEST_ANSWER, Listing, Page, Part, Secret, Session, http_client,
    unless_silent,
};
use crate::Error;

const ENDPOINT: &str = "https://storage.googleapis.com";
const SCOPE: &str = "https://www.googleapis.com/auth/devstorage.read_write";
const RETRIES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(200))
    .with_jitter();
const TOKEN_ATTEMPTS: u32 = 4;
const TOKEN_SECONDS: i64 = 900;

pub struct Gcs {
    client: reqwest::Client,
    endpoint: Url,
    bucket: String,
    identity: Identity,
}

enum Identity {
    Token(String),
    /// Signs its own tokens, so the URLs in the key's file are never followed.
    ServiceAccount {
        email: String,
        key_id: Option<String>,
        key: Box<EncodingKey>,
    },
    /// GKE's workload identity, or the node's.
    OfPod(AccessTokenCredentials),
}

impl Identity {
    fn read(secret: &Secret, ambient: &Ambient) -> Result<Self, Error> {
        if secret.name.is_none() {
            let host = ambient
                .gce_metadata_host
                .as_ref()
                .ok_or(Error::NoIdentity("gcs.gcpSecret"))?;
            let credentials = mds::Builder::default().with_endpoint(format!("http://{host}"));
            let credentials =
                credentials.with_retry_policy(Aip194Strict.with_attempt_limit(TOKEN_ATTEMPTS));
            return credentials
                .build_access_token_credentials()
                .map(Self::OfPod)
                .map_err(|_| Error::NoIdentity("gcs.gcpSecret"));
        }
        if let Some(token) = secret.text("access-token") {
            return Ok(Self::Token(token));
        }
        let file: Value =
            serde_json::from_str(&secret.required("credentials.json")?).unwrap_or_default();
        let field = |name: &str| file[name].as_str().map(str::to_owned);
        let key =
            field("private_key").and_then(|pem| EncodingKey::from_rsa_pem(pem.as_bytes()).ok());
        let (email, key) = field("client_email").zip(key).ok_or_else(|| {
            secret.fault("has a credentials.json that is no service account's key")
        })?;
        Ok(Self::ServiceAccount {
            email,
            key_id: field("private_key_id"),
            key: Box::new(key),
        })
    }

    async fn token(&self) -> Result<String, Fault> {
        match self {
            Self::Token(token) => Ok(token.clone()),
            Self::ServiceAccount { email, key_id, key } => {
                let now = Timestamp::now().as_second();
                let claims = json!({"iss": email, "sub": email, "scope": SCOPE, "iat": now, "exp": now + TOKEN_SECONDS});
                let header = Header {
                    kid: key_id.clone(),
                    ..Header::new(Algorithm::RS256)
                };
                jsonwebtoken::encode(&header, &claims, key)
                    .map_err(|error| Fault::Refused(format!("its key cannot sign: {error}")))
            }
            Self::OfPod(credentials) => match credentials.access_token().await {
                Ok(found) => Ok(found.token),
                Err(error) if error.is_transient() => Err(Fault::unavailable(&error)),
                Err(error) => Err(Fault::Refused(format!(
                    "this Pod has no Google identity: {error}"
                ))),
            },
        }
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        Self::unavailable(&error.without_url())
    }
}

async fn json_of(mut response: Response) -> Result<Value, Fault> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response
        .chunk()
        .await?
        .filter(|_| bytes.len() < LARGEST_ANSWER)
    {
        bytes.extend(chunk);
    }
    Ok(serde_json::from_slice(&bytes).unwrap_or_default())
}

impl Gcs {
    pub(super) fn new(
        bucket: &str,
        endpoint: Option<String>,
        secret: &Secret,
        ambient: &Ambient,
    ) -> Result<Self, Error> {
        let url = Url::parse(endpoint.as_deref().unwrap_or(ENDPOINT))
            .ok()
            .filter(|url| !url.cannot_be_a_base());
        Ok(Self {
            client: http_client(secret.private_ca()?.as_deref())
                .map_err(|error| secret.fault(format!("cannot be used: {error}")))?,
            endpoint: url.ok_or_else(|| Error::Refused {
                path: bucket.to_owned(),
                why: "its endpoint is no URL".into(),
            })?,
            bucket: bucket.to_owned(),
            identity: Identity::read(secret, ambient)?,
        })
    }

    fn request(&self, method: Method, service: Option<&str>, key: Option<&str>) -> RequestBuilder {
        let mut url = self.endpoint.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty()
                .extend(service)
                .extend(["storage", "v1", "b", &self.bucket, "o"])
                .extend(key);
        }
        self.client.request(method, url)
    }

    /// Every request here may be repeated: GCS ignores the bytes of an upload that it has already.
    async fn call(&self, request: RequestBuilder) -> Result<Response, Fault> {
        let request = RequestBuilder::from_parts(self.client.clone(), request.build()?);
        let attempt = || self.call_once(request.try_clone().expect("no body is a stream"));
        attempt
            .retry(RETRIES)
            .when(|fault| matches!(fault, Fault::Unavailable(_)))
            .await
    }

    async fn call_once(&self, request: RequestBuilder) -> Result<Response, Fault> {
        let response = request
            .bearer_auth(self.identity.token().await?)
            .send()
            .await?;
        let status = response.status();
        // It answers a part that is not the last with a redirect's code.
        if status.is_success() || status == StatusCode::PERMANENT_REDIRECT {
            return Ok(response);
        }
        let why = json_of(response).await?["error"]["message"]
            .as_str()
            .map_or(status.to_string(), str::to_owned);
        let lacks_object =
            status == StatusCode::NOT_FOUND && !why.contains("bucket does not exist");
        Err(if lacks_object {
            Fault::NotFound
        } else {
            Fault::of_status(status.as_u16(), why)
        })
    }

    async fn send_range(&self, session: &Session, part: Part, is_last: bool) -> Result<(), Fault> {
        let end = part.offset + part.bytes.len() as u64;
        let range = format!(
            "bytes {}-{}/{}",
            part.offset,
            end - 1,
            if is_last { end.to_string() } else { "*".into() }
        );
        let response = self
            .call(
                self.client
                    .put(&session.id)
                    .header(header::CONTENT_RANGE, range)
                    .body(part.bytes),
            )
            .await?;
        let has_all = match is_last {
            true => response.status().is_success(),
            false => response
                .headers()
                .get(header::RANGE)
                .is_some_and(|kept| *kept == format!("bytes=0-{}", end - 1)),
        };
        has_all
            .then_some(())
            .ok_or(Fault::Unavailable("it kept only some of a part".into()))
    }
}

#[async_trait]
impl Backend for Gcs {
    async fn get(&self, key: &str) -> Result<BoxStream<'static, Result<Bytes, Fault>>, Fault> {
        let request = self
            .request(Method::GET, Some("download"), Some(key))
            .query(&[("alt", "media")]);
        Ok(unless_silent(
            self.call(request).await?.bytes_stream().err_into().boxed(),
        ))
    }

    async fn put(&self, key: &str, bytes: Bytes) -> Result<(), Fault> {
        let request = self
            .request(Method::POST, Some("upload"), None)
            .query(&[("uploadType", "media"), ("name", key)]);
        self.call(
            request
                .header(header::CONTENT_TYPE, "application/octet-stream")
                .body(bytes),
        )
        .await
        .map(drop)
    }

    async fn delete(&self, key: &str) -> Result<(), Fault> {
        self.call(self.request(Method::DELETE, None, Some(key)))
            .await
            .map(drop)
    }

    async fn list(&self, listing: &Listing, page: Option<String>) -> Result<Page, Fault> {
        let query = [
            ("prefix", Some(listing.prefix.as_str())),
            ("startOffset", listing.after.as_deref()),
            ("delimiter", listing.delimiter()),
            ("pageToken", page.as_deref()),
        ];
        let query: Vec<_> = query
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .collect();
        let found = json_of(
            self.call(self.request(Method::GET, None, None).query(&query))
                .await?,
        )
        .await?;
        if found["kind"] != "storage#objects" {
            return Err(Fault::Unavailable("its answer is no listing".into()));
        }
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let keys = found["items"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|item| text(&item["name"]));
        let folders = found["prefixes"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(text);
        Ok(Page {
            keys: keys.chain(folders).collect(),
            next: text(&found["nextPageToken"]),
        })
    }

    async fn begin(&self, key: &str) -> Result<String, Fault> {
        let request = self
            .request(Method::POST, Some("upload"), None)
            .query(&[("uploadType", "resumable")]);
        let response = self
            .call(
                request
                    .header(header::CONTENT_TYPE, "application/json")
                    .body(json!({"name": key}).to_string()),
            )
            .await?;
        let given = response
            .headers()
            .get(header::LOCATION)
            .and_then(|url| Url::parse(url.to_str().ok()?).ok());
        let given = given.ok_or(Fault::Unavailable("it began no upload".into()))?;
        // Only the path is taken, so that the token stays with the endpoint.
        let mut url = self.endpoint.clone();
        url.set_path(given.path());
        url.set_query(given.query());
        Ok(url.into())
    }

    async fn send(&self, session: &Session, part: Part) -> Result<String, Fault> {
        self.send_range(session, part, false)
            .await
            .map(|()| String::new())
    }

    async fn commit(
        &self,
        session: &Session,
        _: Vec<String>,
        last: Option<Part>,
    ) -> Result<(), Fault> {
        self.send_range(
            session,
            last.ok_or(Fault::Refused("the upload is empty".into()))?,
            true,
        )
        .await
    }

    async fn abort(&self, session: &Session) -> Result<(), Fault> {
        // It answers a cancellation with an error's code.
        Ok(self
            .client
            .delete(&session.id)
            .header(header::CONTENT_LENGTH, 0)
            .send()
            .await
            .map(drop)?)
    }

    fn commits_with_last_part(&self) -> bool {
        true
    }
}
