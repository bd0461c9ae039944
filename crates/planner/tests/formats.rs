//! What a release has stored must open whole in every later one.

use etcd_operator_api::EtcdCluster;
use etcd_operator_planner::model::{Desired, Ledger};
use serde_json::{Value, json};

fn is_within(stored: &Value, reread: &Value) -> bool {
    match (stored, reread) {
        (Value::Object(old), _) => old
            .iter()
            .all(|(field, value)| is_within(value, &reread[field])),
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(a, b)| is_within(a, b))
        }
        _ => stored == reread,
    }
}

#[test]
fn a_ledger_of_format_1_opens_whole() {
    let stored = include_str!("ledger-format-1.json");
    let ledger: Ledger = serde_json::from_str(stored).unwrap();
    assert!(is_within(
        &serde_json::from_str(stored).unwrap(),
        &json!(ledger)
    ));
}

#[test]
fn the_digest_of_a_spec_never_changes_since_that_would_restart_its_members() {
    let digest = |spec| {
        Desired::of(&EtcdCluster::new(
            "a",
            serde_json::from_value(spec).unwrap(),
        ))
        .settings_digest
    };
    assert_eq!(digest(json!({"size": 3})), "49395e9a23711cbd");
    assert_eq!(
        digest(
            json!({"size": 5, "version": "3.5.30", "pod": {"busyboxImage": "x", "resources": {}}})
        ),
        "49395e9a23711cbd"
    );
    let pod = json!({"labels": {"a": "b"}, "resources": {"limits": {"cpu": "1"}}, "tolerations": [{"operator": "Exists"}]});
    assert_eq!(
        digest(json!({"size": 3, "pod": pod, "etcd": {"quotaBackendBytes": "8Gi"}})),
        "5e88437420e5ed33"
    );
}
