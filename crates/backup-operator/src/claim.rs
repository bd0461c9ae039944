//! A backup's own Lease names the replica that has it. It needs no renewing: it holds while that replica lives.

use etcd_operator_api::{EtcdBackup, names};
use etcd_operator_runtime::{Roster, queue::Key};
use k8s_openapi::api::coordination::v1::Lease;
use kube::{Api, Resource};

fn holder(lease: &mut Lease) -> &mut Option<String> {
    &mut lease.spec.get_or_insert_default().holder_identity
}

/// Whether this replica now has the backup.
pub async fn take(
    client: &kube::Client,
    roster: &Roster,
    key: &Key,
    backup: &EtcdBackup,
) -> kube::Result<bool> {
    let (leases, name) = (
        Api::<Lease>::namespaced(client.clone(), &key.namespace),
        names::backup_lease(&key.name),
    );
    let found = leases.get_opt(&name).await?;
    let mut lease = found.clone().unwrap_or_default();
    match holder(&mut lease).replace(roster.identity.clone()) {
        Some(last) if last == roster.identity => return Ok(true),
        Some(last) if roster.lives(&last).await? => return Ok(false),
        _ => {}
    }
    let written = if found.is_some() {
        leases.replace(&name, &Default::default(), &lease).await
    } else {
        (lease.metadata.name, lease.metadata.owner_references) = (
            Some(name),
            Some(backup.owner_ref(&()).into_iter().collect()),
        );
        leases.create(&Default::default(), &lease).await
    };
    match written {
        Err(kube::Error::Api(refusal)) if refusal.is_conflict() || refusal.is_already_exists() => {
            Ok(false)
        }
        written => written.map(|_| true),
    }
}

pub async fn release(client: &kube::Client, roster: &Roster, key: &Key) -> kube::Result<()> {
    let (leases, name) = (
        Api::<Lease>::namespaced(client.clone(), &key.namespace),
        names::backup_lease(&key.name),
    );
    let Some(mut lease) = leases.get_opt(&name).await? else {
        return Ok(());
    };
    match holder(&mut lease).take_if(|holder| *holder == roster.identity) {
        Some(_) => leases
            .replace(&name, &Default::default(), &lease)
            .await
            .map(drop),
        None => Ok(()),
    }
}
