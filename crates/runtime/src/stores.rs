//! The flags of the two operators that reach object stores.

use std::path::PathBuf;

use anyhow::Context;
use etcd_operator_api::endpoints::{AllowedEndpoints, EndpointPattern};
use etcd_operator_pki::Bundle;

/// Which stores may be named, and whom to trust for them.
#[derive(Clone, Default, clap::Args)]
#[group(id = "stores")]
pub struct StoreOptions {
    /// The only endpoints that a spec may name, such as https://*.example.org [default: any but
    /// etcd's own ports]
    #[arg(long, value_delimiter = ',')]
    allowed_endpoints: Vec<EndpointPattern>,
    /// A PEM file of CAs to trust for every store, beside the public ones
    #[arg(long)]
    ca_bundle: Option<PathBuf>,
}

impl StoreOptions {
    /// What `--allowed-endpoints` permits, to check a spec against.
    pub fn allowed_endpoints(&self) -> AllowedEndpoints {
        AllowedEndpoints(self.allowed_endpoints.clone())
    }

    /// The CAs of `--ca-bundle`, in PEM. They are read at each use, since kubelet replaces the
    /// file.
    pub fn ca_bundle(&self) -> anyhow::Result<Option<String>> {
        let Some(path) = &self.ca_bundle else {
            return Ok(None);
        };
        let failure = || format!("cannot use the CA bundle {}", path.display());
        let pem = std::fs::read(path).with_context(failure)?;
        let bundle = Bundle::read(&pem).with_context(failure)?;
        Ok(Some(bundle.pem()))
    }
}
