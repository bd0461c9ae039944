//! What this program does in a recovery's founder: it streams a snapshot from the survivor.
//!
//! etcdctl can log in only through a quorum, which is what a survivor lacks.

use std::path::PathBuf;

use anyhow::Context;
use etcd_operator_etcd::{Access, Client};
use etcd_operator_pass::secret_layout::{Holder, TLS_PATH, TOKEN_KEY, TOKEN_PATH};
use etcd_operator_pki::{Bundle, Identity, client_config};
use futures::TryStreamExt;
use tokio::io::AsyncWriteExt;

/// In a founder: save a member's snapshot, with the certificates and token key that are mounted
#[derive(clap::Args)]
pub struct Save {
    #[arg(long)]
    url: String,
    /// The name that the member's certificate has
    #[arg(long)]
    server_name: String,
    #[arg(long)]
    file: PathBuf,
    /// Do nothing
    #[arg(long, action = clap::ArgAction::Set)]
    skip: bool,
}

impl Save {
    /// Saves the snapshot, unless told to skip.
    pub async fn run(self) -> anyhow::Result<()> {
        if self.skip {
            return Ok(());
        }
        let access = self.mounted_access()?;
        let saved = self.save(&access).await;
        saved.with_context(|| format!("cannot save a snapshot of {}", self.url))
    }

    /// The Pod mounts only what the survivor asks for.
    fn mounted_access(&self) -> anyhow::Result<Access> {
        let mut access = Access {
            server_name: Some(self.server_name.clone()),
            token_key: std::fs::read(format!("{TOKEN_PATH}/{TOKEN_KEY}")).ok(),
            ..Access::default()
        };
        let read = |key: &str| std::fs::read(format!("{TLS_PATH}/{key}"));
        if let [Ok(chain), Ok(private_key), Ok(trust)] = Holder::Client.keys().all().map(read) {
            let identity = Identity::new(Bundle::read(&chain)?, &private_key)?;
            access.tls = Some(client_config(&identity, &Bundle::read(&trust)?)?);
        }
        Ok(access)
    }

    async fn save(&self, access: &Access) -> anyhow::Result<()> {
        let mut client = Client::new(&self.url, access).await?;
        let mut snapshot = std::pin::pin!(client.snapshot().await?);
        let mut file = tokio::fs::File::create(&self.file).await?;
        while let Some(chunk) = snapshot.try_next().await? {
            file.write_all(&chunk).await?;
        }
        Ok(file.flush().await?)
    }
}
