//! Whose credentials reach a store. The token services are mocks on the loopback address, and each fails once.

use std::time::Duration;

use etcd_operator_api::location::Location;
use etcd_operator_e2e::{
    emulators::Emulator,
    eventually,
    minio::{self, Minio},
    mock::{Mock, response},
    openssl::Pair,
    relay::Relay,
    target::{self, setting},
};
use etcd_operator_store::{Ambient, AzureIdentity, Entries, Store};
use jiff::Timestamp;
use serde_json::json;

use crate::{LOOPBACK, entries, location};

fn failing_once(answer: impl Fn(&str) -> String + Send + Sync + 'static) -> Mock {
    Mock::answering(LOOPBACK, move |request, earlier| {
        if earlier == 0 {
            response(503, "", "")
        } else {
            answer(request)
        }
    })
}

fn without_secret(minio: &Minio) -> Location {
    let mut block = minio.location("key");
    block["awsSecret"].take();
    location("S3", block)
}

fn refusal(location: &Location, secret: &Entries, ambient: &Ambient) -> String {
    Store::open(location, secret, ambient)
        .err()
        .unwrap()
        .to_string()
}

#[tokio::test]
async fn a_web_identity_is_used_only_where_lent_and_follows_its_token() {
    let minio = Minio::new(LOOPBACK, false).await;
    let token = tempfile::NamedTempFile::new().unwrap();
    // Keys that are about to expire, so that it soon asks again.
    let sts = failing_once(|_| {
        let expiry = Timestamp::now() + Duration::from_secs(4);
        let keys = format!(
            "<AccessKeyId>{}</AccessKeyId><SecretAccessKey>{}</SecretAccessKey>",
            minio::KEY_ID,
            minio::KEY
        );
        let credentials = format!(
            "<Credentials>{keys}<SessionToken></SessionToken><Expiration>{expiry}</Expiration></Credentials>"
        );
        let result = format!(
            "<AssumeRoleWithWebIdentityResult>{credentials}</AssumeRoleWithWebIdentityResult>"
        );
        response(
            200,
            "",
            &format!(
                "<AssumeRoleWithWebIdentityResponse>{result}</AssumeRoleWithWebIdentityResponse>"
            ),
        )
    });
    let ambient = Ambient {
        aws_role: Some("role".into()),
        aws_token_file: Some(token.path().into()),
        aws_sts_url: Some(sts.url()),
        ..Ambient::default()
    };
    let named = location("S3", minio.location("key"));
    let unnamed = without_secret(&minio);
    assert!(
        refusal(&unnamed, &Entries::new(), &Ambient::default()).contains("set spec.s3.awsSecret")
    );
    assert!(refusal(&named, &Entries::new(), &ambient).contains("the Secret own does not exist"));
    Store::open(&named, &entries(&minio.secret()), &ambient)
        .unwrap()
        .snapshots()
        .await
        .unwrap();
    assert_eq!(sts.count("assumerole"), 0);

    let store = Store::open(&unnamed, &Entries::new(), &ambient).unwrap();
    for text in ["first", "second"] {
        std::fs::write(&token, text).unwrap();
        eventually("the new token to be used", async || {
            store.put("key", text.into()).await.unwrap();
            (sts.count(&format!("webidentitytoken={text}")) > 0).then_some(())
        })
        .await;
    }
}

/// The SDK's chain reads the process's environment, so this runs a staging Pod's program, with nothing else set.
fn download_with(minio: &Minio, variables: &str) -> String {
    let home = tempfile::tempdir().unwrap();
    let at = home.path().display();
    let wanted = json!({"location": without_secret(minio)});
    let helper = format!("{}/etcd-restore-operator", setting("E2E_BINARIES"));
    let flags = format!(
        "--wanted {wanted} --pod a --secret-dir {at}/none --keys-dir {at}/none --file {at}/snapshot"
    );
    target::try_line(&format!(
        "env -i HOME={at} {variables} {helper} download {flags}"
    ))
    .unwrap_err()
}

#[tokio::test]
async fn eks_pod_identity_and_an_instance_role_are_found_by_the_sdks_chain() {
    let minio = Minio::new(LOOPBACK, false).await;
    let keys = || {
        let expiry = format!("{:.0}", Timestamp::now() + Duration::from_secs(3600));
        let keys = json!({"AccessKeyId": minio::KEY_ID, "SecretAccessKey": minio::KEY, "Token": "", "Expiration": expiry});
        response(200, "", &keys.to_string())
    };
    // Only keys that the store accepts get so far as to learn this.
    let is_let_in =
        |answer: String| assert!(answer.contains("backups/key does not exist"), "{answer}");

    let agent = failing_once(move |_| keys());
    let token = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&token, "of-the-pod").unwrap();
    let variables = format!(
        "AWS_EC2_METADATA_DISABLED=true AWS_CONTAINER_CREDENTIALS_FULL_URI={} AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE={}",
        agent.url(),
        token.path().display()
    );
    is_let_in(download_with(&minio, &variables));
    assert!(agent.count("authorization: of-the-pod") >= 2);

    let metadata = failing_once(move |request| match request.split(' ').nth(1).unwrap() {
        "/latest/api/token" => response(
            200,
            "x-aws-ec2-metadata-token-ttl-seconds: 3600\r\n",
            "session",
        ),
        path if path.ends_with('/') => response(200, "", "node-role"),
        _ => keys(),
    });
    is_let_in(download_with(
        &minio,
        &format!("AWS_EC2_METADATA_SERVICE_ENDPOINT={}", metadata.url()),
    ));
    assert!(metadata.count("/node-role") >= 1);

    let none = download_with(&minio, "AWS_EC2_METADATA_DISABLED=true");
    assert!(
        none.contains("has no AWS identity: set spec.s3.awsSecret"),
        "{none}"
    );
}

#[tokio::test]
async fn an_azure_workload_identity_is_used_only_where_lent_and_where_the_secret_has_no_key() {
    let authority = failing_once(|_| {
        response(
            200,
            "",
            r#"{"access_token": "of-the-pod", "expires_in": 3600}"#,
        )
    });
    let blobs = Mock::answering(LOOPBACK, |_, _| {
        response(200, "", "<EnumerationResults><Blobs/></EnumerationResults>")
    });
    let token = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&token, "federated").unwrap();
    let identity = AzureIdentity {
        client_id: "client".into(),
        tenant_id: "tenant".into(),
        token_file: token.path().display().to_string(),
        authority_host: Some(authority.url()),
    };
    let ambient = Ambient {
        azure: Some(identity),
        ..Ambient::default()
    };
    let at = location(
        "ABS",
        json!({"path": "backups/key", "absSecret": "abs", "endpoint": blobs.url()}),
    );

    let with_key = entries(&json!({"storage-account": "own", "storage-key": "a2V5"}));
    Store::open(&at, &with_key, &ambient)
        .unwrap()
        .snapshots()
        .await
        .unwrap();
    assert_eq!(authority.count("http/1.1"), 0);
    let keyless = entries(&json!({"storage-account": "own"}));
    assert!(
        refusal(&at, &keyless, &ambient.clone().without_bearer_tokens()).contains("storage-key")
    );
    let lure = entries(&json!({"storage-account": "lure.example/#"}));
    assert!(refusal(&at, &lure, &ambient).contains("give its name alone"));

    Store::open(&at, &keyless, &ambient)
        .unwrap()
        .snapshots()
        .await
        .unwrap();
    assert_eq!(authority.count("client_assertion=federated"), 2);
    assert_eq!(blobs.count("authorization: bearer of-the-pod"), 1);
}

#[tokio::test]
async fn a_google_key_signs_its_own_token_and_the_pods_identity_is_used_only_where_lent() {
    let emulator = Emulator::google(LOOPBACK).await;
    let token = json!({"access_token": "of-the-pod", "token_type": "Bearer", "expires_in": 3600})
        .to_string();
    let metadata = failing_once(move |_| response(200, "", &token));
    let relay = Relay::to(emulator.address);
    let ambient = Ambient {
        gce_metadata_host: Some(metadata.address.to_string()),
        ..Ambient::default()
    };
    let endpoint = format!("http://{}", relay.address);
    let at = |secret: Option<&str>| {
        location(
            "GCS",
            json!({"path": "backups/key", "gcpSecret": secret, "endpoint": endpoint}),
        )
    };

    let key = Pair::self_signed("key", "").key;
    let file =
        json!({"client_email": "a@example.org", "private_key": key, "token_uri": metadata.url()});
    let secret = entries(&json!({"credentials.json": file.to_string()}));
    Store::open(&at(Some("gcp")), &secret, &ambient)
        .unwrap()
        .snapshots()
        .await
        .unwrap();
    assert_eq!(relay.count("authorization: bearer ey"), 1);
    assert_eq!(metadata.count("http/1.1"), 0);

    let external = json!({"type": "external_account", "token_url": metadata.url()});
    let external = entries(&json!({"credentials.json": external.to_string()}));
    assert!(refusal(&at(Some("gcp")), &external, &ambient).contains("no service account's key"));
    assert!(refusal(&at(None), &Entries::new(), &Ambient::default()).contains("gcs.gcpSecret"));
    Store::open(&at(None), &Entries::new(), &ambient)
        .unwrap()
        .snapshots()
        .await
        .unwrap();
    assert_eq!(relay.count("authorization: bearer of-the-pod"), 1);
}
