//! The command line that the operators share. It also takes the flags of coreos/etcd-operator.
//!
//! The doc comments of the flags are their `--help` text.

use std::{net::SocketAddr, path::PathBuf};

use clap::ArgAction;

/// The flags that every operator takes.
#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// Serve these namespaces, or if the list is empty all of them [default: the operator's own]
    #[arg(long, value_delimiter = ',')]
    pub namespaces: Vec<String>,
    /// Serve every namespace
    #[arg(long, conflicts_with = "namespaces")]
    pub all_namespaces: bool,
    /// As coreos/etcd-operator does: serve every namespace, but only the clusters whose scope is
    /// clusterwide
    #[arg(long, conflicts_with_all = ["namespaces", "all_namespaces"])]
    #[arg(action = ArgAction::Set, num_args = 0..=1)]
    #[arg(
        require_equals = true,
        default_value_t = false,
        default_missing_value = "true"
    )]
    pub cluster_wide: bool,
    /// Serve only the objects that this label selector matches, such as shard=a
    #[arg(long, value_parser = crate::selector::parse)]
    pub selector: Option<kube::core::Selector>,
    /// The operator's own namespace, which holds its Lease [default: that of the Pod or the
    /// kubeconfig]
    #[arg(long, env = "MY_POD_NAMESPACE")]
    pub own_namespace: Option<String>,
    /// Pull the images of the Pods that this makes from here, in place of their registry's host
    #[arg(long, env = "IMAGE_MIRROR")]
    pub image_mirror: Option<String>,
    /// Use this kubeconfig [default: $KUBECONFIG, ~/.kube/config, or the Pod's ServiceAccount]
    #[arg(long)]
    pub kubeconfig: Option<PathBuf>,
    /// Serves /metrics, /healthz and /readyz
    #[arg(long, default_value = "0.0.0.0:8080", value_parser = listen_address)]
    pub listen_addr: SocketAddr,
    /// How log lines are written
    #[arg(long, value_enum, default_value_t = LogFormat::Text)]
    pub log_format: LogFormat,
    /// error, warn, info or debug
    #[arg(long, default_value = "info")]
    pub log_level: tracing::Level,
    #[command(flatten)]
    unused: Unused,
}

/// coreos/etcd-operator's other flags, so that its Deployments start. The CRDs come with the
/// install.
#[derive(Clone, Debug, clap::Args)]
struct Unused {
    // The nested `Option` is how clap spells a flag whose value may be left out.
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true)]
    create_crd: Option<Option<String>>,
    #[arg(long, hide = true)]
    gc_interval: Option<String>,
    #[arg(long, hide = true, allow_negative_numbers = true)]
    chaos_level: Option<i32>,
}

impl Options {
    pub(crate) fn scope(&self) -> Scope {
        if self.cluster_wide {
            Scope::ClusterWide
        } else if self.all_namespaces || !self.namespaces.is_empty() {
            Scope::Any
        } else {
            Scope::Unannotated
        }
    }

    /// The namespaces to serve. Empty for all of them.
    pub(crate) fn served(&self, own_namespace: &str) -> Vec<String> {
        if self.scope() == Scope::Unannotated {
            return vec![own_namespace.to_owned()];
        }
        // `--namespaces=` gives one empty name.
        self.namespaces
            .iter()
            .filter(|name| !name.is_empty())
            .cloned()
            .collect()
    }
}

/// Which clusters an operator serves, by coreos/etcd-operator's scope annotation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    /// The annotation is ignored, as it is when the flags say which namespaces to serve.
    Any,
    /// Those without the annotation. This is the default, as it was coreos/etcd-operator's.
    Unannotated,
    /// Those that are annotated `clusterwide`, as `--cluster-wide` asks.
    ClusterWide,
}

impl Scope {
    /// Whether a cluster with this value of the scope annotation is served.
    pub fn includes(self, annotation: Option<&str>) -> bool {
        match self {
            Self::Any => true,
            Self::Unannotated => annotation.is_none(),
            Self::ClusterWide => annotation == Some(etcd_operator_api::names::CLUSTER_WIDE),
        }
    }
}

/// The values of `--log-format`. A doc comment on one would show in `--help`.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

/// Takes Go's form too, which may leave out the host.
fn listen_address(text: &str) -> Result<SocketAddr, std::net::AddrParseError> {
    match text.strip_prefix(':') {
        Some(port) => format!("0.0.0.0:{port}").parse(),
        None => text.parse(),
    }
}

/// Reads the command line, where a long flag may have one dash, as in Go.
pub fn parse_flags<Flags: clap::Parser>() -> Flags {
    Flags::parse_from(std::env::args().map(with_two_dashes))
}

/// Leaves alone a short flag such as `-h`, and a negative number.
fn with_two_dashes(word: String) -> String {
    match word.strip_prefix('-') {
        Some(name) if name.len() > 1 && name.starts_with(char::is_alphabetic) => {
            format!("--{name}")
        }
        _ => word,
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Flags {
        #[command(flatten)]
        options: Options,
    }

    fn parse(flags: &str) -> Options {
        let line = format!("operator {flags}");
        let words = line
            .split_whitespace()
            .map(|word| with_two_dashes(word.into()));
        Flags::try_parse_from(words).unwrap().options
    }

    #[test]
    fn the_originals_flags_keep_their_meaning() {
        let options = parse(
            "-cluster-wide -create-crd=false -gc-interval 10m -chaos-level -1 -listen-addr=:9",
        );
        assert!(options.served("own").is_empty());
        assert_eq!(options.scope(), Scope::ClusterWide);
        assert_eq!(options.listen_addr.port(), 9);

        for flags in ["", "--cluster-wide=false -create-crd"] {
            let options = parse(flags);
            assert_eq!(options.served("own"), ["own"]);
            assert_eq!(options.scope(), Scope::Unannotated);
        }

        let annotations = [None, Some("clusterwide"), Some("other")];
        let serves = |scope: Scope| annotations.map(|annotation| scope.includes(annotation));
        assert_eq!(serves(Scope::Unannotated), [true, false, false]);
        assert_eq!(serves(Scope::ClusterWide), [false, true, false]);
    }

    #[test]
    fn naming_the_namespaces_serves_every_cluster_in_them() {
        for (flags, served) in [
            ("--all-namespaces", 0),
            ("--namespaces=", 0),
            ("--namespaces=a,b", 2),
        ] {
            let options = parse(flags);
            assert_eq!(options.served("own").len(), served);
            assert_eq!(options.scope(), Scope::Any);
        }
    }
}
