use std::process::ExitCode;

use clap::Parser;
use etcd_operator::{controller, save::Save};
use etcd_operator_runtime::Options;

/// Keeps each EtcdCluster healthy and true to its spec.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(flatten)]
    options: Options,
    /// This program's own image, which a quorum recovery runs for a cluster on emptyDir with TLS or authentication
    #[arg(long)]
    image: Option<String>,
    #[command(subcommand)]
    helper: Option<Helper>,
}

#[derive(clap::Subcommand)]
enum Helper {
    Save(Save),
}

fn main() -> ExitCode {
    let Arguments { options, image, helper } = Arguments::parse();
    match helper {
        Some(Helper::Save(save)) => etcd_operator_runtime::run_helper(save.run()),
        None => {
            etcd_operator_runtime::run("etcd-operator", options, async |context| controller::run(context, image).await)
        }
    }
}
