//! The first step of a staging Pod: choose, download and check a backup.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::ensure;
use etcd_operator_etcd::Revision;
use etcd_operator_store::{Ambient, Entries, Error, Keys, PIN_LIFE, Selection, Store, Target};
use jiff::Timestamp;

use super::{protocol::Wanted, replay::ReplayPlan};

/// About a minute in all: enough for a store's restart, or for a mesh's sidecar to open the
/// network.
const RETRY_DELAYS_IN_SECONDS: [u64; 6] = [1, 2, 4, 8, 15, 30];

/// The flags of `download`.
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

impl Download {
    /// Leaves the snapshot, the log's segments, and the plan of their replay.
    pub async fn run(self) -> anyhow::Result<()> {
        let wanted: Wanted = serde_json::from_str(&self.wanted)?;
        let store = self.open_store(&wanted)?;
        let keys = match &wanted.encryption_secret {
            Some(name) => Keys::read(name, &mounted_secret(&self.keys_dir))?,
            None => Keys::default(),
        };
        let transfer = Transfer {
            store: &store,
            keys: &keys,
            wanted: &wanted,
            file: &self.file,
        };

        let is_recurring = wanted.sha256.is_none() && has_snapshots(&store).await;
        let sha256 = if is_recurring {
            while_pinned(&store, &self.pod, transfer.run_with_retries()).await?
        } else {
            transfer.run_with_retries().await?
        };
        ensure!(
            wanted.sha256.is_none_or(|expected| expected == sha256),
            "{} has been overwritten since the EtcdBackup stored it. To restore what it holds now, \
             give its location",
            wanted.location.path()
        );
        Ok(())
    }

    fn open_store(&self, wanted: &Wanted) -> anyhow::Result<Store> {
        let ca_bundle = match &self.ca_bundle {
            Some(file) => Some(fs::read_to_string(file)?),
            None => None,
        };
        // This Pod's identity is that of a ServiceAccount in the restore's own namespace.
        let ambient = Ambient {
            ca_bundle,
            ..Ambient::from_environment()
        };
        let credentials = mounted_secret(&self.secret_dir);
        Ok(Store::open(&wanted.location, &credentials, &ambient)?)
    }
}

/// The entries of a Secret's volume, without the directories that kubelet keeps there.
fn mounted_secret(directory: &Path) -> Entries {
    let mut entries = Entries::new();
    let Ok(files) = fs::read_dir(directory) else {
        return entries;
    };
    for file in files.flatten() {
        if let Ok(name) = file.file_name().into_string()
            && let Ok(content) = fs::read(file.path())
        {
            entries.insert(name, content);
        }
    }
    entries
}

async fn has_snapshots(store: &Store) -> bool {
    let listing = store.snapshots().await;
    listing.is_ok_and(|snapshots| !snapshots.is_empty())
}

/// Runs `work` with a pin in the store, which keeps the backup operator from pruning the path.
async fn while_pinned<T>(store: &Store, holder: &str, work: impl Future<Output = T>) -> T {
    let mut pin = Pin {
        store,
        holder,
        key: None,
    };
    pin.renew().await;
    let keep_renewing = async {
        loop {
            tokio::time::sleep(PIN_LIFE / 3).await;
            pin.renew().await;
        }
    };
    let result = tokio::select! {
        result = work => result,
        () = keep_renewing => unreachable!("a pin is renewed for ever"),
    };
    pin.release().await;
    result
}

struct Pin<'a> {
    store: &'a Store,
    holder: &'a str,
    /// The object that was written last.
    key: Option<String>,
}

impl Pin<'_> {
    /// Credentials that may only read are enough for a restore, so a pin that cannot be written is
    /// no failure.
    async fn renew(&mut self) {
        let Ok(new_key) = self.store.pin(self.holder, Timestamp::now()).await else {
            return;
        };
        if let Some(old_key) = self.key.replace(new_key) {
            let _ = self.store.delete(&old_key).await;
        }
    }

    async fn release(self) {
        if let Some(key) = self.key {
            // It expires if this fails.
            let _ = self.store.delete(&key).await;
        }
    }
}

/// The copying of one backup from its store to the Pod's volume.
struct Transfer<'a> {
    store: &'a Store,
    keys: &'a Keys,
    wanted: &'a Wanted,
    file: &'a Path,
}

impl Transfer<'_> {
    /// Returns the SHA-256 of the snapshot's object.
    async fn run_with_retries(&self) -> Result<String, Error> {
        let mut delays = RETRY_DELAYS_IN_SECONDS.into_iter();
        let mut may_have_been_pruned = self.wanted.sha256.is_none();
        loop {
            let result = self.attempt().await;
            let delay = delays.next();
            match result {
                Err(Error::Unavailable { .. }) if let Some(seconds) = delay => {
                    tokio::time::sleep(Duration::from_secs(seconds)).await;
                }
                // A pruning that began before the pin. Choose again, once.
                Err(Error::NotFound(_) | Error::MissingSegment { .. }) if may_have_been_pruned => {
                    may_have_been_pruned = false;
                }
                result => return result,
            }
        }
    }

    async fn attempt(&self) -> Result<String, Error> {
        let Self {
            store,
            keys,
            wanted,
            file,
        } = self;
        let catalog = store.survey(None).await?;
        let selection = if wanted.sha256.is_some() {
            store.select_single(&catalog, wanted.whose.named.as_deref())?
        } else {
            store
                .select_in(&catalog, &wanted.whose, wanted.target)
                .await?
        };
        let snapshot = store
            .download(&selection.key, keys, file)
            .await
            .map_err(|error| store.with_alternatives(error, &catalog, &selection))?;
        self.download_log(selection).await?;
        Ok(snapshot.sha256)
    }

    /// Keeps each revision once, up to the target, and leaves the plan of the replay.
    async fn download_log(&self, selection: Selection) -> Result<(), Error> {
        let target = self.wanted.target.unwrap_or(Target::Latest);
        let mut segments = 0;
        let save_segment = |revisions: Vec<Revision>| {
            ReplayPlan::write_segment(self.file, segments, &revisions)?;
            segments += 1;
            Ok(())
        };
        let log_end = match &selection.chain {
            Some(chain) => {
                self.store
                    .play(chain, self.keys, target, save_segment)
                    .await?
            }
            None => None,
        };
        let plan = ReplayPlan {
            segments,
            exactly: match target {
                Target::Revision(revision) => Some(revision),
                Target::Time(_) | Target::Latest => None,
            },
            time: selection.time_reached(target, log_end),
            origin: selection.origin,
        };
        Ok(plan.write(self.file)?)
    }
}
