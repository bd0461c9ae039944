//! One schedule: a start, faults among writes, and then calm, in which every backup must catch up.

mod backups;
mod faults;
mod process;
mod start;
mod workers;

use std::{collections::BTreeSet, time::Duration};

use self::process::Process;
use crate::{
    promises::Inspector,
    world::{Due, NAMESPACES, Sim, Weather},
};

const CALM_LIMIT: Duration = Duration::from_secs(400);
/// The longest that the clock moves before the workers are supervised again.
const TICK: Duration = Duration::from_secs(1);

struct Schedule {
    sim: Sim,
    inspector: Inspector,
    processes: Vec<Process>,
    planned_kill: Option<PlannedKill>,
    /// When a backup's status last had a reason to be out of date.
    disturbed_at: Duration,
}

/// A replica that is to be killed right after a write.
struct PlannedKill {
    backup: usize,
    /// How many more changes the store takes first.
    changes_left: u8,
}

/// Returns what the schedule has reached, or the promise that it has broken.
pub fn run(seed: u64, tells_story: bool) -> Result<BTreeSet<&'static str>, String> {
    let sim = Sim::new(seed, tells_story);
    let mut schedule = Schedule {
        inspector: Inspector::new(&sim),
        sim,
        processes: Vec::new(),
        planned_kill: None,
        disturbed_at: Duration::ZERO,
    };
    schedule.set_out();
    let faults = schedule.sim.state().random.u8(2..7);
    for _ in 0..faults {
        schedule.go_on_writing()?;
        schedule.strike();
    }
    schedule.go_on_writing()?;
    schedule.calm_down()?;
    Ok(std::mem::take(&mut schedule.sim.state().happened))
}

impl Schedule {
    /// A few rounds of writes to the clusters, with a pause after each.
    fn go_on_writing(&mut self) -> Result<(), String> {
        let rounds = self.sim.state().random.u8(1..7);
        for _ in 0..rounds {
            let mut state = self.sim.state();
            for namespace in 0..NAMESPACES {
                let writes = state.random.u8(..3);
                for _ in 0..writes {
                    state.write(namespace);
                }
            }
            // A log gives up on a stall only after a minute.
            let is_stalled =
                state.has(Weather::WatchesSilent) || state.has(Weather::StoreRejectsSegments);
            let longest_pause = if is_stalled { 25_000 } else { 2500 };
            let until = state.now + state.millis(1..longest_pause);
            drop(state);
            self.run_until(until)?;
        }
        Ok(())
    }

    /// Ends the faults, and runs until every restore has ended and every backup has caught up.
    fn calm_down(&mut self) -> Result<(), String> {
        self.planned_kill = None;
        let mut state = self.sim.state();
        state.tell(|| "--- calm".into());
        state.weather.clear();
        let deadline = state.now + CALM_LIMIT;
        drop(state);

        while let Some(index) = self.first_unsettled_backup() {
            let now = self.sim.state().now;
            if now > deadline {
                let status = &self.sim.state().backups[index].object.status;
                return Err(format!("backup {index} never catches up: {status:?}"));
            }
            self.run_until(now + TICK)?;
        }
        Ok(())
    }

    /// While a restore runs, none is settled.
    fn first_unsettled_backup(&self) -> Option<usize> {
        let is_restoring = self.processes.iter().any(Process::is_restore);
        let state = self.sim.state();
        let mut backups = state.backups.iter();
        backups.position(|backup| is_restoring || !state.has_caught_up(backup))
    }

    /// Takes one step at a time, and checks the promises after each that has changed anything.
    fn run_until(&mut self, until: Duration) -> Result<(), String> {
        loop {
            self.supervise();
            self.poll_woken();
            if std::mem::take(&mut self.sim.state().has_changed) {
                self.inspector.check()?;
                self.count_towards_kill();
            }
            let mut state = self.sim.state();
            if let Some(broken) = state.broken.take() {
                return Err(broken);
            }
            let limit = until.min(state.now + TICK);
            match state.next_due(limit) {
                Some(Due::Wake(waker)) => waker.wake(),
                Some(Due::Request(request)) => state.land(request),
                None if state.now >= until => {
                    return state.check_no_lagging_log_is_ready(self.disturbed_at);
                }
                None => {}
            }
        }
    }

    /// Runs the processes, the oldest first, until each waits for something.
    fn poll_woken(&mut self) {
        let now = self.sim.state().now;
        while let Some(index) = self
            .processes
            .iter()
            .position(|process| process.is_runnable(now))
        {
            if self.processes[index].poll().is_ready() {
                self.processes.remove(index);
            }
        }
    }

    fn count_towards_kill(&mut self) {
        let Some(mut planned) = self.planned_kill.take() else {
            return;
        };
        if planned.changes_left == 0 {
            self.kill(planned.backup);
        } else {
            planned.changes_left -= 1;
            self.planned_kill = Some(planned);
        }
    }
}
