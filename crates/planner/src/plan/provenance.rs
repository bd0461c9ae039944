//! Finds objects that have this cluster's labels and are another cluster's. Beside them the operator changes nothing.

use etcd_operator_api::names;

use crate::model::{Observation, PodState};

/// Asked before any record is trusted.
pub fn foreign_ledger(seen: &Observation) -> Option<String> {
    let stored = seen
        .ledger
        .iter()
        .filter(|ledger| !ledger.members.is_empty());
    let mut ledgers = stored.chain(seen.ledger_copies().map(|(_, copy)| copy));
    let first = ledgers.next()?;
    if ledgers.any(|other| other.header.lineage != first.header.lineage) {
        return Some(
            "the claims with this cluster's labels come from two different clusters. Delete those that you do not \
             want, or delete this EtcdCluster with its own claims and apply it again to resume the others"
                .into(),
        );
    }
    // Their data names the original's peers, so once started they would vote in the original's cluster.
    let url = &first.members.first()?.peer_url;
    let namespace = names::namespace_in(url)?;
    (!url.contains(&format!(".{}.svc", seen.desired.namespace))).then(|| {
        format!(
            "the claims or the ConfigMap are copies from the namespace {namespace}, whose cluster they would join. \
             Delete them, and copy the data with a backup and spec.restoreFrom"
        )
    })
}

/// Asked once the ledger is whole. Such Pods may be a cluster that another operator runs.
pub fn foreign_volume(seen: &Observation) -> Option<String> {
    let ledger = seen.ledger.as_deref();
    if ledger.is_some_and(|it| it.header.history.is_some() || it.header.founding.is_some()) {
        return None;
    }
    let pods = seen
        .pods
        .iter()
        .filter(|(_, pod)| !is_unplaced_and_ours(pod))
        .map(|(name, _)| name);
    let name = pods
        .chain(seen.claims.keys())
        .find(|name| ledger.and_then(|it| it.member(name)).is_none())?;
    Some(format!(
        "the Pod or claim {name} has this cluster's labels but no record of ours, so it may hold another etcd's data. \
         Remove it, or choose another name"
    ))
}

/// Such a Pod has never run.
pub fn is_unplaced_and_ours(pod: &PodState) -> bool {
    pod.marked && !pod.settings.is_empty() && pod.node.is_none()
}
