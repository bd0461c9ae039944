//! The replicas of an operator in which all of them work. Each lives for as long as its own Lease exists.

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

const LABEL: &str = "etcd.database.coreos.com/replica-of";
const RENEW_EVERY: Duration = Duration::from_secs(2);
/// A replica that has not renewed for this long stops, before the others can count it dead.
const RENEW_DEADLINE: Duration = Duration::from_secs(11);
/// By the observer's own clock, so the replicas' clocks need not agree.
const EXPIRY: Duration = Duration::from_secs(13);

pub type Replicas = Arc<BTreeSet<String>>;

#[derive(Clone)]
pub struct Roster {
    leases: Api<Lease>,
    operator: &'static str,
    /// The name of this replica's Lease.
    pub identity: String,
    replicas: watch::Sender<Replicas>,
    valid_until: watch::Sender<Instant>,
}

impl Roster {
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
            spec: Some(roster.fresh()),
        };
        roster
            .leases
            .create(&Default::default(), &lease)
            .await
            .with_context(|| format!("cannot make a Lease in {namespace}"))?;
        Ok(roster)
    }

    /// Empty until the first look.
    pub fn replicas(&self) -> watch::Receiver<Replicas> {
        self.replicas.subscribe()
    }

    pub async fn lives(&self, replica: &str) -> kube::Result<bool> {
        Ok(crate::cache::is_object_name(replica) && self.leases.get_opt(replica).await?.is_some())
    }

    /// False in a process that was frozen for a while, and has not yet noticed that it must stop.
    pub fn is_valid(&self) -> bool {
        Instant::now() < *self.valid_until.borrow()
    }

    fn fresh(&self) -> LeaseSpec {
        LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: Some(EXPIRY.as_secs() as i32),
            renew_time: Some(MicroTime(jiff::Timestamp::now())),
            ..Default::default()
        }
    }

    /// Renews this replica's Lease and deletes the dead ones', until it is itself too late.
    pub(crate) async fn keep(&self) -> anyhow::Error {
        let mut seen = BTreeMap::new();
        while self.is_valid() {
            let deadline = *self.valid_until.borrow();
            match timeout_at(deadline, self.look(&mut seen)).await {
                Ok(Ok(true)) => {}
                Ok(Err(error)) => tracing::warn!("cannot renew the Lease: {error}"),
                Ok(Ok(false)) | Err(_) => break,
            }
            let deadline = *self.valid_until.borrow();
            sleep(RENEW_EVERY.min(deadline.saturating_duration_since(Instant::now()))).await;
        }
        anyhow!("lost the Lease {}", self.identity)
    }

    /// `seen` has each Lease's last version, and since when. Returns whether this replica's still exists.
    async fn look(
        &self,
        seen: &mut BTreeMap<String, (Option<String>, Instant)>,
    ) -> kube::Result<bool> {
        let asked = Instant::now();
        let leases = self
            .leases
            .list(&ListParams::default().labels(&format!("{LABEL}={}", self.operator)))
            .await?
            .items;
        let Some(own) = leases
            .iter()
            .find(|lease| lease.name_any() == self.identity)
        else {
            return Ok(false);
        };
        self.leases
            .replace(
                &self.identity,
                &Default::default(),
                &Lease {
                    spec: Some(self.fresh()),
                    ..own.clone()
                },
            )
            .await?;
        self.valid_until.send_replace(asked + RENEW_DEADLINE);

        let earlier = std::mem::take(seen);
        for lease in leases {
            let (name, version) = (lease.name_any(), lease.resource_version());
            let since = earlier
                .get(&name)
                .filter(|(last, _)| *last == version)
                .map_or(Instant::now(), |(_, since)| *since);
            // The precondition fails if it has renewed after all.
            let unrenewed = DeleteParams::default().preconditions(Preconditions {
                uid: None,
                resource_version: version.clone(),
            });
            if since.elapsed() < EXPIRY || self.leases.delete(&name, &unrenewed).await.is_err() {
                seen.insert(name, (version, since));
            }
        }
        let now = Arc::new(seen.keys().cloned().collect());
        self.replicas
            .send_if_modified(|replicas| std::mem::replace(replicas, Arc::clone(&now)) != now);
        Ok(true)
    }

    /// The others take over at their next look.
    pub(crate) async fn leave(self) {
        self.valid_until.send_replace(Instant::now());
        if !matches!(
            timeout(
                Duration::from_secs(3),
                self.leases.delete(&self.identity, &Default::default())
            )
            .await,
            Ok(Ok(_))
        ) {
            tracing::warn!("could not delete the Lease; it will expire");
        }
    }
}
