//! Drives the real backup worker and the real restore code through seeded schedules of faults, on
//! one shared path in a model of an object store, beside models of etcd and Kubernetes.
//!
//! `SEEDS=from..to` chooses the schedules, and `SEEDS=n` replays one with its whole story.
//!
//! `schedule` runs one seed, and `promises` says what must hold meanwhile. A seed decides every
//! random draw in turn, so a draw that is added or moved gives each seed another schedule.

mod bucket;
mod clusters;
mod connection;
mod etcd;
mod first_release;
mod promises;
mod refusals;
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

use etcd_operator_api::reason::BackupEvent;

/// With the system's, a third of the time goes to allocation.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const QUICK: Range<u64> = 0..500;
/// Schedules with coincidences that only one in many thousands has.
#[rustfmt::skip]
const RARE: [u64; 23] = [
    // A cluster is made again and then restored, before its first snapshot of format 2.
    310_501, 387_515, 412_161, 445_286, 445_293,
    // A new lineage begins while status, which cannot be written, offers format 1.
    341_951, 469_376, 483_732, 568_225,
    // A single snapshot inherits the objects of a suspended backup.
    410_390, 472_576,
    // A replaced replica completes its upload during or after a pruning.
    441_806, 447_586,
    // A frozen replica and its successor both inherit format 1.
    424_495,
    // A single snapshot is replaced by one of a later history, at a lower revision.
    79_608,
    // A repeat of a single snapshot's first manifest lands after its second.
    507_631, 541_355, 567_069,
    // Two writers each take a different history for the next.
    644_953,
    // A killed replica and its successor take a snapshot in the same second.
    751_402,
    // A pruning's request lands after its sender has begun another lineage.
    798_741,
    // A person deletes the lineage that made a stranger's data the older.
    809_917,
    // One writer inherits the original's snapshots after a recovery, and another does not.
    963_359,
];
const MOST_FAILURES: usize = 3;
/// A run that never reached one of these has not tested it.
const MUST_HAPPEN: [&str; 12] = [
    "Ambiguous",
    "Cloned",
    "InheritedPruned",
    BackupEvent::LineageDeleted.as_str(),
    BackupEvent::LogGap.as_str(),
    "Merged",
    BackupEvent::PathShared.as_str(),
    "Pruned",
    "RestoredInPlace",
    "RivalRefused",
    "SingleRefused",
    "TookOverFromFrozen",
];

/// What the schedules of all the threads have come to.
#[derive(Default)]
struct Results {
    failures: Vec<String>,
    /// In how many schedules each thing has happened.
    tally: BTreeMap<&'static str, u64>,
}

fn seeds() -> Range<u64> {
    let Ok(given) = std::env::var("SEEDS") else {
        return QUICK;
    };
    let number = |text: &str| text.parse::<u64>().expect("SEEDS is a number, or from..to");
    match given.split_once("..") {
        Some((from, to)) => number(from)..number(to),
        None => number(&given)..number(&given) + 1,
    }
}

fn run_one(seed: u64, tells_story: bool, results: &Mutex<Results>) {
    let outcome = std::panic::catch_unwind(|| schedule::run(seed, tells_story));
    let mut results = results.lock().unwrap();
    match outcome {
        Ok(Ok(happened)) => {
            for event in happened {
                *results.tally.entry(event).or_default() += 1;
            }
        }
        Ok(Err(broken)) => results.failures.push(format!("SEEDS={seed}: {broken}")),
        Err(_) => results.failures.push(format!("SEEDS={seed}: a panic")),
    }
}

/// Uses every core, and stops early once a few schedules have failed.
fn run_all(seeds: &Range<u64>) -> Results {
    let tells_story = seeds.end - seeds.start == 1;
    let next_seed = AtomicU64::new(seeds.start);
    let results = Mutex::new(Results::default());
    let work = || {
        while results.lock().unwrap().failures.len() < MOST_FAILURES {
            let seed = next_seed.fetch_add(1, Ordering::Relaxed);
            if seed >= seeds.end {
                break;
            }
            run_one(seed, tells_story, &results);
        }
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(work);
        }
    });
    results.into_inner().unwrap()
}

#[test]
fn every_schedule_keeps_the_promises_and_ends_with_every_write_in_the_store() {
    let seeds = seeds();
    let Results { failures, tally } = run_all(&seeds);
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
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

#[test]
fn rare_schedules_keep_the_promises() {
    for seed in RARE {
        assert_eq!(schedule::run(seed, false).err(), None, "SEEDS={seed}");
    }
}
