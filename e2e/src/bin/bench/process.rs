//! What a process costs, as the kernel counts it.

use std::fs;

use etcd_operator_e2e::{lab, target};

use crate::timing::timed;

const TICKS_A_SECOND: f64 = 100.0;

/// A process on this host, by its ID.
#[derive(Clone, Copy)]
pub struct Process(pub u32);

impl Process {
    /// The first replica of an operator that runs in the lab.
    pub fn of(operator: &str) -> Self {
        let pods = target::pod_fields(operator, ".metadata.name");
        Self(lab::process_of(&pods[0]))
    }

    /// Its resident memory now, in MiB.
    pub fn resident(self) -> f64 {
        self.mebibytes("VmRSS:")
    }

    /// Its highest resident memory since its start or [`Process::forget_peak`], in MiB.
    pub fn peak(self) -> f64 {
        self.mebibytes("VmHWM:")
    }

    /// Resets the peak to what is resident now.
    pub fn forget_peak(self) {
        fs::write(format!("/proc/{}/clear_refs", self.0), "5").unwrap();
    }

    /// The cores that it uses, on average, while `work` runs.
    pub async fn cores_during<T>(self, work: impl Future<Output = T>) -> f64 {
        let ticks_before = self.cpu_ticks();
        let span = timed(work).await;
        let cpu_seconds = (self.cpu_ticks() - ticks_before) / TICKS_A_SECOND;
        cpu_seconds / span.as_secs_f64()
    }

    fn mebibytes(self, field: &str) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0)).unwrap();
        let value = status
            .lines()
            .find_map(|line| line.strip_prefix(field))
            .unwrap();
        let kibibytes: f64 = value.split_whitespace().next().unwrap().parse().unwrap();
        kibibytes / 1024.0
    }

    fn cpu_ticks(self) -> f64 {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.0)).unwrap();
        // The program's name is in parentheses, and may have spaces in it.
        let (_, after_name) = stat.rsplit_once(')').unwrap();
        let fields: Vec<_> = after_name.split(' ').collect();
        let user: f64 = fields[12].parse().unwrap();
        let system: f64 = fields[13].parse().unwrap();
        user + system
    }
}
