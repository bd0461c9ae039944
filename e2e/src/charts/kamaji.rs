//! Is shaped as Kamaji's chart is: flags, one CA for both ports whose key lies beside the
//! certificates, and a root that has a certificate and no password.

use serde_json::{Value, json};

use super::{OLD_SERVICE, Old, domain, initial_cluster, install};
use crate::{Namespace, openssl::Pair};

const REPLICAS: usize = 3;
const BOTH_USES: &str = "extendedKeyUsage=serverAuth,clientAuth";

/// Returns once it serves. Root's certificate is in the Secret `root-client-certs`.
pub async fn kamaji<'a>(space: &'a Namespace, version: &str) -> Old<'a> {
    let ca = Pair::self_signed("etcd-ca", "");
    let service = format!("{OLD_SERVICE}.{}.svc", space.name);
    let pods = (0..REPLICAS).map(|nth| format!("DNS:old-{nth}.{}", domain(space)));
    let pods = pods.collect::<Vec<_>>().join(",");
    let peer = ca.sign("etcd", &format!("subjectAltName={pods} {BOTH_USES}"), 30);
    let server = ca.sign(
        "etcd",
        &format!("subjectAltName={pods},DNS:{service} {BOTH_USES}"),
        30,
    );
    let root = ca.sign("root", BOTH_USES, 30);
    let certificates = json!({
        "ca.crt": ca.certificate,
        "ca.key": ca.key,
        "peer.pem": peer.certificate,
        "peer-key.pem": peer.key,
        "server.pem": server.certificate,
        "server-key.pem": server.key,
    });
    space.secret("old-certs", certificates);
    let of_root = json!({
        "ca.crt": ca.certificate,
        "tls.crt": root.certificate,
        "tls.key": root.key,
        "endpoints": format!("https://{service}:2379"),
    });
    space.secret("root-client-certs", of_root);
    install(space, REPLICAS, pod(space, version));

    let login = space.login("root-client-certs").await;
    let old = Old::once_ready(space, REPLICAS, login).await;
    old.enable_authentication().await;
    old
}

fn pod(space: &Namespace, version: &str) -> Value {
    let host = format!("$(POD).{}", domain(space));
    let command = format!(
        "etcd --data-dir=/var/run/etcd --name=$(POD) --initial-cluster-state=new \
         --initial-cluster={} --initial-advertise-peer-urls=https://{host}:2380 \
         --advertise-client-urls=https://{host}:2379 --listen-client-urls=https://0.0.0.0:2379 \
         --listen-metrics-urls=http://0.0.0.0:2381 --listen-peer-urls=https://0.0.0.0:2380 \
         --client-cert-auth=true --peer-client-cert-auth=true --trusted-ca-file=/pki/ca.crt \
         --cert-file=/pki/server.pem --key-file=/pki/server-key.pem \
         --peer-trusted-ca-file=/pki/ca.crt --peer-cert-file=/pki/peer.pem \
         --peer-key-file=/pki/peer-key.pem --auto-compaction-mode=periodic \
         --auto-compaction-retention=5m --snapshot-count=10000 --quota-backend-bytes=8589934592",
        initial_cluster(space, "https", REPLICAS)
    );
    json!({
        "containers": [{
            "image": format!("quay.io/coreos/etcd:v{version}"),
            "command": command.split_whitespace().collect::<Vec<_>>(),
            "env": [],
            "volumeMounts": [
                {"name": "data", "mountPath": "/var/run/etcd"},
                {"name": "certs", "mountPath": "/pki"},
            ],
        }],
        "volumes": [{"name": "certs", "secret": {"secretName": "old-certs"}}],
    })
}
