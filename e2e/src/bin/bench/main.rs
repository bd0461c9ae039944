//! The benchmarks of docs/performance.md. The arguments choose groups; with none, all run.

mod backups;
mod figures;
mod fleet;
mod floor;
mod lifecycle;
mod load;
mod logs;
mod process;
mod repairs;
mod simulated;

use etcd_operator_e2e::target;

use crate::figures::Figures;

const RUNS: usize = 3;
const GROUPS: [&str; 9] = [
    "lifecycle",
    "repairs",
    "backups",
    "large",
    "logs",
    "outage",
    "schedules",
    "fleet",
    "simulated",
];

#[tokio::main]
async fn main() {
    let (chosen, mut figures): (Vec<_>, _) =
        (std::env::args().skip(1).collect(), Figures::default());
    assert!(
        chosen.iter().all(|it| GROUPS.contains(&it.as_str())),
        "the groups are {GROUPS:?}"
    );
    target::install_once();
    for group in GROUPS
        .into_iter()
        .filter(|group| chosen.is_empty() || chosen.iter().any(|it| it == group))
    {
        match group {
            "lifecycle" => lifecycle::run(&mut figures).await,
            "repairs" => repairs::run(&mut figures).await,
            "backups" => backups::run(&mut figures).await,
            "large" => backups::run_large(&mut figures).await,
            "logs" => logs::run(&mut figures).await,
            "outage" => logs::run_outage(&mut figures).await,
            "schedules" => fleet::run_schedules(&mut figures).await,
            "fleet" => fleet::run(&mut figures).await,
            _ => simulated::run(&mut figures).await,
        }
    }
    print!("{}", figures.table());
}
