//! Turns a stored object into its type, one object at a time, so that a bad one cannot block the others.

use kube::api::DynamicObject;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// The fields that hold a quantity, or a map of them.
pub(crate) const QUANTITY_FIELDS: [&str; 5] = [
    "limits",
    "requests",
    "divisor",
    "quotaBackendBytes",
    "minFreeBytes",
];

#[derive(Debug, thiserror::Error)]
#[error("the spec cannot be read: {0}")]
pub struct Undecodable(#[from] serde_json::Error);

/// An unreadable status counts as none, since the operators can always work it out again.
pub fn decode<K: DeserializeOwned>(object: &DynamicObject) -> Result<K, Undecodable> {
    let mut json = serde_json::to_value(object)?;
    tidy(&mut json);
    K::deserialize(&json).or_else(|_| {
        json["status"] = json!(null);
        Ok(serde_json::from_value(json)?)
    })
}

/// Drops nulls, and quotes the bare numbers that Kubernetes accepts as quantities.
fn tidy(json: &mut Value) {
    match json {
        Value::Array(items) => items.iter_mut().for_each(tidy),
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            for (name, value) in fields {
                if QUANTITY_FIELDS.contains(&name.as_str()) {
                    quote(value);
                }
                tidy(value);
            }
        }
        _ => {}
    }
}

fn quote(value: &mut Value) {
    match value {
        Value::Number(number) => *value = number.to_string().into(),
        Value::Object(amounts) => amounts.values_mut().for_each(quote),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::EtcdCluster;

    fn cluster(spec: Value, status: Value) -> Result<EtcdCluster, Undecodable> {
        let json = json!({"apiVersion": "etcd.database.coreos.com/v1beta2", "kind": "EtcdCluster",
            "metadata": {"name": "a"}, "spec": spec, "status": status});
        decode(&serde_json::from_value(json).unwrap())
    }

    #[test]
    fn takes_nulls_and_bare_quantities() {
        let spec = json!({"size": 3, "paused": null, "pod": {"resources": {"limits": {"cpu": 0.5}}, "labels": null}});
        let limits = cluster(spec, json!(null))
            .unwrap()
            .spec
            .pod
            .unwrap()
            .resources
            .unwrap()
            .limits
            .unwrap();
        assert_eq!(limits["cpu"].0, "0.5");
    }

    #[test]
    fn drops_a_bad_status_and_names_a_bad_spec() {
        assert_eq!(
            cluster(json!({"size": 3}), json!({"size": "many"}))
                .unwrap()
                .status,
            None
        );
        assert!(
            cluster(json!({"size": "three"}), json!(null))
                .unwrap_err()
                .to_string()
                .contains("three")
        );
    }
}
