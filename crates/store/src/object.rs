//! One backup's place in an S3 store.

use std::time::Duration;

use aws_sdk_s3::config::{
    BehaviorVersion, Region, RequestChecksumCalculation, ResponseChecksumValidation, retry::RetryConfig,
    timeout::TimeoutConfig,
};
use etcd_operator_api::location::S3Location;

use crate::{Credentials, Error, Manifest};

/// Long enough for one part over a slow link.
const REQUEST_LIMIT: Duration = Duration::from_secs(300);
const LARGEST_MANIFEST: i64 = 1 << 20;

pub struct Object {
    pub(crate) client: aws_sdk_s3::Client,
    pub(crate) bucket: String,
    pub(crate) key: String,
    pub(crate) path: String,
}

impl Object {
    pub fn at(location: &S3Location, credentials: Credentials) -> Result<Self, Error> {
        let (bucket, key) = location.bucket_and_key()?;
        let timeouts =
            TimeoutConfig::builder().connect_timeout(Duration::from_secs(5)).operation_attempt_timeout(REQUEST_LIMIT);
        let mut config = aws_sdk_s3::Config::builder()
            .behavior_version(BehaviorVersion::latest())
            .credentials_provider(credentials.keys)
            .region(Region::new(credentials.region))
            .force_path_style(location.force_path_style == Some(true))
            .retry_config(RetryConfig::standard())
            .timeout_config(timeouts.build())
            // Many stores reject the SDK's newer checksums. The request's signature covers the body's SHA-256.
            .request_checksum_calculation(RequestChecksumCalculation::WhenRequired)
            .response_checksum_validation(ResponseChecksumValidation::WhenRequired);
        let endpoint = location.endpoint.as_deref().map(str::trim).filter(|url| !url.is_empty());
        config.set_endpoint_url(
            endpoint.map(|url| if url.contains("://") { url.into() } else { format!("https://{url}") }),
        );
        let client = aws_sdk_s3::Client::from_conf(config.build());
        Ok(Self { client, bucket: bucket.to_owned(), key: key.to_owned(), path: location.path.clone() })
    }

    /// `None` also if it may not be read, since S3 says that of a missing object to one who may not list.
    pub async fn manifest(&self) -> Result<Option<Manifest>, Error> {
        let path = beside(&self.path);
        let found = self.client.get_object().bucket(&self.bucket).key(beside(&self.key)).send().await;
        let response = match found.map_err(|error| Error::from_sdk(&path, error)) {
            Err(Error::NotFound(_) | Error::Refused { .. }) => return Ok(None),
            found => found?,
        };
        if response.content_length > Some(LARGEST_MANIFEST) {
            return Err(Error::BadManifest { path, why: "it is too large to be one".into() });
        }
        let json = response.body.collect().await.map_err(|error| Error::unavailable(&path, &error))?;
        Manifest::parse(&json.into_bytes()).map(Some).map_err(|why| Error::BadManifest { path, why })
    }

    pub(crate) async fn put_manifest(&self, manifest: &Manifest) -> Result<(), Error> {
        let json = serde_json::to_vec(manifest).expect("a manifest serialises");
        let put = self.client.put_object().bucket(&self.bucket).key(beside(&self.key)).content_type("application/json");
        put.body(json.into()).send().await.map(drop).map_err(|error| Error::from_sdk(&beside(&self.path), error))
    }

    pub(crate) async fn delete_manifest(&self) -> Result<(), Error> {
        let deleted = self.client.delete_object().bucket(&self.bucket).key(beside(&self.key)).send().await;
        deleted.map(drop).map_err(|error| Error::from_sdk(&beside(&self.path), error))
    }
}

fn beside(key: &str) -> String {
    format!("{key}.manifest.json")
}
