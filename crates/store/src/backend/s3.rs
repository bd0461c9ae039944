//! Amazon S3, and the stores that speak its protocol, Alibaba's among them.

use async_trait::async_trait;
use aws_credential_types::provider::error::CredentialsError;
use aws_sdk_s3::{
    Client,
    config::{
        BehaviorVersion, Builder, Credentials, Region, RequestChecksumCalculation,
        ResponseChecksumValidation, http::HttpResponse, retry::RetryConfig, timeout::TimeoutConfig,
    },
    error::{ProvideErrorMetadata, SdkError},
    types::{CompletedMultipartUpload, CompletedPart},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use futures::{StreamExt, stream::BoxStream};
use md5::{Digest, Md5};
use tokio::sync::OnceCell;

use super::{
    Ambient, Backend, Fault, Listing, Page, Part, REQUEST_LIMIT, Secret, Session,
    aws_files::Profile, identity::client_of, s3_http, unless_silent,
};
use crate::Error;

const DEFAULT_REGION: &str = "us-east-1";
const REGION_HEADER: &str = "x-amz-bucket-region";
const OSS_ENDPOINT: &str = "https://oss-cn-hangzhou.aliyuncs.com";

pub struct S3 {
    /// In the region that the Secret names, or else in a guessed one.
    first: Client,
    /// In the bucket's region, once that is known.
    settled: OnceCell<Client>,
    bucket: String,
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
        let region = profile
            .region()
            .or(ambient.aws_region.clone())
            .unwrap_or(DEFAULT_REGION.into());
        let config = Builder::new()
            .force_path_style(path_style)
            .region(Region::new(region));
        // A Secret that is named and missing is a mistake, and no request for the Pod's own identity.
        let is_keyless = !secret.entries.contains_key("credentials")
            && (secret.name.is_none() || !secret.entries.is_empty());
        let config = match is_keyless.then(|| ambient.aws()).flatten() {
            Some(identity) => config.credentials_provider(identity),
            None if secret.name.is_none() => return Err(Error::NoIdentity("s3.awsSecret")),
            None => config.credentials_provider(profile.keys(secret)?),
        };
        let store = Self::new(config, bucket, endpoint, secret)?;
        Ok(if profile.region().is_some() {
            store.in_its_region()
        } else {
            store
        })
    }

    pub(super) fn alibaba(
        bucket: &str,
        endpoint: Option<String>,
        secret: &Secret,
    ) -> Result<Self, Error> {
        let keys = Credentials::new(
            secret.required("accessKeyID")?,
            secret.required("accessKeySecret")?,
            None,
            None,
            "Secret",
        );
        let endpoint = endpoint.unwrap_or(OSS_ENDPOINT.into());
        let region = endpoint
            .split(['/', '.'])
            .find_map(|label| label.strip_prefix("oss-"))
            .unwrap_or(DEFAULT_REGION);
        let region = Region::new(region.trim_end_matches("-internal").to_owned());
        Self::new(
            Builder::new().region(region).credentials_provider(keys),
            bucket,
            Some(endpoint),
            secret,
        )
        .map(Self::in_its_region)
    }

    fn new(
        config: Builder,
        bucket: &str,
        endpoint: Option<String>,
        secret: &Secret,
    ) -> Result<Self, Error> {
        let connector = s3_http::connector(secret.private_ca()?.as_deref());
        let timeouts = TimeoutConfig::builder().operation_attempt_timeout(REQUEST_LIMIT);
        let mut config = config
            .behavior_version(BehaviorVersion::latest())
            .http_client(client_of(connector))
            .interceptor(s3_http::LimitAnswers)
            .retry_config(RetryConfig::standard())
            .timeout_config(timeouts.build())
            // Many stores reject the SDK's newer checksums. All take Content-MD5, which Object Lock accepts too.
            .request_checksum_calculation(RequestChecksumCalculation::WhenRequired)
            .response_checksum_validation(ResponseChecksumValidation::WhenRequired);
        config.set_endpoint_url(endpoint);
        Ok(Self {
            first: Client::from_conf(config.build()),
            settled: OnceCell::new(),
            bucket: bucket.to_owned(),
        })
    }

    fn in_its_region(self) -> Self {
        Self {
            settled: OnceCell::from(self.first.clone()),
            ..self
        }
    }

    async fn client(&self) -> Result<&Client, Fault> {
        self.settled
            .get_or_try_init(|| Box::pin(self.find_region()))
            .await
    }

    /// S3 names a bucket's region even in a refusal.
    async fn find_region(&self) -> Result<Client, Fault> {
        let region = match self.first.head_bucket().bucket(&self.bucket).send().await {
            Ok(found) => found.bucket_region,
            Err(error) => match error
                .raw_response()
                .filter(|response| !response.status().is_server_error())
            {
                Some(response) => response.headers().get(REGION_HEADER).map(str::to_owned),
                None => return Err(error.into()),
            },
        };
        Ok(match region.filter(|region| !region.is_empty()) {
            Some(region) => Client::from_conf(
                self.first
                    .config()
                    .to_builder()
                    .region(Region::new(region))
                    .build(),
            ),
            None => self.first.clone(),
        })
    }
}

/// A part takes long enough to hold up the runtime's other work.
async fn content_md5(bytes: Bytes) -> Result<String, Fault> {
    let digest = tokio::task::spawn_blocking(move || Md5::digest(bytes)).await;
    Ok(BASE64_STANDARD.encode(digest.map_err(|error| Fault::unavailable(&error))?))
}

impl<E: ProvideErrorMetadata + std::error::Error + 'static> From<SdkError<E, HttpResponse>>
    for Fault
{
    fn from(error: SdkError<E, HttpResponse>) -> Self {
        let Some(status) = error
            .raw_response()
            .map(|response| response.status().as_u16())
        else {
            let mut causes =
                std::iter::successors(std::error::Error::source(&error), |cause| cause.source());
            if let Some(CredentialsError::CredentialsNotLoaded(_)) =
                causes.find_map(|cause| cause.downcast_ref())
            {
                return Self::Refused("this Pod has no AWS identity: set spec.s3.awsSecret".into());
            }
            return Self::unavailable(&error);
        };
        match (error.code(), error.message()) {
            (Some("NoSuchKey"), _) => Self::NotFound,
            (Some(code), Some(message)) => Self::of_status(status, format!("{code}: {message}")),
            (code, _) => Self::of_status(
                status,
                code.map_or_else(|| format!("HTTP status {status}"), str::to_owned),
            ),
        }
    }
}

#[async_trait]
impl Backend for S3 {
    async fn get(&self, key: &str) -> Result<BoxStream<'static, Result<Bytes, Fault>>, Fault> {
        let body = self
            .client()
            .await?
            .get_object()
            .bucket(&self.bucket)
            .key(key)
            .send()
            .await?
            .body;
        let next = async |mut body: aws_sdk_s3::primitives::ByteStream| {
            Ok(body
                .try_next()
                .await
                .map_err(|error| Fault::unavailable(&error))?
                .map(|chunk| (chunk, body)))
        };
        Ok(unless_silent(
            futures::stream::try_unfold(body, next).boxed(),
        ))
    }

    async fn put(&self, key: &str, bytes: Bytes) -> Result<(), Fault> {
        let request = self
            .client()
            .await?
            .put_object()
            .bucket(&self.bucket)
            .key(key);
        let request = request.content_md5(content_md5(bytes.clone()).await?);
        Ok(request.body(bytes.into()).send().await.map(drop)?)
    }

    /// One at a time, since the call for many demands a checksum that some stores reject.
    async fn delete(&self, key: &str) -> Result<(), Fault> {
        Ok(self
            .client()
            .await?
            .delete_object()
            .bucket(&self.bucket)
            .key(key)
            .send()
            .await
            .map(drop)?)
    }

    async fn list(&self, listing: &Listing, page: Option<String>) -> Result<Page, Fault> {
        let request = self
            .client()
            .await?
            .list_objects_v2()
            .bucket(&self.bucket)
            .prefix(&listing.prefix);
        let request = request
            .set_start_after(listing.after.clone())
            .set_delimiter(listing.delimiter().map(Into::into));
        let found = request.set_continuation_token(page).send().await?;
        let objects = found
            .contents
            .into_iter()
            .flatten()
            .filter_map(|object| object.key);
        let folders = found
            .common_prefixes
            .into_iter()
            .flatten()
            .filter_map(|folder| folder.prefix);
        Ok(Page {
            keys: objects.chain(folders).collect(),
            next: found.next_continuation_token,
        })
    }

    async fn begin(&self, key: &str) -> Result<String, Fault> {
        Ok(self
            .client()
            .await?
            .create_multipart_upload()
            .bucket(&self.bucket)
            .key(key)
            .send()
            .await?
            .upload_id
            .unwrap_or_default())
    }

    async fn send(&self, session: &Session, part: Part) -> Result<String, Fault> {
        let request = self
            .client()
            .await?
            .upload_part()
            .bucket(&self.bucket)
            .key(&session.key)
            .upload_id(&session.id);
        let request = request.content_md5(content_md5(part.bytes.clone()).await?);
        Ok(request
            .part_number(part.index as i32 + 1)
            .body(part.bytes.into())
            .send()
            .await?
            .e_tag
            .unwrap_or_default())
    }

    async fn commit(
        &self,
        session: &Session,
        receipts: Vec<String>,
        _: Option<Part>,
    ) -> Result<(), Fault> {
        let parts = (1..).zip(receipts).map(|(number, tag)| {
            CompletedPart::builder()
                .part_number(number)
                .e_tag(tag)
                .build()
        });
        let parts = CompletedMultipartUpload::builder()
            .set_parts(Some(parts.collect()))
            .build();
        let request = self
            .client()
            .await?
            .complete_multipart_upload()
            .bucket(&self.bucket)
            .key(&session.key);
        Ok(request
            .upload_id(&session.id)
            .multipart_upload(parts)
            .send()
            .await
            .map(drop)?)
    }

    async fn abort(&self, session: &Session) -> Result<(), Fault> {
        let request = self
            .client()
            .await?
            .abort_multipart_upload()
            .bucket(&self.bucket)
            .key(&session.key);
        Ok(request.upload_id(&session.id).send().await.map(drop)?)
    }

    async fn unfinished(&self, prefix: &str) -> Result<Vec<Session>, Fault> {
        let client = self.client().await?;
        let list = async |prefix: &str| {
            client
                .list_multipart_uploads()
                .bucket(&self.bucket)
                .prefix(prefix)
                .send()
                .await
        };
        let mut found = list(prefix).await?.uploads.unwrap_or_default();
        if found.is_empty() {
            // MinIO takes a prefix for a whole key, and knows only one node's uploads when it is given none.
            found = list("").await?.uploads.unwrap_or_default();
        }
        Ok(found
            .into_iter()
            .filter_map(|upload| {
                Some(Session {
                    key: upload.key?,
                    id: upload.upload_id?,
                })
            })
            .collect())
    }
}
