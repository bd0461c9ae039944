//! The `etcd-operator` program: the cluster operator, and the helpers that members' Pods run.

use std::process::ExitCode;

use clap::Parser;
use etcd_operator::{controller, save::Save, sweep::Sweep};
use etcd_operator_api::names::CLUSTER_OPERATOR;
use etcd_operator_runtime::{Options, parse_flags};

/// Keeps each EtcdCluster healthy and true to its spec.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    own: controller::Options,
    #[command(subcommand)]
    helper: Option<Helper>,
}

#[derive(clap::Subcommand)]
enum Helper {
    Save(Save),
    Sweep(Sweep),
}

fn main() -> ExitCode {
    let Arguments {
        options,
        own,
        helper,
    } = parse_flags();
    match helper {
        Some(Helper::Save(save)) => etcd_operator_runtime::run_helper(save.run()),
        Some(Helper::Sweep(sweep)) => etcd_operator_runtime::run_helper(sweep.run()),
        None => etcd_operator_runtime::run(CLUSTER_OPERATOR, options, async |context| {
            controller::run(context, own).await
        }),
    }
}
