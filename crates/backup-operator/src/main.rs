use std::process::ExitCode;

use clap::Parser;
use etcd_operator_runtime::Options;

/// Takes the snapshot that each EtcdBackup asks for.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(flatten)]
    options: Options,
}

fn main() -> ExitCode {
    let options = Arguments::parse().options;
    etcd_operator_runtime::run("etcd-backup-operator", options, etcd_backup_operator::controller::run)
}
