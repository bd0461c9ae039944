//! Reads the ledger from its ConfigMap, and its copies from PVCs and Pods.

use std::sync::Arc;

use etcd_operator_planner::model::{FORMAT, LATEST_FORMAT, Ledger};
use k8s_openapi::{api::core::v1::ConfigMap, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use serde_json::Value;

use crate::render::{
    config_map::LEDGER_KEY,
    metadata::{LEDGER_ANNOTATION, annotation},
};

/// The ledger in a ConfigMap, if it has one that this release can read.
pub fn stored_ledger(config_map: &ConfigMap) -> Option<Arc<Ledger>> {
    parse(stored_json(config_map)?)
}

pub fn stored_json(config_map: &ConfigMap) -> Option<&str> {
    let json = config_map.data.as_ref()?.get(LEDGER_KEY)?;
    Some(json)
}

pub fn copied_json(object: &ObjectMeta) -> Option<&str> {
    annotation(object, LEDGER_ANNOTATION)
}

pub fn parse(json: &str) -> Option<Arc<Ledger>> {
    let ledger: Ledger = serde_json::from_str(json).ok()?;
    if !(FORMAT..=LATEST_FORMAT).contains(&ledger.format) {
        return None;
    }
    Some(Arc::new(ledger))
}

pub fn is_from_later_release(json: &str) -> bool {
    let Ok(ledger) = serde_json::from_str::<Value>(json) else {
        return false;
    };
    ledger["format"].as_u64() > Some(LATEST_FORMAT.into())
}
