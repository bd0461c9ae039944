//! Google Cloud Storage, by its JSON API. Its emulators lack the XML API that `object_store`
//! speaks.

use std::time::Duration;

use async_trait::async_trait;
use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use reqwest::{Certificate, Method, RequestBuilder, Response, StatusCode, Url, header, redirect};
use serde_json::{Value, json};

use super::{
    gcs_identity::Identity,
    identity::Ambient,
    interface::{Backend, Fault, Listing, Page, Part, Session},
    limits::{CONNECT_LIMIT, LARGEST_ANSWER, REQUEST_LIMIT, unless_silent},
    secret::Secret,
};
use crate::error::Error;

const ENDPOINT: &str = "https://storage.googleapis.com";
const RETRIES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(200))
    .with_jitter();

/// One bucket.
pub struct Gcs {
    client: reqwest::Client,
    endpoint: Url,
    bucket: String,
    identity: Identity,
}

impl Gcs {
    /// With the credentials in the Secret, or if none is named with the Pod's own identity.
    pub fn new(
        bucket: &str,
        endpoint: Option<String>,
        secret: &Secret,
        ambient: &Ambient,
    ) -> Result<Self, Error> {
        let client = http_client(secret.private_ca()?.as_deref())
            .map_err(|error| secret.error(format!("cannot be used: {error}")))?;
        let endpoint = match Url::parse(endpoint.as_deref().unwrap_or(ENDPOINT)) {
            Ok(url) if !url.cannot_be_a_base() => url,
            _ => {
                return Err(Error::Refused {
                    path: bucket.to_owned(),
                    why: "its endpoint is no URL".into(),
                });
            }
        };
        Ok(Self {
            client,
            endpoint,
            bucket: bucket.to_owned(),
            identity: Identity::read(secret, ambient)?,
        })
    }

    /// A request to `[/<service>]/storage/v1/b/<bucket>/o[/<key>]`.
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

    /// Retries transient errors. Every request here may be repeated: GCS ignores the bytes of an
    /// upload that it has already.
    async fn call(&self, request: RequestBuilder) -> Result<Response, Fault> {
        // A malformed request fails here, since it could not be cloned.
        let request = RequestBuilder::from_parts(self.client.clone(), request.build()?);
        let attempt = || self.call_once(request.try_clone().expect("no body is a stream"));
        attempt
            .retry(RETRIES)
            .when(|fault| matches!(fault, Fault::Unavailable(_)))
            .await
    }

    async fn call_once(&self, request: RequestBuilder) -> Result<Response, Fault> {
        let token = self.identity.token().await?;
        let response = request.bearer_auth(token).send().await?;
        let status = response.status();
        // It answers a part that is not the last with a redirect's code.
        if status.is_success() || status == StatusCode::PERMANENT_REDIRECT {
            return Ok(response);
        }

        let answer = json_of(response).await?;
        let why = match answer["error"]["message"].as_str() {
            Some(message) => message.to_owned(),
            None => status.to_string(),
        };
        // A missing bucket has the same status as a missing object.
        if status == StatusCode::NOT_FOUND && !why.contains("bucket does not exist") {
            return Err(Fault::NotFound);
        }
        Err(Fault::of_status(status.as_u16(), why))
    }

    /// The last part gives the object's whole size, which completes the upload.
    async fn send_range(&self, session: &Session, part: Part, is_last: bool) -> Result<(), Fault> {
        let first_byte = part.offset;
        let size_so_far = part.offset + part.bytes.len() as u64;
        let last_byte = size_so_far - 1;
        let whole_size = if is_last {
            size_so_far.to_string()
        } else {
            "*".into()
        };
        let range = format!("bytes {first_byte}-{last_byte}/{whole_size}");
        let request = self
            .client
            .put(&session.id)
            .header(header::CONTENT_RANGE, range)
            .body(part.bytes);
        let response = self.call(request).await?;

        let has_all = if is_last {
            response.status().is_success()
        } else {
            let kept = response.headers().get(header::RANGE);
            kept.is_some_and(|kept| *kept == format!("bytes=0-{last_byte}"))
        };
        if !has_all {
            return Err(Fault::Unavailable("it kept only some of a part".into()));
        }
        Ok(())
    }
}

/// It follows no redirect, so that no token is sent anywhere else.
fn http_client(private_ca: Option<&str>) -> reqwest::Result<reqwest::Client> {
    let roots = match private_ca {
        Some(pem) => Certificate::from_pem_bundle(pem.as_bytes())?,
        None => vec![],
    };
    reqwest::Client::builder()
        .connect_timeout(CONNECT_LIMIT)
        .read_timeout(REQUEST_LIMIT)
        .redirect(redirect::Policy::none())
        .tls_certs_merge(roots)
        .build()
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        Self::of_transport(&error.without_url())
    }
}

/// An answer that is too large, or is no JSON, counts as `null`.
async fn json_of(mut response: Response) -> Result<Value, Fault> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if bytes.len() >= LARGEST_ANSWER {
            break;
        }
        bytes.extend(chunk);
    }
    Ok(serde_json::from_slice(&bytes).unwrap_or_default())
}

fn text_of(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// GCS leaves out an array that would be empty.
fn items_of(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn location_of(response: &Response) -> Option<Url> {
    let location = response.headers().get(header::LOCATION)?;
    Url::parse(location.to_str().ok()?).ok()
}

#[async_trait]
impl Backend for Gcs {
    async fn get(&self, key: &str) -> Result<BoxStream<'static, Result<Bytes, Fault>>, Fault> {
        let request = self
            .request(Method::GET, Some("download"), Some(key))
            .query(&[("alt", "media")]);
        let response = self.call(request).await?;
        Ok(unless_silent(response.bytes_stream().err_into().boxed()))
    }

    async fn put(&self, key: &str, bytes: Bytes) -> Result<(), Fault> {
        let request = self
            .request(Method::POST, Some("upload"), None)
            .query(&[("uploadType", "media"), ("name", key)])
            .header(header::CONTENT_TYPE, "application/octet-stream")
            .body(bytes);
        self.call(request).await?;
        Ok(())
    }

    async fn delete(&self, key: &str) -> Result<(), Fault> {
        let request = self.request(Method::DELETE, None, Some(key));
        self.call(request).await?;
        Ok(())
    }

    async fn list(&self, listing: &Listing, page: Option<String>) -> Result<Page, Fault> {
        let mut query = vec![("prefix", listing.prefix.as_str())];
        if let Some(after) = &listing.after {
            query.push(("startOffset", after));
        }
        if let Some(delimiter) = listing.delimiter() {
            query.push(("delimiter", delimiter));
        }
        if let Some(token) = &page {
            query.push(("pageToken", token));
        }
        let request = self.request(Method::GET, None, None).query(&query);
        let found = json_of(self.call(request).await?).await?;
        if found["kind"] != "storage#objects" {
            return Err(Fault::Unavailable("its answer is no listing".into()));
        }

        let objects = items_of(&found["items"]).filter_map(|object| text_of(&object["name"]));
        let folders = items_of(&found["prefixes"]).filter_map(text_of);
        Ok(Page {
            keys: objects.chain(folders).collect(),
            next: text_of(&found["nextPageToken"]),
        })
    }

    /// The ID of an upload is the URL that takes its parts.
    async fn begin(&self, key: &str) -> Result<String, Fault> {
        let request = self
            .request(Method::POST, Some("upload"), None)
            .query(&[("uploadType", "resumable")])
            .header(header::CONTENT_TYPE, "application/json")
            .body(json!({"name": key}).to_string());
        let response = self.call(request).await?;
        let Some(given) = location_of(&response) else {
            return Err(Fault::Unavailable("it began no upload".into()));
        };
        // Only the path is taken, so that the token stays with the endpoint.
        let mut url = self.endpoint.clone();
        url.set_path(given.path());
        url.set_query(given.query());
        Ok(url.into())
    }

    /// GCS gives no receipts.
    async fn send(&self, session: &Session, part: Part) -> Result<String, Fault> {
        self.send_range(session, part, false).await?;
        Ok(String::new())
    }

    async fn commit(
        &self,
        session: &Session,
        _receipts: Vec<String>,
        last: Option<Part>,
    ) -> Result<(), Fault> {
        let Some(last) = last else {
            return Err(Fault::Refused("the upload is empty".into()));
        };
        self.send_range(session, last, true).await
    }

    async fn abort(&self, session: &Session) -> Result<(), Fault> {
        let request = self
            .client
            .delete(&session.id)
            .header(header::CONTENT_LENGTH, 0);
        // It answers a cancellation with an error's code, so the status is not looked at.
        request.send().await?;
        Ok(())
    }

    fn commits_with_last_part(&self) -> bool {
        true
    }
}
