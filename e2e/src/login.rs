//! Reaches etcd as an application would: with a stock client, and nothing but what its Secrets
//! hold.

use std::{collections::BTreeMap, time::Duration};

use etcd_client::{Certificate, Client, ConnectOptions, Identity, TlsOptions};
use etcd_operator_api::EtcdCluster;
use k8s_openapi::api::core::v1::Secret;
use kube::Api;

/// The entries of one or more Secrets. The default has none, and connects with no TLS or password.
#[derive(Clone, Default, PartialEq)]
pub struct Login(
    /// By their keys, such as `ca.crt`, `tls.crt` and `password`.
    pub BTreeMap<String, String>,
);

impl Login {
    /// `None` if the Secret cannot be read, or has no data.
    pub async fn read(client: &kube::Client, namespace: &str, secret: &str) -> Option<Self> {
        let secrets = Api::<Secret>::namespaced(client.clone(), namespace);
        let secret = secrets.get(secret).await.ok()?;
        let entries = secret
            .data?
            .into_iter()
            .map(|(key, value)| (key, String::from_utf8(value.0).unwrap()))
            .collect();
        Some(Self(entries))
    }

    /// From the Secrets that the cluster's status names. What cannot be read is left out.
    pub async fn administrator(client: &kube::Client, namespace: &str, cluster: &str) -> Self {
        let clusters = Api::<EtcdCluster>::namespaced(client.clone(), namespace);
        let Ok(cluster) = clusters.get(cluster).await else {
            return Self::default();
        };
        let status = cluster.status.unwrap_or_default();
        let secrets = [status.client_secret, status.root_secret];
        let mut entries = BTreeMap::new();
        for secret in secrets.into_iter().flatten() {
            if let Some(login) = Self::read(client, namespace, &secret).await {
                entries.extend(login.0);
            }
        }
        Self(entries)
    }

    /// One entry, which must be there.
    pub fn get(&self, key: &str) -> &str {
        self.0
            .get(key)
            .unwrap_or_else(|| panic!("the Secret has no {key}"))
    }

    /// With these entries as `other` has them, or lacks them.
    pub fn taking(mut self, other: &Self, keys: &[&str]) -> Self {
        for &key in keys {
            match other.0.get(key) {
                Some(value) => self.0.insert(key.to_owned(), value.clone()),
                None => self.0.remove(key),
            };
        }
        self
    }

    /// Dials `url`, whose host is an address, and expects the name in `endpoints`. With no
    /// password it dials later. `limit` is the timeout of connecting, and of each call.
    pub async fn connect(&self, url: &str, limit: Duration) -> Result<Client, etcd_client::Error> {
        let mut url = url.to_owned();
        let mut options = ConnectOptions::new()
            .with_timeout(limit)
            .with_connect_timeout(limit);
        if let Some(tls) = self.tls() {
            url = url.replace("http://", "https://");
            options = options.with_tls(tls);
        }
        if let Some(password) = self.0.get("password") {
            let as_user = options.clone().with_user(self.get("username"), password);
            match Client::connect([&url], Some(as_user)).await {
                Err(error) if error.to_string().contains("authentication is not enabled") => {}
                result => return result,
            }
        }
        Client::connect([url], Some(options)).await
    }

    /// `None` unless the entry `endpoints` is an HTTPS URL.
    fn tls(&self) -> Option<TlsOptions> {
        let endpoints = self.0.get("endpoints")?;
        let (host, _port) = endpoints.strip_prefix("https://")?.split_once(':')?;
        let mut tls = TlsOptions::new()
            .domain_name(host)
            .ca_certificate(Certificate::from_pem(self.get("ca.crt")));
        if let Some(certificate) = self.0.get("tls.crt") {
            tls = tls.identity(Identity::from_pem(certificate, self.get("tls.key")));
        }
        Some(tls)
    }
}
