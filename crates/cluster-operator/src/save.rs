//! What this program does as a container of a recovery's founder: stream a snapshot from the survivor.
//!
//! etcdctl can log in only through a quorum, which is what a survivor lacks.

use std::path::PathBuf;

use anyhow::Context;
use etcd_operator_api::names::CLIENT_TLS_KEYS;
use etcd_operator_etcd::{Access, Client};
use etcd_operator_pki::{Bundle, Identity, client_config};
use futures::TryStreamExt;
use tokio::io::AsyncWriteExt;

use crate::{
    render::secret::{TLS_PATH, TOKEN_PATH},
    security::TOKEN_KEY,
};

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
    pub async fn run(self) -> anyhow::Result<()> {
        if self.skip {
            return Ok(());
        }
        let token_key = std::fs::read(format!("{TOKEN_PATH}/{TOKEN_KEY}")).ok();
        let mut access = Access {
            server_name: Some(self.server_name),
            token_key,
            ..Access::default()
        };
        if let [Ok(chain), Ok(key), Ok(trust)] =
            CLIENT_TLS_KEYS.map(|key| std::fs::read(format!("{TLS_PATH}/{key}")))
        {
            access.tls = Some(client_config(
                &Identity::new(Bundle::read(&chain)?, &key)?,
                &Bundle::read(&trust)?,
            )?);
        }
        let save = async {
            let mut snapshot =
                std::pin::pin!(Client::new(&self.url, &access).await?.snapshot().await?);
            let mut file = tokio::fs::File::create(&self.file).await?;
            while let Some(chunk) = snapshot.try_next().await? {
                file.write_all(&chunk).await?;
            }
            anyhow::Ok(file.flush().await?)
        };
        save.await
            .with_context(|| format!("cannot save a snapshot of {}", self.url))
    }
}
