//! Opening a store as a spec and a Secret would, and putting snapshots into it.

use std::net::{IpAddr, Ipv4Addr};

use bytes::Bytes;
use etcd_operator_api::location::{Location, Locations};
use etcd_operator_store::{Ambient, Entries, Error, Manifest, Packing, Position, Store, Upload};
use futures::TryStreamExt;
use jiff::Timestamp;
use serde_json::{Value, json};

/// Where every server of these tests listens.
pub const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

/// A Secret's `stringData`, in the form that the store takes.
pub fn entries(secret: &Value) -> Entries {
    secret
        .as_object()
        .unwrap()
        .iter()
        .map(|(key, value)| (key.clone(), value.as_str().unwrap().into()))
        .collect()
}

/// `block` is what a spec has under the storage type's name.
pub fn location(storage_type: &str, block: Value) -> Location {
    let spec = json!({storage_type.to_lowercase(): block});
    let locations: Locations = serde_json::from_value(spec).unwrap();
    locations.select(storage_type).unwrap()
}

/// With the Secret's credentials, and no identity of the process's own.
pub fn open(location: &Location, secret: &Value) -> Store {
    Store::open(location, &entries(secret), &Ambient::default()).unwrap()
}

/// The error of listing the snapshots, which must fail.
pub async fn listing_error(store: &Store) -> String {
    store.snapshots().await.unwrap_err().to_string()
}

/// The keys that start with this, in order.
pub async fn list(store: &Store, prefix: String) -> Vec<String> {
    store.list(prefix, None).try_collect().await.unwrap()
}

/// So many seconds after a fixed time in 2023.
pub fn at(second: i64) -> Timestamp {
    Timestamp::from_second(1_700_000_000 + second).unwrap()
}

/// A manifest of format 1, whose size and checksum [`upload`] fills in.
pub fn manifest(at_most: Position, log: Option<&str>) -> Manifest {
    let fields = json!({
        "format": 1,
        "size": 0,
        "sha256": "",
        "revision": at_most.revision,
        "etcdVersion": "",
        "clusterID": "1",
        "sourceMember": "",
        "takenAt": at_most.time,
        "backupUID": "",
        "atMost": at_most,
        "log": log,
    });
    serde_json::from_value(fields).unwrap()
}

/// Stores a snapshot with its manifest, or aborts the upload if sending fails.
pub async fn upload(
    store: &Store,
    key: &str,
    bytes: &[u8],
    packing: &Packing,
    manifest: Manifest,
) -> Result<(), Error> {
    let mut upload = Upload::begin(store, key).await?;
    let chunks = bytes
        .chunks(32 << 10)
        .map(|chunk| Ok::<_, Error>(Bytes::copy_from_slice(chunk)));
    match upload.send(futures::stream::iter(chunks), packing).await {
        Ok(stored) => {
            let manifest = Manifest {
                size: stored.size,
                sha256: stored.sha256,
                ..manifest
            };
            upload.complete(&manifest).await
        }
        Err(error) => {
            upload.abort().await;
            Err(error)
        }
    }
}

/// From `SEED`, or else at random. A failed test prints it.
pub fn seed() -> u64 {
    let seed = match std::env::var("SEED") {
        Ok(seed) => seed.parse().unwrap(),
        Err(_) => fastrand::u64(..),
    };
    println!("SEED={seed}");
    seed
}
