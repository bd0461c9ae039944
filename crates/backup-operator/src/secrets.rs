//! Reads the Secrets that a backup names, from its own namespace and only when it runs. None is cached.

use std::sync::Arc;

use anyhow::{Context, anyhow};
use etcd_operator_api::{
    backup::Compression,
    names::{CLIENT_TLS_KEYS, TLS_KEYS},
};
use etcd_operator_backup::Destination;
use etcd_operator_etcd::Access;
use etcd_operator_pki::{Bundle, Identity, client_config};
use etcd_operator_runtime::cache::is_object_name;
use etcd_operator_store::{Ambient, Entries, Packing, Store};
use k8s_openapi::api::core::v1::Secret;
use kube::Api;

use crate::surroundings::Surroundings;

async fn entries(secrets: &Api<Secret>, name: &str) -> anyhow::Result<Entries> {
    let secret = if is_object_name(name) {
        secrets.get_opt(name).await?
    } else {
        None
    };
    let secret = secret.with_context(|| format!("there is no Secret {name} in this namespace"))?;
    Ok(secret
        .data
        .into_iter()
        .flatten()
        .map(|(key, value)| (key, value.0))
        .collect())
}

async fn entries_if_named(secrets: &Api<Secret>, name: Option<&str>) -> anyhow::Result<Entries> {
    match name {
        Some(name) => entries(secrets, name).await,
        None => Ok(Entries::new()),
    }
}

/// A destination, and what it was opened with.
#[derive(Clone)]
pub struct Opened {
    pub destination: Arc<Destination>,
    inputs: Inputs,
}

#[derive(Clone, PartialEq)]
struct Inputs {
    credentials: Entries,
    recipients: Entries,
    ca_bundle: Option<String>,
}

impl Surroundings {
    /// `open` is kept, with its connections and tokens, if nothing that it was opened with has changed.
    pub async fn open_destination(&self, open: Option<&Opened>) -> anyhow::Result<Opened> {
        let location = &self.job.location;
        let keys_secret = self
            .backup
            .spec
            .encryption
            .as_ref()
            .map(|encryption| encryption.secret.as_str());
        let inputs = Inputs {
            credentials: entries_if_named(&self.secrets, location.secret()).await?,
            recipients: entries_if_named(&self.secrets, keys_secret).await?,
            ca_bundle: self.replica.stores.ca_bundle()?,
        };
        if let Some(open) = open.filter(|open| open.inputs == inputs) {
            return Ok(open.clone());
        }
        let mut ambient = Ambient {
            ca_bundle: inputs.ca_bundle.clone(),
            ..self.replica.ambient.clone()
        };
        if location
            .endpoint()
            .is_some_and(|endpoint| !self.replica.stores.allowed_endpoints().lists(&endpoint))
        {
            ambient = ambient.without_bearer_tokens();
        }
        let store = Store::open(location, &inputs.credentials, &ambient)?;
        let compress = self.backup.spec.compression == Some(Compression::Zstd);
        let packing = match keys_secret {
            Some(secret) => Packing::encrypting(compress, secret, &inputs.recipients)?,
            None => Packing::plain(compress),
        };
        Ok(Opened {
            destination: Arc::new(Destination { store, packing }),
            inputs,
        })
    }
}

/// The way into etcd, from a Secret with a client certificate and one with a password.
pub async fn access(
    secrets: &Api<Secret>,
    tls: Option<&str>,
    login: Option<&str>,
) -> anyhow::Result<Access> {
    let mut access = Access::default();
    if let Some(name) = tls {
        let entries = entries(secrets, name).await?;
        let [chain, key, trust] =
            if entries.contains_key(TLS_KEYS[0]) && !entries.contains_key(CLIENT_TLS_KEYS[0]) {
                TLS_KEYS
            } else {
                CLIENT_TLS_KEYS
            };
        let blame = |key: &'static str| move |error| anyhow!("{key} in the Secret {name} {error}");
        let bundle = |key| Bundle::read(value(name, &entries, key)?).map_err(blame(key));
        let identity =
            Identity::new(bundle(chain)?, value(name, &entries, key)?).map_err(blame(key))?;
        access.tls = Some(client_config(&identity, &bundle(trust)?).map_err(blame(trust))?);
    }
    if let Some(name) = login {
        let entries = entries(secrets, name).await?;
        let text = |key| {
            anyhow::Ok(
                String::from_utf8_lossy(value(name, &entries, key)?)
                    .trim_end_matches(['\r', '\n'])
                    .to_owned(),
            )
        };
        access.login = Some((text("username")?, text("password")?));
    }
    Ok(access)
}

fn value<'a>(secret: &str, entries: &'a Entries, key: &str) -> anyhow::Result<&'a [u8]> {
    Ok(entries
        .get(key)
        .with_context(|| format!("the Secret {secret} has no key {key}"))?)
}
