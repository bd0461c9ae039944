//! What each operator may do. None may write another's kind.

use serde_json::{Value, json};

const OURS: &str = "etcd.database.coreos.com";
const READ: &str = "get list watch";

fn rule(group: &str, resources: &str, verbs: &str) -> Value {
    let words = |text: &str| text.split(' ').map(str::to_owned).collect::<Vec<_>>();
    json!({"apiGroups": [group], "resources": words(resources), "verbs": words(verbs)})
}

/// By operator: `served` holds in the namespaces that it serves, `own` in its own, and `cluster` outside any.
pub fn rules() -> Value {
    let events = || rule("events.k8s.io", "events", "create patch");
    let lease = |name: &str| {
        let mut held = rule("coordination.k8s.io", "leases", "get update patch");
        held["resourceNames"] = json!([name]);
        // Creation cannot be limited by name. Its own Pod names its image.
        json!([
            held,
            rule("coordination.k8s.io", "leases", "create"),
            rule("", "pods", "get")
        ])
    };
    let original_lock = |name: &str| {
        let mut lock = rule("", "endpoints", "list watch");
        lock["resourceNames"] = json!([name]);
        lock
    };
    json!({
        "etcd-operator": {
            "served": [
                rule(OURS, "etcdclusters etcdmemberrebuilds etcdbackups etcdrestores", READ),
                rule(OURS, "etcdclusters/status etcdmemberrebuilds/status", "patch"),
                // Lets owner references block a foreground deletion.
                rule(OURS, "etcdclusters/finalizers", "update"),
                rule("", "pods persistentvolumeclaims services", "get list watch create patch delete"),
                rule("", "pods/status", "patch"),
                rule("", "pods/eviction", "create"),
                // To change an object's owner takes the right to delete it.
                rule("", "configmaps", "get list watch create update delete"),
                rule("policy", "poddisruptionbudgets", "get list watch create patch delete"),
                rule("networking.k8s.io", "networkpolicies", "get list watch create patch delete"),
                // It lists and watches only those with its own label.
                rule("", "secrets", "get list watch create update delete"),
                rule("cert-manager.io", "certificates", "get list create patch delete"),
                events(),
            ],
            "own": lease("etcd-operator"),
            "cluster": [rule("", "nodes persistentvolumes", "get"), rule("storage.k8s.io", "storageclasses", "list"), original_lock("etcd-operator")],
        },
        "etcd-backup-operator": {
            "served": [
                rule(OURS, "etcdbackups etcdrestores", READ),
                // The object itself only to take off coreos/etcd-operator's finalizer.
                rule(OURS, "etcdbackups etcdbackups/status", "patch"),
                rule(OURS, "etcdclusters", "get"),
                rule("", "secrets", "get"),
                // One for each backup, to say which replica has it.
                rule("coordination.k8s.io", "leases", "get create update"),
                events(),
            ],
            // One for each replica, to say that it lives.
            "own": [rule("coordination.k8s.io", "leases", "get list create update delete")],
            "cluster": [original_lock("etcd-backup-operator")],
        },
        "etcd-restore-operator": {
            "served": [
                rule(OURS, "etcdrestores etcdbackups", READ),
                // To run drills, and to mark a restore so that a copy of it does not run.
                rule(OURS, "etcdrestores", "create patch delete"),
                rule(OURS, "etcdrestores/status", "patch"),
                rule(OURS, "etcdclusters", "get"),
                rule("", "pods", "list watch create delete"),
                rule("", "secrets", "create"),
                events(),
            ],
            "own": lease("etcd-restore-operator"),
            "cluster": [original_lock("etcd-restore-operator")],
        },
    })
}
