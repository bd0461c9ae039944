//! The rules of real clouds, and stores that misbehave.

use etcd_operator_e2e::{
    minio::{self, Minio},
    mock::{Mock, response},
    relay::Relay,
    target,
};
use etcd_operator_store::{Packing, Snapshot};
use futures::StreamExt;
use serde_json::json;

use crate::{
    LOOPBACK,
    contract::{at, keeps_the_contract},
    location, open,
};

fn s3_at(url: String) -> etcd_operator_api::location::Location {
    location(
        "S3",
        json!({"path": "backups/etcd", "awsSecret": "own", "endpoint": url, "forcePathStyle": true}),
    )
}

fn any_keys() -> serde_json::Value {
    json!({"credentials": "[default]\naws_access_key_id = a\naws_secret_access_key = b"})
}

#[tokio::test]
async fn a_locked_and_versioned_bucket_gets_a_content_md5_with_every_upload() {
    let minio = Minio::new(LOOPBACK, false).await;
    let curl = format!(
        "curl -fsS -X PUT --aws-sigv4 aws:amz:us-east-1:s3 -u {}:{} -H x-amz-content-sha256:UNSIGNED-PAYLOAD",
        minio::KEY_ID,
        minio::KEY
    );
    let bucket = format!("http://{}/locked", minio.address);
    target::run(&format!(
        "{curl} -H x-amz-bucket-object-lock-enabled:true {bucket}"
    ));
    let retention =
        "<Rule><DefaultRetention><Mode>COMPLIANCE</Mode><Days>1</Days></DefaultRetention></Rule>";
    let lock = format!(
        "<ObjectLockConfiguration><ObjectLockEnabled>Enabled</ObjectLockEnabled>{retention}</ObjectLockConfiguration>"
    );
    target::run(&format!("{curl} -d {lock} {bucket}?object-lock="));

    let relay = Relay::to(minio.address);
    let location = s3_at(format!("http://{}", relay.address)).with_path("locked/etcd".into());
    keeps_the_contract(&location, &minio.secret()).await;
    // MinIO lets some uploads through that Amazon would not, so the requests are counted too.
    assert_eq!(
        relay.count("content-md5:"),
        relay.count("x-id=putobject") + relay.count("x-id=uploadpart")
    );
    assert!(relay.count("content-md5:") > 20);
}

#[tokio::test]
async fn a_buckets_region_is_looked_up_unless_the_secret_names_one() {
    let store = Mock::answering(LOOPBACK, |request, _| {
        match request.contains("/eu-north-1/s3/") {
            true => response(200, "", "<ListBucketResult/>"),
            false => response(301, "x-amz-bucket-region: eu-north-1\r\n", ""),
        }
    });
    let mut secret = any_keys();
    let found = open(&s3_at(store.url()), &secret);
    found.snapshots().await.unwrap();
    found.snapshots().await.unwrap();
    secret["config"] = json!("[default]\nregion = eu-north-1");
    open(&s3_at(store.url()), &secret)
        .snapshots()
        .await
        .unwrap();
    assert_eq!(store.count("head /"), 1);
}

#[tokio::test]
async fn an_answer_of_many_megabytes_is_not_held() {
    let padding = " ".repeat(9 << 20);
    let store = Mock::answering(LOOPBACK, move |request, _| match request {
        _ if request.starts_with("head") => response(200, "", ""),
        _ if request.contains("comp=list") => response(
            200,
            "",
            &format!("<EnumerationResults><Blobs/>{padding}</EnumerationResults>"),
        ),
        _ => response(
            200,
            "",
            &format!("<ListBucketResult>{padding}</ListBucketResult>"),
        ),
    });
    let azure = location(
        "ABS",
        json!({"path": "backups/etcd", "absSecret": "abs", "endpoint": store.url()}),
    );
    let azure = open(
        &azure,
        &json!({"storage-account": "own", "storage-key": "a2V5"}),
    );
    for store in [open(&s3_at(store.url()), &any_keys()), azure] {
        let why = store.snapshots().await.unwrap_err().to_string();
        assert!(why.contains("unavailable"), "{why}");
    }
}

#[tokio::test]
async fn a_plain_store_that_is_named_without_its_scheme_says_so() {
    let minio = Minio::new(LOOPBACK, false).await;
    let why = open(&s3_at(minio.address.to_string()), &minio.secret())
        .snapshots()
        .await
        .unwrap_err()
        .to_string();
    assert!(why.contains("start the endpoint with http://"), "{why}");
}

#[tokio::test]
async fn a_request_to_google_storage_is_repeated() {
    let store = Mock::answering(LOOPBACK, |_, earlier| {
        response(if earlier < 2 { 503 } else { 200 }, "", "{}")
    });
    let google = location(
        "GCS",
        json!({"path": "backups/etcd", "gcpSecret": "gcp", "endpoint": store.url()}),
    );
    open(&google, &json!({"access-token": "token"}))
        .put("etcd", "bytes".into())
        .await
        .unwrap();
    assert_eq!(store.count("bytes"), 3);
}

#[tokio::test]
async fn a_neighbour_whose_path_starts_alike_costs_no_pages() {
    let minio = Minio::new(LOOPBACK, false).await;
    let relay = Relay::to(minio.address);
    let store = open(&s3_at(format!("http://{}", relay.address)), &minio.secret());
    let own = Snapshot::key_for("etcd", 7, at(0), &Packing::default());
    let neighbours = (0..1100).map(|nth| format!("etcd_v2.log/a/{nth}"));
    let put = async |key: String| store.put(&key, "".into()).await.unwrap();
    futures::stream::iter(neighbours.chain([own.clone()]))
        .for_each_concurrent(16, put)
        .await;
    assert_eq!(store.snapshots().await.unwrap()[0].key, own);
    assert_eq!(relay.count("list-type=2"), 1);
}
