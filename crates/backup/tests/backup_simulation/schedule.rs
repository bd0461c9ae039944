//! One schedule: a start, faults among writes, and then calm, in which every backup must catch up.

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Wake, Waker},
    time::Duration,
};

use etcd_operator_api::{condition::READY, names::DELETE_LINEAGE_ANNOTATION};
use etcd_operator_backup::{Signals, Stop};
use futures::{FutureExt, future::BoxFuture};
use kube::ResourceExt;

use crate::{
    first_release::{self, Author},
    promises::Inspector,
    replica::{self, ReplicaState},
    world::{Backup, Due, Sim, State, Weather},
};

/// How long a worker that must stop may take over its last writes.
const LAST_FLUSH: Duration = Duration::from_secs(3);
/// How long a frozen replica runs on once it wakes, before it notices that it must end.
const LAST_GASP: Duration = Duration::from_secs(2);
const CALM_LIMIT: Duration = Duration::from_secs(400);
/// A log may be Ready for this long after etcd has taken a write that it has not stored.
const LONGEST_READY_LAG: Duration = Duration::from_secs(25);
const TICK: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// A worker, or a restore.
struct Process {
    work: BoxFuture<'static, ()>,
    woken: Arc<Woken>,
    replica: Option<usize>,
    frozen_until: Duration,
    loses_lease_at: Option<Duration>,
    killed_at: Option<Duration>,
}

pub struct Schedule {
    pub sim: Sim,
    pub inspector: Inspector,
    processes: Vec<Process>,
    /// A backup, and how many more changes the store takes before its replica is killed.
    pub kill_after: Option<(usize, u8)>,
    /// When a backup's status last had a reason to be out of date.
    disturbed_at: Duration,
}

pub fn run(seed: u64, tells_story: bool) -> Result<BTreeSet<&'static str>, String> {
    let sim = Sim::new(seed, tells_story);
    let inspector = Inspector::new(&sim);
    let mut schedule = Schedule {
        sim,
        inspector,
        processes: Vec::new(),
        kill_after: None,
        disturbed_at: Duration::ZERO,
    };
    schedule.set_out();
    let faults = schedule.sim.state().random.u8(2..7);
    for _ in 0..faults {
        schedule.go_on_writing()?;
        let fault = schedule.pick_fault();
        schedule.strike(fault);
    }
    schedule.go_on_writing()?;
    schedule.calm_down()?;
    Ok(std::mem::take(&mut schedule.sim.state().happened))
}

impl Schedule {
    fn set_out(&mut self) {
        let past = self.sim.state().random.u8(..12);
        if past == 0 {
            self.sim.state().found(0, None);
            first_release::leave_backups(
                &self.sim,
                &Author::FirstRelease {
                    backup_uid: "gone",
                    has_log: true,
                },
            );
        }
        if past == 6 {
            self.sim.state().found(0, None);
            first_release::leave_single_snapshot(&self.sim);
        }
        if past == 1 {
            self.sim.state().found(0, None);
            first_release::leave_backups(&self.sim, &Author::Original);
            self.sim.state().now += Duration::from_secs(5);
        }
        self.sim.state().found(0, None);
        let spec = self.random_spec();
        let has_log = spec.get("continuous").is_some();
        self.create_backup(0, spec);
        if matches!(past, 2 | 3) {
            first_release::leave_backups(&self.sim, &Author::Original);
        }
        if matches!(past, 0 | 3 | 4 | 5) {
            first_release::leave_backups(
                &self.sim,
                &Author::FirstRelease {
                    backup_uid: "uid0",
                    has_log,
                },
            );
        }
        self.sim.state().has_changed = true;
    }

    fn go_on_writing(&mut self) -> Result<(), String> {
        let rounds = self.sim.state().random.u8(1..7);
        for _ in 0..rounds {
            let mut state = self.sim.state();
            for namespace in 0..2 {
                (0..state.random.u8(..3)).for_each(|_| state.write(namespace));
            }
            let longest =
                if state.has(Weather::WatchesSilent) || state.has(Weather::StoreRejectsSegments) {
                    25_000
                } else {
                    2500
                };
            let until = state.now + state.millis(1..longest);
            drop(state);
            self.run_until(until)?;
        }
        Ok(())
    }

    fn calm_down(&mut self) -> Result<(), String> {
        self.kill_after = None;
        let deadline = {
            let mut state = self.sim.state();
            state.tell(|| "--- calm".into());
            state.weather.clear();
            state.now + CALM_LIMIT
        };
        loop {
            let state = self.sim.state();
            let is_restoring = self
                .processes
                .iter()
                .any(|process| process.replica.is_none());
            let Some(index) = state
                .backups
                .iter()
                .position(|backup| is_restoring || !state.has_caught_up(backup))
            else {
                return Ok(());
            };
            if state.now > deadline {
                return Err(format!(
                    "backup {index} never catches up: {:?}",
                    state.backups[index].object.status
                ));
            }
            let until = state.now + TICK;
            drop(state);
            self.run_until(until)?;
        }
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
                    drop(state);
                    return self.check_no_lagging_log_is_ready();
                }
                None => {}
            }
        }
    }

    fn poll_woken(&mut self) {
        let now = self.sim.state().now;
        let is_runnable = |process: &Process| {
            process.frozen_until <= now && process.woken.0.swap(false, Ordering::Relaxed)
        };
        while let Some(index) = self.processes.iter().position(is_runnable) {
            let process = &mut self.processes[index];
            let waker = Waker::from(process.woken.clone());
            if process
                .work
                .poll_unpin(&mut Context::from_waker(&waker))
                .is_ready()
            {
                self.processes.remove(index);
            }
        }
    }

    /// What kubelet and the operator's controller do: end what must end, and give each backup a worker.
    fn supervise(&mut self) {
        let mut state = self.sim.state();
        let now = state.now;
        for process in &mut self.processes {
            if let Some(replica) = process.replica
                && process.loses_lease_at.take_if(|at| *at <= now).is_some()
            {
                state.replicas[replica].has_lost_lease = true;
                state.happened.insert("TookOverFromFrozen");
            }
        }
        if state.has(Weather::ApiServerDown)
            || self
                .processes
                .iter()
                .any(|process| process.frozen_until > now)
        {
            self.disturbed_at = now;
        }
        let wanting: Vec<_> = (0..state.backups.len())
            .filter(|index| {
                state.backups[*index].exists && !state.backups[*index].object.is_finished()
            })
            .filter(|index| {
                self.holder(&state, *index).is_none() && !state.has(Weather::ApiServerDown)
            })
            .collect();
        drop(state);
        self.processes
            .retain(|process| process.killed_at.is_none_or(|at| now < at));
        wanting
            .into_iter()
            .for_each(|backup| self.start_worker(backup));
    }

    /// The process that has a backup's Lease.
    fn holder(&self, state: &State, backup: usize) -> Option<usize> {
        self.processes.iter().position(|process| {
            process.replica.is_some_and(|index| {
                state.replicas[index].backup == backup && !state.replicas[index].has_lost_lease
            })
        })
    }

    fn start_worker(&mut self, backup: usize) {
        let skew = self.random_skew();
        let mut state = self.sim.state();
        let index = state.replicas.len();
        let signals = signals_of(&state.backups[backup], Stop::No);
        state.replicas.push(ReplicaState {
            backup,
            skew,
            signals,
            ..ReplicaState::default()
        });
        state.tell(|| {
            format!("Replica({index}) takes backup {backup}, with its clock off by {skew:#}")
        });
        self.disturbed_at = state.now;
        drop(state);
        self.spawn(replica::work(self.sim.clone(), index));
        self.processes.last_mut().unwrap().replica = Some(index);
    }

    pub fn spawn(&mut self, work: impl Future<Output = ()> + Send + 'static) {
        self.processes.push(Process {
            work: work.boxed(),
            woken: Arc::new(Woken(true.into())),
            replica: None,
            frozen_until: Duration::ZERO,
            loses_lease_at: None,
            killed_at: None,
        });
    }

    pub fn kill(&mut self, backup: usize) {
        let holder = self.holder(&self.sim.state(), backup);
        holder
            .into_iter()
            .for_each(|index| drop(self.processes.remove(index)));
    }

    fn count_towards_kill(&mut self) {
        match self.kill_after.take() {
            Some((backup, 0)) => self.kill(backup),
            Some((backup, left)) => self.kill_after = Some((backup, left - 1)),
            None => {}
        }
    }

    /// A replica that is frozen for long enough loses its Lease, and is replaced.
    pub fn freeze(&mut self, backup: usize, span: Duration, loses_lease_after: Option<Duration>) {
        let state = self.sim.state();
        let Some(index) = self.holder(&state, backup) else {
            return;
        };
        let process = &mut self.processes[index];
        if process.frozen_until > state.now || process.killed_at.is_some() {
            return;
        }
        process.frozen_until = state.now + span;
        process.loses_lease_at = loses_lease_after.map(|after| state.now + after);
        process.killed_at = loses_lease_after.map(|_| process.frozen_until + LAST_GASP);
    }

    pub fn signal(&mut self, backup: usize, stop: Stop) -> Option<usize> {
        let mut state = self.sim.state();
        let index = self.holder(&state, backup)?;
        let signals = signals_of(&state.backups[backup], stop);
        let replica = &mut state.replicas[self.processes[index].replica?];
        if replica.signals.stop != Stop::Now {
            replica.signals = Signals {
                stop: if stop == Stop::No {
                    replica.signals.stop
                } else {
                    stop
                },
                ..signals
            };
            replica.has_new_signals = true;
            replica.listener.take().into_iter().for_each(Waker::wake);
        }
        Some(index)
    }

    pub fn stop(&mut self, backup: usize, stop: Stop) {
        let Some(index) = self.signal(backup, stop) else {
            return;
        };
        let now = self.sim.state().now;
        self.disturbed_at = now;
        let process = &mut self.processes[index];
        let patience = if stop == Stop::Now {
            LAST_FLUSH
        } else {
            LAST_FLUSH * 2
        };
        process
            .killed_at
            .get_or_insert(now.max(process.frozen_until) + patience);
    }

    pub fn is_taking_single_snapshot(&mut self) -> bool {
        let mut state = self.sim.state();
        let unfinished = |backup: &Backup| {
            backup.exists && !backup.object.is_recurring() && !backup.object.is_finished()
        };
        let Some(index) = state.backups.iter().position(unfinished) else {
            return false;
        };
        state.backups[index].exists = false;
        drop(state);
        self.stop(index, Stop::Now);
        true
    }

    fn check_no_lagging_log_is_ready(&self) -> Result<(), String> {
        let state = self.sim.state();
        if state.now < self.disturbed_at + LONGEST_READY_LAG {
            return Ok(());
        }
        for (index, backup) in state.backups.iter().enumerate() {
            let keeps_log = backup.exists
                && backup.object.spec.continuous.is_some()
                && !backup.object.is_suspended();
            let Some(etcd) = state.clusters[backup.namespace]
                .as_ref()
                .filter(|_| keeps_log && is_ready(backup))
            else {
                continue;
            };
            let best = state.lives[etcd.point.life].best_stored;
            let is_overdue = |write: &&crate::etcd::Write| {
                write.at + LONGEST_READY_LAG < state.now
                    && Some((etcd.point.epoch, write.revision)) > best
            };
            if let Some(write) = etcd
                .history
                .iter()
                .find(is_overdue)
                .filter(|_| state.condemned.is_empty())
            {
                return Err(format!(
                    "backup {index} is Ready, and lacks revision {} from {:?}",
                    write.revision, write.at
                ));
            }
        }
        Ok(())
    }
}

fn signals_of(backup: &Backup, stop: Stop) -> Signals {
    let lineage_to_delete = backup
        .object
        .annotations()
        .get(DELETE_LINEAGE_ANNOTATION)
        .cloned();
    let is_being_restored = backup.staging_since.is_some();
    Signals {
        request: backup.object.request().cloned(),
        lineage_to_delete,
        is_being_restored,
        stop,
        ..Signals::default()
    }
}

fn is_ready(backup: &Backup) -> bool {
    backup
        .object
        .status
        .iter()
        .flat_map(|status| &status.conditions)
        .any(|ready| ready.type_ == READY && ready.holds())
}

impl State {
    /// Or has a good reason not to.
    fn has_caught_up(&self, backup: &Backup) -> bool {
        let Some(etcd) = self.clusters[backup.namespace]
            .as_ref()
            .filter(|_| backup.exists)
        else {
            return true;
        };
        let Some(status) = &backup.object.status else {
            return false;
        };
        let reason = status.reason.as_deref().unwrap_or_default();
        let has_rival = reason.contains("another EtcdBackup")
            && self
                .backups
                .iter()
                .filter(|other| other.exists && other.namespace == backup.namespace)
                .count()
                > 1;
        if backup.object.is_suspended()
            || has_rival
            || (!backup.object.is_recurring() && reason.contains("the lineage"))
        {
            return true;
        }
        let is_logged = status.cluster_id == Some(format!("{:x}", etcd.cluster_id))
            && status
                .recoverable
                .as_ref()
                .is_some_and(|range| range.to_revision == etcd.point.revision);
        is_ready(backup)
            && status.lineage.is_some()
            && status.last_request.as_ref() == backup.object.request()
            && (backup.object.spec.continuous.is_none() || is_logged)
    }
}
