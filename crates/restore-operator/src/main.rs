use std::process::ExitCode;

use clap::Parser;
use etcd_operator_runtime::Options;
use etcd_restore_operator::{controller, helper::Helper};

/// Stages the backup that each EtcdRestore names.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
struct Arguments {
    #[command(flatten)]
    options: Options,
    /// This program's own image, which staging Pods and founders also run
    #[arg(long, required = true)]
    image: Option<String>,
    #[command(subcommand)]
    helper: Option<Helper>,
}

fn main() -> ExitCode {
    let Arguments { options, image, helper } = Arguments::parse();
    match helper {
        Some(helper) => etcd_operator_runtime::run_helper(helper.run()),
        None => etcd_operator_runtime::run("etcd-restore-operator", options, async |context| {
            controller::run(context, image.unwrap_or_default()).await
        }),
    }
}
