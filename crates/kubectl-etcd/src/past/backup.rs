//! Which backup a command reads.

use etcd_operator_api::{EtcdBackup, EtcdCluster, names};
use kube::ResourceExt;
use serde_json::{Value, json};

use crate::{backups::lookup::default_backup, location::StoreLocation, session::Session};

/// The flags that name a backup.
#[derive(clap::Args)]
pub struct BackupFlags {
    /// The EtcdBackup [default: the cluster's own]
    #[arg(long)]
    backup: Option<String>,
    /// A backup's path, where no EtcdBackup names it: s3://, abs://, gcs:// or oss://, then
    /// bucket/key, or volume://claim/path
    #[arg(long, value_name = "URL", conflicts_with = "backup")]
    location: Option<String>,
    /// The Secret with the store's keys
    #[arg(long, requires = "location")]
    secret: Option<String>,
    /// The URL of a self-hosted store, which is addressed by path
    #[arg(long, requires = "location")]
    endpoint: Option<String>,
    /// The lineage, as `backups` shows it. Needed where the path holds several
    #[arg(long)]
    lineage: Option<String>,
    /// A Secret with the private keys [default: the backup's own]
    #[arg(long)]
    encryption_secret: Option<String>,
}

/// What an EtcdKeyRestore needs in order to read a backup.
pub struct Reading {
    /// The fields of its spec that name the backup, and the cluster if there is one.
    pub spec: Value,
    /// So that the same install of the operator serves it.
    pub labels: Value,
}

impl BackupFlags {
    /// Whether a backup is named, and not left to be found.
    pub fn names_one(&self) -> bool {
        self.backup.is_some() || self.location.is_some()
    }

    /// A backup that is named can be read after its cluster has gone.
    pub async fn reading(
        &self,
        session: &Session,
        cluster_name: Option<&str>,
    ) -> anyhow::Result<Reading> {
        let mut cluster = None;
        if cluster_name.is_some() {
            cluster = Some(session.cluster(cluster_name).await?);
        }
        let mut reading = match (&self.location, &self.backup) {
            (Some(url), _) => self.at_location(url)?,
            (None, Some(name)) => Reading::of(&session.get(name).await?),
            (None, None) => {
                let cluster = cluster.insert(session.cluster(cluster_name).await?);
                Reading::of(&default_backup(session, cluster).await?)
            }
        };
        if let Some(cluster) = &cluster {
            reading.place_beside(cluster);
        }
        reading.spec["lineage"] = json!(self.lineage);
        if let Some(secret) = &self.encryption_secret {
            reading.spec["encryption"] = json!({"secret": secret});
        }
        Ok(reading)
    }

    fn at_location(&self, url: &str) -> anyhow::Result<Reading> {
        let secret = self.secret.as_deref();
        let location = StoreLocation::parse("--location", url, secret, self.endpoint.as_deref())?;
        Ok(Reading {
            spec: location.restore_spec(),
            labels: json!({}),
        })
    }
}

impl Reading {
    fn of(backup: &EtcdBackup) -> Self {
        let cluster = &backup.spec.etcd_cluster;
        Self {
            spec: json!({"backup": {"name": backup.name_any()}, "etcdCluster": cluster}),
            labels: json!(names::inherited_labels(backup.labels())),
        }
    }

    fn place_beside(&mut self, cluster: &EtcdCluster) {
        self.spec["etcdCluster"] = json!({"name": cluster.name_any()});
        self.labels = json!(names::inherited_labels(cluster.labels()));
    }
}
