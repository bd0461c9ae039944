//! The replicas of an operator in which all of them work. Each lives for as long as its own Lease
//! exists.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, anyhow};
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta},
};
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, ListParams, Preconditions},
};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout, timeout_at},
};

use crate::cache::is_object_name;

/// On each replica's Lease, with the operator's name as its value.
const LABEL: &str = "etcd.database.coreos.com/replica-of";
const RENEW_EVERY: Duration = Duration::from_secs(2);
/// A replica that has not renewed for this long stops, before the others can count it dead.
const RENEW_DEADLINE: Duration = Duration::from_secs(11);
/// A Lease that has not changed for this long is deleted. That is by the observer's own clock, so
/// the replicas' clocks need not agree.
const EXPIRY: Duration = Duration::from_secs(13);
/// How long a replica that is stopping waits to delete its Lease.
const LEAVE_PATIENCE: Duration = Duration::from_secs(3);

/// The names of the living replicas' Leases.
pub type Replicas = Arc<BTreeSet<String>>;

/// This replica's Lease, and what it knows of the other replicas.
#[derive(Clone)]
pub struct Roster {
    leases: Api<Lease>,
    operator: &'static str,
    /// The name of this replica's Lease.
    pub identity: String,
    replicas: watch::Sender<Replicas>,
    /// Until then no other replica can count this one dead.
    valid_until: watch::Sender<Instant>,
}

/// A Lease's last known version, and when this replica first saw that.
struct Observation {
    resource_version: Option<String>,
    since: Instant,
}

/// By the names of the Leases.
type Observations = BTreeMap<String, Observation>;

/// What became of this replica's Lease in one round.
enum OwnLease {
    Renewed,
    /// Another replica has counted this one dead.
    Deleted,
}

impl Roster {
    /// Creates this replica's Lease.
    pub(crate) async fn join(
        client: &kube::Client,
        namespace: &str,
        operator: &'static str,
    ) -> anyhow::Result<Self> {
        let pod = std::env::var("MY_POD_NAME").unwrap_or_else(|_| operator.to_owned());
        let roster = Self {
            leases: Api::namespaced(client.clone(), namespace),
            operator,
            identity: format!("{pod}-{:08x}", fastrand::u32(..)),
            replicas: watch::Sender::default(),
            valid_until: watch::Sender::new(Instant::now() + RENEW_DEADLINE),
        };
        let metadata = ObjectMeta {
            name: Some(roster.identity.clone()),
            labels: Some([(LABEL.into(), operator.into())].into()),
            ..Default::default()
        };
        let lease = Lease {
            metadata,
            spec: Some(roster.renewed_spec()),
        };
        roster
            .leases
            .create(&Default::default(), &lease)
            .await
            .with_context(|| format!("cannot make a Lease in {namespace}"))?;
        Ok(roster)
    }

    /// Follows which replicas live, this one among them. It is empty until the Leases are first
    /// listed.
    pub fn replicas(&self) -> watch::Receiver<Replicas> {
        self.replicas.subscribe()
    }

    /// Asks the API server whether the replica with this identity still has its Lease.
    pub async fn lives(&self, replica: &str) -> kube::Result<bool> {
        if !is_object_name(replica) {
            return Ok(false);
        }
        let lease = self.leases.get_opt(replica).await?;
        Ok(lease.is_some())
    }

    /// Whether this replica may still write. False in a process that was frozen for a while, and
    /// has not yet noticed that it must stop.
    pub fn is_valid(&self) -> bool {
        Instant::now() < *self.valid_until.borrow()
    }

    fn renewed_spec(&self) -> LeaseSpec {
        LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: Some(EXPIRY.as_secs() as i32),
            renew_time: Some(MicroTime(jiff::Timestamp::now())),
            ..Default::default()
        }
    }

    /// Renews this replica's Lease and deletes the dead ones', until it is itself too late.
    pub(crate) async fn keep(&self) -> anyhow::Error {
        let mut observations = Observations::new();
        while self.is_valid() {
            let deadline = *self.valid_until.borrow();
            let Ok(outcome) = timeout_at(deadline, self.round(&mut observations)).await else {
                break;
            };
            match outcome {
                Ok(OwnLease::Renewed) => {}
                Ok(OwnLease::Deleted) => break,
                Err(error) => tracing::warn!("cannot renew the Lease: {error}"),
            }
            let time_left = self
                .valid_until
                .borrow()
                .saturating_duration_since(Instant::now());
            sleep(RENEW_EVERY.min(time_left)).await;
        }
        anyhow!("lost the Lease {}", self.identity)
    }

    /// Lists the Leases, renews this replica's, and deletes those that have expired.
    async fn round(&self, observations: &mut Observations) -> kube::Result<OwnLease> {
        let asked_at = Instant::now();
        let of_operator = ListParams::default().labels(&format!("{LABEL}={}", self.operator));
        let leases = self.leases.list(&of_operator).await?.items;
        let Some(own) = leases
            .iter()
            .find(|lease| lease.name_any() == self.identity)
        else {
            return Ok(OwnLease::Deleted);
        };

        let renewed = Lease {
            spec: Some(self.renewed_spec()),
            ..own.clone()
        };
        self.leases
            .replace(&self.identity, &Default::default(), &renewed)
            .await?;
        self.valid_until.send_replace(asked_at + RENEW_DEADLINE);

        *observations = self.delete_expired(leases, observations).await;
        self.announce(observations.keys().cloned().collect());
        Ok(OwnLease::Renewed)
    }

    /// Returns what is now known of the Leases that are left.
    async fn delete_expired(&self, leases: Vec<Lease>, earlier: &Observations) -> Observations {
        let mut left = Observations::new();
        for lease in leases {
            let name = lease.name_any();
            let resource_version = lease.resource_version();
            let since = match earlier.get(&name) {
                Some(earlier) if earlier.resource_version == resource_version => earlier.since,
                _ => Instant::now(),
            };
            let has_expired = since.elapsed() >= EXPIRY;
            if has_expired && self.delete_unless_renewed(&lease).await.is_ok() {
                continue;
            }
            left.insert(
                name,
                Observation {
                    resource_version,
                    since,
                },
            );
        }
        left
    }

    async fn delete_unless_renewed(&self, lease: &Lease) -> kube::Result<()> {
        // The precondition fails if it has renewed after all.
        let unchanged = Preconditions {
            uid: None,
            resource_version: lease.resource_version(),
        };
        let if_unchanged = DeleteParams::default().preconditions(unchanged);
        self.leases.delete(&lease.name_any(), &if_unchanged).await?;
        Ok(())
    }

    /// Those who follow [`Self::replicas`] are woken only by a change.
    fn announce(&self, living: BTreeSet<String>) {
        self.replicas.send_if_modified(|replicas| {
            let has_changed = **replicas != living;
            *replicas = Arc::new(living);
            has_changed
        });
    }

    /// Deletes this replica's Lease. The others take over in their next round.
    pub(crate) async fn leave(self) {
        self.valid_until.send_replace(Instant::now());
        let unconditionally = DeleteParams::default();
        let deletion = self.leases.delete(&self.identity, &unconditionally);
        let is_deleted = matches!(timeout(LEAVE_PATIENCE, deletion).await, Ok(Ok(_)));
        if !is_deleted {
            tracing::warn!("could not delete the Lease; it will expire");
        }
    }
}
