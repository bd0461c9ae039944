//! One replica works at a time: the one that holds the Lease.

use std::time::Duration;

use anyhow::{Context, anyhow};
use k8s_openapi::api::coordination::v1::Lease;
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

pub struct Election {
    leases: Api<Lease>,
    name: &'static str,
    identity: String,
    leading: watch::Receiver<bool>,
    manager: JoinHandle<kube_lease_manager::Result<LeaseManager>>,
    gauge: IntGauge,
}

pub fn leader_gauge() -> prometheus::Result<IntGauge> {
    register_int_gauge!(
        "etcd_operator_leader",
        "1 in a replica that works, and 0 in a standby"
    )
}

impl Election {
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

    pub async fn won(&mut self) -> anyhow::Result<()> {
        self.leading
            .wait_for(|leading| *leading)
            .await
            .context("the election stopped")?;
        self.gauge.set(1);
        Ok(())
    }

    /// The Lease manager goes on reporting leadership while it cannot reach the API server, so look for ourselves.
    pub async fn lost(&self) -> anyhow::Error {
        let (mut renewal, mut deadline) = (None, Instant::now() + RENEW_DEADLINE);
        while Instant::now() < deadline && *self.leading.borrow() {
            let asked = Instant::now();
            if let Ok(Ok(Lease {
                spec: Some(lease), ..
            })) = timeout_at(deadline, self.leases.get(self.name)).await
            {
                if lease.holder_identity.as_ref() != Some(&self.identity) {
                    break;
                }
                if lease.renew_time != renewal {
                    (renewal, deadline) = (lease.renew_time, asked + RENEW_DEADLINE);
                }
            }
            sleep(CHECK_EVERY.min(deadline.saturating_duration_since(Instant::now()))).await;
        }
        anyhow!("lost the Lease {}", self.name)
    }

    /// Releases the Lease, so that a standby need not wait for it to run out.
    pub async fn resign(self) {
        drop(self.leading);
        if !matches!(
            timeout(Duration::from_secs(3), self.manager).await,
            Ok(Ok(Ok(_)))
        ) {
            tracing::warn!("could not release the Lease; it will expire");
        }
    }
}
