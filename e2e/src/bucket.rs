//! The object store under test, reached without the product's code.

use aws_sdk_s3::config::{BehaviorVersion, Credentials, Region};
use serde_json::{Value, json};

use crate::{Namespace, target::setting};

/// The entries of an AWS Secret.
pub fn credentials() -> Value {
    let (id, key) = (setting("E2E_S3_KEY_ID"), setting("E2E_S3_KEY"));
    json!({"credentials": format!("[default]\naws_access_key_id = {id}\naws_secret_access_key = {key}\n")})
}

pub fn name() -> String {
    setting("E2E_S3_BUCKET")
}

pub fn key(space: &Namespace, file: &str) -> String {
    format!("{}/{file}", space.name)
}

/// A `spec.s3` that uses the Secret `aws`.
pub fn location(space: &Namespace, file: &str) -> Value {
    let path = format!("{}/{}", name(), key(space, file));
    json!({"path": path, "awsSecret": "aws", "endpoint": setting("E2E_S3_ENDPOINT"), "forcePathStyle": true})
}

pub fn client() -> aws_sdk_s3::Client {
    let config = aws_sdk_s3::Config::builder()
        .behavior_version(BehaviorVersion::latest())
        .credentials_provider(Credentials::new(
            setting("E2E_S3_KEY_ID"),
            setting("E2E_S3_KEY"),
            None,
            None,
            "test",
        ))
        .region(Region::new("us-east-1"))
        .endpoint_url(setting("E2E_S3_ENDPOINT"))
        .force_path_style(true);
    aws_sdk_s3::Client::from_conf(config.build())
}

pub async fn read(space: &Namespace, file: &str) -> Option<Vec<u8>> {
    match client()
        .get_object()
        .bucket(name())
        .key(key(space, file))
        .send()
        .await
    {
        Ok(found) => Some(found.body.collect().await.unwrap().to_vec()),
        Err(error)
            if error
                .as_service_error()
                .is_some_and(|it| it.is_no_such_key()) =>
        {
            None
        }
        Err(error) => panic!("{file}: {error:?}"),
    }
}

/// The names, within the namespace's folder, that start with this.
pub async fn list(space: &Namespace, start: &str) -> Vec<String> {
    let pages = client()
        .list_objects_v2()
        .bucket(name())
        .prefix(key(space, start))
        .into_paginator()
        .send();
    let objects = pages
        .try_collect()
        .await
        .unwrap()
        .into_iter()
        .flat_map(|page| page.contents.unwrap_or_default());
    objects
        .map(|object| object.key.unwrap()[key(space, "").len()..].to_owned())
        .collect()
}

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

pub async fn unfinished_uploads(space: &Namespace, file: &str) -> usize {
    client()
        .list_multipart_uploads()
        .bucket(name())
        .prefix(key(space, file))
        .send()
        .await
        .unwrap()
        .uploads()
        .len()
}
