//! Amazon S3, and the stores that speak its protocol, Alibaba's among them.

use std::sync::LazyLock;

use async_trait::async_trait;
use aws_sdk_s3::{
    config::{
        BehaviorVersion, Builder, Credentials, Region, RequestChecksumCalculation, ResponseChecksumValidation,
        SharedHttpClient, http::HttpResponse, retry::RetryConfig, timeout::TimeoutConfig,
    },
    error::{ProvideErrorMetadata, SdkError},
    types::{CompletedMultipartUpload, CompletedPart},
};
use aws_smithy_http_client::tls::{Provider, TlsContext, TrustStore, rustls_provider::CryptoMode};
use bytes::Bytes;
use futures::{StreamExt, stream::BoxStream};

use super::{
    Ambient, Backend, CONNECT_LIMIT, Fault, Page, Part, REQUEST_LIMIT, Secret, Session, aws_files::Profile,
    web_identity::WebIdentity,
};
use crate::Error;

const DEFAULT_REGION: &str = "us-east-1";
const OSS_ENDPOINT: &str = "https://oss-cn-hangzhou.aliyuncs.com";

/// Each holds its own copy of the public CAs.
static PUBLIC_CLIENT: LazyLock<SharedHttpClient> = LazyLock::new(|| http_client(TrustStore::default()));

pub struct S3 {
    client: aws_sdk_s3::Client,
    bucket: String,
}

fn http_client(trust: TrustStore) -> SharedHttpClient {
    let context = TlsContext::builder().with_trust_store(trust).build().expect("a trust store is all that it needs");
    aws_smithy_http_client::Builder::new()
        .tls_provider(Provider::Rustls(CryptoMode::AwsLc))
        .tls_context(context)
        .build_https()
}

impl S3 {
    pub(super) fn amazon(
        bucket: &str,
        endpoint: Option<String>,
        path_style: bool,
        secret: &Secret,
        ambient: &Ambient,
    ) -> Result<Self, Error> {
        let profile = Profile::read(secret)?;
        let region = profile.region().or(ambient.aws_region.clone()).unwrap_or(DEFAULT_REGION.into());
        let config = Builder::new().force_path_style(path_style).region(Region::new(region));
        // A Secret that is named and missing is a mistake, and no request for the Pod's own identity.
        let is_keyless =
            !secret.entries.contains_key("credentials") && (secret.name.is_none() || !secret.entries.is_empty());
        let config = match WebIdentity::of(ambient).filter(|_| is_keyless) {
            Some(identity) => config.credentials_provider(identity),
            None if secret.name.is_none() => return Err(Error::NoIdentity("s3.awsSecret")),
            None => config.credentials_provider(profile.keys(secret)?),
        };
        Self::new(config, bucket, endpoint, secret)
    }

    pub(super) fn alibaba(bucket: &str, endpoint: Option<String>, secret: &Secret) -> Result<Self, Error> {
        let keys = Credentials::new(
            secret.required("accessKeyID")?,
            secret.required("accessKeySecret")?,
            None,
            None,
            "Secret",
        );
        let endpoint = endpoint.unwrap_or(OSS_ENDPOINT.into());
        let region = endpoint.split(['/', '.']).find_map(|label| label.strip_prefix("oss-")).unwrap_or(DEFAULT_REGION);
        let region = Region::new(region.trim_end_matches("-internal").to_owned());
        Self::new(Builder::new().region(region).credentials_provider(keys), bucket, Some(endpoint), secret)
    }

    fn new(config: Builder, bucket: &str, endpoint: Option<String>, secret: &Secret) -> Result<Self, Error> {
        let private = secret.private_ca()?.map(|pem| http_client(TrustStore::default().with_pem_certificate(pem)));
        let timeouts = TimeoutConfig::builder().connect_timeout(CONNECT_LIMIT).operation_attempt_timeout(REQUEST_LIMIT);
        let mut config = config
            .behavior_version(BehaviorVersion::latest())
            .http_client(private.unwrap_or_else(|| PUBLIC_CLIENT.clone()))
            .retry_config(RetryConfig::standard())
            .timeout_config(timeouts.build())
            // Many stores reject the SDK's newer checksums. The request's signature covers the body's SHA-256.
            .request_checksum_calculation(RequestChecksumCalculation::WhenRequired)
            .response_checksum_validation(ResponseChecksumValidation::WhenRequired);
        config.set_endpoint_url(endpoint);
        Ok(Self { client: aws_sdk_s3::Client::from_conf(config.build()), bucket: bucket.to_owned() })
    }
}

impl<E: ProvideErrorMetadata + std::error::Error + 'static> From<SdkError<E, HttpResponse>> for Fault {
    fn from(error: SdkError<E, HttpResponse>) -> Self {
        let Some(status) = error.raw_response().map(|response| response.status().as_u16()) else {
            return Self::unavailable(&error);
        };
        match (error.code(), error.message()) {
            (Some("NoSuchKey"), _) => Self::NotFound,
            (Some(code), Some(message)) => Self::of_status(status, format!("{code}: {message}")),
            (code, _) => Self::of_status(status, code.map_or_else(|| format!("HTTP status {status}"), str::to_owned)),
        }
    }
}

#[async_trait]
impl Backend for S3 {
    async fn get(&self, key: &str) -> Result<BoxStream<'static, Result<Bytes, Fault>>, Fault> {
        let body = self.client.get_object().bucket(&self.bucket).key(key).send().await?.body;
        let next = async |mut body: aws_sdk_s3::primitives::ByteStream| {
            Ok(body.try_next().await.map_err(|error| Fault::unavailable(&error))?.map(|chunk| (chunk, body)))
        };
        Ok(futures::stream::try_unfold(body, next).boxed())
    }

    async fn put(&self, key: &str, bytes: Bytes) -> Result<(), Fault> {
        Ok(self.client.put_object().bucket(&self.bucket).key(key).body(bytes.into()).send().await.map(drop)?)
    }

    /// One at a time, since the call for many demands a checksum that some stores reject.
    async fn delete(&self, key: &str) -> Result<(), Fault> {
        Ok(self.client.delete_object().bucket(&self.bucket).key(key).send().await.map(drop)?)
    }

    async fn list(&self, prefix: &str, after: Option<&str>, page: Option<String>) -> Result<Page, Fault> {
        let request = self.client.list_objects_v2().bucket(&self.bucket).prefix(prefix);
        let found = request.set_start_after(after.map(str::to_owned)).set_continuation_token(page).send().await?;
        Ok(Page {
            keys: found.contents.into_iter().flatten().filter_map(|it| it.key).collect(),
            next: found.next_continuation_token,
        })
    }

    async fn begin(&self, key: &str) -> Result<String, Fault> {
        Ok(self
            .client
            .create_multipart_upload()
            .bucket(&self.bucket)
            .key(key)
            .send()
            .await?
            .upload_id
            .unwrap_or_default())
    }

    async fn send(&self, session: &Session, part: Part) -> Result<String, Fault> {
        let request = self.client.upload_part().bucket(&self.bucket).key(&session.key).upload_id(&session.id);
        Ok(request.part_number(part.index as i32 + 1).body(part.bytes.into()).send().await?.e_tag.unwrap_or_default())
    }

    async fn commit(&self, session: &Session, receipts: Vec<String>, _: Option<Part>) -> Result<(), Fault> {
        let parts =
            (1..).zip(receipts).map(|(number, tag)| CompletedPart::builder().part_number(number).e_tag(tag).build());
        let parts = CompletedMultipartUpload::builder().set_parts(Some(parts.collect())).build();
        let request = self.client.complete_multipart_upload().bucket(&self.bucket).key(&session.key);
        Ok(request.upload_id(&session.id).multipart_upload(parts).send().await.map(drop)?)
    }

    async fn abort(&self, session: &Session) -> Result<(), Fault> {
        let request = self.client.abort_multipart_upload().bucket(&self.bucket).key(&session.key);
        Ok(request.upload_id(&session.id).send().await.map(drop)?)
    }

    async fn unfinished(&self, prefix: &str) -> Result<Vec<Session>, Fault> {
        let list =
            async |prefix: &str| self.client.list_multipart_uploads().bucket(&self.bucket).prefix(prefix).send().await;
        let mut found = list(prefix).await?.uploads.unwrap_or_default();
        if found.is_empty() {
            // MinIO takes a prefix for a whole key, and knows only one node's uploads when it is given none.
            found = list("").await?.uploads.unwrap_or_default();
        }
        Ok(found.into_iter().filter_map(|upload| Some(Session { key: upload.key?, id: upload.upload_id? })).collect())
    }
}
