//! One replica works at a time: the one that holds the Lease.

use std::time::Duration;

use anyhow::{Context, anyhow};
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use kube::Api;
use kube_lease_manager::{LeaseManager, LeaseManagerBuilder};
use prometheus::{IntGauge, register_int_gauge};
use tokio::{
    sync::watch,
    task::JoinHandle,
    time::{Instant, sleep, timeout, timeout_at},
};

const LEASE_SECONDS: u64 = 20;
/// The Lease is renewed when this much of it is left.
const GRACE_SECONDS: u64 = 15;
const CHECK_EVERY: Duration = Duration::from_secs(3);
/// With `CHECK_EVERY` added this stays under the Lease, so a leader stops before another can start.
const RENEW_DEADLINE: Duration = Duration::from_secs(15);
/// How long a replica that is stopping waits to release the Lease.
const RELEASE_PATIENCE: Duration = Duration::from_secs(3);

/// This replica's part in the leader election.
pub struct Election {
    leases: Api<Lease>,
    /// The Lease's name.
    name: &'static str,
    /// What the Lease names as its holder while this replica leads.
    identity: String,
    leading: watch::Receiver<bool>,
    manager: JoinHandle<kube_lease_manager::Result<LeaseManager>>,
    gauge: IntGauge,
}

/// Registers the gauge, which a process can do only once.
pub fn leader_gauge() -> prometheus::Result<IntGauge> {
    register_int_gauge!(
        "etcd_operator_leader",
        "1 in a replica that works, and 0 in a standby"
    )
}

impl Election {
    /// Starts to compete for the Lease called `name`, in the background.
    pub async fn join(
        client: &kube::Client,
        namespace: &str,
        name: &'static str,
    ) -> anyhow::Result<Self> {
        let host = std::env::var("MY_POD_NAME")
            .or_else(|_| std::env::var("HOSTNAME"))
            .unwrap_or_default();
        let identity = format!("{host}_{:08x}", fastrand::u32(..));
        let manager = LeaseManagerBuilder::new(client.clone(), name)
            .with_namespace(namespace)
            .with_identity(&identity)
            .with_duration(LEASE_SECONDS)
            .with_grace(GRACE_SECONDS)
            .build()
            .await
            .with_context(|| format!("cannot use the Lease {namespace}/{name}"))?;
        let (leading, manager) = manager.watch().await;
        let gauge = leader_gauge()?;
        Ok(Self {
            leases: Api::namespaced(client.clone(), namespace),
            name,
            identity,
            leading,
            manager,
            gauge,
        })
    }

    /// Waits until this replica leads.
    pub async fn won(&mut self) -> anyhow::Result<()> {
        self.leading
            .wait_for(|leading| *leading)
            .await
            .context("the election stopped")?;
        self.gauge.set(1);
        Ok(())
    }

    /// Waits until this replica can no longer be sure that it leads.
    ///
    /// The Lease manager goes on reporting leadership while it cannot reach the API server, so this
    /// reads the Lease for itself.
    pub async fn lost(&self) -> anyhow::Error {
        let mut last_renewal = None;
        let mut deadline = Instant::now() + RENEW_DEADLINE;
        while Instant::now() < deadline && *self.leading.borrow() {
            let asked_at = Instant::now();
            if let Some(lease) = self.read_lease(deadline).await {
                if lease.holder_identity.as_ref() != Some(&self.identity) {
                    break;
                }
                if lease.renew_time != last_renewal {
                    last_renewal = lease.renew_time;
                    deadline = asked_at + RENEW_DEADLINE;
                }
            }
            let time_left = deadline.saturating_duration_since(Instant::now());
            sleep(CHECK_EVERY.min(time_left)).await;
        }
        anyhow!("lost the Lease {}", self.name)
    }

    /// `None` if it cannot be read by the deadline.
    async fn read_lease(&self, deadline: Instant) -> Option<LeaseSpec> {
        let answer = timeout_at(deadline, self.leases.get(self.name))
            .await
            .ok()?;
        answer.ok()?.spec
    }

    /// Releases the Lease, so that a standby need not wait for it to run out.
    pub async fn resign(self) {
        // The manager releases the Lease and ends once nobody listens to it.
        drop(self.leading);
        let ended = timeout(RELEASE_PATIENCE, self.manager).await;
        let is_released = matches!(ended, Ok(Ok(Ok(_))));
        if !is_released {
            tracing::warn!("could not release the Lease; it will expire");
        }
    }
}
