//! Opens a backup's store, with the credentials and the recipients that its Secrets hold.

use std::sync::Arc;

use etcd_operator_api::{backup::Compression, location::Location};
use etcd_operator_backup::Destination;
use etcd_operator_store::{Ambient, Entries, Packing, Store};

use crate::{
    replica::{BackupContext, Replica},
    secrets::entries_if_named,
    volume,
};

/// A destination, and what it was opened with.
#[derive(Clone)]
pub struct Opened {
    /// Shared with the tasks that are using it.
    pub destination: Arc<Destination>,
    inputs: Inputs,
}

/// All that a destination depends on and that can change without an edit of the spec.
#[derive(Clone, PartialEq)]
struct Inputs {
    credentials: Entries,
    recipients: Entries,
    ca_bundle: Option<String>,
}

/// Reads the Secrets. `open` is kept, with its connections and tokens, if nothing that it was
/// opened with has changed.
pub async fn open(
    context: &BackupContext,
    location: &Location,
    open: Option<&Opened>,
) -> anyhow::Result<Opened> {
    let spec = &context.backup.spec;
    let encryption = spec.encryption.as_ref();
    let recipients_secret = encryption.map(|encryption| encryption.secret.as_str());
    let inputs = Inputs {
        credentials: entries_if_named(&context.secrets, location.secret()).await?,
        recipients: entries_if_named(&context.secrets, recipients_secret).await?,
        ca_bundle: context.replica.stores.ca_bundle()?,
    };
    if let Some(open) = open
        && open.inputs == inputs
    {
        return Ok(open.clone());
    }

    let ambient = ambient_for(location, &context.replica, inputs.ca_bundle.clone());
    let store = match location.claim() {
        Some(_) => volume::open(context, location)?,
        None => Store::open(location, &inputs.credentials, &ambient)?,
    };
    let compress = spec.compression == Some(Compression::Zstd);
    let packing = match recipients_secret {
        Some(secret) => Packing::encrypting(compress, secret, &inputs.recipients)?,
        None => Packing::plain(compress),
    };
    Ok(Opened {
        destination: Arc::new(Destination { store, packing }),
        inputs,
    })
}

/// The Pod's bearer tokens go to no custom endpoint but those that the install lists.
fn ambient_for(location: &Location, replica: &Replica, ca_bundle: Option<String>) -> Ambient {
    let ambient = Ambient {
        ca_bundle,
        ..replica.ambient.clone()
    };
    match location.endpoint() {
        Some(endpoint) if !replica.stores.allowed_endpoints().lists(&endpoint) => {
            ambient.without_bearer_tokens()
        }
        _ => ambient,
    }
}
