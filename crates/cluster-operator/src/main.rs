use std::process::ExitCode;

use clap::Parser;
use etcd_operator_runtime::Options;

/// Keeps each EtcdCluster healthy and true to its spec.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(flatten)]
    options: Options,
}

fn main() -> ExitCode {
    etcd_operator_runtime::run("etcd-operator", Arguments::parse().options, etcd_operator::controller::run)
}
