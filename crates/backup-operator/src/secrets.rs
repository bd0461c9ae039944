//! Reads the Secrets that a backup names, from its own namespace and only when it runs. None is cached.

use anyhow::{Context, anyhow};
use etcd_operator_api::{
    backup::{Compression, Encryption},
    names::{CLIENT_TLS_KEYS, TLS_KEYS},
};
use etcd_operator_etcd::Access;
use etcd_operator_pki::{Bundle, Identity, client_config};
use etcd_operator_runtime::cache::is_object_name;
use etcd_operator_store::{Entries, Packing, Store};
use k8s_openapi::api::core::v1::Secret;
use kube::Api;

use crate::worker::Worker;

async fn entries(secrets: &Api<Secret>, name: &str) -> anyhow::Result<Entries> {
    let secret = if is_object_name(name) { secrets.get_opt(name).await? } else { None };
    let secret = secret.with_context(|| format!("there is no Secret {name} in this namespace"))?;
    Ok(secret.data.into_iter().flatten().map(|(key, value)| (key, value.0)).collect())
}

/// Where and how a backup is stored.
pub struct Destination {
    pub store: Store,
    pub packing: Packing,
    /// The store's Secret, as it was read.
    credentials: Entries,
}

impl Worker {
    pub async fn destination(&self) -> anyhow::Result<Destination> {
        let credentials = self.credentials().await?;
        let mut ambient = self.replica.ambient.clone();
        // Google's token is itself sent, and would serve whoever runs the endpoint for anything.
        ambient.gce_metadata_host.take_if(|_| self.job.location.endpoint().is_some());
        let store = Store::open(&self.job.location, &credentials, &ambient)?;
        Ok(Destination { store, packing: self.packing().await?, credentials })
    }

    /// Follows its Secrets. If they have gone or are wrong, what is open goes on working, and the next snapshot says so.
    pub async fn refresh(&self, destination: &mut Destination) {
        if let Ok(packing) = self.packing().await {
            destination.packing = packing;
        }
        if self.credentials().await.is_ok_and(|now| now != destination.credentials)
            && let Ok(next) = self.destination().await
        {
            *destination = next;
        }
    }

    async fn credentials(&self) -> anyhow::Result<Entries> {
        match self.job.location.secret() {
            Some(name) => entries(&self.secrets, name).await,
            None => Ok(Entries::new()),
        }
    }

    async fn packing(&self) -> anyhow::Result<Packing> {
        let compress = self.backup.spec.compression == Some(Compression::Zstd);
        let Some(Encryption { secret }) = &self.backup.spec.encryption else { return Ok(Packing::plain(compress)) };
        Ok(Packing::encrypting(compress, secret, &entries(&self.secrets, secret).await?)?)
    }
}

/// The way into etcd, from a Secret with a client certificate and one with a password.
pub async fn access(secrets: &Api<Secret>, tls: Option<&str>, login: Option<&str>) -> anyhow::Result<Access> {
    let mut access = Access::default();
    if let Some(name) = tls {
        let entries = entries(secrets, name).await?;
        let [chain, key, trust] = if entries.contains_key(TLS_KEYS[0]) && !entries.contains_key(CLIENT_TLS_KEYS[0]) {
            TLS_KEYS
        } else {
            CLIENT_TLS_KEYS
        };
        let blame = |key: &'static str| move |error| anyhow!("{key} in the Secret {name} {error}");
        let bundle = |key| Bundle::read(value(name, &entries, key)?).map_err(blame(key));
        let identity = Identity::new(bundle(chain)?, value(name, &entries, key)?).map_err(blame(key))?;
        access.tls = Some(client_config(&identity, &bundle(trust)?).map_err(blame(trust))?);
    }
    if let Some(name) = login {
        let entries = entries(secrets, name).await?;
        let text = |key| {
            anyhow::Ok(String::from_utf8_lossy(value(name, &entries, key)?).trim_end_matches(['\r', '\n']).to_owned())
        };
        access.login = Some((text("username")?, text("password")?));
    }
    Ok(access)
}

fn value<'a>(secret: &str, entries: &'a Entries, key: &str) -> anyhow::Result<&'a [u8]> {
    Ok(entries.get(key).with_context(|| format!("the Secret {secret} has no key {key}"))?)
}
