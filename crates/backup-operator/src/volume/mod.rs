//! Backups to a claim. The operator cannot mount one of another namespace, so it keeps a Pod there
//! that does, and that carries out its reads and writes.

mod locator;
mod pod;
mod serve;

use etcd_operator_api::{EtcdBackup, location::Location};
use etcd_operator_store::{Error, Store, backend::remote::Remote};

use self::locator::PodLocator;
pub use self::serve::ServeVolume;
use crate::replica::{BackupContext, Replica};

/// The Pod is started at the first request.
pub(crate) fn open(context: &BackupContext, location: &Location) -> Result<Store, Error> {
    let (claim, key) = location.bucket_and_key()?;
    let locator = PodLocator {
        context: context.replica.context.clone(),
        backup: context.backup.clone(),
        claim: claim.to_owned(),
    };
    Ok(Store::on(
        Box::new(Remote::new(Box::new(locator))),
        claim,
        key,
    ))
}

/// Deletes the Pod of a backup that has finished. If that fails, it goes with the EtcdBackup.
pub(crate) async fn release(replica: &Replica, backup: &EtcdBackup) {
    if let Err(error) = locator::delete_pods(&replica.context, backup).await {
        tracing::warn!("cannot delete the volume's Pod: {error}");
    }
}
