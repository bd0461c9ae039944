//! The command line. The doc comments on clap's types, here and in each command, are `--help`.

use clap::{CommandFactory, Parser};

use crate::{
    commands::{
        Backup, Backups, Ctl, DeleteLineage, Diff, Get, History, Rebuild, Recover, Report, Restart,
        Restore, Status, TakeOver, Top, Undo,
    },
    connection::Connection,
    exit::EXIT_CODES,
    output::{self, Format},
};

/// Looks after EtcdClusters. Where the namespace has only one, its name can be left out.
#[derive(Parser)]
#[command(name = "kubectl-etcd", bin_name = "kubectl etcd", version, after_help = EXIT_CODES)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print the result as data
    #[arg(short, long, global = true, value_enum)]
    output: Option<Format>,
    #[command(flatten, next_help_heading = "Connection")]
    connection: Connection,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show a cluster's members, space, certificates and backups, and what to do next
    Status(Status),
    /// Take a snapshot now
    Backup(Backup),
    /// List the backups, and the lineages on their paths or on any other
    Backups(Backups),
    /// Delete another cluster's snapshots and logs from a path
    DeleteLineage(DeleteLineage),
    /// Replace a cluster's data with a backup's
    Restore(Restore),
    /// List each change to a key or a prefix, from the backup
    History(History),
    /// Show a key or a prefix as it was, from the backup
    Get(Get),
    /// Show which keys were added, changed and deleted between two points
    Diff(Diff),
    /// Show which prefixes take the space and the writes
    Top(Top),
    /// Bring a prefix back into the running cluster
    Undo(Undo),
    /// Move a StatefulSet's etcd to a new EtcdCluster, with no downtime
    TakeOver(TakeOver),
    /// Replace one member with a new one on a fresh volume
    Rebuild(Rebuild),
    /// Go on from the best survivor, after the majority is lost for good
    Recover(Recover),
    /// Restart the members, one at a time
    Restart(Restart),
    /// Run your etcdctl against a cluster, with its credentials
    Ctl(Ctl),
    /// Save a support bundle, without secrets
    Report(Report),
    /// Print a completion script for the command kubectl-etcd
    Completion { shell: clap_complete::Shell },
}

impl Arguments {
    /// Connects to Kubernetes, if the command needs it, and runs the command.
    pub async fn run(self) -> anyhow::Result<()> {
        let connect = async || self.connection.open(self.output).await;
        match self.command {
            Command::Status(status) => status.run(&connect().await?).await,
            Command::Backup(backup) => backup.run(&connect().await?).await,
            Command::Backups(backups) => backups.run(&connect().await?).await,
            Command::DeleteLineage(delete) => delete.run(&connect().await?).await,
            Command::Restore(restore) => restore.run(&connect().await?).await,
            Command::History(history) => history.run(&self.connection, self.output).await,
            Command::Get(get) => get.run(&self.connection, self.output).await,
            Command::Diff(diff) => diff.run(&self.connection, self.output).await,
            Command::Top(top) => top.run(&self.connection, self.output).await,
            Command::Undo(undo) => undo.run(&connect().await?).await,
            Command::TakeOver(take_over) => take_over.run(&connect().await?).await,
            Command::Rebuild(rebuild) => rebuild.run(&connect().await?).await,
            Command::Recover(recover) => recover.run(&connect().await?).await,
            Command::Restart(restart) => restart.run(&connect().await?).await,
            Command::Ctl(ctl) => ctl.run(&connect().await?).await,
            Command::Report(report) => report.run(&connect().await?).await,
            Command::Completion { shell } => print_completion_script(shell),
        }
    }
}

fn print_completion_script(shell: clap_complete::Shell) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut Arguments::command(),
        "kubectl-etcd",
        &mut script,
    );
    output::print(&String::from_utf8(script)?)
}
