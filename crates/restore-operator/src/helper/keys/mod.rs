//! The one container of an EtcdKeyRestore's Pod.
//!
//! It has no access to Kubernetes. It gets its work as a flag, and leaves its report as its
//! termination message.

mod browse;
mod connection;
mod follower;
mod restore;

use std::{
    fs,
    io::ErrorKind,
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

use etcd_operator_api::{names::STAGING_PORT, reason::KeyRestoreReason};
use etcd_operator_past as past;
use etcd_operator_runtime::http::{self, StatusCode};

use self::connection::{ClusterFlags, Connection};
use super::{
    protocol::{Ending, Report, Work},
    source::SourceFlags,
};

/// kubelet cuts a termination message at 4,096 bytes, which would break its JSON.
const LONGEST_MESSAGE: usize = 1500;

/// The flags of `keys`.
#[derive(clap::Args)]
pub struct Keys {
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    cluster: ClusterFlags,
    /// What to do, as JSON
    #[arg(long, value_parser = |json: &str| serde_json::from_str::<Work>(json))]
    work: Work,
    /// The one-time key, which the plugin must show
    #[arg(long)]
    key_file: PathBuf,
    #[arg(long, default_value = "/dev/termination-log")]
    report_file: PathBuf,
}

impl Keys {
    /// Succeeds once it has left a report, even if that is of a failure.
    pub async fn run(self) -> anyhow::Result<()> {
        let progress = Progress::default();
        progress.serve()?;
        let mut connection = Connection::new(self.cluster, progress.clone());
        let outcome = match &self.work {
            Work::NoteRevision => connection.present().await.map(Report::Noted),
            Work::Restore(undo) => {
                let ending = restore::run(undo, &self.source, connection, &progress).await;
                ending.map(Report::Ended)
            }
            Work::Browse => {
                let ending = browse::run(&self.source, connection, &self.key_file).await?;
                Ok(Report::Ended(ending))
            }
        };
        let report = outcome.unwrap_or_else(|failure| Report::Ended(failure.into_ending()));
        Ok(fs::write(self.report_file, serde_json::to_vec(&report)?)?)
    }
}

/// What is being done, which the operator reads at `/progress`.
#[derive(Clone, Default)]
pub struct Progress(Arc<Mutex<String>>);

impl Progress {
    fn set(&self, message: String) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = message;
    }

    fn serve(&self) -> std::io::Result<()> {
        let listener = http::listen(SocketAddr::from((Ipv4Addr::UNSPECIFIED, STAGING_PORT)))?;
        let shared = self.0.clone();
        tokio::spawn(http::serve(listener, move |_path| {
            let message = shared.lock().unwrap_or_else(PoisonError::into_inner);
            http::text(StatusCode::OK, message.clone())
        }));
        Ok(())
    }
}

/// Why the work cannot go on.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    reason: KeyRestoreReason,
    message: String,
}

impl Failure {
    fn new(reason: KeyRestoreReason, message: impl ToString) -> Self {
        let message = message.to_string();
        Self { reason, message }
    }

    fn history_lost(cause: &str) -> Self {
        let message = format!(
            "{cause}, so what clients have written since the restore began is unknown. To go on \
             from the present, run it anew"
        );
        Self::new(KeyRestoreReason::HistoryLost, message)
    }

    fn into_ending(self) -> Ending {
        let length = self.message.floor_char_boundary(LONGEST_MESSAGE);
        Ending::new(self.reason, &self.message[..length])
    }
}

impl From<past::Error> for Failure {
    fn from(error: past::Error) -> Self {
        use etcd_operator_database::Error as Database;
        use etcd_operator_store::Error as Store;
        let reason = match &error {
            past::Error::Store(Store::Ambiguous { .. }) => KeyRestoreReason::Ambiguous,
            past::Error::Store(Store::Io(io)) | past::Error::Database(Database::Io(io))
                if io.kind() == ErrorKind::StorageFull =>
            {
                KeyRestoreReason::OutOfResources
            }
            _ => KeyRestoreReason::BackupUnusable,
        };
        Self::new(reason, error)
    }
}
