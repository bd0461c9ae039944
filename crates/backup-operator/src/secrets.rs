//! Reads the Secrets that a backup names, from its own namespace and only when it runs. None is cached.

use std::collections::BTreeMap;

use anyhow::Context;
use etcd_operator_etcd::Tls;
use etcd_operator_runtime::cache::is_object_name;
use etcd_operator_store::Credentials;
use k8s_openapi::api::core::v1::Secret;
use kube::Api;

async fn entries(secrets: &Api<Secret>, name: &str) -> anyhow::Result<BTreeMap<String, Vec<u8>>> {
    let secret = if is_object_name(name) { secrets.get_opt(name).await? } else { None };
    let secret = secret.with_context(|| format!("there is no Secret {name} in this namespace"))?;
    Ok(secret.data.into_iter().flatten().map(|(key, value)| (key, value.0)).collect())
}

pub async fn credentials(secrets: &Api<Secret>, name: &str) -> anyhow::Result<Credentials> {
    let entries = entries(secrets, name).await?;
    Ok(Credentials::read(name, |key| entries.get(key).cloned())?)
}

pub async fn client_tls(secrets: &Api<Secret>, name: &str) -> anyhow::Result<Tls> {
    let mut entries = entries(secrets, name).await?;
    let mut take = |key: &str| entries.remove(key).with_context(|| format!("the Secret {name} has no key {key}"));
    Ok(Tls { ca: take("etcd-client-ca.crt")?, certificate: take("etcd-client.crt")?, key: take("etcd-client.key")? })
}
