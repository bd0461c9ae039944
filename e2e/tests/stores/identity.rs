//! Whose credentials reach a store. The token services are mocks on the loopback address, and each
//! fails once.
//!
//! An identity is "lent" where the operator's own may stand in for a Secret's credentials.

use std::{fs, time::Duration};

use etcd_operator_api::location::Location;
use etcd_operator_e2e::{
    emulators::Emulator,
    eventually,
    minio::{self, Minio},
    mock::{Mock, response},
    openssl::Pair,
    relay::Relay,
    target,
};
use etcd_operator_store::{Ambient, AzureIdentity, Entries, Store};
use jiff::Timestamp;
use serde_json::json;
use tempfile::NamedTempFile;

use crate::{
    staging,
    support::{LOOPBACK, entries, location},
};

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
    block["awsSecret"] = json!(null);
    location("S3", block)
}

/// Why the store cannot even be opened.
fn refusal(location: &Location, secret: &Entries, ambient: &Ambient) -> String {
    let error = Store::open(location, secret, ambient).err().unwrap();
    error.to_string()
}

async fn assert_can_list(location: &Location, secret: &Entries, ambient: &Ambient) {
    let store = Store::open(location, secret, ambient).unwrap();
    store.snapshots().await.unwrap();
}

/// An answer of STS, with keys that are about to expire, so that the store soon asks again.
fn short_lived_keys() -> String {
    let expiry = Timestamp::now() + Duration::from_secs(4);
    let body = format!(
        "<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>\
         <AccessKeyId>{}</AccessKeyId><SecretAccessKey>{}</SecretAccessKey>\
         <SessionToken></SessionToken><Expiration>{expiry}</Expiration>\
         </Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>",
        minio::KEY_ID,
        minio::KEY
    );
    response(200, "", &body)
}

#[tokio::test]
async fn a_web_identity_is_used_only_where_lent_and_follows_its_token() {
    let minio = Minio::new(LOOPBACK, false).await;
    let token_file = NamedTempFile::new().unwrap();
    let sts = failing_once(|_| short_lived_keys());
    let lent = Ambient {
        aws_role: Some("role".into()),
        aws_token_file: Some(token_file.path().into()),
        aws_sts_url: Some(sts.url()),
        ..Ambient::default()
    };
    let names_a_secret = location("S3", minio.location("key"));
    let names_no_secret = without_secret(&minio);

    let why = refusal(&names_no_secret, &Entries::new(), &Ambient::default());
    assert!(why.contains("set spec.s3.awsSecret"));
    let why = refusal(&names_a_secret, &Entries::new(), &lent);
    assert!(why.contains("the Secret own does not exist"));
    assert_can_list(&names_a_secret, &entries(&minio.secret()), &lent).await;
    assert_eq!(sts.count("assumerole"), 0);

    let store = Store::open(&names_no_secret, &Entries::new(), &lent).unwrap();
    for token in ["first", "second"] {
        fs::write(&token_file, token).unwrap();
        eventually("the new token to be used", async || {
            store.put("key", token.into()).await.unwrap();
            let uses = sts.count(&format!("webidentitytoken={token}"));
            if uses > 0 { Some(()) } else { None }
        })
        .await;
    }
}

/// The SDK's chain reads the process's environment, so this runs a staging Pod's program, with
/// nothing else set. There is nothing to download, and it returns the error.
fn download_with(minio: &Minio, variables: &str) -> String {
    let directory = tempfile::tempdir().unwrap();
    let home = directory.path().display();
    let wanted = json!({"location": without_secret(minio)});
    let helper = staging::helper();
    let line = format!(
        "env -i HOME={home} {variables} {helper} download --wanted {wanted} --pod a \
         --secret-dir {home}/none --keys-dir {home}/none --file {home}/snapshot"
    );
    target::try_line(&line).unwrap_err()
}

/// Only keys that the store accepts get so far as to learn that there is no such object.
fn assert_was_let_in(error: &str) {
    assert!(error.contains("backups/key does not exist"), "{error}");
}

/// An answer of the Pod Identity agent, or of the instance metadata service.
fn keys_for_an_hour() -> String {
    let expiry = Timestamp::now() + Duration::from_secs(3600);
    let keys = json!({
        "AccessKeyId": minio::KEY_ID,
        "SecretAccessKey": minio::KEY,
        "Token": "",
        "Expiration": format!("{expiry:.0}"),
    });
    response(200, "", &keys.to_string())
}

/// Answers the SDK's three requests: for a session, for the role's name, and for that role's keys.
fn instance_metadata(request: &str) -> String {
    let path = request.split(' ').nth(1).unwrap();
    if path == "/latest/api/token" {
        let header = "x-aws-ec2-metadata-token-ttl-seconds: 3600\r\n";
        response(200, header, "session")
    } else if path.ends_with('/') {
        response(200, "", "node-role")
    } else {
        keys_for_an_hour()
    }
}

#[tokio::test]
async fn eks_pod_identity_and_an_instance_role_are_found_by_the_sdks_chain() {
    let minio = Minio::new(LOOPBACK, false).await;

    let agent = failing_once(|_| keys_for_an_hour());
    let token_file = NamedTempFile::new().unwrap();
    fs::write(&token_file, "of-the-pod").unwrap();
    let variables = format!(
        "AWS_EC2_METADATA_DISABLED=true AWS_CONTAINER_CREDENTIALS_FULL_URI={} \
         AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE={}",
        agent.url(),
        token_file.path().display()
    );
    assert_was_let_in(&download_with(&minio, &variables));
    assert!(agent.count("authorization: of-the-pod") >= 2);

    let metadata = failing_once(instance_metadata);
    let variables = format!("AWS_EC2_METADATA_SERVICE_ENDPOINT={}", metadata.url());
    assert_was_let_in(&download_with(&minio, &variables));
    assert!(metadata.count("/node-role") >= 1);

    let why = download_with(&minio, "AWS_EC2_METADATA_DISABLED=true");
    assert!(
        why.contains("has no AWS identity: set spec.s3.awsSecret"),
        "{why}"
    );
}

#[tokio::test]
async fn an_azure_workload_identity_is_used_only_where_lent_and_where_the_secret_has_no_key() {
    let access_token = r#"{"access_token": "of-the-pod", "expires_in": 3600}"#;
    let authority = failing_once(|_| response(200, "", access_token));
    let blobs = Mock::answering(LOOPBACK, |_, _| {
        response(200, "", "<EnumerationResults><Blobs/></EnumerationResults>")
    });
    let token_file = NamedTempFile::new().unwrap();
    fs::write(&token_file, "federated").unwrap();
    let identity = AzureIdentity {
        client_id: "client".into(),
        tenant_id: "tenant".into(),
        token_file: token_file.path().display().to_string(),
        authority_host: Some(authority.url()),
    };
    let lent = Ambient {
        azure: Some(identity),
        ..Ambient::default()
    };
    let block = json!({"path": "backups/key", "absSecret": "abs", "endpoint": blobs.url()});
    let location = location("ABS", block);

    let with_key = entries(&json!({"storage-account": "own", "storage-key": "a2V5"}));
    assert_can_list(&location, &with_key, &lent).await;
    assert_eq!(authority.count("http/1.1"), 0);

    let keyless = entries(&json!({"storage-account": "own"}));
    let not_lent = lent.clone().without_bearer_tokens();
    assert!(refusal(&location, &keyless, &not_lent).contains("storage-key"));
    let lure = entries(&json!({"storage-account": "lure.example/#"}));
    assert!(refusal(&location, &lure, &lent).contains("give its name alone"));

    assert_can_list(&location, &keyless, &lent).await;
    assert_eq!(authority.count("client_assertion=federated"), 2);
    assert_eq!(blobs.count("authorization: bearer of-the-pod"), 1);
}

#[tokio::test]
async fn a_google_key_signs_its_own_token_and_the_pods_identity_is_used_only_where_lent() {
    let emulator = Emulator::google(LOOPBACK).await;
    let token = json!({"access_token": "of-the-pod", "token_type": "Bearer", "expires_in": 3600});
    let metadata = failing_once(move |_| response(200, "", &token.to_string()));
    let relay = Relay::to(emulator.address);
    let lent = Ambient {
        gce_metadata_host: Some(metadata.address.to_string()),
        ..Ambient::default()
    };
    let endpoint = format!("http://{}", relay.address);
    let with_secret = |secret: Option<&str>| {
        let block = json!({"path": "backups/key", "gcpSecret": secret, "endpoint": endpoint});
        location("GCS", block)
    };
    let names_a_secret = with_secret(Some("gcp"));
    let names_no_secret = with_secret(None);

    let service_account = json!({
        "client_email": "a@example.org",
        "private_key": Pair::self_signed("key", "").key,
        "token_uri": metadata.url(),
    });
    let secret = entries(&json!({"credentials.json": service_account.to_string()}));
    assert_can_list(&names_a_secret, &secret, &lent).await;
    // Every JWT starts with these two letters.
    assert_eq!(relay.count("authorization: bearer ey"), 1);
    assert_eq!(metadata.count("http/1.1"), 0);

    let external_account = json!({"type": "external_account", "token_url": metadata.url()});
    let secret = entries(&json!({"credentials.json": external_account.to_string()}));
    let why = refusal(&names_a_secret, &secret, &lent);
    assert!(why.contains("no service account's key"));

    let why = refusal(&names_no_secret, &Entries::new(), &Ambient::default());
    assert!(why.contains("gcs.gcpSecret"));
    assert_can_list(&names_no_secret, &Entries::new(), &lent).await;
    assert_eq!(relay.count("authorization: bearer of-the-pod"), 1);
}
