//! The floor: three members in a static StatefulSet, with the image, claims and probe that the operator's have.

use etcd_operator_api::{cluster::DEFAULT_REPOSITORY, security, version::DEFAULT_VERSION};
use etcd_operator_e2e::Namespace;
use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub enum Names {
    MemberServices,
    Headless,
    /// Under a domain that the lab's DNS does not cache.
    HeadlessUncached,
}

pub fn manifests(space: &Namespace, names: Names) -> Value {
    let host = |member: &str| match names {
        Names::MemberServices => format!("{member}.{}.svc", space.name),
        Names::Headless => format!("{member}.main.{}.svc", space.name),
        Names::HeadlessUncached => format!("{member}.main.{}.svc.uncached.example", space.name),
    };
    let (members, labels) = (["main-0", "main-1", "main-2"], json!({"floor": "main"}));
    let service = |name: &str, selector: Value, address: &str, for_peers: bool| {
        let ports = json!([{"name": "client", "port": 2379}, {"name": "peer", "port": 2380}]);
        let spec = json!({"selector": selector, "ports": ports, "clusterIP": address, "publishNotReadyAddresses": for_peers});
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec})
    };
    let mut items = vec![
        service("main", labels.clone(), "None", true),
        service("main-client", labels.clone(), "", false),
    ];
    if let Names::MemberServices = names {
        items.extend(members.map(|it| {
            service(
                it,
                json!({"statefulset.kubernetes.io/pod-name": it}),
                "",
                true,
            )
        }));
    }
    let flags = format!(
        "--name=$(NAME) --data-dir=/var/etcd/data --listen-peer-urls=http://0.0.0.0:2380 --listen-client-urls=http://0.0.0.0:2379 \
         --listen-metrics-urls=http://0.0.0.0:2381 --advertise-client-urls=http://{own}:2379 \
         --initial-advertise-peer-urls=http://{own}:2380 --initial-cluster={}",
        members
            .map(|it| format!("{it}=http://{}:2380", host(it)))
            .join(","),
        own = host("$(NAME)"),
    );
    let container = json!({
        "name": "etcd",
        "image": DEFAULT_VERSION.image(DEFAULT_REPOSITORY),
        "args": flags.split(' ').collect::<Vec<_>>(),
        "env": [{"name": "NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
        "readinessProbe": {"httpGet": {"path": "/readyz", "port": 2381}, "periodSeconds": 2, "timeoutSeconds": 3},
        "volumeMounts": [{"name": "data", "mountPath": "/var/etcd"}],
        "securityContext": security::container_context(),
    });
    let pod = json!({"containers": [container], "securityContext": security::pod_context(None), "automountServiceAccountToken": false});
    let claim =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "10Gi"}}});
    let spec = json!({
        "replicas": 3, "serviceName": "main", "podManagementPolicy": "Parallel", "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
    });
    items.push(json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "main"}, "spec": spec}));
    json!({"apiVersion": "v1", "kind": "List", "items": items})
}
