//! The benchmarks of docs/performance.md. The arguments choose groups; with none, all run.

mod backups;
mod figures;
mod fleet;
mod floor;
mod lifecycle;
mod load;
mod log_delay;
mod logs;
mod past;
mod process;
mod repairs;
mod room;
mod schedules;
mod simulated;
mod take_over;
mod timing;

use etcd_operator_e2e::target;

use crate::figures::Figures;

/// How often a measure is taken. The table shows the median.
const RUNS: usize = 3;
/// In the order in which they run, whatever the order of the arguments.
const GROUPS: [&str; 17] = [
    "starts",
    "lifecycle",
    "headless",
    "repairs",
    "room",
    "take-over",
    "backups",
    "large",
    "past",
    "delay",
    "logs",
    "outage",
    "schedules",
    "fleet",
    "simulated",
    "policy",
    "thousands",
];

#[tokio::main]
async fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let chosen: Vec<_> = arguments.iter().map(String::as_str).collect();
    if let [past::REWRITE, file] = chosen[..] {
        return past::rewrite(file.as_ref());
    }
    for group in &chosen {
        assert!(GROUPS.contains(group), "the groups are {GROUPS:?}");
    }

    target::install_once();
    let mut figures = Figures::default();
    for group in GROUPS {
        if chosen.is_empty() || chosen.contains(&group) {
            run(group, &mut figures).await;
        }
    }
    print!("{}", figures.table());
}

async fn run(group: &str, figures: &mut Figures) {
    match group {
        "starts" => lifecycle::run_starts(figures).await,
        "lifecycle" => lifecycle::run(figures).await,
        "headless" => lifecycle::run_headless(figures).await,
        "repairs" => repairs::run(figures).await,
        "room" => room::run(figures).await,
        "take-over" => take_over::run(figures).await,
        "backups" => backups::run(figures).await,
        "large" => backups::run_large(figures).await,
        "past" => past::run(figures).await,
        "delay" => log_delay::run(figures).await,
        "logs" => logs::run(figures).await,
        "outage" => logs::run_outage(figures).await,
        "schedules" => schedules::run(figures).await,
        "fleet" => fleet::run(figures).await,
        "simulated" => simulated::run(figures).await,
        "policy" => simulated::policy::run(figures).await,
        "thousands" => simulated::thousands::run(figures).await,
        _ => unreachable!("{group} is not in GROUPS"),
    }
}
