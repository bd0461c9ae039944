//! The way to the running cluster, through its client Service, which outlasts any one member.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use etcd_operator_api::{names::TLS_KEYS, reason::KeyRestoreReason};
use etcd_operator_etcd::{Access, Client, Error, Scan, Status};
use etcd_operator_past::undo::Baseline;
use etcd_operator_pki::{Bundle, Identity, client_config};

use super::{Failure, Progress};
use crate::helper::{protocol::Start, source::mounted_secret};

const RETRY_DELAY: Duration = Duration::from_secs(1);
/// A NetworkPolicy admits a new Pod only after a moment.
const ADMISSION_TIME: Duration = Duration::from_secs(15);

/// The flags that name the cluster.
#[derive(clap::Args)]
pub struct ClusterFlags {
    /// Its client Service
    #[arg(long, default_value = "")]
    endpoint: String,
    /// A name that its members' certificates have
    #[arg(long)]
    server_name: Option<String>,
    /// Where its client Secret is mounted
    #[arg(long)]
    client_dir: PathBuf,
    /// Where its root Secret is mounted
    #[arg(long)]
    root_dir: PathBuf,
}

impl ClusterFlags {
    /// Read anew for each connection, since certificates and passwords are renewed.
    fn access(&self) -> anyhow::Result<Access> {
        let mut access = Access {
            server_name: self.server_name.clone(),
            ..Access::default()
        };
        let tls = mounted_secret(&self.client_dir);
        if let [Some(certificate), Some(key), Some(trust)] = TLS_KEYS.map(|name| tls.get(name)) {
            let identity = Identity::new(Bundle::read(certificate)?, key)?;
            access.tls = Some(client_config(&identity, &Bundle::read(trust)?)?);
        }
        let mut root = mounted_secret(&self.root_dir);
        if let (Some(user), Some(password)) = (root.remove("username"), root.remove("password")) {
            access.login = Some((String::from_utf8(user)?, String::from_utf8(password)?));
        }
        Ok(access)
    }
}

/// Dials again after each error, for as long as it takes, but never to another cluster.
pub struct Connection {
    flags: ClusterFlags,
    progress: Progress,
    client: Option<Client>,
    created_at: Instant,
    /// Set by the first connection, unless it is known before.
    pub cluster_id: Option<u64>,
    /// Without it, errors soon become a failure, which suits a person who is waiting.
    pub is_patient: bool,
}

impl Connection {
    pub fn new(flags: ClusterFlags, progress: Progress) -> Self {
        Self {
            flags,
            progress,
            client: None,
            created_at: Instant::now(),
            cluster_id: None,
            is_patient: true,
        }
    }

    /// One that works, or did at its last call.
    pub async fn client(&mut self) -> Result<Client, Failure> {
        loop {
            if let Some(client) = &self.client {
                return Ok(client.clone());
            }
            match self.dial().await {
                Ok((client, status)) => {
                    if *self.cluster_id.get_or_insert(status.cluster_id) != status.cluster_id {
                        return Err(Failure::history_lost("the cluster has been replaced"));
                    }
                    self.client = Some(client);
                }
                Err(error) => self.wait_after(error).await?,
            }
        }
    }

    async fn dial(&self) -> anyhow::Result<(Client, Status)> {
        let mut client = Client::new(&self.flags.endpoint, &self.flags.access()?).await?;
        let status = client.status().await?;
        Ok((client, status))
    }

    /// Gives the connection up, and tells why.
    pub async fn wait_after(&mut self, error: impl std::fmt::Display) -> Result<(), Failure> {
        self.client = None;
        let message = format!("cannot use {}: {error}", self.flags.endpoint);
        if !self.is_patient && self.created_at.elapsed() >= ADMISSION_TIME {
            return Err(Failure::new(KeyRestoreReason::Pending, message));
        }
        self.progress.set(format!("{message}. Trying again"));
        tokio::time::sleep(RETRY_DELAY).await;
        Ok(())
    }

    /// Repeats a call that changes nothing, until it has an answer.
    pub async fn read<T>(
        &mut self,
        mut call: impl AsyncFnMut(&mut Client) -> Result<T, Error>,
    ) -> Result<T, Failure> {
        loop {
            match call(&mut self.client().await?).await {
                Ok(answer) => return Ok(answer),
                Err(error) if error.is_compacted() => {
                    return Err(Failure::history_lost("etcd has compacted its history"));
                }
                Err(error) if error.is_future_revision() => {
                    let message = "the cluster has not reached spec.keepWritesAfter: remove it";
                    return Err(Failure::new(KeyRestoreReason::InvalidSpec, message));
                }
                Err(error) => self.wait_after(error).await?,
            }
        }
    }

    /// The cluster as it is now, by a read through its quorum.
    pub async fn present(&mut self) -> Result<Start, Failure> {
        let status = self.read(async |client| {
            client.read_through_quorum().await?;
            client.status().await
        });
        let status = status.await?;
        Ok(Start {
            cluster_id: status.cluster_id,
            revision: status.revision,
        })
    }

    /// The keys of these prefixes at a revision.
    pub async fn baseline(
        &mut self,
        prefixes: &[String],
        revision: i64,
    ) -> Result<Baseline, Failure> {
        let mut baseline = Baseline::default();
        for prefix in prefixes {
            let mut scan = Scan::new(prefix.as_bytes(), revision);
            while let Some(page) = self
                .read(async |client| scan.next_page(client).await)
                .await?
            {
                page.into_iter().for_each(|stored| baseline.add(stored));
            }
        }
        Ok(baseline)
    }
}
