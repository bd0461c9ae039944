//! What a process costs, as the kernel counts it.

use std::fs;

use etcd_operator_e2e::{lab, target};

const TICKS_A_SECOND: f64 = 100.0;

#[derive(Clone, Copy)]
pub struct Process(pub u32);

impl Process {
    pub fn of(operator: &str) -> Self {
        Self(lab::process_of(
            &target::pod_fields(operator, ".metadata.name")[0],
        ))
    }

    fn mebibytes(self, field: &str) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0)).unwrap();
        let line = status
            .lines()
            .find_map(|line| line.strip_prefix(field))
            .unwrap();
        line.split_whitespace()
            .next()
            .unwrap()
            .parse::<f64>()
            .unwrap()
            / 1024.0
    }

    pub fn resident(self) -> f64 {
        self.mebibytes("VmRSS:")
    }

    pub fn peak(self) -> f64 {
        self.mebibytes("VmHWM:")
    }

    pub fn forget_peak(self) {
        fs::write(format!("/proc/{}/clear_refs", self.0), "5").unwrap();
    }

    /// The cores that it uses meanwhile.
    pub async fn cores_during<T>(self, work: impl Future<Output = T>) -> f64 {
        let ticks = || {
            let stat = fs::read_to_string(format!("/proc/{}/stat", self.0)).unwrap();
            stat.rsplit_once(')')
                .unwrap()
                .1
                .split(' ')
                .skip(12)
                .take(2)
                .map(|it| it.parse::<f64>().unwrap())
                .sum::<f64>()
        };
        let (before, span) = (ticks(), crate::figures::timed(work).await);
        (ticks() - before) / TICKS_A_SECOND / span.as_secs_f64()
    }
}
