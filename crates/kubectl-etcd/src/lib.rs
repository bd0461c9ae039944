//! `kubectl etcd`. It talks to the API server alone, and changes a cluster only through its custom resources.

mod backup;
mod complete;
mod connection;
mod ctl;
mod lineages;
mod location;
mod output;
mod redaction;
mod repair;
mod report;
mod restore;
mod session;
mod status;
mod tunnel;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::{connection::Connection, output::Format, session::Session};

const EXIT_CODES: &str = "Exit codes: 0 done, 1 failed, 2 wrong usage, 3 a cluster is not Ready, 4 not confirmed, \
                          5 timed out. ctl passes on etcdctl's.";

/// Looks after EtcdClusters. Where the namespace has only one, its name can be left out.
#[derive(Parser)]
#[command(name = "kubectl-etcd", bin_name = "kubectl etcd", version, after_help = EXIT_CODES)]
struct Arguments {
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
    Status(status::Status),
    /// Take a snapshot now
    Backup(backup::Backup),
    /// List the backups, and the lineages on their paths or on any other
    Backups(backup::Backups),
    /// Delete another cluster's snapshots and logs from a path
    DeleteLineage(lineages::DeleteLineage),
    /// Replace a cluster's data with a backup's
    Restore(restore::Restore),
    /// Replace one member with a new one on a fresh volume
    Rebuild(repair::Rebuild),
    /// Go on from the best survivor, after the majority is lost for good
    Recover(repair::Recover),
    /// Restart the members, one at a time
    Restart(repair::Restart),
    /// Run your etcdctl against a cluster, with its credentials
    Ctl(ctl::Ctl),
    /// Save a support bundle, without secrets
    Report(report::Report),
    /// Print a completion script for the command kubectl-etcd
    Completion { shell: clap_complete::Shell },
}

/// The endings that a script may want to tell from a failure.
#[derive(Debug)]
enum Ending {
    NotReady,
    Declined(&'static str),
    TimedOut(String),
    Etcdctl(u8),
}

impl std::fmt::Display for Ending {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::NotReady | Self::Etcdctl(_) => Ok(()),
            Self::Declined(why) => write!(f, "nothing was changed: {why}"),
            Self::TimedOut(state) => write!(f, "stopped waiting, and the work goes on: {state}"),
        }
    }
}

impl std::error::Error for Ending {}

pub fn run(words: Vec<String>) -> ExitCode {
    // Fails only if a provider is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let work = async {
        match words.split_first() {
            Some((program, typed)) if program.contains(complete::PROGRAM) => {
                complete::suggest(typed).await
            }
            _ => Arguments::parse_from(words).carry_out().await,
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let Err(error) = runtime
        .map_err(Into::into)
        .and_then(|runtime| runtime.block_on(work))
    else {
        return ExitCode::SUCCESS;
    };
    let message = output::explain(&error);
    if !message.is_empty() {
        eprintln!("error: {message}");
    }
    ExitCode::from(match error.downcast_ref() {
        None => 1,
        Some(Ending::NotReady) => 3,
        Some(Ending::Declined(_)) => 4,
        Some(Ending::TimedOut(_)) => 5,
        Some(Ending::Etcdctl(code)) => *code,
    })
}

impl Arguments {
    async fn carry_out(self) -> anyhow::Result<()> {
        let session = async || {
            anyhow::Ok(Session {
                format: self.output,
                ..self.connection.open().await?
            })
        };
        match self.command {
            Command::Status(status) => status.run(&session().await?).await,
            Command::Backup(backup) => backup.run(&session().await?).await,
            Command::Backups(backups) => backups.run(&session().await?).await,
            Command::DeleteLineage(delete) => delete.run(&session().await?).await,
            Command::Restore(restore) => restore.run(&session().await?).await,
            Command::Rebuild(rebuild) => rebuild.run(&session().await?).await,
            Command::Recover(recover) => recover.run(&session().await?).await,
            Command::Restart(restart) => restart.run(&session().await?).await,
            Command::Ctl(ctl) => ctl.run(&session().await?).await,
            Command::Report(report) => report.run(&session().await?).await,
            Command::Completion { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "kubectl-etcd", &mut script);
                output::print(&String::from_utf8(script)?)
            }
        }
    }
}
