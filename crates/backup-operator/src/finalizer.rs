//! coreos/etcd-operator put a finalizer on periodic backups. Unless it is taken off, they can never be deleted.

use kube::{
    Api, ResourceExt,
    api::{DynamicObject, Patch},
};
use serde_json::json;

const FINALIZER: &str = "backup-operator-periodic";

pub async fn release(backups: &Api<DynamicObject>, deleted: &DynamicObject) -> kube::Result<()> {
    let others: Vec<_> = deleted
        .finalizers()
        .iter()
        .filter(|name| *name != FINALIZER)
        .collect();
    if others.len() == deleted.finalizers().len() {
        return Ok(());
    }
    let patch =
        json!({"metadata": {"resourceVersion": deleted.resource_version(), "finalizers": others}});
    match backups
        .patch(
            &deleted.name_any(),
            &Default::default(),
            &Patch::Merge(patch),
        )
        .await
    {
        // Another replica was first, or a change that brings another pass.
        Err(kube::Error::Api(refusal)) if refusal.is_not_found() || refusal.is_conflict() => Ok(()),
        result => result.map(drop),
    }
}
