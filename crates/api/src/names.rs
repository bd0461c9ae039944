//! Names, labels and ports. Those that coreos/etcd-operator also had keep its spelling.

use std::net::IpAddr;

pub const CLIENT_PORT: u16 = 2379;
pub const PEER_PORT: u16 = 2380;
pub const METRICS_PORT: u16 = 2381;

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
/// Set to the current `status.clusterID` to start a quorum recovery.
pub const RECOVER_QUORUM_ANNOTATION: &str = "etcd.database.coreos.com/recover-quorum";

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

pub fn http_url(ip: IpAddr, port: u16) -> String {
    format!("http://{}", std::net::SocketAddr::new(ip, port))
}

#[cfg(test)]
mod tests {
    #[test]
    fn ipv6_addresses_are_bracketed() {
        assert_eq!(super::http_url("fd00::1".parse().unwrap(), 2379), "http://[fd00::1]:2379");
        assert_eq!(super::http_url("10.0.0.1".parse().unwrap(), 2379), "http://10.0.0.1:2379");
    }
}
