//! Every kind of store keeps the contract in [`crate::clauses`], and says why when it refuses.

use etcd_operator_e2e::{
    emulators::Emulator,
    minio::{self, Minio},
    relay::Relay,
};
use etcd_operator_store::{Packing, Retention, Snapshot, Upload};
use futures::StreamExt;
use serde_json::json;

use crate::{
    clauses::keeps_the_contract,
    support::{LOOPBACK, at, listing_error, location, open},
};

#[tokio::test]
async fn s3_with_none_of_the_newer_checksums_and_over_several_pages() {
    let minio = Minio::new(LOOPBACK, false).await;
    let relay = Relay::to(minio.address);
    let mut block = minio.location("many");
    block["endpoint"] = json!(format!("http://{}", relay.address));
    let location = location("S3", block);
    keeps_the_contract(&location, &minio.secret()).await;

    // More than the thousand keys of one page of a listing.
    let store = open(&location, &minio.secret());
    let plain = Packing::default();
    let keys: Vec<_> = (0..1100)
        .map(|nth| Snapshot::key_for("many", nth, at(nth), &plain))
        .collect();
    futures::stream::iter(&keys)
        .for_each_concurrent(16, async |key| store.put(key, "old".into()).await.unwrap())
        .await;

    // An upload that was left unfinished is aborted along with the next one.
    let abandoned = Snapshot::key_for("many", 5000, at(5000), &plain);
    drop(Upload::begin(&store, &abandoned).await.unwrap());
    let aborts = relay.count("x-id=abortmultipartupload");
    Upload::begin(&store, &keys[0]).await.unwrap().abort().await;
    assert_eq!(relay.count("x-id=abortmultipartupload"), aborts + 2);

    let newest = &keys[1099];
    assert_eq!(&store.select(None).await.unwrap().key, newest);
    let keep_two = Retention {
        most: Some(2),
        ..Default::default()
    };
    store.prune(&keep_two, newest, at(2000)).await.unwrap();
    let kept = store.snapshots().await.unwrap();
    let kept_keys: Vec<_> = kept.into_iter().map(|snapshot| snapshot.key).collect();
    assert_eq!(kept_keys, keys[1098..]);

    assert!(relay.count("x-amz-content-sha256") > 1000);
    let signs_of_newer_checksums = [
        "x-amz-checksum-crc",
        "x-amz-trailer",
        "aws-chunked",
        "streaming-",
    ];
    let counts = signs_of_newer_checksums.map(|text| relay.count(text));
    assert_eq!(counts, [0; 4]);
}

#[tokio::test]
async fn s3_under_a_private_ca_with_no_scheme() {
    let minio = Minio::new(LOOPBACK, true).await;
    let location = location("S3", minio.location("key"));
    keeps_the_contract(&location, &minio.secret()).await;

    let without_ca = json!({"credentials": minio.secret()["credentials"]});
    let why = listing_error(&open(&location, &without_ca)).await;
    assert!(why.contains("UnknownIssuer"), "{why}");
}

#[tokio::test]
async fn oss_through_its_s3_protocol() {
    let minio = Minio::new(LOOPBACK, false).await;
    let endpoint = format!("http://{}", minio.address);
    let block = json!({"path": "backups/key", "ossSecret": "oss", "endpoint": endpoint});
    let location = location("OSS", block);
    let secret = json!({
        "accessKeyID": minio::KEY_ID,
        "accessKeySecret": format!("{}\n", minio::KEY),
    });
    keeps_the_contract(&location, &secret).await;

    let wrong_keys = json!({"accessKeyID": "a", "accessKeySecret": "b"});
    let why = listing_error(&open(&location, &wrong_keys)).await;
    assert!(why.contains("InvalidAccessKeyId"));
}

#[tokio::test]
async fn azure_blob_storage() {
    let azurite = Emulator::azure(LOOPBACK).await;
    let location = location("ABS", azurite.location("key"));
    keeps_the_contract(&location, &azurite.secret()).await;

    let wrong_key = json!({"storage-account": "own", "storage-key": "d3Jvbmc="});
    let why = listing_error(&open(&location, &wrong_key)).await;
    assert!(
        why.contains("refused") && why.contains("Authorization"),
        "{why}"
    );
}

#[tokio::test]
async fn google_cloud_storage() {
    let emulator = Emulator::google(LOOPBACK).await;
    let location = location("GCS", emulator.location("key"));
    keeps_the_contract(&location, &emulator.secret()).await;
}
