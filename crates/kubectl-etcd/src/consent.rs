//! Asking before data is lost. The user confirms by typing a name.

use anyhow::{bail, ensure};

use crate::exit::Exit;

const NOT_THE_NAME: &str = "that is not the cluster's name";

/// The flag of the commands that ask.
#[derive(clap::Args)]
pub struct Consent {
    /// Do not ask for confirmation
    #[arg(short, long)]
    yes: bool,
}

impl Consent {
    /// Shows the warning, and fails unless the user types the cluster's name.
    pub fn ask_for_cluster(&self, warning: &str, cluster_name: &str) -> anyhow::Result<()> {
        if self.yes {
            return Ok(());
        }
        prompt(warning, cluster_name, NOT_THE_NAME)
    }

    /// The same, with the runtime left free to notice Ctrl-C.
    pub async fn ask_for_undo(&self, warning: &str, cluster_name: &str) -> anyhow::Result<()> {
        self.ask_aside(warning, cluster_name, NOT_THE_NAME).await
    }

    /// Likewise, for a lineage's ID.
    pub async fn ask_for_lineage(&self, warning: &str, id: &str) -> anyhow::Result<()> {
        self.ask_aside(warning, id, "that is not the lineage's ID")
            .await
    }

    async fn ask_aside(
        &self,
        warning: &str,
        expected: &str,
        if_wrong: &'static str,
    ) -> anyhow::Result<()> {
        if self.yes {
            return Ok(());
        }
        let (sender, receiver) = tokio::sync::oneshot::channel();
        let warning = warning.to_owned();
        let expected = expected.to_owned();
        // The runtime would wait for a blocking task of its own before it let the program end.
        std::thread::spawn(move || {
            let outcome = prompt(&warning, &expected, if_wrong);
            sender.send(outcome)
        });
        receiver.await?
    }
}

fn prompt(warning: &str, expected: &str, if_wrong: &'static str) -> anyhow::Result<()> {
    eprint!("{warning}\nType {expected} to go on: ");
    let mut answer = String::new();
    let bytes_read = std::io::stdin().read_line(&mut answer)?;
    if bytes_read == 0 {
        bail!(Exit::Declined(
            "there was no answer. In a script, give --yes"
        ));
    }
    ensure!(answer.trim() == expected, Exit::Declined(if_wrong));
    Ok(())
}
