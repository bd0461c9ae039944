use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::ensure;
use etcd_operator_api::location::Location;
use etcd_operator_store::{Ambient, Chain, Entries, Error, Keys, Store, Target, segment};
use futures::TryStreamExt;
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
    /// The snapshot. The log goes beside it
    #[arg(long)]
    file: PathBuf,
}

fn mounted(directory: &Path) -> Entries {
    let files = fs::read_dir(directory).into_iter().flatten().flatten();
    files.filter_map(|file| Some((file.file_name().into_string().ok()?, fs::read(file.path()).ok()?))).collect()
}

impl Download {
    pub async fn run(self) -> anyhow::Result<()> {
        let wanted: Wanted = serde_json::from_str(&self.wanted)?;
        // This Pod's identity is that of a ServiceAccount in the restore's own namespace.
        let store = Store::open(&wanted.location, &mounted(&self.secret_dir), &Ambient::from_environment())?;
        let keys = wanted
            .encryption_secret
            .as_ref()
            .map(|name| Keys::read(name, &mounted(&self.keys_dir)))
            .transpose()?
            .unwrap_or_default();
        // Credentials that may only read are enough for a restore.
        let is_recurring = wanted.sha256.is_none() && store.snapshots().await.is_ok_and(|all| !all.is_empty());
        let pin = if is_recurring { store.pin(&self.pod, jiff::Timestamp::now()).await.ok() } else { None };
        let (mut pauses, mut may_be_pruned) = (PAUSES_IN_SECONDS.into_iter(), is_recurring);
        let result = loop {
            match (self.fetch(&store, &wanted, &keys).await, pauses.next()) {
                (Err(Error::Unavailable { .. }), Some(pause)) => tokio::time::sleep(Duration::from_secs(pause)).await,
                // A pruning that began before the pin.
                (Err(Error::NotFound(_) | Error::MissingSegment { .. }), _) if std::mem::take(&mut may_be_pruned) => {}
                (result, _) => break result,
            }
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

    /// Returns the SHA-256 of the snapshot's object.
    async fn fetch(&self, store: &Store, wanted: &Wanted, keys: &Keys) -> Result<String, Error> {
        let (key, chain) = match wanted.sha256 {
            Some(_) => (store.key.clone(), None),
            None => store.select(wanted.target).await.map(|found| (found.key, found.chain))?,
        };
        let sha256 = store.download(&key, keys, &self.file).await?.sha256;
        let exactly = if let Some(Target::Revision(revision)) = wanted.target { Some(revision) } else { None };
        let segments = match &chain {
            Some(chain) => self.fetch_log(store, chain, keys, wanted.target.unwrap_or(Target::Latest)).await?,
            None => 0,
        };
        Plan { segments, exactly }.write(&self.file)?;
        Ok(sha256)
    }

    /// Keeps each revision once, up to the target. Returns the number of files.
    async fn fetch_log(&self, store: &Store, chain: &Chain, keys: &Keys, target: Target) -> Result<usize, Error> {
        let (mut segments, mut last, mut count) = (std::pin::pin!(store.read_chain(chain, keys)), None, 0);
        let blame = |error, last: Option<_>| match error {
            Error::Unreadable { path, why } => {
                let sound =
                    last.map_or("its snapshot".to_owned(), |end: etcd_operator_store::Position| end.to_string());
                Error::Unreadable { path, why: format!("{why}. The backup can be restored up to {sound}") }
            }
            other => other,
        };
        while let Some(mut revisions) = segments.try_next().await.map_err(|error| blame(error, last))? {
            revisions.retain(|revision| revision.number > last.map_or(chain.after, |last| last.revision));
            let end = revisions.iter().position(|revision| !target.includes(segment::position(revision)));
            if let (Target::Time(time), Some(next)) = (target, end.map(|end| &revisions[end]))
                && let Some(from) = next
                    .late_since
                    .and_then(|since| jiff::Timestamp::from_millisecond(since).ok())
                    .filter(|from| *from < time)
            {
                return Err(Error::TimeUnknown { from, to: segment::position(next).time, revision: next.number - 1 });
            }
            revisions.truncate(end.unwrap_or(revisions.len()));
            last = revisions.last().map(segment::position).or(last);
            Plan::write_segment(&self.file, count, &revisions)?;
            count += 1;
            if end.is_some() {
                break;
            }
        }
        Ok(count)
    }
}
