//! The command that `make generate` and `make bundle` run.

use std::path::PathBuf;

use clap::Parser;
use etcd_operator_generate::{Bundle, write_sources};

/// Writes the CRDs, the RBAC rules and the API reference, or else the OLM bundle.
#[derive(Parser)]
struct Arguments {
    /// The directory to write under
    root: PathBuf,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    Bundle(Bundle),
}

fn main() -> anyhow::Result<()> {
    let arguments = Arguments::parse();
    match arguments.command {
        Some(Command::Bundle(bundle)) => bundle.write(&arguments.root),
        None => write_sources(&arguments.root),
    }
}
