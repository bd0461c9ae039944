//! Finds objects that have this cluster's labels and are another cluster's. Beside them the
//! operator changes nothing.

use etcd_operator_api::names;

use crate::{model::Observation, plan::safety};

/// Why the ledger or one of its copies is not this cluster's. Asked before any record is trusted.
pub fn foreign_ledger(seen: &Observation) -> Option<String> {
    let stored = seen.ledger.iter();
    let stored = stored.filter(|ledger| !ledger.members.is_empty());
    let copies = seen.ledger_copies().map(|(_carrier, copy)| copy);
    let mut ledgers = stored.chain(copies);
    let first = ledgers.next()?;
    if ledgers.any(|other| other.header.lineage != first.header.lineage) {
        return Some(
            "the claims with this cluster's labels come from two different clusters. Delete those \
             that you do not want, or delete this EtcdCluster with its own claims and apply it \
             again to resume the others"
                .into(),
        );
    }

    // Their data names the original's peers, so once started they would vote in the original's
    // cluster.
    let peer_url = &first.members.first()?.peer_url;
    let namespace = names::namespace_in(peer_url)?;
    if peer_url.contains(&format!(".{}.svc", seen.desired.namespace)) {
        return None;
    }
    Some(format!(
        "the claims or the ConfigMap are copies from the namespace {namespace}, whose cluster they \
         would join. Delete them, and copy the data with a backup and spec.restoreFrom"
    ))
}

/// Why a new cluster may not be founded beside the Pods and PVCs that exist. Asked once the ledger
/// is whole. Such Pods may be a cluster that another operator runs.
pub fn foreign_volume(seen: &Observation) -> Option<String> {
    if seen.has_begun() {
        return None;
    }
    let is_recorded = |name: &str| {
        let ledger = seen.ledger.as_ref();
        ledger.is_some_and(|ledger| {
            ledger.member(name).is_some() || ledger.users_of(name).count() > 0
        })
    };
    let pods = seen
        .pods
        .iter()
        .filter(|(_, pod)| !safety::has_never_run(pod))
        .map(|(name, _)| name);
    let pvcs = seen.claims.keys();
    let name = pods.chain(pvcs).find(|name| !is_recorded(name))?;
    Some(format!(
        "the Pod or claim {name} has this cluster's labels but no record of ours, so it may hold \
         another etcd's data. Remove it, or choose another name"
    ))
}
