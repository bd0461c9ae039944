//! The locations of backups.

use etcd_operator_api::location::{LocationError, Locations, STORAGE_TYPES};
use serde_json::json;

use crate::cases::{for_each_seed, garbled, pick, word};

/// A spec with the one block of this storage type.
fn locations(storage_type: &str, path: &str, endpoint: &str) -> Locations {
    let block = json!({
        "path": path,
        "endpoint": endpoint,
        "awsSecret": "keys",
        "absSecret": "keys",
        "gcpSecret": "keys",
        "ossSecret": "keys",
    });
    serde_json::from_value(json!({storage_type.to_lowercase(): block})).unwrap()
}

#[test]
fn a_location_gives_back_its_bucket_key_secret_and_endpoint() {
    for_each_seed(1000, |rng| {
        let storage_type = pick(rng, &STORAGE_TYPES);
        let bucket = word(rng);
        let key = format!("{}/{}:{}", word(rng), word(rng), word(rng));
        let host = format!("{}.example", word(rng));
        let spec = locations(storage_type, &format!("{bucket}/{key}"), &host);

        let location = spec.select(storage_type).unwrap();
        assert_eq!(location.bucket_and_key(), Ok((&*bucket, &*key)));
        assert_eq!(location.secret(), Some("keys"));
        assert_eq!(location.endpoint(), Some(format!("https://{host}")));

        let other_type = pick(rng, &STORAGE_TYPES);
        if other_type != storage_type {
            let missing = LocationError::Missing(other_type.into());
            assert_eq!(spec.select(other_type), Err(missing));
        }
    });
}

#[test]
fn any_path_is_a_bucket_and_a_key_or_is_quoted_in_the_error() {
    for_each_seed(3000, |rng| {
        let storage_type = pick(rng, &STORAGE_TYPES);
        let path = garbled(rng, &["backups/etcd.db", "s3://backups/etcd", "/", ""]);
        match locations(storage_type, &path, "").select(storage_type) {
            Ok(location) => {
                let (bucket, key) = location.bucket_and_key().unwrap();
                assert_eq!(format!("{bucket}/{key}"), path);
                assert!(!bucket.is_empty() && !key.is_empty(), "{path:?}");
                assert!(!bucket.contains([':', '/']), "{path:?}");
            }
            Err(error) => assert_eq!(error, LocationError::BadPath(path)),
        }
    });
}

#[test]
fn any_endpoint_is_blank_or_gains_a_scheme_at_most_once() {
    let endpoint_of = |text: &str| {
        locations("S3", "b/k", text)
            .select("S3")
            .unwrap()
            .endpoint()
    };
    for_each_seed(3000, |rng| {
        let text = garbled(rng, &["http://s3.example:9000", "s3.example", " ", ""]);
        match endpoint_of(&text) {
            Some(url) => assert_eq!(endpoint_of(&url), Some(url)),
            None => assert_eq!(text.trim(), ""),
        }
    });
}
