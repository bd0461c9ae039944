//! The backup operator's binary: it parses the flags, and runs the controller on every replica.

use std::process::ExitCode;

use clap::Parser;
use etcd_backup_operator::{controller, volume::ServeVolume};
use etcd_operator_api::names::BACKUP_OPERATOR;
use etcd_operator_runtime::{Options, parse_flags};

/// Takes the backups that each EtcdBackup asks for.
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
    ServeVolume(ServeVolume),
}

fn main() -> ExitCode {
    let Arguments {
        options,
        own,
        helper,
    } = parse_flags();
    if let Some(Helper::ServeVolume(serve)) = helper {
        return etcd_operator_runtime::run_helper(serve.run());
    }
    etcd_operator_runtime::run_side_by_side(BACKUP_OPERATOR, options, async |context, roster| {
        controller::run(context, roster, own).await
    })
}
