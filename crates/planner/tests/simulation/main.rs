//! Drives the real planner through seeded schedules of faults and edits, in a model of Kubernetes and etcd.
//!
//! `SEEDS=from..to` chooses the schedules, and `SEEDS=n` replays one with its whole story.

mod act;
mod etcd;
mod faults;
mod kubernetes;
mod legacy;
mod observe;
mod promises;
mod schedule;
mod trace;
mod world;

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

const QUICK: Range<u64> = 0..2000;
const MOST_FAILURES: usize = 20;

fn seeds() -> Vec<Range<u64>> {
    let Ok(given) = std::env::var("SEEDS") else {
        return vec![QUICK, legacy::FIRST_SEED..legacy::FIRST_SEED + QUICK.end];
    };
    let number = |text: &str| text.parse::<u64>().expect("SEEDS is a number, or from..to");
    let range = |text: &str| {
        text.split_once("..").map_or_else(
            || number(text)..number(text) + 1,
            |(from, to)| number(from)..number(to),
        )
    };
    given.split(',').map(range).collect()
}

#[test]
fn every_schedule_keeps_the_promises_converges_and_falls_silent() {
    seeds().into_iter().for_each(run_all);
}

fn run_all(seeds: Range<u64>) {
    let (next, failures, tally) = (
        AtomicU64::new(seeds.start),
        Mutex::new(Vec::new()),
        Mutex::new(BTreeMap::new()),
    );
    let work = || {
        let mut events = BTreeMap::new();
        while let seed = next.fetch_add(1, Ordering::Relaxed)
            && seed < seeds.end
            && failures.lock().unwrap().len() < MOST_FAILURES
        {
            match std::panic::catch_unwind(|| schedule::run(seed, seeds.end - seeds.start == 1)) {
                Ok(Ok(happened)) => happened
                    .into_iter()
                    .for_each(|event| *events.entry(event).or_insert(0) += 1),
                Ok(Err(broken)) => failures
                    .lock()
                    .unwrap()
                    .push(format!("SEEDS={seed}: {broken}")),
                Err(_) => failures
                    .lock()
                    .unwrap()
                    .push(format!("SEEDS={seed}: a panic")),
            }
        }
        events.into_iter().for_each(|(event, count)| {
            *tally.lock().unwrap().entry(event).or_insert(0u64) += count
        });
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));

    let (failures, tally) = (failures.into_inner().unwrap(), tally.into_inner().unwrap());
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
    println!("schedules {seeds:?} are clean: {tally:?}");
    if seeds.end - seeds.start >= QUICK.end {
        let is_legacy = seeds.start >= legacy::FIRST_SEED;
        for event in if is_legacy {
            &schedule::MUST_HAPPEN_IN_LEGACY[..]
        } else {
            &schedule::MUST_HAPPEN
        } {
            assert!(
                tally.contains_key(event),
                "no schedule reached {event}, so that is untested"
            );
        }
    }
}
