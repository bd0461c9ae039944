//! The ConfigMap that holds the ledger, and each member's bootstrap settings beside it.

use etcd_operator_api::{EtcdCluster, metadata::UserMetadata, names};
use etcd_operator_planner::model::{Bootstrap, Ledger, Member};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;

use super::metadata::{self, Labels};

/// The key that holds the ledger.
pub const LEDGER_KEY: &str = "ledger.json";

/// The keys that a member's containers read as environment, afresh at each start.
pub(super) struct BootstrapKeys {
    /// etcd's `--initial-cluster`.
    pub peers: String,
    /// etcd's `--initial-cluster-state`.
    pub state: String,
    /// Whether the member has had its data, so that its init containers must do nothing.
    pub sealed: String,
}

impl BootstrapKeys {
    pub fn of(member: &Member) -> Self {
        let name = &member.name;
        Self {
            peers: format!("{name}.peers"),
            state: format!("{name}.state"),
            sealed: format!("{name}.sealed"),
        }
    }
}

/// The ConfigMap for this ledger.
pub fn config_map(cluster: &EtcdCluster, ledger: &Ledger) -> ConfigMap {
    let mut data = bootstrap_entries(ledger);
    data.insert(LEDGER_KEY.to_owned(), ledger_json(ledger));
    let own = metadata::owned_by(cluster, &names::ledger(&cluster.name_any()));
    ConfigMap {
        metadata: metadata::with_users(cluster, own),
        data: Some(data),
        ..ConfigMap::default()
    }
}

/// The ConfigMap that was read, with this ledger. Its resource version makes the write conditional.
pub fn updated(cluster: &EtcdCluster, ledger: &Ledger, found: &ConfigMap) -> ConfigMap {
    let wanted = config_map(cluster, ledger);
    let mut updated = found.clone();
    updated.data = wanted.data;
    updated.labels_mut().extend(metadata::labels(cluster));
    UserMetadata::of(&cluster.spec).put_on(&mut updated.metadata);
    updated.metadata.owner_references = wanted.metadata.owner_references;
    updated
}

/// Every entry but the ledger itself.
pub fn bootstrap_entries(ledger: &Ledger) -> Labels {
    let mut entries = Labels::new();
    for member in &ledger.members {
        let Some(bootstrap) = ledger.bootstrap(member) else {
            continue;
        };
        let peers = match bootstrap {
            Bootstrap::Found { peers } | Bootstrap::Join { peers } => peers.to_owned(),
            Bootstrap::Sealed => format!("{}={}", member.name, member.peer_url),
        };
        let state = match bootstrap {
            Bootstrap::Found { .. } => "new",
            Bootstrap::Join { .. } | Bootstrap::Sealed => "existing",
        };
        let is_sealed = bootstrap == Bootstrap::Sealed;
        let keys = BootstrapKeys::of(member);
        entries.insert(keys.peers, peers);
        entries.insert(keys.state, state.to_owned());
        entries.insert(keys.sealed, is_sealed.to_string());
    }
    entries
}

pub(super) fn ledger_json(ledger: &Ledger) -> String {
    serde_json::to_string(ledger).expect("the ledger serialises")
}
