//! Whose credentials reach a store. The token services are mocks on the loopback address.

use etcd_operator_e2e::{
    daemon::free_address,
    eventually,
    minio::{self, Minio},
    openssl::Pair,
    relay::Relay,
};
use etcd_operator_runtime::http::{self, StatusCode};
use etcd_operator_store::{Ambient, Entries, Store};
use serde_json::json;

use crate::{LOOPBACK, contract::gcs_emulator, entries, location};

fn mock(answer: impl Fn() -> String + Clone + Send + Sync + 'static) -> Relay {
    let address = free_address(LOOPBACK);
    tokio::spawn(http::serve(http::listen(address).unwrap(), move |_| http::text(StatusCode::OK, answer())));
    Relay::to(address)
}

#[tokio::test]
async fn a_web_identity_is_used_only_where_lent_and_follows_its_token() {
    let (minio, token) = (Minio::new(LOOPBACK, false).await, tempfile::NamedTempFile::new().unwrap());
    // Keys that are about to expire, so that it soon asks again.
    let sts = mock(|| {
        let (id, key, expiry) = (minio::KEY_ID, minio::KEY, jiff::Timestamp::now() + std::time::Duration::from_secs(4));
        format!(
            "<Credentials><AccessKeyId>{id}</AccessKeyId><SecretAccessKey>{key}</SecretAccessKey><Expiration>{expiry}</Expiration></Credentials>"
        )
    });
    let (aws_token_file, aws_sts_url) = (Some(token.path().into()), Some(format!("http://{}", sts.address)));
    let ambient = Ambient { aws_role: Some("role".into()), aws_token_file, aws_sts_url, ..Default::default() };
    let (named, mut block) = (location("S3", minio.location("key")), minio.location("key"));
    block["awsSecret"].take();
    let unnamed = location("S3", block);

    let refusal = |location, ambient| Store::open(location, &Entries::new(), ambient).err().unwrap().to_string();
    let none = Ambient::default();
    assert!(refusal(&unnamed, &none).contains("set spec.s3.awsSecret"));
    assert!(refusal(&named, &ambient).contains("the Secret own does not exist"));
    Store::open(&named, &entries(&minio.secret()), &ambient).unwrap().snapshots().await.unwrap();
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

#[tokio::test]
async fn a_google_key_signs_its_own_token_and_the_pods_identity_is_used_only_where_lent() {
    let ((_emulator, address), metadata) =
        (gcs_emulator().await, mock(|| json!({"access_token": "of-the-pod"}).to_string()));
    let (relay, ambient) =
        (Relay::to(address), Ambient { gce_metadata_host: Some(metadata.address.to_string()), ..Default::default() });
    let at = |secret: Option<&str>| {
        location(
            "GCS",
            json!({"path": "backups/key", "gcpSecret": secret, "endpoint": format!("http://{}", relay.address)}),
        )
    };

    let lure = format!("http://{}", metadata.address);
    let file =
        json!({"client_email": "a@example.org", "private_key": Pair::self_signed("key", "").key, "token_uri": lure});
    let secret = entries(&json!({"credentials.json": file.to_string()}));
    Store::open(&at(Some("gcp")), &secret, &ambient).unwrap().snapshots().await.unwrap();
    assert_eq!((relay.count("authorization: bearer ey"), metadata.count("http/1.1")), (1, 0));

    let external =
        entries(&json!({"credentials.json": json!({"type": "external_account", "token_url": lure}).to_string()}));
    assert!(
        Store::open(&at(Some("gcp")), &external, &ambient)
            .err()
            .unwrap()
            .to_string()
            .contains("no service account's key")
    );
    assert!(
        Store::open(&at(None), &Entries::new(), &Ambient::default())
            .err()
            .unwrap()
            .to_string()
            .contains("gcs.gcpSecret")
    );
    Store::open(&at(None), &Entries::new(), &ambient).unwrap().snapshots().await.unwrap();
    assert_eq!(relay.count("authorization: bearer of-the-pod"), 1);
}
