//! The Prometheus metrics of one replica, and of each backup that it works on.

use etcd_operator_api::backup::{DrillOutcome, EtcdBackupStatus};
use etcd_operator_runtime::queue::Key;
use prometheus::{
    IntCounter, IntGauge, IntGaugeVec, register_int_counter, register_int_gauge,
    register_int_gauge_vec,
};

/// A gauge's value for one backup. With `None`, that backup has no series.
type Reading = fn(&EtcdBackupStatus) -> Option<i64>;

/// A gauge that is read off each backup's status, and exported by the replica that has the backup.
struct StatusGauge {
    /// Follows `etcd_operator_backup_`.
    name: &'static str,
    help: &'static str,
    read: Reading,
}

const STATUS_GAUGES: [StatusGauge; 8] = [
    StatusGauge {
        name: "succeeded",
        help: "1 unless the last attempt, or the log, is failing",
        read: |status| Some(status.succeeded.into()),
    },
    StatusGauge {
        name: "last_success_timestamp_seconds",
        help: "When the last snapshot was begun",
        read: |status| unix_seconds(status.last_success_date.as_ref()?),
    },
    StatusGauge {
        name: "next_run_timestamp_seconds",
        help: "When the schedule next calls for one",
        read: |status| unix_seconds(status.next_run.as_ref()?),
    },
    StatusGauge {
        name: "recoverable_revision",
        help: "The last revision that the log holds",
        read: |status| Some(status.recoverable.as_ref()?.to_revision),
    },
    StatusGauge {
        name: "other_lineages",
        help: "The other lineages on its path",
        read: |status| Some(status.other_lineages.len() as i64),
    },
    StatusGauge {
        name: "drill_passed",
        help: "1 if the last drill passed",
        read: |status| {
            let has_passed = status.drill.as_ref()?.result == DrillOutcome::Passed.as_str();
            Some(has_passed.into())
        },
    },
    StatusGauge {
        name: "drill_duration_seconds",
        help: "How long it took",
        read: |status| Some(status.drill.as_ref()?.duration_in_second),
    },
    StatusGauge {
        name: "drill_timestamp_seconds",
        help: "When it ended",
        read: |status| unix_seconds(&status.drill.as_ref()?.time),
    },
];

fn unix_seconds(time: &str) -> Option<i64> {
    Some(time.parse::<jiff::Timestamp>().ok()?.as_second())
}

/// A [`StatusGauge`] in the registry.
struct Registered {
    gauge: IntGaugeVec,
    read: Reading,
}

impl StatusGauge {
    fn register(&self) -> prometheus::Result<Registered> {
        let name = format!("etcd_operator_backup_{}", self.name);
        Ok(Registered {
            gauge: register_int_gauge_vec!(name, self.help, &["namespace", "name"])?,
            read: self.read,
        })
    }
}

/// All that one replica exports.
pub struct Metrics {
    /// Snapshots stored and verified.
    pub stored: IntCounter,
    /// The size of those snapshots.
    pub stored_bytes: IntCounter,
    /// Looks and snapshots that failed.
    pub failed_attempts: IntCounter,
    /// Segments of logs stored.
    pub segments: IntCounter,
    held: IntGauge,
    /// The memory of changes that are not yet stored.
    pub queued_bytes: IntGauge,
    /// Snapshots that are due and wait for their turn.
    pub backlog: IntGauge,
    of_each_backup: Vec<Registered>,
}

impl Metrics {
    /// Adds them to the default registry, and so fails if it is called twice.
    pub fn register() -> prometheus::Result<Self> {
        Ok(Self {
            stored: register_int_counter!(
                "etcd_operator_backups_stored_total",
                "Snapshots stored and verified"
            )?,
            stored_bytes: register_int_counter!(
                "etcd_operator_backup_bytes_total",
                "The size of those snapshots"
            )?,
            failed_attempts: register_int_counter!(
                "etcd_operator_backup_failures_total",
                "Attempts that failed"
            )?,
            segments: register_int_counter!(
                "etcd_operator_backup_segments_total",
                "Segments of logs stored"
            )?,
            held: register_int_gauge!(
                "etcd_operator_backups_held",
                "The backups that this replica works on"
            )?,
            queued_bytes: register_int_gauge!(
                "etcd_operator_backup_queued_bytes",
                "The memory of changes that are not yet stored"
            )?,
            backlog: register_int_gauge!(
                "etcd_operator_backup_backlog",
                "Snapshots that are due and wait for their turn"
            )?,
            of_each_backup: STATUS_GAUGES
                .iter()
                .map(StatusGauge::register)
                .collect::<prometheus::Result<_>>()?,
        })
    }

    /// Brings one backup's series up to its status.
    pub fn set(&self, key: &Key, status: &EtcdBackupStatus) {
        for Registered { gauge, read } in &self.of_each_backup {
            key.set_gauge(gauge, read(status));
        }
    }

    /// Counts a backup as this replica's, and keeps its series, for as long as the result lives.
    pub fn hold<'a>(&'a self, key: &'a Key) -> Held<'a> {
        Held {
            metrics: self,
            key,
            _counted: Counted::on(&self.held),
        }
    }
}

/// Dropping it removes one backup's series.
pub struct Held<'a> {
    metrics: &'a Metrics,
    key: &'a Key,
    _counted: Counted<'a>,
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        for Registered { gauge, .. } in &self.metrics.of_each_backup {
            self.key.set_gauge(gauge, None);
        }
    }
}

/// Counts one while it lives.
pub struct Counted<'a>(&'a IntGauge);

impl<'a> Counted<'a> {
    /// Raises the gauge until the result is dropped.
    pub fn on(gauge: &'a IntGauge) -> Self {
        gauge.inc();
        Self(gauge)
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.dec();
    }
}
