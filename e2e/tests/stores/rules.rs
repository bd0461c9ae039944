//! The rules of real clouds, and stores that misbehave.

use etcd_operator_api::location::Location;
use etcd_operator_e2e::{
    minio::{self, Minio},
    mock::{Mock, response},
    relay::Relay,
    target,
};
use etcd_operator_store::{Packing, Snapshot};
use futures::StreamExt;
use serde_json::{Value, json};

use crate::{
    clauses::keeps_the_contract,
    support::{LOOPBACK, at, listing_error, location, open},
};

fn s3_at(endpoint: String) -> Location {
    let block = json!({
        "path": "backups/etcd",
        "awsSecret": "own",
        "endpoint": endpoint,
        "forcePathStyle": true,
    });
    location("S3", block)
}

fn any_keys() -> Value {
    json!({"credentials": "[default]\naws_access_key_id = a\naws_secret_access_key = b"})
}

/// Creates the bucket `locked`, in which no version of an object can be deleted for a day.
fn create_locked_bucket(minio: &Minio) {
    let put = format!(
        "curl -fsS -X PUT --aws-sigv4 aws:amz:us-east-1:s3 -u {}:{} \
         -H x-amz-content-sha256:UNSIGNED-PAYLOAD",
        minio::KEY_ID,
        minio::KEY
    );
    let bucket = format!("http://{}/locked", minio.address);
    target::run(&format!(
        "{put} -H x-amz-bucket-object-lock-enabled:true {bucket}"
    ));
    let lock = "\
        <ObjectLockConfiguration>\
            <ObjectLockEnabled>Enabled</ObjectLockEnabled>\
            <Rule><DefaultRetention><Mode>COMPLIANCE</Mode><Days>1</Days></DefaultRetention></Rule>\
        </ObjectLockConfiguration>";
    target::run(&format!("{put} -d {lock} {bucket}?object-lock="));
}

#[tokio::test]
async fn a_locked_and_versioned_bucket_gets_a_content_md5_with_every_upload() {
    let minio = Minio::new(LOOPBACK, false).await;
    create_locked_bucket(&minio);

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
    let server = Mock::answering(LOOPBACK, |request, _| {
        let is_signed_for_the_region = request.contains("/eu-north-1/s3/");
        if is_signed_for_the_region {
            response(200, "", "<ListBucketResult/>")
        } else {
            response(301, "x-amz-bucket-region: eu-north-1\r\n", "")
        }
    });
    let location = s3_at(server.url());

    let mut secret = any_keys();
    let without_region = open(&location, &secret);
    without_region.snapshots().await.unwrap();
    without_region.snapshots().await.unwrap();

    secret["config"] = json!("[default]\nregion = eu-north-1");
    open(&location, &secret).snapshots().await.unwrap();
    assert_eq!(server.count("head /"), 1);
}

#[tokio::test]
async fn an_answer_of_many_megabytes_is_not_held() {
    let padding = " ".repeat(9 << 20);
    let server = Mock::answering(LOOPBACK, move |request, _| {
        let body = if request.starts_with("head") {
            String::new()
        } else if request.contains("comp=list") {
            format!("<EnumerationResults><Blobs/>{padding}</EnumerationResults>")
        } else {
            format!("<ListBucketResult>{padding}</ListBucketResult>")
        };
        response(200, "", &body)
    });
    let block = json!({"path": "backups/etcd", "absSecret": "abs", "endpoint": server.url()});
    let secret = json!({"storage-account": "own", "storage-key": "a2V5"});
    let azure = open(&location("ABS", block), &secret);
    let s3 = open(&s3_at(server.url()), &any_keys());
    for store in [s3, azure] {
        let why = listing_error(&store).await;
        assert!(why.contains("unavailable"), "{why}");
    }
}

#[tokio::test]
async fn a_plain_store_that_is_named_without_its_scheme_says_so() {
    let minio = Minio::new(LOOPBACK, false).await;
    let location = s3_at(minio.address.to_string());
    let why = listing_error(&open(&location, &minio.secret())).await;
    assert!(why.contains("start the endpoint with http://"), "{why}");
}

#[tokio::test]
async fn a_request_to_google_storage_is_repeated() {
    let server = Mock::answering(LOOPBACK, |_, earlier| {
        let status = if earlier < 2 { 503 } else { 200 };
        response(status, "", "{}")
    });
    let block = json!({"path": "backups/etcd", "gcpSecret": "gcp", "endpoint": server.url()});
    open(&location("GCS", block), &json!({"access-token": "token"}))
        .put("etcd", "bytes".into())
        .await
        .unwrap();
    assert_eq!(server.count("bytes"), 3);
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
