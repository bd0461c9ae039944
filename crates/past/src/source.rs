//! Where the past is read from.

use std::{
    io,
    path::{Path, PathBuf},
};

use etcd_operator_database::{Keyspace, Scope, Snapshot};
use etcd_operator_store::{self as store, Checksum, Keys, Target, Unpacked};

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
        let unpacked = scratch.join("unpacked");
        // The database says better what is wrong with a file that has no checksum.
        let plain_path = match keys.unpack_file(path, &unpacked, Checksum::Optional) {
            Ok(Unpacked::Into) => unpacked,
            Ok(Unpacked::WasPlain) => path.to_owned(),
            Err(store::Error::Unreadable { why, .. }) => return Err(io::Error::other(why).into()),
            Err(store::Error::Io(error)) => return Err(error.into()),
            Err(error) => return Err(error.into()),
        };
        if checks_hash {
            Snapshot::open(&plain_path)?;
        } else {
            Snapshot::open_trusting(&plain_path)?.check_pages()?;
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
