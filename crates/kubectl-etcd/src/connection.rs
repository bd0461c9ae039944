//! kubectl's own flags for choosing a Kubernetes and a user.

use std::{path::PathBuf, time::Duration};

use anyhow::Context;
use kube::config::{KubeConfigOptions, Kubeconfig};

use crate::session::{Session, span};

#[derive(clap::Args, Default)]
pub struct Connection {
    /// The namespace [default: the context's]
    #[arg(short, long, global = true)]
    pub namespace: Option<String>,
    /// The kubeconfig file [default: $KUBECONFIG, or ~/.kube/config]
    #[arg(long, global = true)]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context
    #[arg(long, global = true)]
    pub context: Option<String>,
    /// The kubeconfig's cluster
    #[arg(long = "cluster", global = true, value_name = "CLUSTER")]
    kubernetes: Option<String>,
    /// The kubeconfig's user
    #[arg(long, global = true)]
    user: Option<String>,
    /// The API server's URL
    #[arg(short, long, global = true)]
    server: Option<String>,
    /// A bearer token
    #[arg(long, global = true)]
    token: Option<String>,
    /// Act as this user
    #[arg(long = "as", global = true, value_name = "USER")]
    impersonate: Option<String>,
    /// Act as a member of this group
    #[arg(long, global = true, value_name = "GROUP")]
    as_group: Vec<String>,
    /// Do not check the API server's certificate
    #[arg(long, global = true)]
    insecure_skip_tls_verify: bool,
    /// How long to wait for one request
    #[arg(long, global = true, value_parser = span, default_value = "30s")]
    request_timeout: Option<Duration>,
}

impl Connection {
    pub async fn open(&self) -> anyhow::Result<Session> {
        let chosen = KubeConfigOptions {
            context: self.context.clone(),
            cluster: self.kubernetes.clone(),
            user: self.user.clone(),
        };
        let is_chosen = [&chosen.context, &chosen.cluster, &chosen.user]
            .iter()
            .any(|it| it.is_some());
        let mut config = match &self.kubeconfig {
            Some(path) => {
                let file = Kubeconfig::read_from(path)
                    .with_context(|| format!("cannot read {}", path.display()))?;
                kube::Config::from_custom_kubeconfig(file, &chosen).await?
            }
            None if is_chosen => kube::Config::from_kubeconfig(&chosen).await?,
            None => kube::Config::infer()
                .await
                .context("no Kubernetes to talk to: set KUBECONFIG")?,
        };
        if let Some(server) = &self.server {
            config.cluster_url = server
                .parse()
                .with_context(|| format!("--server {server} is no URL"))?;
        }
        if let Some(token) = &self.token {
            config.auth_info = kube::config::AuthInfo {
                token: Some(token.clone().into()),
                ..Default::default()
            };
        }
        let user = &mut config.auth_info;
        user.impersonate = self.impersonate.clone().or(user.impersonate.take());
        user.impersonate_groups = Some(self.as_group.clone())
            .filter(|it| !it.is_empty())
            .or(user.impersonate_groups.take());
        config.accept_invalid_certs |= self.insecure_skip_tls_verify;
        let namespace = self
            .namespace
            .clone()
            .unwrap_or_else(|| config.default_namespace.clone());
        // A tunnel may be quiet for as long as it likes.
        config.read_timeout = None;
        let tunnels = config.clone().try_into()?;
        config.read_timeout = self.request_timeout.filter(|limit| !limit.is_zero());
        Ok(Session {
            client: config.try_into()?,
            tunnels,
            namespace,
            format: None,
        })
    }
}
