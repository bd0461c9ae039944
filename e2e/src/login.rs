//! Reaches etcd as an application would: with a stock client, and nothing but what its Secrets hold.

use std::{collections::BTreeMap, time::Duration};

use etcd_client::{Certificate, Client, ConnectOptions, Identity, TlsOptions};
use etcd_operator_api::EtcdCluster;
use k8s_openapi::api::core::v1::Secret;
use kube::Api;

/// The entries of one or more Secrets.
#[derive(Clone, Default, PartialEq)]
pub struct Login(pub BTreeMap<String, String>);

impl Login {
    pub async fn read(client: &kube::Client, namespace: &str, secret: &str) -> Option<Self> {
        let secret = Api::<Secret>::namespaced(client.clone(), namespace)
            .get(secret)
            .await
            .ok()?;
        Some(Self(
            secret
                .data?
                .into_iter()
                .map(|(key, value)| (key, String::from_utf8(value.0).unwrap()))
                .collect(),
        ))
    }

    /// From the Secrets that the cluster's status names.
    pub async fn administrator(client: &kube::Client, namespace: &str, cluster: &str) -> Self {
        let cluster = Api::<EtcdCluster>::namespaced(client.clone(), namespace)
            .get(cluster)
            .await;
        let (status, mut all) = (
            cluster.ok().and_then(|it| it.status).unwrap_or_default(),
            Self::default(),
        );
        for secret in [status.client_secret, status.root_secret]
            .into_iter()
            .flatten()
        {
            all.0.extend(
                Self::read(client, namespace, &secret)
                    .await
                    .unwrap_or_default()
                    .0,
            );
        }
        all
    }

    pub fn get(&self, key: &str) -> &str {
        self.0
            .get(key)
            .unwrap_or_else(|| panic!("the Secret has no {key}"))
    }

    /// With these entries as `other` has them, or lacks them.
    pub fn taking(mut self, other: &Self, keys: &[&str]) -> Self {
        self.0.retain(|key, _| !keys.contains(&key.as_str()));
        self.0.extend(
            other
                .0
                .clone()
                .into_iter()
                .filter(|(key, _)| keys.contains(&key.as_str())),
        );
        self
    }

    /// Dials `url`, whose host is an address, and expects the name in `endpoints`. With no password it dials later.
    pub async fn connect(&self, url: &str, limit: Duration) -> Result<Client, etcd_client::Error> {
        let (mut url, mut options) = (
            url.to_owned(),
            ConnectOptions::new()
                .with_timeout(limit)
                .with_connect_timeout(limit),
        );
        if let Some(host) = self
            .0
            .get("endpoints")
            .and_then(|it| Some(it.strip_prefix("https://")?.split_once(':')?.0))
        {
            let mut tls = TlsOptions::new()
                .domain_name(host)
                .ca_certificate(Certificate::from_pem(self.get("ca.crt")));
            if let Some(certificate) = self.0.get("tls.crt") {
                tls = tls.identity(Identity::from_pem(certificate, self.get("tls.key")));
            }
            (url, options) = (url.replace("http://", "https://"), options.with_tls(tls));
        }
        if let Some(password) = self.0.get("password") {
            match Client::connect(
                [&url],
                Some(options.clone().with_user(self.get("username"), password)),
            )
            .await
            {
                Err(error) if error.to_string().contains("authentication is not enabled") => {}
                result => return result,
            }
        }
        Client::connect([url], Some(options)).await
    }
}
