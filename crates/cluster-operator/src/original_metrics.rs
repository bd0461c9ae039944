//! The metrics of coreos/etcd-operator, under their old names, so that dashboards and alerts keep
//! working.

use std::time::Duration;

use etcd_operator_pass::memory::SpecId;
use etcd_operator_planner::model::Reason;
use etcd_operator_runtime::queue::Key;
use prometheus::{
    HistogramVec, IntCounter, IntCounterVec, IntGauge, exponential_buckets, register_histogram_vec,
    register_int_counter, register_int_counter_vec, register_int_gauge,
};

pub struct OriginalMetrics {
    clusters: IntGauge,
    created: IntCounter,
    deleted: IntCounter,
    modified: IntCounter,
    failed: IntCounter,
    durations: HistogramVec,
    failures: IntCounterVec,
}

impl OriginalMetrics {
    pub fn register() -> prometheus::Result<Self> {
        let counter = |what: &str, help: &str| {
            register_int_counter!(format!("etcd_operator_controller_clusters_{what}"), help)
        };
        let buckets = exponential_buckets(0.1, 2.0, 10)?;
        Ok(Self {
            clusters: register_int_gauge!(
                "etcd_operator_controller_clusters",
                "The clusters that are served"
            )?,
            created: counter("created", "Clusters that this process has begun to serve")?,
            deleted: counter("deleted", "Clusters that it has stopped serving")?,
            modified: counter("modified", "Edits of a spec")?,
            failed: counter(
                "failed",
                "Times that a cluster had an invalid spec or no survivor",
            )?,
            durations: register_histogram_vec!(
                "etcd_operator_cluster_reconcile_duration",
                "The seconds of a pass",
                &["ClusterName"],
                buckets
            )?,
            failures: register_int_counter_vec!(
                "etcd_operator_cluster_reconcile_failed",
                "Passes that failed",
                &["Reason"]
            )?,
        })
    }

    /// `None` is a cluster that is not there.
    pub fn note_change(&self, key: &Key, before: Option<&SpecId>, now: Option<&SpecId>) {
        if before == now {
            return;
        }
        if before.map(|spec| &spec.uid) == now.map(|spec| &spec.uid) {
            self.modified.inc();
            return;
        }
        if before.is_some() {
            self.deleted.inc();
            self.clusters.dec();
            // Fails if a namesake in another namespace went first.
            drop(self.durations.remove_label_values(&[&key.name]));
        }
        if now.is_some() {
            self.created.inc();
            self.clusters.inc();
        }
    }

    pub fn note_warning(&self, reason: Reason) {
        if matches!(reason, Reason::InvalidSpec | Reason::NoSurvivor) {
            self.failed.inc();
        }
    }

    /// The original's reason was the error's whole text. This is one of a few words.
    pub fn note_pass(&self, key: &Key, took: Duration, error: Option<&anyhow::Error>) {
        let duration = self.durations.with_label_values(&[&key.name]);
        duration.observe(took.as_secs_f64());
        let reason = match error {
            None => return,
            Some(error) if error.is::<etcd_operator_etcd::Error>() => "Etcd",
            Some(error) if error.is::<kube::Error>() => "Kubernetes",
            Some(_) => "Other",
        };
        self.failures.with_label_values(&[reason]).inc();
    }
}
