//! Names, labels and ports. Those that coreos/etcd-operator also had keep its spelling.

use std::{collections::BTreeMap, net::IpAddr};

pub const CLIENT_PORT: u16 = 2379;
pub const PEER_PORT: u16 = 2380;
pub const METRICS_PORT: u16 = 2381;
pub const STAGING_PORT: u16 = 8080;

/// Each names an operator's program, ServiceAccount and Pods.
pub const CLUSTER_OPERATOR: &str = "etcd-operator";
pub const BACKUP_OPERATOR: &str = "etcd-backup-operator";
pub const RESTORE_OPERATOR: &str = "etcd-restore-operator";
pub const OPERATORS: [&str; 3] = [CLUSTER_OPERATOR, BACKUP_OPERATOR, RESTORE_OPERATOR];

/// The keys of a certificate, its private key and its CA: in a `kubernetes.io/tls` Secret, and in the original's.
pub const TLS_KEYS: [&str; 3] = ["tls.crt", "tls.key", "ca.crt"];
pub const CLIENT_TLS_KEYS: [&str; 3] = ["etcd-client.crt", "etcd-client.key", "etcd-client-ca.crt"];

pub const APP_LABEL: &str = "app";
pub const APP: &str = "etcd";
pub const CLUSTER_LABEL: &str = "etcd_cluster";
pub const MEMBER_LABEL: &str = "etcd_node";
pub const VERSION_ANNOTATION: &str = "etcd.version";

/// Every label and annotation that the operators add starts with this.
pub const PREFIX: &str = "etcd.database.coreos.com/";
/// Decides which Service and disruption budget select a member's Pod.
pub const ROLE_LABEL: &str = "etcd.database.coreos.com/role";
/// On staging Pods and their Secrets: the name of the EtcdRestore.
pub const RESTORE_LABEL: &str = "etcd.database.coreos.com/restore";
/// On staging Pods: the name of the EtcdCluster that they restore.
pub const STAGING_FOR_LABEL: &str = "etcd.database.coreos.com/staging-for";
/// Each new value has an EtcdBackup take a snapshot.
pub const RUN_ANNOTATION: &str = "etcd.database.coreos.com/run";
/// On an EtcdBackup: the ID of another lineage, whose objects it deletes from its path.
pub const DELETE_LINEAGE_ANNOTATION: &str = "etcd.database.coreos.com/delete-lineage";
/// On an EtcdRestore: its fingerprint, and the UID of the object that first had it. A copy of the object does not run.
pub const FIRST_SEEN_ANNOTATION: &str = "etcd.database.coreos.com/first-seen";
/// Each new value replaces the CAs of a cluster with `TLS.auto`.
pub const ROTATE_CA_ANNOTATION: &str = "etcd.database.coreos.com/rotate-ca";
/// Set to the current `status.clusterID` to start a quorum recovery.
pub const RECOVER_QUORUM_ANNOTATION: &str = "etcd.database.coreos.com/recover-quorum";
/// Each new value restarts the members, one at a time. It goes into `spec.pod.annotations`.
pub const RESTART_ANNOTATION: &str = "kubectl.kubernetes.io/restartedAt";
/// coreos/etcd-operator serves a cluster from another namespace if, and only if, this is [`CLUSTER_WIDE`].
pub const SCOPE_ANNOTATION: &str = "etcd.database.coreos.com/scope";
pub const CLUSTER_WIDE: &str = "clusterwide";

/// The key, in a staging Secret, that decrypts the staged snapshot.
pub const STAGING_KEY: &str = "identity";

pub const MEMBER_SUFFIX_LENGTH: usize = 10;
/// Leaves room for a dash and a member suffix in a 63-character DNS label.
pub const MAX_CLUSTER_NAME_LENGTH: usize = 63 - 1 - MEMBER_SUFFIX_LENGTH;

pub fn client_service(cluster: &str) -> String {
    format!("{cluster}-client")
}

pub fn learner_service(cluster: &str) -> String {
    format!("{cluster}-learners")
}

/// The ConfigMap that holds the record of a cluster's members and their bootstrap settings.
pub fn ledger(cluster: &str) -> String {
    format!("{cluster}-etcd-members")
}

/// A name of at most 63 characters that ends in `ending`, for an object that belongs to `owner`.
fn derived(owner: &str, ending: &str) -> String {
    let room = 63 - ending.len();
    match owner.len() <= room {
        true => format!("{owner}{ending}"),
        false => format!(
            "{}-{}{ending}",
            owner[..owner.floor_char_boundary(room - 17)].trim_end_matches(['.', '-']),
            crate::digest(&owner)
        ),
    }
}

/// The EtcdRestore that is a backup's drill.
pub fn drill(backup: &str) -> String {
    derived(backup, "-drill")
}

/// The Lease that says which replica works on a backup.
pub fn backup_lease(backup: &str) -> String {
    derived(backup, "-etcd-backup")
}

/// The labels that have the same install serve an object that is made for another.
pub fn inherited_labels(labels: &BTreeMap<String, String>) -> BTreeMap<&String, &String> {
    labels.iter().filter(|(key, _)| is_inherited(key)).collect()
}

/// A GitOps tool would prune an object that had its labels.
pub fn is_inherited(label: &str) -> bool {
    ![
        "app.kubernetes.io/",
        "argoproj.io/",
        "fluxcd.io/",
        "applyset.",
    ]
    .iter()
    .any(|tools| label.contains(tools))
}

pub fn client_secret(cluster: &str) -> String {
    format!("{cluster}-etcd-client")
}

pub fn user_secret(cluster: &str, user: &str) -> String {
    format!("{cluster}-etcd-user-{user}")
}

/// The namespace in the URL of a Service, or of a Pod under a headless one.
pub fn namespace_in(url: &str) -> Option<&str> {
    let labels: Vec<_> = url.split_once("://")?.1.split(['.', ':']).skip(1).collect();
    labels
        .windows(2)
        .find(|pair| pair[1] == "svc")
        .map(|pair| pair[0])
}

pub fn scheme(tls: bool) -> &'static str {
    if tls { "https" } else { "http" }
}

pub fn http_url(ip: IpAddr, port: u16) -> String {
    format!("http://{}", std::net::SocketAddr::new(ip, port))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_url_tells_its_namespace() {
        for url in [
            "http://m.team.svc:2380",
            "https://m.main.team.svc.cluster.local:2380",
            "http://m.svc.team.svc:2380",
        ] {
            assert_eq!(super::namespace_in(url), Some("team"));
        }
        assert_eq!(super::namespace_in("http://10.0.0.1:2380"), None);
    }

    #[test]
    fn ipv6_addresses_are_bracketed() {
        assert_eq!(
            super::http_url("fd00::1".parse().unwrap(), 2379),
            "http://[fd00::1]:2379"
        );
        assert_eq!(
            super::http_url("10.0.0.1".parse().unwrap(), 2379),
            "http://10.0.0.1:2379"
        );
    }
}
