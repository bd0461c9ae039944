//! The floor, which is what Kubernetes and etcd take with no operator: three members in a static
//! StatefulSet, with the image, PVCs and probe that the operator's have.

use etcd_operator_api::{cluster::DEFAULT_REPOSITORY, security, version::DEFAULT_VERSION};
use etcd_operator_e2e::Namespace;
use serde_json::{Value, json};

const MEMBERS: [&str; 3] = ["main-0", "main-1", "main-2"];

/// The DNS names by which the members find each other.
#[derive(Clone, Copy)]
pub enum Names {
    /// Each has a Service of its own, as the operator's members do.
    MemberServices,
    /// The Pods' names under a headless Service.
    Headless,
    /// The same, under a domain that the lab's DNS does not cache.
    HeadlessUncached,
}

impl Names {
    fn host(self, namespace: &str, member: &str) -> String {
        match self {
            Self::MemberServices => format!("{member}.{namespace}.svc"),
            Self::Headless => format!("{member}.main.{namespace}.svc"),
            Self::HeadlessUncached => format!("{member}.main.{namespace}.svc.uncached.example"),
        }
    }
}

/// A List of the Services and the StatefulSet `main`.
pub fn manifests(space: &Namespace, names: Names) -> Value {
    let mut items = vec![
        service("main", labels(), Purpose::Headless),
        service("main-client", labels(), Purpose::Clients),
    ];
    if let Names::MemberServices = names {
        for member in MEMBERS {
            let selector = json!({"statefulset.kubernetes.io/pod-name": member});
            items.push(service(member, selector, Purpose::OneMember));
        }
    }
    items.push(stateful_set(&space.name, names));
    json!({"apiVersion": "v1", "kind": "List", "items": items})
}

fn labels() -> Value {
    json!({"floor": "main"})
}

/// What a Service is for.
#[derive(Clone, Copy)]
enum Purpose {
    Headless,
    Clients,
    OneMember,
}

fn service(name: &str, selector: Value, purpose: Purpose) -> Value {
    let cluster_ip = match purpose {
        Purpose::Headless => "None",
        Purpose::Clients | Purpose::OneMember => "",
    };
    let is_for_peers = matches!(purpose, Purpose::Headless | Purpose::OneMember);
    json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": name},
        "spec": {
            "selector": selector,
            "ports": [{"name": "client", "port": 2379}, {"name": "peer", "port": 2380}],
            "clusterIP": cluster_ip,
            "publishNotReadyAddresses": is_for_peers,
        },
    })
}

fn stateful_set(namespace: &str, names: Names) -> Value {
    let container = json!({
        "name": "etcd",
        "image": DEFAULT_VERSION.image(DEFAULT_REPOSITORY),
        "args": etcd_flags(namespace, names),
        "env": [{"name": "NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
        "readinessProbe": {
            "httpGet": {"path": "/readyz", "port": 2381},
            "periodSeconds": 2,
            "timeoutSeconds": 3,
        },
        "volumeMounts": [{"name": "data", "mountPath": "/var/etcd"}],
        "securityContext": security::container_context(),
    });
    let pod = json!({
        "containers": [container],
        "securityContext": security::pod_context(None),
        "automountServiceAccountToken": false,
    });
    let pvc = json!({
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "10Gi"}},
    });
    json!({
        "apiVersion": "apps/v1",
        "kind": "StatefulSet",
        "metadata": {"name": "main"},
        "spec": {
            "replicas": 3,
            "serviceName": "main",
            "podManagementPolicy": "Parallel",
            "selector": {"matchLabels": labels()},
            "template": {"metadata": {"labels": labels()}, "spec": pod},
            "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": pvc}],
        },
    })
}

fn etcd_flags(namespace: &str, names: Names) -> Vec<String> {
    let own_host = names.host(namespace, "$(NAME)");
    let peers =
        MEMBERS.map(|member| format!("{member}=http://{}:2380", names.host(namespace, member)));
    vec![
        "--name=$(NAME)".to_owned(),
        "--data-dir=/var/etcd/data".to_owned(),
        "--listen-peer-urls=http://0.0.0.0:2380".to_owned(),
        "--listen-client-urls=http://0.0.0.0:2379".to_owned(),
        "--listen-metrics-urls=http://0.0.0.0:2381".to_owned(),
        format!("--advertise-client-urls=http://{own_host}:2379"),
        format!("--initial-advertise-peer-urls=http://{own_host}:2380"),
        format!("--initial-cluster={}", peers.join(",")),
    ]
}
