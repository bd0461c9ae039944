use etcd_operator_api::backup::EtcdBackupStatus;
use etcd_operator_runtime::queue::Key;
use prometheus::{
    IntCounter, IntGauge, IntGaugeVec, register_int_counter, register_int_gauge,
    register_int_gauge_vec,
};

type Reading = fn(&EtcdBackupStatus) -> Option<i64>;

fn second(time: &str) -> Option<i64> {
    Some(time.parse::<jiff::Timestamp>().ok()?.as_second())
}

/// Each is exported by the replica that has the backup.
const OF_EACH: [(&str, &str, Reading); 8] = [
    (
        "succeeded",
        "1 unless the last attempt, or the log, is failing",
        |it| Some(it.succeeded.into()),
    ),
    (
        "last_success_timestamp_seconds",
        "When the last snapshot was begun",
        |it| second(it.last_success_date.as_ref()?),
    ),
    (
        "next_run_timestamp_seconds",
        "When the schedule next calls for one",
        |it| second(it.next_run.as_ref()?),
    ),
    (
        "recoverable_revision",
        "The last revision that the log holds",
        |it| Some(it.recoverable.as_ref()?.to_revision),
    ),
    (
        "other_lineages",
        "The other lineages on its path",
        |status| Some(status.other_lineages.len() as i64),
    ),
    ("drill_passed", "1 if the last drill passed", |it| {
        Some((it.drill.as_ref()?.result == "Passed").into())
    }),
    ("drill_duration_seconds", "How long it took", |it| {
        Some(it.drill.as_ref()?.duration_in_second)
    }),
    ("drill_timestamp_seconds", "When it ended", |it| {
        second(&it.drill.as_ref()?.time)
    }),
];

pub struct Metrics {
    pub stored: IntCounter,
    pub stored_bytes: IntCounter,
    pub failed_attempts: IntCounter,
    pub segments: IntCounter,
    held: IntGauge,
    pub queued_bytes: IntGauge,
    pub backlog: IntGauge,
    of_each: Vec<(IntGaugeVec, Reading)>,
}

impl Metrics {
    pub fn register() -> prometheus::Result<Self> {
        let counter = |name: &str, help: &str| register_int_counter!(name, help);
        let of_each = OF_EACH.into_iter().map(|(name, help, reading)| {
            Ok((
                register_int_gauge_vec!(
                    format!("etcd_operator_backup_{name}"),
                    help,
                    &["namespace", "name"]
                )?,
                reading,
            ))
        });
        Ok(Self {
            stored: counter(
                "etcd_operator_backups_stored_total",
                "Snapshots stored and verified",
            )?,
            stored_bytes: counter(
                "etcd_operator_backup_bytes_total",
                "The size of those snapshots",
            )?,
            failed_attempts: counter(
                "etcd_operator_backup_failures_total",
                "Attempts that failed",
            )?,
            segments: counter(
                "etcd_operator_backup_segments_total",
                "Segments of logs stored",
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
            of_each: of_each.collect::<prometheus::Result<_>>()?,
        })
    }

    pub fn set(&self, key: &Key, status: &EtcdBackupStatus) {
        for (gauge, reading) in &self.of_each {
            key.set_gauge(gauge, reading(status));
        }
    }

    /// Exports a backup for as long as the result lives.
    pub fn hold<'a>(&'a self, key: &'a Key, status: Option<&EtcdBackupStatus>) -> Held<'a> {
        status.into_iter().for_each(|status| self.set(key, status));
        Held {
            metrics: self,
            key,
            _counted: Counted::on(&self.held),
        }
    }
}

pub struct Held<'a> {
    metrics: &'a Metrics,
    key: &'a Key,
    _counted: Counted<'a>,
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        self.metrics
            .of_each
            .iter()
            .for_each(|(gauge, _)| self.key.set_gauge(gauge, None));
    }
}

/// Counts one while it lives.
pub struct Counted<'a>(&'a IntGauge);

impl<'a> Counted<'a> {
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
