//! What this program does in the Pod that has a backup's claim.

use std::{fs, net::Ipv4Addr, path::Path};

use etcd_operator_api::names::{TLS_KEYS, VOLUME_PORT};
use etcd_operator_pki::{Bundle, Identity, server_config};
use etcd_operator_runtime::http;
use etcd_operator_store::backend::{Directory, VOLUME_PATH, remote};

use super::pod::TLS_PATH;

/// In a backup's namespace: read and write its volume for the operator
#[derive(clap::Args)]
pub struct ServeVolume {}

impl ServeVolume {
    /// Serves until the Pod is deleted.
    pub async fn run(self) -> anyhow::Result<()> {
        let [chain, private_key, trust] =
            TLS_KEYS.map(|key| fs::read(Path::new(TLS_PATH).join(key)));
        let identity = Identity::new(Bundle::read(&chain?)?, &private_key?)?;
        let tls = server_config(&identity, &Bundle::read(&trust?)?)?;
        let listener = http::listen((Ipv4Addr::UNSPECIFIED, VOLUME_PORT).into())?;
        remote::serve(listener, tls, Directory::new(VOLUME_PATH.into())).await;
        Ok(())
    }
}
