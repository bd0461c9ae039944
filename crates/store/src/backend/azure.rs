//! Azure Blob Storage.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use http_body_util::{BodyExt, Limited};
use object_store::{
    Certificate, ClientOptions, ObjectStoreExt, RetryConfig,
    azure::{MicrosoftAzure, MicrosoftAzureBuilder},
    client::{
        HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse,
        HttpResponseBody, HttpService, ReqwestConnector,
    },
    list::{PaginatedListOptions, PaginatedListStore},
    multipart::{MultipartStore, PartId},
    path::Path,
};

use super::{
    Ambient, AzureIdentity, Backend, CONNECT_LIMIT, Fault, LARGEST_ANSWER, Listing, Page, Part,
    REQUEST_LIMIT, Secret, Session, unless_silent,
};
use crate::Error;

const CLOUDS: [(&str, &str); 3] = [
    ("AzurePublicCloud", "core.windows.net"),
    ("AzureChinaCloud", "core.chinacloudapi.cn"),
    ("AzureUSGovernmentCloud", "core.usgovcloudapi.net"),
];

pub struct Azure(MicrosoftAzure);

impl Azure {
    pub(super) fn new(
        container: &str,
        endpoint: Option<String>,
        secret: &Secret,
        ambient: &Ambient,
    ) -> Result<Self, Error> {
        let account = secret.required("storage-account")?;
        // It becomes part of a host name, to which the Pod's own token may be sent.
        if !account.chars().all(|letter| letter.is_ascii_alphanumeric()) {
            return Err(secret.fault(
                "has a storage-account with more than letters and digits: give its name alone",
            ));
        }
        let cloud = secret.text("cloud").unwrap_or(CLOUDS[0].0.into());
        let domain = CLOUDS
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(&cloud))
            .map(|(_, domain)| domain);
        let domain = domain.ok_or_else(|| {
            secret.fault(format!(
                "names a cloud that is none of {:?}",
                CLOUDS.map(|it| it.0)
            ))
        })?;
        let mut options = ClientOptions::new()
            .with_allow_http(true)
            .with_connect_timeout(CONNECT_LIMIT)
            .with_timeout_disabled()
            .with_read_timeout(REQUEST_LIMIT);
        for ca in secret
            .private_ca()?
            .iter()
            .flat_map(|pem| Certificate::from_pem_bundle(pem.as_bytes()))
            .flatten()
        {
            options = options.with_root_certificate(ca);
        }
        let builder = MicrosoftAzureBuilder::new()
            .with_endpoint(endpoint.unwrap_or_else(|| format!("https://{account}.blob.{domain}")))
            .with_account(account)
            .with_container_name(container)
            .with_retry(RetryConfig {
                max_retries: 2,
                retry_timeout: Duration::from_secs(30),
                ..Default::default()
            })
            .with_http_connector(LimitAnswers(ReqwestConnector::default()))
            .with_client_options(options);
        let builder = match ambient
            .azure
            .clone()
            .filter(|_| !secret.entries.contains_key("storage-key"))
        {
            Some(identity) => with_identity(builder, identity),
            None => builder.with_access_key(secret.required("storage-key")?),
        };
        builder.build().map(Self).map_err(|_| {
            secret.fault("has a storage-key that is not base64, or the endpoint is no URL")
        })
    }
}

fn with_identity(builder: MicrosoftAzureBuilder, identity: AzureIdentity) -> MicrosoftAzureBuilder {
    let builder = identity
        .authority_host
        .into_iter()
        .fold(builder, MicrosoftAzureBuilder::with_authority_host);
    builder
        .with_client_id(identity.client_id)
        .with_tenant_id(identity.tenant_id)
        .with_federated_token_file(identity.token_file)
}

/// `object_store` reads every answer whole but a blob's contents.
#[derive(Debug)]
struct LimitAnswers<T>(T);

impl HttpConnector for LimitAnswers<ReqwestConnector> {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(LimitAnswers(self.0.connect(options)?)))
    }
}

#[async_trait]
impl HttpService for LimitAnswers<HttpClient> {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let is_download =
            request.method() == "GET" && request.uri().query().is_none_or(str::is_empty);
        let response = self.0.execute(request).await?;
        if is_download && response.status().is_success() {
            return Ok(response);
        }
        let blame = |error| HttpError::new_boxed(HttpErrorKind::Decode, error);
        Ok(response
            .map(|body| HttpResponseBody::new(Limited::new(body, LARGEST_ANSWER).map_err(blame))))
    }
}

impl From<object_store::Error> for Fault {
    fn from(error: object_store::Error) -> Self {
        let text = error.to_string();
        let code = text
            .split_once("<Code>")
            .and_then(|(_, rest)| rest.split_once('<'))
            .map(|(code, _)| code.to_owned());
        let status = text
            .split_once("status code: ")
            .and_then(|(_, rest)| rest.get(..3)?.parse().ok());
        match (status, code) {
            (_, Some(code)) if code == "BlobNotFound" => Self::NotFound,
            (_, None) if matches!(error, object_store::Error::NotFound { .. }) => Self::NotFound,
            (Some(status), code) => {
                Self::of_status(status, code.unwrap_or(format!("HTTP status {status}")))
            }
            (None, _) => Self::unavailable(&error),
        }
    }
}

fn path(key: &str) -> Result<Path, Fault> {
    let exact = Path::parse(key).ok().filter(|path| path.as_ref() == key);
    exact.ok_or(Fault::Refused(
        "the key has an empty or relative segment".into(),
    ))
}

#[async_trait]
impl Backend for Azure {
    async fn get(&self, key: &str) -> Result<BoxStream<'static, Result<Bytes, Fault>>, Fault> {
        Ok(unless_silent(
            self.0
                .get(&path(key)?)
                .await?
                .into_stream()
                .err_into()
                .boxed(),
        ))
    }

    async fn put(&self, key: &str, bytes: Bytes) -> Result<(), Fault> {
        Ok(self.0.put(&path(key)?, bytes.into()).await.map(drop)?)
    }

    async fn delete(&self, key: &str) -> Result<(), Fault> {
        Ok(self.0.delete(&path(key)?).await?)
    }

    async fn list(&self, listing: &Listing, page_token: Option<String>) -> Result<Page, Fault> {
        let delimiter = listing.delimiter().map(Into::into);
        let options = PaginatedListOptions {
            offset: listing.after.clone(),
            delimiter,
            page_token,
            ..Default::default()
        };
        let found = self
            .0
            .list_paginated(Some(&listing.prefix), options)
            .await?;
        let objects = found
            .result
            .objects
            .into_iter()
            .map(|object| object.location.into());
        let folders = found
            .result
            .common_prefixes
            .into_iter()
            .map(|folder| format!("{folder}/"));
        Ok(Page {
            keys: objects.chain(folders).collect(),
            next: found.page_token,
        })
    }

    async fn begin(&self, key: &str) -> Result<String, Fault> {
        Ok(self.0.create_multipart(&path(key)?).await?)
    }

    async fn send(&self, session: &Session, part: Part) -> Result<String, Fault> {
        Ok(self
            .0
            .put_part(
                &path(&session.key)?,
                &session.id,
                part.index,
                part.bytes.into(),
            )
            .await?
            .content_id)
    }

    async fn commit(
        &self,
        session: &Session,
        receipts: Vec<String>,
        _: Option<Part>,
    ) -> Result<(), Fault> {
        let parts = receipts
            .into_iter()
            .map(|content_id| PartId { content_id })
            .collect();
        Ok(self
            .0
            .complete_multipart(&path(&session.key)?, &session.id, parts)
            .await
            .map(drop)?)
    }

    async fn abort(&self, session: &Session) -> Result<(), Fault> {
        Ok(self
            .0
            .abort_multipart(&path(&session.key)?, &session.id)
            .await?)
    }
}
