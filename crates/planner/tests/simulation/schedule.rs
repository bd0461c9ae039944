//! One schedule: a storm of faults, then calm in which the user does what status asks, then silence.

use std::collections::BTreeMap;

use etcd_operator_api::rebuild::RebuildPhase;
use etcd_operator_planner::{
    model::{Action, Clocks, Note, Observation, Reason, Step, Subject},
    plan::{View, follow_up, has_given_up, plan, rebuild_progress},
};

use crate::{act::Request, trace, world::World};

/// The Events that a run of many schedules must have seen.
pub const MUST_HAPPEN: [&str; 14] = [
    "Founded",
    "FoundingUndone",
    "Recovered",
    "MemberPromoted",
    "MemberRemoved",
    "MemberRestarted",
    "MemberDiverged",
    "ReplacingMember",
    "VersionChanged",
    "DowngradeEnabled",
    "DowngradeCancelled",
    "ClaimExpanded",
    "Defragmented",
    "AlarmCleared",
];
pub const MUST_HAPPEN_IN_LEGACY: [&str; 4] =
    ["Adopted", "MemberAdded", "Recovered", "VersionChanged"];
const MOST_PASSES: u32 = 6000;

/// What the process holds in memory.
#[derive(Default)]
struct Operator {
    clocks: Clocks,
    refused: BTreeMap<Subject, String>,
}

struct Schedule {
    world: World,
    operator: Operator,
    is_stormy: bool,
    /// A request that its sender has given up on, and that may still arrive.
    late: Option<Request>,
    cached: Option<Observation>,
    pause: i64,
    passes: u32,
    events: Vec<&'static str>,
    /// Every answer of the planner, if they are being kept.
    trace: Option<Vec<String>>,
}

pub fn run(seed: u64, tells_story: bool) -> Result<Vec<&'static str>, String> {
    Ok(play(seed, tells_story, None)?.events)
}

/// Every answer that the planner gives in a schedule, one a line.
pub fn trace(seed: u64) -> Vec<String> {
    match play(seed, false, Some(Vec::new())) {
        Ok(schedule) => schedule.trace.unwrap(),
        Err(broken) => panic!("SEEDS={seed}: {broken}"),
    }
}

fn play(seed: u64, tells_story: bool, trace: Option<Vec<String>>) -> Result<Schedule, String> {
    let (world, operator) = (World::new(seed, tells_story), Operator::default());
    let mut schedule = Schedule {
        world,
        operator,
        is_stormy: true,
        late: None,
        cached: None,
        pause: 1,
        passes: 0,
        events: vec![],
        trace,
    };
    schedule.storm()?;
    schedule.converge()?;
    schedule.stay_silent()?;
    Ok(schedule)
}

impl Schedule {
    fn keep(&mut self, line: impl FnOnce() -> String) {
        if let Some(trace) = &mut self.trace {
            trace.push(line());
        }
    }

    fn storm(&mut self) -> Result<(), String> {
        self.world.create_cluster();
        if self.world.is_legacy && self.world.random.bool() {
            self.world.run_the_original();
            self.is_stormy = false;
            self.pass()?;
            self.is_stormy = true;
            self.world.histories[0].token =
                self.world.ledger.as_ref().ok_or("not adopted")?.members[0]
                    .token
                    .clone();
        }
        let mut quiet = if self.world.chance(25) {
            self.world.random.u32(..50)
        } else {
            60
        };
        for _ in 0..self.world.random.u32(1..=6) + 1 {
            while quiet > 0 {
                let is_idle = self
                    .pass()?
                    .is_some_and(|note| note.reason == Reason::Ready || self.pause > 200);
                quiet = if is_idle { 0 } else { quiet - 1 };
            }
            self.world.strike();
            let longest = if self.world.random.bool() { 8 } else { 60 };
            quiet = self.world.random.u32(..longest);
        }
        self.late
            .take()
            .iter()
            .for_each(|request| _ = self.world.perform_checked(request, false));
        self.is_stormy = false;
        self.world.relent();
        Ok(())
    }

    fn converge(&mut self) -> Result<(), String> {
        self.pause = 1;
        loop {
            match self.pass()? {
                Some(note) if note.reason == Reason::Ready && self.pause >= 300 => break,
                Some(note) if self.pause >= 16 => self.follow_advice(&note),
                _ => {}
            }
        }
        self.world.check_tidy();
        self.world.broken.take().map_or(Ok(()), Err)
    }

    fn stay_silent(&mut self) -> Result<(), String> {
        self.operator = Operator::default();
        self.world
            .edit(|cluster| cluster.metadata.annotations = None);
        if self
            .world
            .ledger
            .as_ref()
            .and_then(|it| it.header.history.as_ref())
            .is_some_and(|it| it.consent_expired)
        {
            self.pass()?;
        }
        for _ in 0..2 {
            self.pause = 400;
            self.pass()?
                .filter(|note| note.reason == Reason::Ready)
                .ok_or("a cluster at rest was disturbed")?;
        }
        Ok(())
    }

    fn follow_advice(&mut self, note: &Note) {
        let world = &mut self.world;
        let history = world
            .ledger
            .as_ref()
            .and_then(|ledger| ledger.header.history.clone());
        match note.reason {
            Reason::RecoveryAwaitsConsent if note.message.contains("remove it") => world.consent(0),
            Reason::RecoveryAwaitsConsent => world.consent(history.unwrap().cluster_id),
            Reason::FencingUnproven => world
                .nodes
                .iter_mut()
                .for_each(|node| node.out_of_service = node.gone_for_good),
            Reason::DatabaseFull => world.raise_quota(),
            Reason::UnsupportedVersionChange => {
                world.edit(|it| it.spec.version = Some(history.unwrap().version.to_string()))
            }
            _ if note.message.to_lowercase().contains("restore a backup")
                && world.restores.is_empty()
                && self.pause > 200 =>
            {
                world.tell(format_args!("the user restores"));
                world.restore(None);
            }
            _ => {}
        }
    }

    /// One pass of the operator, as the controller makes it. Returns the note if it waits.
    fn pass(&mut self) -> Result<Option<Note>, String> {
        self.passes += 1;
        let is_blind = self.is_stormy && self.world.chance(1);
        let mut seen = self.world.observe(is_blind, !self.is_stormy);
        if self.is_stormy {
            self.consult_stale_cache(&seen);
        }
        self.operator.clocks.advance(&seen);
        (seen.clocks, seen.refused) = (self.operator.clocks.clone(), self.operator.refused.clone());
        let step = plan(&seen);
        self.keep(|| trace::step(&step));
        if self.passes > MOST_PASSES {
            return Err(format!("it does not converge: {:?}", step.note()));
        }
        self.finish_requests(&seen);
        let waited = match step {
            Step::Wait(note) => {
                self.world
                    .tell(format_args!("wait {}: {}", note.reason, note.message));
                if note.reason == Reason::Ready {
                    self.world.check_ready();
                }
                self.let_time_pass();
                Some(note)
            }
            Step::Act {
                action,
                then_record,
                note,
                event,
            } => {
                self.world.tell(format_args!(
                    "{} {:?}",
                    Description(&action),
                    note.as_ref().map(|note| &note.message)
                ));
                let is_recovery = event == Some("Founded")
                    && note.is_some_and(|it| it.reason == Reason::Recovering);
                let request = self.world.request(action, seen);
                if let Some(request) = self.send(request, true) {
                    self.events
                        .extend(event.into_iter().chain(is_recovery.then_some("Recovered")));
                    then_record
                        .iter()
                        .for_each(|ledger| _ = self.world.record(&request.seen, ledger));
                    self.tidy_up(request);
                }
                None
            }
        };
        self.world.broken.take().map_or(Ok(waited), Err)
    }

    /// A pass over old objects and present probes. It cannot write, but it moves the clocks.
    fn consult_stale_cache(&mut self, live: &Observation) {
        match self.world.random.u32(..30) {
            0 => self.cached = Some(live.clone()),
            1 if let Some(old) = self.cached.take() => {
                let mut stale = Observation {
                    now: live.now,
                    probes: live.probes.clone(),
                    pods: live.pods.clone(),
                    ..old
                };
                self.operator.clocks.advance(&stale);
                stale.clocks = self.operator.clocks.clone();
                let step = plan(&stale);
                self.keep(|| format!("from a stale cache: {}", trace::step(&step)));
            }
            _ => {}
        }
    }

    fn tidy_up(&mut self, mut done: Request) {
        while let Some(action) = follow_up(&mut done.seen, &done.action) {
            self.keep(|| format!("and then: {}", trace::action(&action)));
            self.world.tell(format_args!("{}", Description(&action)));
            let Some(request) = self.send(self.world.request(action, done.seen), false) else {
                return;
            };
            done = request;
        }
    }

    /// Returns the request if the operator hears that it succeeded.
    fn send(&mut self, request: Request, is_fresh: bool) -> Option<Request> {
        let mishap = if self.is_stormy {
            self.world.random.u32(..100)
        } else {
            100
        };
        if mishap < 6 {
            self.world.tell(format_args!(
                "mishap: {}",
                ["late", "race", "race", "killed", "killed", "lost reply"][mishap as usize]
            ));
        }
        match mishap {
            0 => {
                self.late = Some(request);
                return None;
            }
            1 => self.world.strike(),
            2 => self.world.tick(1),
            _ => {}
        }
        self.pause = 1;
        let accepted = self.world.perform_checked(&request, is_fresh && mishap > 2);
        if let (false, Action::CreatePod(name), true) =
            (accepted, &request.action, self.world.refuses_pods)
        {
            self.operator
                .refused
                .insert(Subject::Pod(name.clone()), "exceeded quota".into());
        } else if !accepted || self.world.chance(10) {
            self.world.tick(1);
        }
        if matches!(mishap, 3 | 4) {
            self.operator = Operator::default();
            let downtime = self.world.random.i64(1..30);
            self.world.tick(downtime);
        }
        (accepted && mishap > 5).then_some(request)
    }

    fn let_time_pass(&mut self) {
        // A request lives no longer than its deadline.
        self.late
            .take()
            .iter()
            .for_each(|request| _ = self.world.perform_checked(request, false));
        self.world.moved = false;
        self.world.tick(self.pause);
        self.pause = if self.world.moved {
            1
        } else {
            (self.pause * 4).min(300)
        };
        self.operator.refused.clear();
    }

    /// Rebuilds and restores end when status says so.
    fn finish_requests(&mut self, seen: &Observation) {
        if seen.rebuilds.is_empty() && seen.restores.is_empty() || seen.ledger.is_none() {
            return;
        }
        let view = View::new(seen);
        self.world.rebuilds.retain(|it| {
            matches!(
                rebuild_progress(&view, it).phase,
                RebuildPhase::Pending | RebuildPhase::Running
            )
        });
        self.world.restores.retain(|request| {
            let is_applied = view
                .header
                .restores
                .iter()
                .any(|applied| applied.uid == request.restore.uid);
            let is_repeat = self
                .world
                .applied_restores
                .contains(&request.restore.fingerprint)
                && !self.is_stormy;
            !is_applied && !is_repeat && has_given_up(view.header, &request.staged.run).is_none()
        });
    }
}

struct Description<'a>(&'a Action);

impl std::fmt::Display for Description<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Action::Record(ledger) = self.0 else {
            return write!(f, "{:?}", self.0);
        };
        write!(f, "Record")?;
        ledger.members.iter().try_for_each(|member| {
            let (stage, node) = (
                format!("{:?}", member.stage),
                member.node.as_deref().unwrap_or("-"),
            );
            write!(
                f,
                " [{} {} {} {node} #{}]",
                member.name,
                &stage[..5],
                member.version,
                member.id.unwrap_or(0)
            )
        })
    }
}
