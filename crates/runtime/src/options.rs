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
    /// As coreos/etcd-operator does: serve every namespace, but only the clusters whose scope is clusterwide
    #[arg(long, conflicts_with_all = ["namespaces", "all_namespaces"], action = ArgAction::Set, num_args = 0..=1)]
    #[arg(
        require_equals = true,
        default_value_t = false,
        default_missing_value = "true"
    )]
    pub cluster_wide: bool,
    /// Serve only the objects that this label selector matches, such as shard=a
    #[arg(long, value_parser = crate::selector::parse)]
    pub selector: Option<kube::core::Selector>,
    /// The operator's own namespace, which holds its Lease [default: that of the Pod or the kubeconfig]
    #[arg(long, env = "MY_POD_NAMESPACE")]
    pub own_namespace: Option<String>,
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

/// coreos/etcd-operator's other flags, so that its Deployments start. The CRDs come with the install.
#[derive(Clone, Debug, clap::Args)]
struct Unused {
    #[arg(long, hide = true, num_args = 0..=1, require_equals = true)]
    create_crd: Option<Option<String>>,
    #[arg(long, hide = true)]
    gc_interval: Option<String>,
    #[arg(long, hide = true, allow_negative_numbers = true)]
    chaos_level: Option<i32>,
}

/// Which clusters an operator serves, by coreos/etcd-operator's scope annotation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    Any,
    Unannotated,
    ClusterWide,
}

impl Options {
    pub(crate) fn scope(&self) -> Scope {
        match (
            self.cluster_wide,
            self.all_namespaces || !self.namespaces.is_empty(),
        ) {
            (true, _) => Scope::ClusterWide,
            (_, true) => Scope::Any,
            _ => Scope::Unannotated,
        }
    }

    /// Empty for all of them.
    pub(crate) fn served(&self, own: &str) -> Vec<String> {
        match self.scope() {
            Scope::Unannotated => vec![own.to_owned()],
            _ => self
                .namespaces
                .iter()
                .filter(|name| !name.is_empty())
                .cloned()
                .collect(),
        }
    }
}

impl Scope {
    pub fn includes(self, annotation: Option<&str>) -> bool {
        match self {
            Self::Any => true,
            Self::Unannotated => annotation.is_none(),
            Self::ClusterWide => annotation == Some(etcd_operator_api::names::CLUSTER_WIDE),
        }
    }
}

/// Go's form, too, which may leave out the host.
fn listen_address(text: &str) -> Result<SocketAddr, std::net::AddrParseError> {
    text.strip_prefix(':')
        .map_or(text.to_owned(), |port| format!("0.0.0.0:{port}"))
        .parse()
}

/// Reads the command line, where a long flag may have one dash, as in Go.
pub fn parse_flags<Flags: clap::Parser>() -> Flags {
    Flags::parse_from(std::env::args().map(with_two_dashes))
}

fn with_two_dashes(word: String) -> String {
    let name = word
        .strip_prefix('-')
        .filter(|name| name.len() > 1 && name.starts_with(char::is_alphabetic));
    if name.is_some() {
        format!("-{word}")
    } else {
        word
    }
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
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

    fn parse(line: &str) -> Options {
        Flags::try_parse_from(
            format!("operator {line}")
                .split_whitespace()
                .map(|it| with_two_dashes(it.into())),
        )
        .unwrap()
        .options
    }

    #[test]
    fn the_originals_flags_keep_their_meaning() {
        let options = parse(
            "-cluster-wide -create-crd=false -gc-interval 10m -chaos-level -1 -listen-addr=:9",
        );
        assert_eq!(
            (options.served("own"), options.scope()),
            (vec![], Scope::ClusterWide)
        );
        assert_eq!(options.listen_addr.port(), 9);
        for line in ["", "--cluster-wide=false -create-crd"] {
            assert_eq!(
                (parse(line).served("own"), parse(line).scope()),
                (vec!["own".into()], Scope::Unannotated)
            );
        }
        let serves =
            |scope: Scope| [None, Some("clusterwide"), Some("other")].map(|it| scope.includes(it));
        assert_eq!(serves(Scope::Unannotated), [true, false, false]);
        assert_eq!(serves(Scope::ClusterWide), [false, true, false]);
    }

    #[test]
    fn naming_the_namespaces_serves_every_cluster_in_them() {
        for (line, served) in [
            ("--all-namespaces", 0),
            ("--namespaces=", 0),
            ("--namespaces=a,b", 2),
        ] {
            assert_eq!(
                (parse(line).served("own").len(), parse(line).scope()),
                (served, Scope::Any)
            );
        }
    }
}
