//! The metrics of coreos/etcd-operator, under their old names, so that dashboards and alerts keep working.

use std::time::Duration;

use etcd_operator_runtime::queue::Key;
use prometheus::{
    HistogramVec, IntCounter, IntCounterVec, IntGauge, exponential_buckets, register_histogram_vec,
    register_int_counter, register_int_counter_vec, register_int_gauge,
};

use crate::model::Reason;

pub struct OriginalMetrics {
    clusters: IntGauge,
    created: IntCounter,
    deleted: IntCounter,
    modified: IntCounter,
    failed: IntCounter,
    durations: HistogramVec,
    failures: IntCounterVec,
}

/// A cluster's UID and generation.
pub type Edition = (Option<String>, Option<i64>);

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
    pub fn note_change(&self, key: &Key, before: &Option<Edition>, now: &Option<Edition>) {
        let [was, is] = [before, now].map(|it| it.as_ref().map(|(uid, _)| uid));
        if was == is {
            return self.modified.inc_by((before != now).into());
        }
        if was.is_some() {
            self.deleted.inc();
            self.clusters.dec();
            // Fails if a namesake in another namespace went first.
            drop(self.durations.remove_label_values(&[&key.name]));
        }
        if is.is_some() {
            self.created.inc();
            self.clusters.inc();
        }
    }

    pub fn note_warning(&self, reason: Reason) {
        self.failed
            .inc_by(matches!(reason, Reason::InvalidSpec | Reason::NoSurvivor).into());
    }

    /// The original's reason was the error's whole text. This is one of a few words.
    pub fn note_pass(&self, key: &Key, took: Duration, error: Option<&anyhow::Error>) {
        self.durations
            .with_label_values(&[&key.name])
            .observe(took.as_secs_f64());
        let Some(error) = error else { return };
        let reason = match error.downcast_ref::<etcd_operator_etcd::Error>() {
            Some(_) => "Etcd",
            None if error.is::<kube::Error>() => "Kubernetes",
            None => "Other",
        };
        self.failures.with_label_values(&[reason]).inc();
    }
}
