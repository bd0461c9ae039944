//! Drives the real pass through seeded schedules of faults and edits, in a model of Kubernetes and
//! etcd, and checks the design's promises against the model's truth after every step.
//!
//! `SEEDS=from..to` chooses the schedules, and `SEEDS=n` replays one with its whole story.

mod family;
mod faults;
mod model;
mod operator;
mod promises;
mod schedule;
mod trace;

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

use self::{family::Family, schedule::Schedule};

/// With the system's, a third of the time goes to allocation.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const MOST_FAILURES: usize = 3;
/// What few schedules come to: a restart after a cancelled downgrade, a recovery in which a late
/// founder has the last write, and three outages while a change waits.
const RARE_SEEDS: [u64; 5] = [
    650_145,
    937_043,
    5_000_073_916,
    5_000_081_100,
    5_000_085_951,
];

/// What the schedules of one range have come to so far.
#[derive(Default)]
struct Tally {
    failures: Vec<String>,
    /// How often each thing worth testing has happened.
    milestones: BTreeMap<&'static str, u64>,
}

#[test]
fn every_schedule_keeps_the_promises_converges_and_falls_silent() {
    let ranges: Vec<_> = match std::env::var("SEEDS") {
        Ok(given) => given.split(',').map(parse_range).collect(),
        Err(_) => {
            let quick = Family::ALL.map(Family::quick_seeds);
            let rare = RARE_SEEDS.map(|seed| seed..seed + 1);
            quick.into_iter().chain(rare).collect()
        }
    };
    for seeds in ranges {
        let tally = run_on_all_cores(&seeds);
        assert!(tally.failures.is_empty(), "\n{}", tally.failures.join("\n"));
        println!("schedules {seeds:?} are clean: {:?}", tally.milestones);
        assert_coverage(&seeds, &tally);
    }
}

fn parse_range(text: &str) -> Range<u64> {
    let number = |text: &str| text.parse::<u64>().expect("SEEDS is a number, or from..to");
    match text.split_once("..") {
        Some((from, to)) => number(from)..number(to),
        None => number(text)..number(text) + 1,
    }
}

fn count(seeds: &Range<u64>) -> u64 {
    seeds.end - seeds.start
}

fn run_on_all_cores(seeds: &Range<u64>) -> Tally {
    let next_seed = AtomicU64::new(seeds.start);
    let tally = Mutex::new(Tally::default());
    let work = || {
        loop {
            let seed = next_seed.fetch_add(1, Ordering::Relaxed);
            if seed >= seeds.end || tally.lock().unwrap().failures.len() >= MOST_FAILURES {
                return;
            }
            let result = run_one(seed, count(seeds) == 1);
            tally.lock().unwrap().add(seed, result);
        }
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        for _ in 0..cores {
            scope.spawn(work);
        }
    });
    tally.into_inner().unwrap()
}

fn run_one(seed: u64, tells_story: bool) -> Result<Vec<&'static str>, String> {
    let play = || {
        let mut schedule = Schedule::new(seed);
        schedule.world.tells_story = tells_story;
        schedule.play()?;
        Ok(schedule.world.milestones)
    };
    std::panic::catch_unwind(play).unwrap_or_else(|_| Err("a panic".to_owned()))
}

impl Tally {
    fn add(&mut self, seed: u64, result: Result<Vec<&'static str>, String>) {
        match result {
            Ok(milestones) => {
                for milestone in milestones {
                    *self.milestones.entry(milestone).or_default() += 1;
                }
            }
            Err(broken) => self.failures.push(format!("SEEDS={seed}: {broken}")),
        }
    }
}

/// A run that is as long as the quick one must not pass because nothing happened in it.
fn assert_coverage(seeds: &Range<u64>, tally: &Tally) {
    let family = Family::of(seeds.start);
    if count(seeds) < count(&family.quick_seeds()) {
        return;
    }
    for milestone in family.must_happen() {
        let has_happened = tally.milestones.contains_key(milestone);
        assert!(
            has_happened,
            "no schedule reached {milestone}, so that is untested"
        );
    }
}
