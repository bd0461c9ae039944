use std::{net::SocketAddr, path::PathBuf};

/// The flags that every operator takes.
#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// Serve these namespaces [default: the operator's own]
    #[arg(long, value_delimiter = ',', conflicts_with = "cluster_wide")]
    pub namespaces: Vec<String>,
    /// Serve every namespace
    #[arg(long)]
    pub cluster_wide: bool,
    /// The operator's own namespace, which holds its Lease [default: that of the Pod or the kubeconfig]
    #[arg(long, env = "MY_POD_NAMESPACE")]
    pub own_namespace: Option<String>,
    /// Use this kubeconfig [default: $KUBECONFIG, ~/.kube/config, or the Pod's ServiceAccount]
    #[arg(long)]
    pub kubeconfig: Option<PathBuf>,
    /// Serves /metrics, /healthz and /readyz
    #[arg(long, default_value = "0.0.0.0:8080")]
    pub listen_addr: SocketAddr,
    /// How log lines are written
    #[arg(long, value_enum, default_value_t = LogFormat::Text)]
    pub log_format: LogFormat,
    /// error, warn, info or debug
    #[arg(long, default_value = "info")]
    pub log_level: tracing::Level,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}
