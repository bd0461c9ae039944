//! The `etcd-restore-operator` program: the operator, or with a subcommand one of its helpers.

use std::process::ExitCode;

use clap::Parser;
use etcd_operator_api::names::RESTORE_OPERATOR;
use etcd_operator_runtime::{Options, StoreOptions, parse_flags};
use etcd_restore_operator::{controller, helper::Helper};

/// Stages the backup that each EtcdRestore names.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(flatten)]
    options: Options,
    /// This program's own image, which staging Pods and founders also run [default: its Pod's]
    #[arg(long)]
    image: Option<String>,
    #[command(flatten)]
    stores: StoreOptions,
    #[command(subcommand)]
    helper: Option<Helper>,
}

fn main() -> ExitCode {
    let Arguments {
        options,
        image,
        stores,
        helper,
    } = parse_flags();
    match helper {
        Some(helper) => etcd_operator_runtime::run_helper(helper.run()),
        None => etcd_operator_runtime::run(RESTORE_OPERATOR, options, async |context| {
            controller::run_with(context, image, stores).await
        }),
    }
}
