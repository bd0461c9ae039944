//! A member's Pod, as the original makes it.

use serde_json::{Value, json};

struct TlsVolume {
    name: &'static str,
    secret: &'static str,
    mount_path: &'static str,
}

const PEER_TLS: TlsVolume = TlsVolume {
    name: "member-peer-tls",
    secret: "peer",
    mount_path: "/etc/etcdtls/member/peer-tls",
};
const SERVER_TLS: TlsVolume = TlsVolume {
    name: "member-server-tls",
    secret: "server",
    mount_path: "/etc/etcdtls/member/server-tls",
};
const CLIENT_TLS: TlsVolume = TlsVolume {
    name: "etcd-client-tls",
    secret: "operator",
    mount_path: "/etc/etcdtls/operator/etcd-tls",
};

/// The Pod's spec, for one of `members`. `cluster` is the EtcdCluster's spec.
pub(super) fn spec(namespace: &str, member: &str, members: &[String], cluster: &Value) -> Value {
    let has_tls = cluster.get("TLS").is_some();
    let has_pvc = cluster.pointer("/pod/persistentVolumeClaimSpec").is_some();

    let data_volume = if has_pvc {
        json!({"name": "etcd-data", "persistentVolumeClaim": {"claimName": member}})
    } else {
        json!({"name": "etcd-data", "emptyDir": {}})
    };
    let mut volumes = vec![data_volume];
    let mut mounts = vec![json!({"name": "etcd-data", "mountPath": "/var/etcd"})];
    if has_tls {
        for volume in [PEER_TLS, SERVER_TLS, CLIENT_TLS] {
            volumes.push(json!({"name": volume.name, "secret": {"secretName": volume.secret}}));
            mounts.push(json!({"name": volume.name, "mountPath": volume.mount_path}));
        }
    }

    let wait_for_dns = format!(
        "sleep 3; until ping -c1 {} 2>&1 | grep -q PING; do sleep 1; done",
        host(namespace, member)
    );
    json!({
        "initContainers": [{
            "name": "check-dns",
            "image": "busybox",
            "command": ["/bin/sh", "-c", wait_for_dns],
        }],
        "containers": [{
            "name": "etcd",
            "image": format!("quay.io/coreos/etcd:v{}", cluster["version"].as_str().unwrap()),
            "command": etcd_command(namespace, member, members, has_tls),
            "env": [{"name": "ETCDCTL_API", "value": "3"}],
            "ports": [
                {"name": "server", "containerPort": 2380},
                {"name": "client", "containerPort": 2379},
            ],
            "readinessProbe": {
                "exec": {"command": probe_command(has_tls)},
                "initialDelaySeconds": 1,
                "periodSeconds": 5,
                "timeoutSeconds": 5,
            },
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

fn host(namespace: &str, member: &str) -> String {
    format!("{member}.main.{namespace}.svc")
}

fn scheme(has_tls: bool) -> &'static str {
    if has_tls { "https" } else { "http" }
}

fn etcd_command(namespace: &str, member: &str, members: &[String], has_tls: bool) -> Vec<String> {
    let scheme = scheme(has_tls);
    let own_host = host(namespace, member);
    let peers: Vec<_> = members
        .iter()
        .map(|peer| format!("{peer}={scheme}://{}:2380", host(namespace, peer)))
        .collect();
    let mut command = vec![
        "/usr/local/bin/etcd".to_owned(),
        "--data-dir=/var/etcd/data".to_owned(),
        format!("--name={member}"),
        format!("--initial-advertise-peer-urls={scheme}://{own_host}:2380"),
        format!("--listen-peer-urls={scheme}://0.0.0.0:2380"),
        format!("--listen-client-urls={scheme}://0.0.0.0:2379"),
        format!("--advertise-client-urls={scheme}://{own_host}:2379"),
        format!("--initial-cluster={}", peers.join(",")),
        "--initial-cluster-state=new".to_owned(),
        format!("--initial-cluster-token={namespace}"),
    ];
    if has_tls {
        command.extend(tls_flags("peer-", &format!("{}/peer", PEER_TLS.mount_path)));
        command.extend(tls_flags("", &format!("{}/server", SERVER_TLS.mount_path)));
    }
    command
}

fn tls_flags(flag_prefix: &str, file_stem: &str) -> [String; 4] {
    [
        format!("--{flag_prefix}client-cert-auth=true"),
        format!("--{flag_prefix}trusted-ca-file={file_stem}-ca.crt"),
        format!("--{flag_prefix}cert-file={file_stem}.crt"),
        format!("--{flag_prefix}key-file={file_stem}.key"),
    ]
}

/// The original goes through a shell, which the lab's images lack.
fn probe_command(has_tls: bool) -> Vec<String> {
    let mut command = vec![
        "/usr/local/bin/etcdctl".to_owned(),
        "endpoint".to_owned(),
        "status".to_owned(),
        format!("--endpoints={}://localhost:2379", scheme(has_tls)),
    ];
    if has_tls {
        let directory = CLIENT_TLS.mount_path;
        command.extend([
            format!("--cert={directory}/etcd-client.crt"),
            format!("--key={directory}/etcd-client.key"),
            format!("--cacert={directory}/etcd-client-ca.crt"),
        ]);
    }
    command
}
