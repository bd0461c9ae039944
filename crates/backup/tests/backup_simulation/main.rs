//! Drives the real backup worker and the real restore code through seeded schedules of faults, on one shared path in a
//! model of an object store, beside models of etcd and Kubernetes.
//!
//! `SEEDS=from..to` chooses the schedules, and `SEEDS=n` replays one with its whole story.

mod bucket;
mod etcd;
mod faults;
mod first_release;
mod promises;
mod replica;
mod restore;
mod schedule;
mod world;

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

const QUICK: Range<u64> = 0..400;
const MOST_FAILURES: usize = 3;
/// A run that never reached one of these has not tested it.
const MUST_HAPPEN: [&str; 12] = [
    "Ambiguous",
    "Cloned",
    "InheritedPruned",
    "LineageDeleted",
    "LogGap",
    "Merged",
    "PathShared",
    "Pruned",
    "RestoredInPlace",
    "RivalRefused",
    "SingleRefused",
    "TookOverFromFrozen",
];

fn seeds() -> Range<u64> {
    let Ok(given) = std::env::var("SEEDS") else {
        return QUICK;
    };
    let number = |text: &str| text.parse::<u64>().expect("SEEDS is a number, or from..to");
    given.split_once("..").map_or_else(
        || number(&given)..number(&given) + 1,
        |(from, to)| number(from)..number(to),
    )
}

#[test]
fn every_schedule_keeps_the_promises_and_ends_with_every_write_in_the_store() {
    let seeds = seeds();
    let next = AtomicU64::new(seeds.start);
    let failures = Mutex::new(Vec::new());
    let tally = Mutex::new(BTreeMap::<&str, u64>::new());
    let work = || {
        while let seed = next.fetch_add(1, Ordering::Relaxed)
            && seed < seeds.end
            && failures.lock().unwrap().len() < MOST_FAILURES
        {
            match std::panic::catch_unwind(|| schedule::run(seed, seeds.end - seeds.start == 1)) {
                Ok(Ok(happened)) => {
                    let mut tally = tally.lock().unwrap();
                    happened
                        .into_iter()
                        .for_each(|event| *tally.entry(event).or_default() += 1);
                }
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
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));

    let failures = failures.into_inner().unwrap();
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
    let tally = tally.into_inner().unwrap();
    println!("schedules {seeds:?} are clean: {tally:?}");
    if seeds.end - seeds.start >= QUICK.end {
        for event in MUST_HAPPEN {
            assert!(
                tally.contains_key(event),
                "no schedule reached {event}, so that is untested"
            );
        }
    }
}
