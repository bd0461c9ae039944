//! What a release has stored must open whole in every later one.

use etcd_operator_api::EtcdCluster;
use etcd_operator_planner::model::{Desired, Ledger};
use serde_json::{Value, json};

/// Whether `reread` has all that `stored` has. It may have gained fields.
fn is_within(stored: &Value, reread: &Value) -> bool {
    match (stored, reread) {
        (Value::Object(fields), _) => fields
            .iter()
            .all(|(field, value)| is_within(value, &reread[field])),
        (Value::Array(stored), Value::Array(reread)) => {
            let mut pairs = stored.iter().zip(reread);
            stored.len() == reread.len() && pairs.all(|(stored, reread)| is_within(stored, reread))
        }
        _ => stored == reread,
    }
}

fn settings_digest(spec: Value) -> String {
    let cluster = EtcdCluster::new("a", serde_json::from_value(spec).unwrap());
    Desired::of(&cluster).settings_digest
}

#[test]
fn a_ledger_of_format_1_opens_whole() {
    let text = include_str!("ledger-format-1.json");
    let stored: Value = serde_json::from_str(text).unwrap();
    let ledger: Ledger = serde_json::from_str(text).unwrap();
    assert!(is_within(&stored, &json!(ledger)));
}

#[test]
fn a_ledger_of_format_2_opens_whole_and_names_each_members_volume() {
    let text = include_str!("ledger-format-2.json");
    let stored: Value = serde_json::from_str(text).unwrap();
    let ledger: Ledger = serde_json::from_str(text).unwrap();
    assert!(is_within(&stored, &json!(ledger)));

    let name = &ledger.members[0].name;
    assert_eq!(ledger.pvc_name(name), "earlier");
    assert_eq!(ledger.data_directory(name), name);
    assert_eq!(ledger.data_directory("earlier"), "data");
}

#[test]
fn the_digest_of_a_spec_never_changes_since_that_would_restart_its_members() {
    let plain = json!({"size": 3});
    assert_eq!(settings_digest(plain), "49395e9a23711cbd");

    let with_the_same_settings = json!({
        "size": 5,
        "version": "3.5.30",
        "pod": {"busyboxImage": "x", "resources": {}},
    });
    assert_eq!(settings_digest(with_the_same_settings), "49395e9a23711cbd");

    let with_other_settings = json!({
        "size": 3,
        "pod": {
            "labels": {"a": "b"},
            "resources": {"limits": {"cpu": "1"}},
            "tolerations": [{"operator": "Exists"}],
        },
        "etcd": {"quotaBackendBytes": "8Gi"},
    });
    assert_eq!(settings_digest(with_other_settings), "5e88437420e5ed33");
}
