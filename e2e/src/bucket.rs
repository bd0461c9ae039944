//! The object store under test, reached without the product's code.
//!
//! All tests share one bucket, in which each namespace has a folder. A `file` is named from there.

use aws_sdk_s3::{
    config::{BehaviorVersion, Credentials, Region},
    operation::get_object::GetObjectError,
};
use serde_json::{Value, json};

use crate::{Namespace, target::setting};

/// The entries of an AWS Secret.
pub fn credentials() -> Value {
    let id = setting("E2E_S3_KEY_ID");
    let key = setting("E2E_S3_KEY");
    let file = format!("[default]\naws_access_key_id = {id}\naws_secret_access_key = {key}\n");
    json!({"credentials": file})
}

/// The bucket that `E2E_S3_BUCKET` names.
pub fn name() -> String {
    setting("E2E_S3_BUCKET")
}

/// The object key of a file in the namespace's folder.
pub fn key(space: &Namespace, file: &str) -> String {
    format!("{}/{file}", space.name)
}

/// A `spec.s3` that uses the Secret `aws`.
pub fn location(space: &Namespace, file: &str) -> Value {
    json!({
        "path": format!("{}/{}", name(), key(space, file)),
        "awsSecret": "aws",
        "endpoint": setting("E2E_S3_ENDPOINT"),
        "forcePathStyle": true,
    })
}

/// A stock S3 client, for the requests that have no function here.
pub fn client() -> aws_sdk_s3::Client {
    let key_id = setting("E2E_S3_KEY_ID");
    let secret_key = setting("E2E_S3_KEY");
    let config = aws_sdk_s3::Config::builder()
        .behavior_version(BehaviorVersion::latest())
        .credentials_provider(Credentials::new(key_id, secret_key, None, None, "test"))
        .region(Region::new("us-east-1"))
        .endpoint_url(setting("E2E_S3_ENDPOINT"))
        .force_path_style(true);
    aws_sdk_s3::Client::from_conf(config.build())
}

/// An object's bytes, or `None` if there is no such key.
pub async fn read(space: &Namespace, file: &str) -> Option<Vec<u8>> {
    let request = client().get_object().bucket(name()).key(key(space, file));
    match request.send().await {
        Ok(object) => Some(object.body.collect().await.unwrap().to_vec()),
        Err(error) => match error.as_service_error() {
            Some(GetObjectError::NoSuchKey(_)) => None,
            _ => panic!("{file}: {error:?}"),
        },
    }
}

/// The names, within the namespace's folder, that start with this.
pub async fn list(space: &Namespace, start: &str) -> Vec<String> {
    let request = client()
        .list_objects_v2()
        .bucket(name())
        .prefix(key(space, start));
    let pages = request.into_paginator().send().try_collect().await.unwrap();
    let folder = key(space, "");
    pages
        .into_iter()
        .flat_map(|page| page.contents.unwrap_or_default())
        .map(|object| object.key.unwrap()[folder.len()..].to_owned())
        .collect()
}

/// Creates or overwrites an object.
pub async fn write(space: &Namespace, file: &str, bytes: &[u8]) {
    client()
        .put_object()
        .bucket(name())
        .key(key(space, file))
        .body(bytes.to_vec().into())
        .send()
        .await
        .unwrap();
}

/// How many multipart uploads, to names that start with `file`, are neither complete nor aborted.
pub async fn unfinished_uploads(space: &Namespace, file: &str) -> usize {
    let request = client()
        .list_multipart_uploads()
        .bucket(name())
        .prefix(key(space, file));
    let listing = request.send().await.unwrap();
    listing.uploads().len()
}
