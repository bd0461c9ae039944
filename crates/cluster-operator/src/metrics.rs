//! Each cluster's state, for Prometheus.

use etcd_operator_api::{cluster::EtcdClusterStatus, condition};
use etcd_operator_runtime::queue::Key;
use prometheus::{IntGaugeVec, register_int_gauge_vec};

pub struct Metrics {
    ready: IntGaugeVec,
    available: IntGaugeVec,
    healthy_members: IntGaugeVec,
    certificate_expiry: IntGaugeVec,
}

impl Metrics {
    pub fn register() -> prometheus::Result<Self> {
        let gauge = |name: &str, help: &str| register_int_gauge_vec!(name, help, &["namespace", "name"]);
        Ok(Self {
            ready: gauge("etcd_operator_cluster_ready", "1 while the cluster is healthy and matches its spec")?,
            available: gauge("etcd_operator_cluster_available", "1 while a quorum serves")?,
            healthy_members: gauge("etcd_operator_cluster_healthy_members", "Members that answer and have caught up")?,
            certificate_expiry: gauge(
                "etcd_operator_cluster_certificate_expiry_timestamp_seconds",
                "When the first certificate in use expires",
            )?,
        })
    }

    pub fn set(&self, key: &Key, status: &EtcdClusterStatus) {
        let labels = [&key.namespace, &key.name];
        let holds = |type_| condition::find(&status.conditions, type_).is_some_and(|it| it.holds()).into();
        self.ready.with_label_values(&labels).set(holds(condition::READY));
        self.available.with_label_values(&labels).set(holds(condition::AVAILABLE));
        self.healthy_members.with_label_values(&labels).set(status.members.ready.len() as i64);
        match status.certificate_expiry.as_ref().and_then(|expiry| expiry.parse::<jiff::Timestamp>().ok()) {
            Some(expiry) => self.certificate_expiry.with_label_values(&labels).set(expiry.as_second()),
            None => drop(self.certificate_expiry.remove_label_values(&labels)),
        }
    }

    pub fn forget(&self, key: &Key) {
        for gauge in [&self.ready, &self.available, &self.healthy_members, &self.certificate_expiry] {
            // Fails if the cluster was never reported.
            let _ = gauge.remove_label_values(&[&key.namespace, &key.name]);
        }
    }
}
