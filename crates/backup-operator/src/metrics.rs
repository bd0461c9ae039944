use prometheus::{IntCounter, register_int_counter};

pub struct Metrics {
    pub stored: IntCounter,
    pub stored_bytes: IntCounter,
    pub failed_attempts: IntCounter,
}

impl Metrics {
    pub fn register() -> prometheus::Result<Self> {
        let counter = |name: &str, help: &str| register_int_counter!(name, help);
        Ok(Self {
            stored: counter("etcd_operator_backups_stored_total", "Snapshots stored and verified")?,
            stored_bytes: counter("etcd_operator_backup_bytes_total", "The size of those snapshots")?,
            failed_attempts: counter("etcd_operator_backup_failures_total", "Attempts that failed")?,
        })
    }
}
