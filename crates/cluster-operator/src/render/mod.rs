//! Makes Kubernetes objects from the ledger and the spec. Pure, like the planner.

pub mod fixture;
mod flags;
pub mod pod;
pub mod policy;
mod readiness;
pub mod secret;
pub mod seed;

use std::collections::BTreeMap;

use etcd_operator_api::{EtcdCluster, digest, names};
use k8s_openapi::{
    api::core::v1::{ConfigMap, PersistentVolumeClaim},
    apimachinery::pkg::{
        api::resource::Quantity,
        apis::meta::v1::{ObjectMeta, OwnerReference},
    },
};
use kube::{Resource, ResourceExt};

use crate::model::{Bootstrap, Ledger, Member, Role};

pub const LEDGER_KEY: &str = "ledger.json";
pub const LEDGER_ANNOTATION: &str = "etcd.database.coreos.com/ledger";
pub const SETTINGS_ANNOTATION: &str = "etcd.database.coreos.com/settings";
pub const SECURITY_ANNOTATION: &str = "etcd.database.coreos.com/security";
/// On a Pod whose bootstrap settings exist. Adding it makes kubelet look for them at once.
pub const RELEASED_ANNOTATION: &str = "etcd.database.coreos.com/released";
/// Shows that something has been dropped from the spec, where a comparison of the objects cannot.
const DIGEST_ANNOTATION: &str = "etcd.database.coreos.com/digest";
/// Keeps a founder or learner unready, and so out of Services that users have made from our labels.
pub const ADMITTED_GATE: &str = "etcd.database.coreos.com/admitted";
pub const APP_SELECTOR: &str = "app=etcd";

pub type Labels = BTreeMap<String, String>;

/// Where and how the operator itself runs.
#[derive(Default)]
pub struct Install {
    pub namespace: String,
    pub image: Option<String>,
    /// The DNS domain of the Kubernetes cluster.
    pub domain: Option<String>,
    pub allows_shared_issuers: bool,
}

pub fn labels(cluster: &EtcdCluster) -> Labels {
    [
        (names::APP_LABEL.into(), names::APP.into()),
        (names::CLUSTER_LABEL.into(), cluster.name_any()),
    ]
    .into()
}

pub fn with(mut labels: Labels, key: &str, value: &str) -> Labels {
    labels.insert(key.to_owned(), value.to_owned());
    labels
}

pub fn role_label(role: Role) -> &'static str {
    match role {
        Role::Voter => "voter",
        Role::Learner => "learner",
        Role::Standby => "standby",
    }
}

pub fn owner(cluster: &EtcdCluster) -> OwnerReference {
    OwnerReference {
        block_owner_deletion: Some(true),
        ..cluster.controller_owner_ref(&()).unwrap_or_default()
    }
}

pub fn is_owned(object: &ObjectMeta, cluster: &EtcdCluster) -> bool {
    object
        .owner_references
        .iter()
        .flatten()
        .any(|owner| Some(&owner.uid) == cluster.metadata.uid.as_ref())
}

pub fn has_labels(object: &ObjectMeta, wanted: &Labels) -> bool {
    wanted.iter().all(|(key, value)| {
        object.labels.as_ref().and_then(|labels| labels.get(key)) == Some(value)
    })
}

fn digest_annotation(value: &impl serde::Serialize) -> (String, String) {
    (DIGEST_ANNOTATION.to_owned(), digest(value))
}

pub fn has_digest_of(found: &ObjectMeta, wanted: &ObjectMeta) -> bool {
    let [found, wanted] = [found, wanted].map(|it| {
        it.annotations
            .as_ref()
            .and_then(|all| all.get(DIGEST_ANNOTATION))
    });
    found == wanted
}

fn metadata(cluster: &EtcdCluster, name: &str) -> ObjectMeta {
    ObjectMeta {
        name: Some(name.to_owned()),
        namespace: cluster.namespace(),
        labels: Some(labels(cluster)),
        owner_references: Some(vec![owner(cluster)]),
        ..Default::default()
    }
}

pub fn ledger_json(ledger: &Ledger) -> String {
    serde_json::to_string(ledger).expect("the ledger serialises")
}

/// The keys that a member's containers read as environment, afresh at each start.
pub fn bootstrap_keys(member: &Member) -> [String; 3] {
    ["peers", "state", "sealed"].map(|what| format!("{}.{what}", member.name))
}

pub fn bootstrap_entries(ledger: &Ledger) -> impl Iterator<Item = (String, String)> {
    let entries = ledger.members.iter().filter_map(|member| {
        let values = match ledger.bootstrap(member)? {
            Bootstrap::Found { peers } => [peers.to_owned(), "new".into(), "false".into()],
            Bootstrap::Join { peers } => [peers.to_owned(), "existing".into(), "false".into()],
            Bootstrap::Sealed => [
                format!("{}={}", member.name, member.peer_url),
                "existing".into(),
                "true".into(),
            ],
        };
        Some(bootstrap_keys(member).into_iter().zip(values))
    });
    entries.flatten()
}

pub fn config_map(cluster: &EtcdCluster, ledger: &Ledger) -> ConfigMap {
    let data = bootstrap_entries(ledger)
        .chain([(LEDGER_KEY.to_owned(), ledger_json(ledger))])
        .collect();
    ConfigMap {
        metadata: metadata(cluster, &names::ledger(&cluster.name_any())),
        data: Some(data),
        ..Default::default()
    }
}

/// The labels, owner and copy of the ledger that a claim carries.
pub fn claim_metadata(
    cluster: &EtcdCluster,
    ledger: &Ledger,
    member: &str,
    retain: bool,
) -> ObjectMeta {
    ObjectMeta {
        annotations: Some([(LEDGER_ANNOTATION.to_owned(), ledger_json(ledger))].into()),
        owner_references: (!retain).then(|| vec![owner(cluster)]),
        ..metadata(cluster, member)
    }
}

pub fn claim(
    cluster: &EtcdCluster,
    metadata: ObjectMeta,
    class: Option<String>,
    bytes: u64,
) -> PersistentVolumeClaim {
    let mut spec = cluster
        .spec
        .pod
        .as_ref()
        .and_then(|pod| pod.persistent_volume_claim_spec.clone())
        .unwrap_or_default();
    spec.storage_class_name = class;
    if spec.access_modes.as_ref().is_none_or(Vec::is_empty) {
        spec.access_modes = Some(vec!["ReadWriteOnce".into()]);
    }
    spec.resources
        .get_or_insert_default()
        .requests
        .get_or_insert_default()
        .insert("storage".into(), quantity(bytes));
    PersistentVolumeClaim {
        metadata,
        spec: Some(spec),
        status: None,
    }
}

/// In the unit that a person would have written.
pub fn quantity(bytes: u64) -> Quantity {
    let unit = [(30, "Gi"), (20, "Mi")]
        .into_iter()
        .find(|(bits, _)| bytes.trailing_zeros() >= *bits);
    Quantity(unit.map_or_else(
        || bytes.to_string(),
        |(bits, unit)| format!("{}{unit}", bytes >> bits),
    ))
}
