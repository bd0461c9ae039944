//! The backup format and the stores, against real servers and emulators on the loopback address. No Kubernetes.

mod contract;
mod exactness;
mod identity;
mod rules;
mod staging;

use std::net::{IpAddr, Ipv4Addr};

use etcd_operator_api::location::{Location, Locations};
use etcd_operator_store::{Ambient, Entries, Store};
use serde_json::{Value, json};

const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

fn entries(secret: &Value) -> Entries {
    secret
        .as_object()
        .unwrap()
        .iter()
        .map(|(key, value)| (key.clone(), value.as_str().unwrap().into()))
        .collect()
}

/// `block` is what a spec has under the storage type's name.
fn location(storage_type: &str, block: Value) -> Location {
    let locations: Locations =
        serde_json::from_value(json!({storage_type.to_lowercase(): block})).unwrap();
    locations.select(storage_type).unwrap()
}

fn open(location: &Location, secret: &Value) -> Store {
    Store::open(location, &entries(secret), &Ambient::default()).unwrap()
}
