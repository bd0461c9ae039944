//! The first step of a staging Pod: choose, download and check a backup.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::ensure;
use etcd_operator_api::location::Location;
use etcd_operator_store::{
    Ambient, Entries, Error, Keys, PIN_LIFE, Selection, Store, Target, Whose,
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::replay::Plan;

/// About a minute in all: enough for a store's restart, or for a mesh's sidecar to open the network.
const PAUSES_IN_SECONDS: [u64; 6] = [1, 2, 4, 8, 15, 30];

/// Which backup, and which point of it.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Wanted {
    pub location: Location,
    pub target: Option<Target>,
    /// What the object had when it was stored.
    pub sha256: Option<String>,
    pub encryption_secret: Option<String>,
    #[serde(default)]
    pub whose: Whose,
}

#[derive(clap::Args)]
pub struct Download {
    /// What to download, as JSON
    #[arg(long)]
    wanted: String,
    /// The Pod's name
    #[arg(long)]
    pod: String,
    /// Where the location's Secret is mounted
    #[arg(long)]
    secret_dir: PathBuf,
    /// Where the Secret with the private keys is mounted
    #[arg(long)]
    keys_dir: PathBuf,
    /// The install's CAs for every store
    #[arg(long)]
    ca_bundle: Option<PathBuf>,
    /// The snapshot. The log goes beside it
    #[arg(long)]
    file: PathBuf,
}

fn mounted(directory: &Path) -> Entries {
    let files = fs::read_dir(directory).into_iter().flatten().flatten();
    files
        .filter_map(|file| {
            Some((
                file.file_name().into_string().ok()?,
                fs::read(file.path()).ok()?,
            ))
        })
        .collect()
}

impl Download {
    pub async fn run(self) -> anyhow::Result<()> {
        let wanted: Wanted = serde_json::from_str(&self.wanted)?;
        let ca_bundle = self
            .ca_bundle
            .as_ref()
            .map(fs::read_to_string)
            .transpose()?;
        // This Pod's identity is that of a ServiceAccount in the restore's own namespace.
        let ambient = Ambient {
            ca_bundle,
            ..Ambient::from_environment()
        };
        let store = Store::open(&wanted.location, &mounted(&self.secret_dir), &ambient)?;
        let keys = match &wanted.encryption_secret {
            Some(name) => Keys::read(name, &mounted(&self.keys_dir))?,
            None => Keys::default(),
        };
        let is_recurring =
            wanted.sha256.is_none() && store.snapshots().await.is_ok_and(|all| !all.is_empty());
        let mut pin = None;
        if is_recurring {
            self.renew_pin(&store, &mut pin).await;
        }
        let keep_pinned = async {
            loop {
                tokio::time::sleep(PIN_LIFE / 3).await;
                self.renew_pin(&store, &mut pin).await;
            }
        };
        let result = tokio::select! {
            result = self.fetch_patiently(&store, &wanted, &keys) => result,
            () = keep_pinned, if is_recurring => unreachable!("a pin is renewed for ever"),
        };
        if let Some(pin) = pin {
            // It expires if this fails.
            drop(store.delete(&pin).await);
        }
        let sha256 = result?;
        ensure!(
            wanted.sha256.is_none_or(|expected| expected == sha256),
            "{} has been overwritten since the EtcdBackup stored it. To restore what it holds now, give its location",
            wanted.location.path()
        );
        Ok(())
    }

    /// Credentials that may only read are enough for a restore, so a pin that cannot be written is no failure.
    async fn renew_pin(&self, store: &Store, pin: &mut Option<String>) {
        if let Ok(next) = store.pin(&self.pod, Timestamp::now()).await
            && let Some(last) = pin.replace(next)
        {
            drop(store.delete(&last).await);
        }
    }

    async fn fetch_patiently(
        &self,
        store: &Store,
        wanted: &Wanted,
        keys: &Keys,
    ) -> Result<String, Error> {
        let mut pauses = PAUSES_IN_SECONDS.into_iter();
        let mut may_be_pruned = wanted.sha256.is_none();
        loop {
            match (self.fetch(store, wanted, keys).await, pauses.next()) {
                (Err(Error::Unavailable { .. }), Some(pause)) => {
                    tokio::time::sleep(Duration::from_secs(pause)).await
                }
                // A pruning that began before the pin.
                (Err(Error::NotFound(_) | Error::MissingSegment { .. }), _)
                    if std::mem::take(&mut may_be_pruned) => {}
                (result, _) => return result,
            }
        }
    }

    /// Returns the SHA-256 of the snapshot's object.
    async fn fetch(&self, store: &Store, wanted: &Wanted, keys: &Keys) -> Result<String, Error> {
        let catalog = store.survey(None).await?;
        let selection = match wanted.sha256 {
            Some(_) => store.select_single(&catalog, wanted.whose.named.as_deref())?,
            None => {
                store
                    .select_in(&catalog, &wanted.whose, wanted.target)
                    .await?
            }
        };
        let downloaded = store.download(&selection.key, keys, &self.file).await;
        let sha256 = downloaded
            .map_err(|error| store.with_alternatives(error, &catalog, &selection))?
            .sha256;
        self.fetch_log(
            store,
            selection,
            keys,
            wanted.target.unwrap_or(Target::Latest),
        )
        .await?;
        Ok(sha256)
    }

    /// Keeps each revision once, up to the target, and leaves the plan of the replay.
    async fn fetch_log(
        &self,
        store: &Store,
        selection: Selection,
        keys: &Keys,
        target: Target,
    ) -> Result<(), Error> {
        let mut segments = 0;
        let keep = |revisions: Vec<_>| {
            Plan::write_segment(&self.file, segments, &revisions)?;
            segments += 1;
            Ok(())
        };
        let last = match &selection.chain {
            Some(chain) => store.play(chain, keys, target, keep).await?,
            None => None,
        };
        let exactly = if let Target::Revision(revision) = target {
            Some(revision)
        } else {
            None
        };
        let time = selection.time_reached(target, last);
        Ok(Plan {
            segments,
            exactly,
            origin: selection.origin,
            time,
        }
        .write(&self.file)?)
    }
}
