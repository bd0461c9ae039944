//! The names of etcd's flags, and of the variables that stand for them.

/// The flag that limits the size of the database.
pub const QUOTA_FLAG: &str = "quota-backend-bytes";

/// The etcd flags that the operator sets, or that would undermine it.
pub const OWNED_FLAGS: [&str; 37] = [
    "name",
    "data-dir",
    "wal-dir",
    "config-file",
    "force-new-cluster",
    "strict-reconfig-check",
    "max-learners",
    "initial-cluster",
    "initial-cluster-state",
    "initial-cluster-token",
    "initial-advertise-peer-urls",
    "advertise-client-urls",
    "listen-client-urls",
    "listen-peer-urls",
    "discovery",
    "discovery-srv",
    "discovery-endpoints",
    "listen-client-http-urls",
    "auth-token",
    "auto-tls",
    "cert-file",
    "key-file",
    "client-cert-file",
    "client-key-file",
    "trusted-ca-file",
    "client-cert-auth",
    "peer-auto-tls",
    "peer-cert-file",
    "peer-key-file",
    "peer-client-cert-file",
    "peer-client-key-file",
    "peer-trusted-ca-file",
    "peer-client-cert-auth",
    "peer-cert-allowed-cn",
    "peer-cert-allowed-hostname",
    "peer-skip-client-san-verification",
    "experimental-peer-skip-client-san-verification",
];

/// The variable that etcd reads in place of a flag.
pub fn variable_of(flag: &str) -> String {
    format!("ETCD_{}", flag.to_uppercase().replace('-', "_"))
}
