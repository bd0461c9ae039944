//! Azure Blob Storage.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use object_store::{
    Certificate, ClientOptions, ObjectStoreExt, RetryConfig,
    azure::{MicrosoftAzure, MicrosoftAzureBuilder},
    list::{PaginatedListOptions, PaginatedListStore},
    multipart::{MultipartStore, PartId},
    path::Path,
};

use super::{Backend, CONNECT_LIMIT, Fault, Page, Part, REQUEST_LIMIT, Secret, Session};
use crate::Error;

const CLOUDS: [(&str, &str); 3] = [
    ("AzurePublicCloud", "core.windows.net"),
    ("AzureChinaCloud", "core.chinacloudapi.cn"),
    ("AzureUSGovernmentCloud", "core.usgovcloudapi.net"),
];

pub struct Azure(MicrosoftAzure);

impl Azure {
    pub(super) fn new(container: &str, endpoint: Option<String>, secret: &Secret) -> Result<Self, Error> {
        let (account, key) = (secret.required("storage-account")?, secret.required("storage-key")?);
        let cloud = secret.text("cloud").unwrap_or(CLOUDS[0].0.into());
        let domain = CLOUDS.iter().find(|(name, _)| name.eq_ignore_ascii_case(&cloud)).map(|(_, domain)| domain);
        let domain =
            domain.ok_or_else(|| secret.fault(format!("names a cloud that is none of {:?}", CLOUDS.map(|it| it.0))))?;
        let mut options = ClientOptions::new()
            .with_allow_http(true)
            .with_connect_timeout(CONNECT_LIMIT)
            .with_timeout_disabled()
            .with_read_timeout(REQUEST_LIMIT);
        for ca in secret.private_ca()?.iter().flat_map(|pem| Certificate::from_pem_bundle(pem.as_bytes())).flatten() {
            options = options.with_root_certificate(ca);
        }
        let builder = MicrosoftAzureBuilder::new()
            .with_endpoint(endpoint.unwrap_or_else(|| format!("https://{account}.blob.{domain}")))
            .with_account(account)
            .with_access_key(key)
            .with_container_name(container)
            .with_retry(RetryConfig { max_retries: 2, retry_timeout: Duration::from_secs(30), ..Default::default() })
            .with_client_options(options);
        builder
            .build()
            .map(Self)
            .map_err(|_| secret.fault("has a storage-key that is not base64, or the endpoint is no URL"))
    }
}

impl From<object_store::Error> for Fault {
    fn from(error: object_store::Error) -> Self {
        let text = error.to_string();
        let code =
            text.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<')).map(|(code, _)| code.to_owned());
        let status = text.split_once("status code: ").and_then(|(_, rest)| rest.get(..3)?.parse().ok());
        match (status, code) {
            (_, Some(code)) if code == "BlobNotFound" => Self::NotFound,
            (_, None) if matches!(error, object_store::Error::NotFound { .. }) => Self::NotFound,
            (Some(status), code) => Self::of_status(status, code.unwrap_or(format!("HTTP status {status}"))),
            (None, _) => Self::unavailable(&error),
        }
    }
}

fn path(key: &str) -> Result<Path, Fault> {
    let exact = Path::parse(key).ok().filter(|path| path.as_ref() == key);
    exact.ok_or(Fault::Refused("the key has an empty or relative segment".into()))
}

#[async_trait]
impl Backend for Azure {
    async fn get(&self, key: &str) -> Result<BoxStream<'static, Result<Bytes, Fault>>, Fault> {
        Ok(self.0.get(&path(key)?).await?.into_stream().err_into().boxed())
    }

    async fn put(&self, key: &str, bytes: Bytes) -> Result<(), Fault> {
        Ok(self.0.put(&path(key)?, bytes.into()).await.map(drop)?)
    }

    async fn delete(&self, key: &str) -> Result<(), Fault> {
        Ok(self.0.delete(&path(key)?).await?)
    }

    async fn list(&self, prefix: &str, after: Option<&str>, page_token: Option<String>) -> Result<Page, Fault> {
        let options = PaginatedListOptions { offset: after.map(str::to_owned), page_token, ..Default::default() };
        let found = self.0.list_paginated(Some(prefix), options).await?;
        Ok(Page {
            keys: found.result.objects.into_iter().map(|it| it.location.into()).collect(),
            next: found.page_token,
        })
    }

    async fn begin(&self, key: &str) -> Result<String, Fault> {
        Ok(self.0.create_multipart(&path(key)?).await?)
    }

    async fn send(&self, session: &Session, part: Part) -> Result<String, Fault> {
        Ok(self.0.put_part(&path(&session.key)?, &session.id, part.index, part.bytes.into()).await?.content_id)
    }

    async fn commit(&self, session: &Session, receipts: Vec<String>, _: Option<Part>) -> Result<(), Fault> {
        let parts = receipts.into_iter().map(|content_id| PartId { content_id }).collect();
        Ok(self.0.complete_multipart(&path(&session.key)?, &session.id, parts).await.map(drop)?)
    }

    async fn abort(&self, session: &Session) -> Result<(), Fault> {
        Ok(self.0.abort_multipart(&path(&session.key)?, &session.id).await?)
    }
}
