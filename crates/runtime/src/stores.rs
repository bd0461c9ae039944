//! The flags of the two operators that reach object stores.

use std::path::PathBuf;

use anyhow::Context;
use etcd_operator_api::endpoints::{AllowedEndpoints, EndpointPattern};

/// Which stores may be named, and whom to trust for them.
#[derive(Clone, Default, clap::Args)]
#[group(id = "stores")]
pub struct StoreOptions {
    /// The only endpoints that a spec may name, such as https://*.example.org [default: any but etcd's own ports]
    #[arg(long, value_delimiter = ',')]
    allowed_endpoints: Vec<EndpointPattern>,
    /// A PEM file of CAs to trust for every store, beside the public ones
    #[arg(long)]
    ca_bundle: Option<PathBuf>,
}

impl StoreOptions {
    pub fn allowed_endpoints(&self) -> AllowedEndpoints {
        AllowedEndpoints(self.allowed_endpoints.clone())
    }

    /// Read at each use, since kubelet replaces the file.
    pub fn ca_bundle(&self) -> anyhow::Result<Option<String>> {
        let Some(path) = &self.ca_bundle else {
            return Ok(None);
        };
        let blame = || format!("cannot use the CA bundle {}", path.display());
        let pem = std::fs::read(path).with_context(blame)?;
        Ok(Some(
            etcd_operator_pki::Bundle::read(&pem)
                .with_context(blame)?
                .pem(),
        ))
    }
}
