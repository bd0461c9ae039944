//! Opens the backup that a Pod is to read, and keeps it from being pruned meanwhile.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use etcd_operator_past::{self as past, Backup};
use etcd_operator_store::{Ambient, Checksum, Entries, Error, Keys, PIN_LIFE, Store};
use jiff::Timestamp;

use super::protocol::Wanted;

/// About a minute in all: enough for a store's restart, or for a mesh's sidecar to open the
/// network.
const RETRY_DELAYS_IN_SECONDS: [u64; 6] = [1, 2, 4, 8, 15, 30];

/// The flags that name a backup.
#[derive(clap::Args, Clone)]
pub struct SourceFlags {
    /// What to download, as JSON
    #[arg(long, value_parser = |json: &str| serde_json::from_str::<Wanted>(json))]
    pub wanted: Wanted,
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
    /// The snapshot. Its directory also takes the download
    #[arg(long)]
    pub file: PathBuf,
}

/// Whether work that fails halfway may be done again.
#[derive(Clone, Copy, PartialEq)]
pub enum Attempts {
    /// It has sent part of its result by then.
    One,
    /// While the store is unavailable, and once more if something was pruned.
    Several,
}

impl SourceFlags {
    /// Lists the backup's path, and runs `work` on it.
    pub async fn read<T>(
        &self,
        attempts: Attempts,
        work: impl AsyncFnMut(&Backup) -> Result<T, past::Error>,
    ) -> Result<T, past::Error> {
        let store = self.open_store()?;
        let keys = match &self.wanted.encryption_secret {
            Some(name) => Keys::read(name, &mounted_secret(&self.keys_dir))?,
            None => Keys::default(),
        };
        let reading = self.read_with_retries(&store, &keys, attempts, work);
        if self.wanted.sha256.is_none() && has_snapshots(&store).await {
            while_pinned(&store, &self.pod, reading).await
        } else {
            reading.await
        }
    }

    fn open_store(&self) -> Result<Store, Error> {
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
        Store::open(&self.wanted.location, &credentials, &ambient)
    }

    async fn read_with_retries<T>(
        &self,
        store: &Store,
        keys: &Keys,
        attempts: Attempts,
        mut work: impl AsyncFnMut(&Backup) -> Result<T, past::Error>,
    ) -> Result<T, past::Error> {
        let mut delays = RETRY_DELAYS_IN_SECONDS.into_iter();
        let mut may_have_been_pruned = self.wanted.sha256.is_none();
        loop {
            let result = match self.survey(store, keys).await {
                Ok(backup) if attempts == Attempts::One => return work(&backup).await,
                Ok(backup) => work(&backup).await,
                Err(error) => Err(error.into()),
            };
            let Err(past::Error::Store(error)) = &result else {
                return result;
            };
            let delay = delays.next();
            match error {
                Error::Unavailable { .. } if let Some(seconds) = delay => {
                    tokio::time::sleep(Duration::from_secs(seconds)).await;
                }
                // A pruning that began before the pin. Choose again, once.
                Error::NotFound(_) | Error::MissingSegment { .. } if may_have_been_pruned => {
                    may_have_been_pruned = false;
                }
                _ => return result,
            }
        }
    }

    async fn survey<'a>(&'a self, store: &'a Store, keys: &'a Keys) -> Result<Backup<'a>, Error> {
        Ok(Backup {
            store,
            catalog: store.survey(None).await?,
            keys,
            whose: &self.wanted.whose,
            sha256: self.wanted.sha256.as_deref(),
            is_recurring: self.wanted.target.is_some(),
            checksum: if self.wanted.skips_hash_check {
                Checksum::Optional
            } else {
                Checksum::Required
            },
            scratch: directory_of(&self.file).to_owned(),
        })
    }
}

pub fn directory_of(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new("."))
}

/// The entries of a Secret's volume, without the directories that kubelet keeps there.
pub fn mounted_secret(directory: &Path) -> Entries {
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
