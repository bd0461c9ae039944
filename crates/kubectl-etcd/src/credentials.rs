//! What a client of a cluster needs, from the Secrets that the cluster's status names.

use std::collections::BTreeMap;

use etcd_operator_api::{EtcdCluster, names::TLS_KEYS};
use k8s_openapi::api::core::v1::Secret;
use kube::Api;

use crate::session::Session;

/// The entries of the cluster's client and root Secrets.
pub struct Credentials(BTreeMap<String, Vec<u8>>);

/// The PEM files of a TLS client.
pub struct TlsFiles<'a> {
    /// Its certificate, followed by any intermediates.
    pub certificate: &'a [u8],
    /// The certificate's private key.
    pub key: &'a [u8],
    /// The CAs that sign the members' certificates.
    pub ca_bundle: &'a [u8],
}

/// A user of etcd's own authentication.
pub struct Login {
    /// The etcd user, who is root.
    pub username: String,
    /// In plain text, so it must stay off command lines.
    pub password: String,
}

impl Credentials {
    /// Reads the Secrets. A cluster without TLS and authentication has none.
    pub async fn of(session: &Session, cluster: &EtcdCluster) -> anyhow::Result<Self> {
        let mut entries = BTreeMap::new();
        let Some(status) = &cluster.status else {
            return Ok(Self(entries));
        };
        let secrets = Api::<Secret>::namespaced(session.client.clone(), &session.namespace);
        for name in [&status.client_secret, &status.root_secret]
            .into_iter()
            .flatten()
        {
            let secret = secrets.get(name).await?;
            for (key, value) in secret.data.unwrap_or_default() {
                entries.insert(key, value.0);
            }
        }
        Ok(Self(entries))
    }

    /// `None` unless all three files are there.
    pub fn tls(&self) -> Option<TlsFiles<'_>> {
        let [certificate, key, ca_bundle] = TLS_KEYS;
        Some(TlsFiles {
            certificate: self.0.get(certificate)?,
            key: self.0.get(key)?,
            ca_bundle: self.0.get(ca_bundle)?,
        })
    }

    /// `None` without `spec.auth`.
    pub fn login(&self) -> Option<Login> {
        Some(Login {
            username: self.text("username")?,
            password: self.text("password")?,
        })
    }

    fn text(&self, key: &str) -> Option<String> {
        String::from_utf8(self.0.get(key)?.clone()).ok()
    }
}
