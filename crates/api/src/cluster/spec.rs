use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AuthPolicy, EtcdClusterStatus, NetworkRules, PodPolicy, ServicePolicy, TlsPolicy};

pub const DEFAULT_REPOSITORY: &str = "quay.io/coreos/etcd";
pub const QUOTA_FLAG: &str = "quota-backend-bytes";
const ETCD_DEFAULT_QUOTA: u64 = 2 << 30;
pub const MAX_SIZE: i32 = 9;
pub const MAX_LEARNERS: i32 = 9;

/// The cluster that you want.
#[derive(Clone, CustomResource, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[kube(
    group = "etcd.database.coreos.com",
    version = "v1beta2",
    kind = "EtcdCluster",
    shortname = "etcd",
    namespaced,
    doc = "An etcd cluster, kept healthy by the cluster operator.",
    status = "EtcdClusterStatus",
    scale(
        spec_replicas_path = ".spec.size",
        status_replicas_path = ".status.size"
    ),
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.ready"),
    printcolumn(
        name = "Version",
        type_ = "string",
        json_path = ".status.currentVersion"
    ),
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(name = "Reason", type_ = "string", json_path = ".status.reason"),
    printcolumn(
        name = "Age",
        type_ = "date",
        json_path = ".metadata.creationTimestamp"
    )
)]
#[serde(rename_all = "camelCase")]
pub struct EtcdClusterSpec {
    /// Voting members, 0 to 9. Use 3 or 5. With 0 the members stop and keep their claims.
    pub size: i32,
    /// Standing non-voting members, 0 to 9, behind the Service `<name>-learners`. Needs etcd 3.6 or later.
    pub learners: Option<i32>,
    /// The etcd release, such as `3.6.18`. Left out, a new cluster takes the operator's default and keeps it.
    pub version: Option<String>,
    /// Members run the image `<repository>:v<version>`. Default: `quay.io/coreos/etcd`.
    pub repository: Option<String>,
    /// Stops the operator from changing anything. Members keep running, and status stays current.
    pub paused: Option<bool>,
    /// Settings of the members' Pods. A change rolls out one member at a time.
    pub pod: Option<PodPolicy>,
    /// Mutual TLS, from one of `auto`, `certManager` and `static`. It can be turned on, changed and off while running.
    #[serde(rename = "TLS")]
    pub tls: Option<TlsPolicy>,
    /// Turns on etcd's authentication, with these users and roles.
    pub auth: Option<AuthPolicy>,
    /// Makes a NetworkPolicy that admits the members, the operators, and only those named here.
    pub network_policy: Option<NetworkRules>,
    /// Settings of the client Service.
    pub service: Option<ServicePolicy>,
    /// Where the data lives. `pod.persistentVolumeClaimSpec` sets the class and size.
    pub storage: Option<StoragePolicy>,
    /// Settings of etcd itself. A change rolls out one member at a time.
    pub etcd: Option<EtcdPolicy>,
    /// When a member that is down is replaced.
    pub failover: Option<FailoverPolicy>,
    /// What happens when a majority of the members is lost for good.
    pub quorum_recovery: Option<QuorumRecovery>,
    /// Routine care.
    pub maintenance: Option<Maintenance>,
    /// The name of an EtcdRestore to start from. The cluster never starts empty. Ignored once it is founded.
    pub restore_from: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct StoragePolicy {
    /// Keep data in emptyDir volumes, which die with their Pods.
    pub ephemeral: Option<bool>,
    /// Keep the claims when the cluster is deleted. Applying the same manifest again resumes their data.
    pub retain: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EtcdPolicy {
    /// The largest size of the database, such as `8Gi`. Default: etcd's `2Gi`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quota_backend_bytes: Option<Quantity>,
    /// How much history is kept. Default: one hour.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auto_compaction: Option<AutoCompaction>,
    /// More etcd flags, by name without dashes. Flags that the operator owns are refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra_args: Option<BTreeMap<String, String>>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct AutoCompaction {
    /// `periodic` (the default) or `revision`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<String>,
    /// A duration such as `30m`, or a number of revisions. `"0"` turns compaction off.
    pub retention: String,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct FailoverPolicy {
    /// How long a member may be down before another takes its place. Default: `5m`.
    pub after: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct QuorumRecovery {
    /// `Manual` (the default) waits for an annotation. `Automatic` does not. Both can lose the last writes.
    pub policy: Option<RecoveryPolicy>,
    /// Under `Automatic`, how long quorum must have been lost. Default: `5m`.
    pub after: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub enum RecoveryPolicy {
    #[default]
    Manual,
    Automatic,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Maintenance {
    /// When a member's database file is shrunk. Both thresholds must be met.
    pub defragment: Option<Defragment>,
    /// How often the members' data is compared. `0s` turns it off. Default: `6h`.
    pub hash_check_interval: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Defragment {
    /// Default: true, except with fewer than three members, where it would stop the cluster for its duration.
    pub enabled: Option<bool>,
    /// The share of the file that is unused, 10 to 95. Default: 50.
    pub min_free_percent: Option<i32>,
    /// The unused space in the file. Default: `100Mi`.
    pub min_free_bytes: Option<Quantity>,
}

impl AutoCompaction {
    pub fn counts_revisions(&self) -> bool {
        self.mode.as_deref() == Some("revision")
    }
}

impl EtcdPolicy {
    /// The value that the user gave a flag, directly or as a variable. Empty if that comes from a reference.
    pub fn given<'a>(&'a self, pod: &'a PodPolicy, flag: &str) -> Option<&'a str> {
        self.extra_args
            .as_ref()
            .and_then(|flags| flags.get(flag))
            .map(String::as_str)
            .or_else(|| pod.variable(flag))
    }

    pub fn quota_bytes(&self, pod: &PodPolicy) -> u64 {
        let field = self
            .quota_backend_bytes
            .as_ref()
            .map(|amount| amount.0.as_str());
        let given = field
            .or_else(|| self.given(pod, QUOTA_FLAG))
            .and_then(crate::quantity::bytes);
        given
            .filter(|bytes| *bytes > 0)
            .unwrap_or(ETCD_DEFAULT_QUOTA)
    }
}

impl EtcdClusterSpec {
    pub fn quota_bytes(&self) -> u64 {
        self.etcd
            .clone()
            .unwrap_or_default()
            .quota_bytes(&self.pod.clone().unwrap_or_default())
    }

    pub fn repository(&self) -> &str {
        self.repository
            .as_deref()
            .filter(|repository| !repository.is_empty())
            .unwrap_or(DEFAULT_REPOSITORY)
    }
}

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
