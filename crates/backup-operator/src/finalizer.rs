//! coreos/etcd-operator put a finalizer on periodic backups. Unless it is taken off, they can never
//! be deleted.

use kube::{
    Api, ResourceExt,
    api::{DynamicObject, Patch, PatchParams},
};
use serde_json::json;

const FINALIZER: &str = "backup-operator-periodic";

/// Takes that finalizer off an EtcdBackup that is being deleted, and leaves any others.
pub async fn release(backups: &Api<DynamicObject>, deleted: &DynamicObject) -> kube::Result<()> {
    let finalizers = deleted.finalizers();
    let others: Vec<_> = finalizers
        .iter()
        .filter(|name| *name != FINALIZER)
        .collect();
    if others.len() == finalizers.len() {
        return Ok(());
    }
    let patch = Patch::Merge(json!({
        "metadata": {"resourceVersion": deleted.resource_version(), "finalizers": others},
    }));
    let name = deleted.name_any();
    match backups.patch(&name, &PatchParams::default(), &patch).await {
        Ok(_) => Ok(()),
        // Another replica was first, or a change that brings another pass.
        Err(kube::Error::Api(refusal)) if refusal.is_not_found() || refusal.is_conflict() => Ok(()),
        Err(error) => Err(error),
    }
}
