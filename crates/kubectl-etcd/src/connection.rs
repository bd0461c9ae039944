//! kubectl's own flags for choosing a Kubernetes and a user.

use std::{path::PathBuf, time::Duration};

use anyhow::Context;
use kube::config::{AuthInfo, Config, KubeConfigOptions, Kubeconfig};

use crate::{duration, output::Format, session::Session};

/// The flags that every command takes.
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
    #[arg(long, global = true, value_parser = duration::parse, default_value = "30s")]
    request_timeout: Option<Duration>,
}

impl Connection {
    /// Builds the clients. Nothing is sent to the API server yet.
    pub async fn open(&self, format: Option<Format>) -> anyhow::Result<Session> {
        let mut config = self.load_config().await?;
        self.apply_overrides(&mut config)?;
        let namespace = config.default_namespace.clone();

        // A tunnel may be quiet for as long as it likes.
        config.read_timeout = None;
        let tunnel_client = config.clone().try_into()?;
        config.read_timeout = self.request_timeout.filter(|timeout| !timeout.is_zero());
        Ok(Session {
            client: config.try_into()?,
            tunnel_client,
            namespace,
            format,
        })
    }

    async fn load_config(&self) -> anyhow::Result<Config> {
        let options = KubeConfigOptions {
            context: self.context.clone(),
            cluster: self.kubernetes.clone(),
            user: self.user.clone(),
        };
        if let Some(path) = &self.kubeconfig {
            let kubeconfig = Kubeconfig::read_from(path)
                .with_context(|| format!("cannot read {}", path.display()))?;
            return Ok(Config::from_custom_kubeconfig(kubeconfig, &options).await?);
        }
        if self.context.is_some() || self.kubernetes.is_some() || self.user.is_some() {
            return Ok(Config::from_kubeconfig(&options).await?);
        }
        Config::infer()
            .await
            .context("no Kubernetes to talk to: set KUBECONFIG")
    }

    fn apply_overrides(&self, config: &mut Config) -> anyhow::Result<()> {
        if let Some(server) = &self.server {
            config.cluster_url = server
                .parse()
                .with_context(|| format!("--server {server} is no URL"))?;
        }
        if let Some(token) = &self.token {
            config.auth_info = AuthInfo {
                token: Some(token.clone().into()),
                ..Default::default()
            };
        }
        if let Some(user) = &self.impersonate {
            config.auth_info.impersonate = Some(user.clone());
        }
        if !self.as_group.is_empty() {
            config.auth_info.impersonate_groups = Some(self.as_group.clone());
        }
        if self.insecure_skip_tls_verify {
            config.accept_invalid_certs = true;
        }
        if let Some(namespace) = &self.namespace {
            config.default_namespace = namespace.clone();
        }
        Ok(())
    }
}
