//! The way to a member: a port-forward, which no NetworkPolicy hinders.

use std::net::Ipv4Addr;

use anyhow::{Context, bail};
use etcd_operator_api::{
    EtcdCluster,
    cluster::{MemberDetail, MemberRole},
    names::{self, CLIENT_PORT},
};
use etcd_operator_etcd::{Access, Client};
use etcd_operator_pki::{Bundle, Identity, client_config};
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, ResourceExt};
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinHandle,
};

use crate::{credentials::Credentials, session::Session};

/// Listens on the loopback address while it lives.
pub struct Tunnel {
    /// Where it listens, with the scheme of the member's own URL.
    pub url: String,
    /// The host in the member's own URL.
    member_host: String,
    accept_loop: JoinHandle<()>,
}

impl Tunnel {
    /// Opens one to a member's client port.
    pub async fn to(session: &Session, member: &MemberDetail) -> anyhow::Result<Self> {
        let pods = Api::<Pod>::namespaced(session.tunnel_client.clone(), &session.namespace);
        let pod_name = member.name.clone();
        // Here a refusal can be reported. Later it would only look like a closed connection.
        match pods.portforward(&pod_name, &[CLIENT_PORT]).await {
            Ok(trial) => trial.abort(),
            Err(error) => bail!("cannot forward a port to {pod_name}: {error}"),
        }

        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (member_scheme, member_address) = member
            .client_url
            .split_once("://")
            .context("the member has no client URL")?;
        let member_host = member_address.split(':').next().unwrap_or_default();
        let scheme = names::scheme(member_scheme == "https");
        let port = listener.local_addr()?.port();
        let accept_loop = tokio::spawn(async move {
            while let Ok((connection, _)) = listener.accept().await {
                tokio::spawn(forward(pods.clone(), pod_name.clone(), connection));
            }
        });
        Ok(Self {
            url: format!("{scheme}://localhost:{port}"),
            member_host: member_host.to_owned(),
            accept_loop,
        })
    }

    /// An etcd client that goes through this tunnel.
    pub async fn client(
        &self,
        credentials: &Credentials,
        cluster_name: &str,
    ) -> anyhow::Result<Client> {
        let tls = match credentials.tls() {
            Some(files) => {
                let identity = Identity::new(Bundle::read(files.certificate)?, files.key)?;
                Some(client_config(&identity, &Bundle::read(files.ca_bundle)?)?)
            }
            None => None,
        };
        let access = Access {
            tls,
            server_name: Some(server_name(&self.member_host, cluster_name)),
            login: credentials
                .login()
                .map(|login| (login.username, login.password)),
            token_key: None,
        };
        Ok(Client::new(&self.url, &access).await?)
    }
}

impl Drop for Tunnel {
    fn drop(&mut self) {
        self.accept_loop.abort();
    }
}

/// A healthy follower, or else the leader.
pub fn least_needed_member(cluster: &EtcdCluster) -> anyhow::Result<MemberDetail> {
    let status = cluster.status.clone().unwrap_or_default();
    let members = status.members.details.into_iter();
    let voters =
        members.filter(|member| member.healthy && member.role == MemberRole::Voter.as_str());
    let best = voters.min_by_key(|member| status.leader.as_ref() == Some(&member.name));
    best.with_context(|| format!("{} has no healthy member", cluster.name_any()))
}

/// The name that the member's certificate must have.
///
/// Every server certificate names the members under the headless Service, which a learner's own URL
/// is not.
fn server_name(member_host: &str, cluster_name: &str) -> String {
    let (member, domain) = member_host.split_once('.').unwrap_or_default();
    let namespace_domain = match domain.strip_prefix(&format!("{cluster_name}.")) {
        // Before `svc` it was not the headless Service, but a namespace of the same name.
        Some(rest) if !rest.starts_with("svc") => rest,
        _ => domain,
    };
    format!("{member}.{cluster_name}.{namespace_domain}")
}

/// Carries one connection. On any failure it closes, and the client reports that.
async fn forward(pods: Api<Pod>, pod_name: String, mut connection: TcpStream) -> Option<()> {
    let mut forwarder = pods.portforward(&pod_name, &[CLIENT_PORT]).await.ok()?;
    connection.set_nodelay(true).ok()?;
    let mut stream = forwarder.take_stream(CLIENT_PORT)?;
    tokio::io::copy_bidirectional(&mut connection, &mut stream)
        .await
        .ok()?;
    Some(())
}

#[cfg(test)]
mod tests {
    use super::server_name;

    #[test]
    fn a_member_is_verified_under_the_headless_service_whatever_its_url() {
        assert_eq!(
            server_name("main-x.main.team.svc", "main"),
            "main-x.main.team.svc"
        );
        assert_eq!(
            server_name("main-x.team.svc", "main"),
            "main-x.main.team.svc"
        );
        assert_eq!(
            server_name("main-x.main.svc", "main"),
            "main-x.main.main.svc"
        );
    }
}
