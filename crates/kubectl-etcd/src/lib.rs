//! `kubectl etcd`. It talks to the API server alone, and changes a cluster only through its custom
//! resources.
//!
//! `arguments` parses the command line, and hands a `Session` to one of the `commands`. The other
//! modules hold what several commands share.

mod arguments;
mod backups;
mod commands;
mod complete;
mod connection;
mod consent;
mod credentials;
mod duration;
mod exit;
mod files;
mod location;
mod output;
mod past;
mod session;
mod tunnel;
mod wait;

use std::process::ExitCode;

use clap::Parser;

use crate::{arguments::Arguments, exit::Exit};

/// Runs one command line, whose first word is the program's name, and prints any error.
pub fn run(words: Vec<String>) -> ExitCode {
    // Fails only if a provider is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let Err(error) = run_to_completion(words) else {
        return ExitCode::SUCCESS;
    };
    let message = output::explain(&error);
    if !message.is_empty() {
        eprintln!("error: {message}");
    }
    match error.downcast_ref::<Exit>() {
        Some(exit) => ExitCode::from(exit.code()),
        None => ExitCode::from(1),
    }
}

fn run_to_completion(words: Vec<String>) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(async {
        match words.split_first() {
            Some((program, typed)) if program.contains(complete::PROGRAM) => {
                complete::suggest(typed).await
            }
            _ => Arguments::parse_from(words).run().await,
        }
    })
}
