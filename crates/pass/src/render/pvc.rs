//! A member's PersistentVolumeClaim.

use etcd_operator_api::{EtcdCluster, quantity};
use etcd_operator_planner::model::Ledger;
use k8s_openapi::{
    api::core::v1::PersistentVolumeClaim,
    apimachinery::pkg::{api::resource::Quantity, apis::meta::v1::ObjectMeta},
};
use serde_json::{Value, json};

use super::{
    config_map::ledger_json,
    metadata::{self, LEDGER_ANNOTATION, Labels},
};

const MIB: u64 = 1 << 20;

/// The labels, owner and copy of the ledger that a PVC carries.
pub fn marks(cluster: &EtcdCluster, ledger: &Ledger, member: &str, retain: bool) -> ObjectMeta {
    let annotations = Labels::from([(LEDGER_ANNOTATION.to_owned(), ledger_json(ledger))]);
    let own = ObjectMeta {
        annotations: Some(annotations),
        owner_references: metadata::owners_unless_retained(cluster, retain),
        ..metadata::owned_by(cluster, member)
    };
    metadata::with_users(cluster, own)
}

/// The spec's template, with the class and the size that the ledger records for the member.
pub fn pvc(
    cluster: &EtcdCluster,
    marks: ObjectMeta,
    class: Option<String>,
    bytes: u64,
) -> PersistentVolumeClaim {
    let policy = cluster.spec.pod.as_ref();
    let template = policy.and_then(|policy| policy.persistent_volume_claim_spec.clone());
    let mut spec = template.unwrap_or_default();
    spec.storage_class_name = class;
    if spec.access_modes.as_ref().is_none_or(Vec::is_empty) {
        spec.access_modes = Some(vec!["ReadWriteOnce".into()]);
    }
    let resources = spec.resources.get_or_insert_default();
    let requests = resources.requests.get_or_insert_default();
    requests.insert("storage".into(), exact_quantity(bytes));
    PersistentVolumeClaim {
        metadata: marks,
        spec: Some(spec),
        status: None,
    }
}

/// The merge patch that asks for a larger volume.
pub fn expansion_patch(bytes: u64) -> Value {
    json!({"spec": {"resources": {"requests": {"storage": exact_quantity(bytes)}}}})
}

/// Never rounded, because a claim must not be smaller than the ledger records.
fn exact_quantity(bytes: u64) -> Quantity {
    if bytes.is_multiple_of(MIB) {
        Quantity(quantity::text(bytes))
    } else {
        Quantity(bytes.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_asks_for_its_size_to_the_byte() {
        assert_eq!(exact_quantity(10 << 30).0, "10Gi");
        assert_eq!(exact_quantity(1536 << 20).0, "1536Mi");
        assert_eq!(exact_quantity(1_000_000_000).0, "1000000000");
    }
}
