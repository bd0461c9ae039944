//! Where the past is read from.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use etcd_operator_database::{Keyspace, Scope, Snapshot};
use etcd_operator_store::{Keys, Target};

use crate::{
    backup::{Backup, State},
    error::Error,
    protocol::Listener,
};

/// A backup or a file.
pub enum Source<'a> {
    /// In a store, with any log.
    Backup(&'a Backup<'a>),
    /// On this machine. It has the history that etcd had not compacted, but no times.
    File(SnapshotFile),
}

/// A snapshot on disk that has been checked.
pub struct SnapshotFile {
    path: PathBuf,
    scratch: PathBuf,
}

impl SnapshotFile {
    /// One that is compressed or encrypted is unpacked into `scratch`.
    pub fn open(
        path: &Path,
        keys: &Keys,
        checks_hash: bool,
        scratch: &Path,
    ) -> Result<Self, Error> {
        let mut plain_path = path.to_owned();
        if let Some(mut plain) = keys.unpack_if_packed(File::open(path)?)? {
            plain_path = scratch.join("unpacked");
            io::copy(&mut plain, &mut File::create(&plain_path)?)?;
        }
        if checks_hash {
            Snapshot::open(&plain_path)?;
        }
        Ok(Self {
            path: plain_path,
            scratch: scratch.to_owned(),
        })
    }

    pub(crate) fn snapshot(&self) -> Result<Snapshot, Error> {
        Ok(Snapshot::open_trusting(&self.path)?)
    }

    fn state_at(&self, target: Target, scope: Scope) -> Result<State, Error> {
        let revision = match target {
            Target::Latest => None,
            Target::Revision(revision) => Some(revision),
            Target::Time(_) => return Err(Error::NoTimes),
        };
        Ok(State {
            keyspace: Keyspace::load(self.snapshot()?, scope, revision, &self.scratch)?,
            origin: None,
            time: None,
        })
    }
}

impl Source<'_> {
    pub(crate) async fn state_at(
        &self,
        target: Target,
        scope: Scope,
        listener: &mut dyn Listener,
    ) -> Result<State, Error> {
        match self {
            Self::Backup(backup) => backup.state_at(target, scope, listener).await,
            Self::File(file) => file.state_at(target, scope),
        }
    }
}
