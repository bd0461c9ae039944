//! A backup's own Lease names the replica that has it. It needs no renewing: it holds while that
//! replica lives.

use etcd_operator_api::{EtcdBackup, names};
use etcd_operator_runtime::{Roster, queue::Key};
use k8s_openapi::api::coordination::v1::Lease;
use kube::{Api, Resource, api::PostParams};

/// Takes the Lease, unless another replica that lives has it. Returns whether this one now has it.
pub async fn take(
    client: &kube::Client,
    roster: &Roster,
    key: &Key,
    backup: &EtcdBackup,
) -> kube::Result<bool> {
    let leases = Api::<Lease>::namespaced(client.clone(), &key.namespace);
    let name = names::backup_lease(&key.name);
    let found = leases.get_opt(&name).await?;
    if let Some(holder) = found.as_ref().and_then(holder) {
        if holder == roster.identity {
            return Ok(true);
        }
        if roster.lives(holder).await? {
            return Ok(false);
        }
    }
    let written = match found {
        Some(mut lease) => {
            set_holder(&mut lease, Some(roster.identity.clone()));
            leases.replace(&name, &PostParams::default(), &lease).await
        }
        None => {
            let mut lease = Lease::default();
            lease.metadata.name = Some(name);
            lease.metadata.owner_references = Some(backup.owner_ref(&()).into_iter().collect());
            set_holder(&mut lease, Some(roster.identity.clone()));
            leases.create(&PostParams::default(), &lease).await
        }
    };
    match written {
        Ok(_) => Ok(true),
        // Another replica was first.
        Err(kube::Error::Api(refusal)) if refusal.is_conflict() || refusal.is_already_exists() => {
            Ok(false)
        }
        Err(error) => Err(error),
    }
}

/// Leaves the Lease with no holder, if this replica has it.
pub async fn release(client: &kube::Client, roster: &Roster, key: &Key) -> kube::Result<()> {
    let leases = Api::<Lease>::namespaced(client.clone(), &key.namespace);
    let name = names::backup_lease(&key.name);
    let Some(mut lease) = leases.get_opt(&name).await? else {
        return Ok(());
    };
    if holder(&lease) == Some(&roster.identity) {
        set_holder(&mut lease, None);
        leases
            .replace(&name, &PostParams::default(), &lease)
            .await?;
    }
    Ok(())
}

fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref()
}

fn set_holder(lease: &mut Lease, holder: Option<String>) {
    lease.spec.get_or_insert_default().holder_identity = holder;
}
