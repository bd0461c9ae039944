//! What coreos/etcd-operator leaves in a Kubernetes: its lock, and a cluster's Services, claims, Pods and status.

use std::{sync::Arc, time::Duration};

use etcd_operator_api::EtcdCluster;
use kube::ResourceExt;
use serde_json::{Value, json};

use crate::{Cluster, Login, Namespace, openssl::Pair, target};

const TLS_VOLUMES: [(&str, &str, &str); 3] = [
    ("member-peer-tls", "peer", "/etc/etcdtls/member/peer-tls"),
    (
        "member-server-tls",
        "server",
        "/etc/etcdtls/member/server-tls",
    ),
    (
        "etcd-client-tls",
        "operator",
        "/etc/etcdtls/operator/etcd-tls",
    ),
];

/// Renewed for as long as this lives. The Endpoints stay behind, as the original's do.
pub struct Lock {
    _held: Arc<()>,
}

impl Lock {
    pub fn hold(space: &Namespace, operator: &'static str) -> Self {
        let (held, namespace) = (Arc::new(()), space.name.clone());
        let renew = move || {
            let now = format!("{:.0}", jiff::Timestamp::now());
            let record =
                json!({"holderIdentity": "original", "leaseDurationSeconds": 15, "renewTime": now});
            let annotations =
                json!({"control-plane.alpha.kubernetes.io/leader": record.to_string()});
            let lock = json!({"apiVersion": "v1", "kind": "Endpoints", "metadata": {"name": operator, "annotations": annotations}});
            target::try_run(
                "kubectl",
                &["-n", &namespace, "apply", "--server-side", "-f", "-"],
                &lock.to_string(),
            )
        };
        renew().unwrap();
        let is_held = Arc::downgrade(&held);
        std::thread::spawn(move || {
            while is_held.strong_count() > 0 {
                // Fails once the namespace is being deleted.
                drop(renew());
                std::thread::sleep(Duration::from_secs(3));
            }
        });
        Self { _held: held }
    }
}

/// Stores certificates as the original's documentation has them. Returns the spec's `TLS`, and a client's way in.
pub fn certificates(space: &Namespace) -> (Value, Login) {
    let (ca, at) = (Pair::self_signed("ca", ""), format!("{}.svc", space.name));
    let domain = std::env::var("LAB_DOMAIN").unwrap_or("cluster.local".into());
    let store = |secret: &str, stem: &str, extensions: String| {
        let pair = ca.sign(secret, &extensions, 1);
        space.secret(secret, json!({format!("{stem}.crt"): pair.certificate, format!("{stem}.key"): pair.key, format!("{stem}-ca.crt"): ca.certificate}));
        pair
    };
    store(
        "peer",
        "peer",
        format!("subjectAltName=DNS:*.main.{at},DNS:*.main.{at}.{domain}"),
    );
    store(
        "server",
        "server",
        format!(
            "subjectAltName=DNS:*.main.{at},DNS:main-client.{at},DNS:localhost extendedKeyUsage=serverAuth"
        ),
    );
    let client = store(
        "operator",
        "etcd-client",
        "extendedKeyUsage=clientAuth".into(),
    );
    let entries = [
        ("tls.crt", client.certificate),
        ("tls.key", client.key),
        ("ca.crt", ca.certificate),
        ("endpoints", format!("https://main-client.{at}:2379")),
    ];
    let spec = json!({"static": {"member": {"peerSecret": "peer", "serverSecret": "server"}, "operatorSecret": "operator"}});
    (
        spec,
        Login(
            entries
                .into_iter()
                .map(|(key, value)| (key.to_owned(), value))
                .collect(),
        ),
    )
}

/// A running cluster called `main`. The lock must be held, or our operator would found it.
pub async fn cluster(space: &Namespace, spec: Value) -> Cluster<'_> {
    // Its members run as root.
    target::run(&format!(
        "kubectl label --overwrite namespace {} pod-security.kubernetes.io/enforce=baseline",
        space.name
    ));
    let cluster = Cluster::apply(space, "main", spec.clone());
    let uid = space
        .api::<EtcdCluster>()
        .get_metadata("main")
        .await
        .unwrap()
        .uid();
    let owner = json!({"apiVersion": "etcd.database.coreos.com/v1beta2", "kind": "EtcdCluster", "name": "main", "uid": uid, "controller": true});
    let labels = json!({"app": "etcd", "etcd_cluster": "main"});
    let create = |kind: &str, mut metadata: Value, spec: Value| {
        metadata["ownerReferences"] = json!([owner]);
        metadata["labels"] = if metadata["labels"].is_null() {
            labels.clone()
        } else {
            metadata["labels"].take()
        };
        let object = json!({"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec});
        target::try_run(
            "kubectl",
            &["-n", &space.name, "create", "-f", "-"],
            &object.to_string(),
        )
        .unwrap();
    };
    let (client, peer) = (
        json!({"name": "client", "port": 2379}),
        json!({"name": "peer", "port": 2380}),
    );
    let tolerant = json!({"service.alpha.kubernetes.io/tolerate-unready-endpoints": "true"});
    // Kubernetes no longer honours that annotation, so a field stands in for it until the members have met.
    let headless = json!({"clusterIP": "None", "selector": labels, "ports": [client, peer], "publishNotReadyAddresses": true});
    create(
        "Service",
        json!({"name": "main", "annotations": tolerant}),
        headless,
    );
    create(
        "Service",
        json!({"name": "main-client", "annotations": tolerant}),
        json!({"selector": labels, "ports": [client]}),
    );

    let members: Vec<_> = (0..spec["size"].as_u64().unwrap())
        .map(|nth| format!("main-original{nth:02}"))
        .collect();
    for member in &members {
        if let Some(claim) = spec.pointer("/pod/persistentVolumeClaimSpec") {
            create(
                "PersistentVolumeClaim",
                json!({"name": member}),
                claim.clone(),
            );
        }
        let labels = json!({"app": "etcd", "etcd_cluster": "main", "etcd_node": member});
        let metadata = json!({"name": member, "labels": labels, "annotations": {"etcd.version": spec["version"]}});
        create("Pod", metadata, pod(&space.name, member, &members, &spec));
    }
    space.kubectl("wait pod -l etcd_cluster=main --for condition=Ready --timeout 7m");
    space.kubectl(r#"patch service main -p {"spec":{"publishNotReadyAddresses":null}}"#);
    let available = json!({"type": "Available", "status": "True", "reason": "Cluster available", "lastUpdateTime": "2019-01-01T00:00:00Z"});
    let status = json!({"phase": "Running", "conditions": [available], "size": members.len(), "members": {"ready": members}, "currentVersion": spec["version"]});
    let patch = json!({"status": status}).to_string();
    let line = format!(
        "-n {} patch etcd main --type merge --subresource status -p",
        space.name
    );
    target::try_run(
        "kubectl",
        &line.split(' ').chain([&*patch]).collect::<Vec<_>>(),
        "",
    )
    .unwrap();
    cluster
}

fn pod(namespace: &str, member: &str, members: &[String], spec: &Value) -> Value {
    let has_tls = spec.get("TLS").is_some();
    let scheme = if has_tls { "https" } else { "http" };
    let host = |member: &str| format!("{member}.main.{namespace}.svc");
    let peers: Vec<_> = members
        .iter()
        .map(|it| format!("{it}={scheme}://{}:2380", host(it)))
        .collect();
    let mut command = format!(
        "/usr/local/bin/etcd --data-dir=/var/etcd/data --name={member} --initial-advertise-peer-urls={scheme}://{own}:2380 \
         --listen-peer-urls={scheme}://0.0.0.0:2380 --listen-client-urls={scheme}://0.0.0.0:2379 \
         --advertise-client-urls={scheme}://{own}:2379 --initial-cluster={} --initial-cluster-state=new \
         --initial-cluster-token={namespace}",
        peers.join(","),
        own = host(member),
    );
    // The original goes through a shell, which the lab's images lack.
    let mut probe =
        format!("/usr/local/bin/etcdctl endpoint status --endpoints={scheme}://localhost:2379");
    let storage = match spec.pointer("/pod/persistentVolumeClaimSpec") {
        Some(_) => json!({"name": "etcd-data", "persistentVolumeClaim": {"claimName": member}}),
        None => json!({"name": "etcd-data", "emptyDir": {}}),
    };
    let (mut volumes, mut mounts) = (
        vec![storage],
        vec![json!({"name": "etcd-data", "mountPath": "/var/etcd"})],
    );
    if has_tls {
        let [peer, server, client] = TLS_VOLUMES.map(|(.., path)| path);
        for (prefix, stem) in [
            ("peer-", format!("{peer}/peer")),
            ("", format!("{server}/server")),
        ] {
            command += &format!(
                " --{prefix}client-cert-auth=true --{prefix}trusted-ca-file={stem}-ca.crt --{prefix}cert-file={stem}.crt --{prefix}key-file={stem}.key"
            );
        }
        probe += &format!(
            " --cert={client}/etcd-client.crt --key={client}/etcd-client.key --cacert={client}/etcd-client-ca.crt"
        );
        volumes.extend(
            TLS_VOLUMES
                .map(|(name, secret, _)| json!({"name": name, "secret": {"secretName": secret}})),
        );
        mounts.extend(TLS_VOLUMES.map(|(name, _, path)| json!({"name": name, "mountPath": path})));
    }
    let words = |line: &str| line.split(' ').map(str::to_owned).collect::<Vec<_>>();
    let wait = format!(
        "sleep 3; until ping -c1 {} 2>&1 | grep -q PING; do sleep 1; done",
        host(member)
    );
    json!({
        "initContainers": [{"name": "check-dns", "image": "busybox", "command": ["/bin/sh", "-c", wait]}],
        "containers": [{
            "name": "etcd",
            "image": format!("quay.io/coreos/etcd:v{}", spec["version"].as_str().unwrap()),
            "command": words(&command),
            "env": [{"name": "ETCDCTL_API", "value": "3"}],
            "ports": [{"name": "server", "containerPort": 2380}, {"name": "client", "containerPort": 2379}],
            "readinessProbe": {"exec": {"command": words(&probe)}, "initialDelaySeconds": 1, "periodSeconds": 5, "timeoutSeconds": 5},
            "volumeMounts": mounts,
        }],
        "volumes": volumes,
        "restartPolicy": "Never",
        "hostname": member,
        "subdomain": "main",
        "automountServiceAccountToken": false,
        "terminationGracePeriodSeconds": 5,
    })
}
