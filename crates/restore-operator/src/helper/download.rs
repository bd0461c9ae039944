use std::{fs::File, path::PathBuf, time::Duration};

use anyhow::ensure;
use etcd_operator_api::location::S3Location;
use etcd_operator_store::{Credentials, Error, Object};

/// About a minute in all: enough for a store's restart, or for a mesh's sidecar to open the network.
const PAUSES_IN_SECONDS: [u64; 6] = [1, 2, 4, 8, 15, 30];

#[derive(clap::Args)]
pub struct Download {
    /// An S3 location, as JSON
    #[arg(long)]
    location: String,
    /// Where the location's Secret is mounted
    #[arg(long)]
    secret_dir: PathBuf,
    /// The SHA-256 that the snapshot must have
    #[arg(long)]
    sha256: Option<String>,
    #[arg(long)]
    file: PathBuf,
}

impl Download {
    pub async fn run(self) -> anyhow::Result<()> {
        let location: S3Location = serde_json::from_str(&self.location)?;
        let credentials = Credentials::read(location.secret()?, |key| std::fs::read(self.secret_dir.join(key)).ok())?;
        let object = Object::at(&location, credentials)?;
        let mut pauses = PAUSES_IN_SECONDS.into_iter();
        let fingerprint = loop {
            match (object.download(&mut File::create(&self.file)?).await, pauses.next()) {
                (Err(Error::Unavailable { .. }), Some(pause)) => tokio::time::sleep(Duration::from_secs(pause)).await,
                (result, _) => break result?,
            }
        };
        ensure!(
            self.sha256.is_none_or(|expected| expected == fingerprint.sha256),
            "{} has been overwritten since the EtcdBackup stored it. To restore what it holds now, give its location",
            location.path
        );
        Ok(())
    }
}
