//! The way to a member: a port-forward, which no NetworkPolicy hinders, and the credentials that status names.

use std::{collections::BTreeMap, net::Ipv4Addr};

use anyhow::Context;
use etcd_operator_api::{
    EtcdCluster,
    cluster::MemberDetail,
    names::{CLIENT_PORT, TLS_KEYS, scheme},
};
use etcd_operator_etcd::{Access, Client};
use etcd_operator_pki::{Bundle, Identity, client_config};
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::Api;
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinHandle,
};

use crate::session::Session;

/// The entries of the cluster's client and root Secrets.
pub struct Credentials(BTreeMap<String, Vec<u8>>);

impl Credentials {
    pub async fn of(session: &Session, cluster: &EtcdCluster) -> anyhow::Result<Self> {
        let (secrets, mut entries) = (
            Api::<Secret>::namespaced(session.client.clone(), &session.namespace),
            BTreeMap::new(),
        );
        for name in cluster
            .status
            .iter()
            .flat_map(|it| [&it.client_secret, &it.root_secret])
            .flatten()
        {
            entries.extend(
                secrets
                    .get(name)
                    .await?
                    .data
                    .into_iter()
                    .flatten()
                    .map(|(key, value)| (key, value.0)),
            );
        }
        Ok(Self(entries))
    }

    /// The certificate, its key and the CAs.
    pub fn tls(&self) -> Option<[&[u8]; 3]> {
        let [chain, key, trust] = TLS_KEYS.map(|key| self.0.get(key).map(Vec::as_slice));
        Some([chain?, key?, trust?])
    }

    pub fn login(&self) -> Option<(String, String)> {
        let text = |key: &str| String::from_utf8(self.0.get(key)?.clone()).ok();
        text("username").zip(text("password"))
    }
}

/// Listens on the loopback address while it lives.
pub struct Tunnel {
    pub url: String,
    host: String,
    task: JoinHandle<()>,
}

impl Tunnel {
    pub async fn to(session: &Session, member: &MemberDetail) -> anyhow::Result<Self> {
        let (pods, name) = (
            Api::<Pod>::namespaced(session.tunnels.clone(), &session.namespace),
            member.name.clone(),
        );
        // Here a refusal can be reported. Later it would only look like a closed connection.
        let first = pods.portforward(&name, &[CLIENT_PORT]).await;
        first
            .map_err(|error| anyhow::anyhow!("cannot forward a port to {name}: {error}"))?
            .abort();
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (their_scheme, address) = member
            .client_url
            .split_once("://")
            .context("the member has no client URL")?;
        let url = format!(
            "{}://localhost:{}",
            scheme(their_scheme == "https"),
            listener.local_addr()?.port()
        );
        let task = tokio::spawn(async move {
            while let Ok((connection, _)) = listener.accept().await {
                tokio::spawn(forward(pods.clone(), name.clone(), connection));
            }
        });
        Ok(Self {
            url,
            host: address.split(':').next().unwrap_or_default().to_owned(),
            task,
        })
    }

    pub async fn client(&self, credentials: &Credentials, cluster: &str) -> anyhow::Result<Client> {
        let config = |[chain, key, trust]: [&[u8]; 3]| {
            client_config(
                &Identity::new(Bundle::read(chain)?, key)?,
                &Bundle::read(trust)?,
            )
        };
        // Every server certificate names the members under the headless Service, which a learner's own URL is not.
        let (member, rest) = self.host.split_once('.').unwrap_or_default();
        let server_name = format!(
            "{member}.{cluster}.{}",
            rest.strip_prefix(&format!("{cluster}."))
                .filter(|it| !it.starts_with("svc"))
                .unwrap_or(rest)
        );
        let access = Access {
            tls: credentials.tls().map(config).transpose()?,
            server_name: Some(server_name),
            login: credentials.login(),
            token_key: None,
        };
        Ok(Client::new(&self.url, &access).await?)
    }
}

impl Drop for Tunnel {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn forward(pods: Api<Pod>, name: String, mut connection: TcpStream) -> Option<()> {
    let mut forwarder = pods.portforward(&name, &[CLIENT_PORT]).await.ok()?;
    connection.set_nodelay(true).ok()?;
    tokio::io::copy_bidirectional(&mut connection, &mut forwarder.take_stream(CLIENT_PORT)?)
        .await
        .ok()
        .map(drop)
}
