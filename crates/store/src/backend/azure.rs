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
    identity::{Ambient, AzureIdentity},
    interface::{Backend, Fault, Listing, Page, Part, Session},
    limits::{CONNECT_LIMIT, LARGEST_ANSWER, REQUEST_LIMIT, unless_silent},
    secret::Secret,
};
use crate::error::Error;

struct Cloud {
    /// As a Secret's `cloud` gives it.
    name: &'static str,
    domain: &'static str,
}

/// The first is the default.
const CLOUDS: [Cloud; 3] = [
    Cloud {
        name: "AzurePublicCloud",
        domain: "core.windows.net",
    },
    Cloud {
        name: "AzureChinaCloud",
        domain: "core.chinacloudapi.cn",
    },
    Cloud {
        name: "AzureUSGovernmentCloud",
        domain: "core.usgovcloudapi.net",
    },
];

/// One container of a storage account.
pub struct Azure(MicrosoftAzure);

impl Azure {
    /// With the Secret's `storage-key`, or else with the Pod's own identity.
    pub fn new(
        container: &str,
        endpoint: Option<String>,
        secret: &Secret,
        ambient: &Ambient,
    ) -> Result<Self, Error> {
        let account = account(secret)?;
        let domain = cloud_domain(secret)?;
        let options = client_options(secret)?;
        let endpoint = endpoint.unwrap_or_else(|| format!("https://{account}.blob.{domain}"));
        let retries = RetryConfig {
            max_retries: 2,
            retry_timeout: Duration::from_secs(30),
            ..Default::default()
        };
        let builder = MicrosoftAzureBuilder::new()
            .with_endpoint(endpoint)
            .with_account(account)
            .with_container_name(container)
            .with_retry(retries)
            .with_http_connector(LimitAnswers(ReqwestConnector::default()))
            .with_client_options(options);

        let has_key = secret.entries.contains_key("storage-key");
        let builder = match &ambient.azure {
            Some(identity) if !has_key => with_identity(builder, identity),
            _ => builder.with_access_key(secret.required("storage-key")?),
        };
        builder.build().map(Self).map_err(|_| {
            secret.error("has a storage-key that is not base64, or the endpoint is no URL")
        })
    }
}

fn account(secret: &Secret) -> Result<String, Error> {
    let account = secret.required("storage-account")?;
    // It becomes part of a host name, to which the Pod's own token may be sent.
    if !account.chars().all(|letter| letter.is_ascii_alphanumeric()) {
        return Err(secret.error(
            "has a storage-account with more than letters and digits: give its name alone",
        ));
    }
    Ok(account)
}

fn cloud_domain(secret: &Secret) -> Result<&'static str, Error> {
    let Some(name) = secret.text("cloud") else {
        return Ok(CLOUDS[0].domain);
    };
    match CLOUDS
        .iter()
        .find(|cloud| cloud.name.eq_ignore_ascii_case(&name))
    {
        Some(cloud) => Ok(cloud.domain),
        None => {
            let known = CLOUDS.map(|cloud| cloud.name);
            Err(secret.error(format!("names a cloud that is none of {known:?}")))
        }
    }
}

fn client_options(secret: &Secret) -> Result<ClientOptions, Error> {
    let mut options = ClientOptions::new()
        .with_allow_http(true)
        .with_connect_timeout(CONNECT_LIMIT)
        .with_timeout_disabled()
        .with_read_timeout(REQUEST_LIMIT);
    if let Some(pem) = secret.private_ca()? {
        for ca in Certificate::from_pem_bundle(pem.as_bytes()).unwrap_or_default() {
            options = options.with_root_certificate(ca);
        }
    }
    Ok(options)
}

fn with_identity(
    mut builder: MicrosoftAzureBuilder,
    identity: &AzureIdentity,
) -> MicrosoftAzureBuilder {
    if let Some(host) = &identity.authority_host {
        builder = builder.with_authority_host(host);
    }
    builder
        .with_client_id(&identity.client_id)
        .with_tenant_id(&identity.tenant_id)
        .with_federated_token_file(&identity.token_file)
}

/// Limits the size of answers, since `object_store` reads every one whole but a blob's contents.
#[derive(Debug)]
struct LimitAnswers<T>(T);

impl HttpConnector for LimitAnswers<ReqwestConnector> {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let client = self.0.connect(options)?;
        Ok(HttpClient::new(LimitAnswers(client)))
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
        Ok(response.map(|body| {
            let limited = Limited::new(body, LARGEST_ANSWER)
                .map_err(|error| HttpError::new_boxed(HttpErrorKind::Decode, error));
            HttpResponseBody::new(limited)
        }))
    }
}

/// `object_store` gives an answer's status and Azure's error code only within its message.
impl From<object_store::Error> for Fault {
    fn from(error: object_store::Error) -> Self {
        let message = error.to_string();
        let code = error_code_in(&message);
        // A missing container is not found either, and only the code tells the two apart.
        let lacks_blob = match code {
            Some(code) => code == "BlobNotFound",
            None => matches!(error, object_store::Error::NotFound { .. }),
        };
        if lacks_blob {
            return Self::NotFound;
        }
        let Some(status) = status_in(&message) else {
            return Self::of_transport(&error);
        };
        let why = match code {
            Some(code) => code.to_owned(),
            None => format!("HTTP status {status}"),
        };
        Self::of_status(status, why)
    }
}

fn error_code_in(message: &str) -> Option<&str> {
    let (_, rest) = message.split_once("<Code>")?;
    let (code, _) = rest.split_once('<')?;
    Some(code)
}

fn status_in(message: &str) -> Option<u16> {
    let (_, rest) = message.split_once("status code: ")?;
    rest.get(..3)?.parse().ok()
}

/// Refuses a key that `object_store` would tidy into another.
fn blob_path(key: &str) -> Result<Path, Fault> {
    match Path::parse(key) {
        Ok(path) if path.as_ref() == key => Ok(path),
        _ => Err(Fault::Refused(
            "the key has an empty or relative segment".into(),
        )),
    }
}

#[async_trait]
impl Backend for Azure {
    async fn get(&self, key: &str) -> Result<BoxStream<'static, Result<Bytes, Fault>>, Fault> {
        let blob = self.0.get(&blob_path(key)?).await?;
        Ok(unless_silent(blob.into_stream().err_into().boxed()))
    }

    async fn put(&self, key: &str, bytes: Bytes) -> Result<(), Fault> {
        self.0.put(&blob_path(key)?, bytes.into()).await?;
        Ok(())
    }

    async fn delete(&self, key: &str) -> Result<(), Fault> {
        self.0.delete(&blob_path(key)?).await?;
        Ok(())
    }

    async fn list(&self, listing: &Listing, page_token: Option<String>) -> Result<Page, Fault> {
        let options = PaginatedListOptions {
            offset: listing.after.clone(),
            delimiter: listing.delimiter().map(Into::into),
            page_token,
            ..Default::default()
        };
        let found = self
            .0
            .list_paginated(Some(&listing.prefix), options)
            .await?;
        let mut keys = Vec::new();
        for object in found.result.objects {
            keys.push(object.location.into());
        }
        for folder in found.result.common_prefixes {
            keys.push(format!("{folder}/"));
        }
        Ok(Page {
            keys,
            next: found.page_token,
        })
    }

    async fn begin(&self, key: &str) -> Result<String, Fault> {
        let id = self.0.create_multipart(&blob_path(key)?).await?;
        Ok(id)
    }

    async fn send(&self, session: &Session, part: Part) -> Result<String, Fault> {
        let path = blob_path(&session.key)?;
        let receipt = self
            .0
            .put_part(&path, &session.id, part.index, part.bytes.into())
            .await?;
        Ok(receipt.content_id)
    }

    async fn commit(
        &self,
        session: &Session,
        receipts: Vec<String>,
        _last: Option<Part>,
    ) -> Result<(), Fault> {
        let path = blob_path(&session.key)?;
        let parts = receipts
            .into_iter()
            .map(|content_id| PartId { content_id })
            .collect();
        self.0.complete_multipart(&path, &session.id, parts).await?;
        Ok(())
    }

    async fn abort(&self, session: &Session) -> Result<(), Fault> {
        let path = blob_path(&session.key)?;
        self.0.abort_multipart(&path, &session.id).await?;
        Ok(())
    }
}
