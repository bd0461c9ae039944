//! Stories of one log, with the clock and every answer in the test's hands.

use etcd_operator_etcd::{Change, Revision};
use etcd_operator_store::{Catalog, Subject, Writer};
use jiff::Timestamp;

use super::*;
use crate::{
    machine::step::{LogWrite, WriteFailure},
    world::{Read, ReadOrder, ReadOutcome},
};

const CLUSTER_ID: u64 = 1;

struct Story {
    log: Log,
    now: Now,
    pressure: Pressure,
}

/// A cluster at revision 1, on an empty path.
fn new_cluster(now: Now) -> Placed {
    let subject = Subject {
        lineage: None,
        parent: None,
        earlier_histories: 0,
        cluster_id: String::new(),
        revision: 1,
        backup_uid: String::new(),
        backup_created_at: now.wall,
        last: None,
    };
    Placed {
        cluster_id: CLUSTER_ID,
        placement: Catalog::default().place(&subject, "new"),
        subject,
        seen_at: now.wall,
        fresh_id: String::new(),
        writer: Writer {
            lineage: String::new(),
            namespace: String::new(),
            name: String::new(),
            uid: String::new(),
        },
        is_alone: true,
        yields_to: None,
        nonce: 0,
    }
}

impl Story {
    /// A new log at revision 1.
    fn new() -> Self {
        let now = Now {
            wall: Timestamp::UNIX_EPOCH,
            uptime: Duration::ZERO,
        };
        let placed = new_cluster(now);
        let start = Start {
            name: String::new(),
            end: placed.position(),
            gap: None,
            is_tentative: false,
            segments: 0,
            barren_predecessors: 0,
            was_ready: true,
        };
        let policy = LogPolicy {
            flush_every: Duration::from_secs(1),
            snapshot_after: 1000,
            segments_per_merge: 128,
        };
        Self {
            log: Log::open(start, &placed, policy, now),
            now,
            pressure: Pressure::Low,
        }
    }

    /// Lets time pass, and returns what the log then orders.
    fn after(&mut self, seconds: u64) -> Vec<Task> {
        self.now.uptime += Duration::from_secs(seconds);
        self.now.wall += Duration::from_secs(seconds);
        let mut orders = Vec::new();
        self.log
            .next(&mut Timers::at(self.now), self.pressure, &mut orders);
        orders
    }

    /// `revision` is the latest that etcd says it has.
    fn etcd_answers(&mut self, revision: i64, outcome: ReadOutcome) {
        let probe = Some(Position {
            revision,
            time: self.now.wall,
        });
        self.log.note_read(Read { probe, outcome }, self.now);
    }

    fn etcd_sends(&mut self, number: i64, bytes: usize) {
        let changes = vec![Change {
            key: "key".into(),
            value: Some(vec![0; bytes].into()),
            lease: 0,
        }];
        let revision = Revision {
            number,
            received_at: self.now.wall.as_millisecond(),
            changes,
            ..Revision::default()
        };
        let outcome = ReadOutcome::Revisions {
            revisions: vec![revision],
            keys: None,
        };
        self.etcd_answers(number, outcome);
    }

    fn store_answers(&mut self, is_stored: bool) {
        let result = if is_stored {
            Ok(())
        } else {
            Err(WriteFailure {
                why: "no".into(),
                is_refusal: false,
            })
        };
        self.log.note_write(result, self.now, &mut Vec::new());
    }

    fn trouble(&self) -> Option<String> {
        self.log.trouble(&mut Timers::at(self.now))
    }

    fn cause_of_gap(&self) -> Option<&str> {
        match &self.log.ending {
            Some(Ending::Gap(gap)) => Some(&gap.cause),
            _ => None,
        }
    }
}

fn read_in(orders: &[Task]) -> Option<ReadOrder> {
    orders.iter().find_map(|order| match order {
        Task::Read(read) => Some(*read),
        _ => None,
    })
}

fn nothing() -> ReadOutcome {
    ReadOutcome::Revisions {
        revisions: vec![],
        keys: None,
    }
}

#[test]
fn a_large_message_is_taken_whole_before_etcd_is_asked_to_cut_it_and_then_a_snapshot_steps_in() {
    let mut story = Story::new();
    let mut sizes = Vec::new();
    while let Some(read) = read_in(&story.after(0)) {
        sizes.push(read.size);
        let too_large = ReadOutcome::TooLarge {
            bytes: 80 << 20,
            fits_large: true,
        };
        story.etcd_answers(500, too_large);
    }
    assert_eq!(
        sizes,
        [
            MessageSize::Usual,
            MessageSize::Large,
            MessageSize::LargeInFragments
        ]
    );
    assert!(story.cause_of_gap().unwrap().contains("memoryBudget"));
}

#[test]
fn a_log_that_etcd_starves_is_not_ready_and_ends_in_a_gap() {
    let mut story = Story::new();
    story.after(0);
    for seconds in (0..60).step_by(2) {
        story.etcd_answers(2, nothing());
        assert_eq!(story.trouble().is_some(), seconds > 10, "after {seconds} s");
        assert_eq!(story.cause_of_gap(), None);
        story.after(2);
    }
    assert_eq!(story.cause_of_gap(), Some("etcd did not send them"));
}

#[test]
fn an_outage_of_the_store_makes_no_gap_and_a_store_that_takes_all_but_segments_does() {
    for takes_heads in [false, true] {
        let mut story = Story::new();
        story.after(0);
        story.etcd_sends(2, 1);
        for _ in 0..200 {
            for order in story.after(1) {
                if let Task::Write(write) = order {
                    story.store_answers(takes_heads && matches!(write, LogWrite::Head { .. }));
                }
            }
        }
        assert_eq!(story.cause_of_gap().is_some(), takes_heads);
    }
}

#[test]
fn a_log_whose_store_is_away_gives_back_its_memory_and_reads_the_changes_again() {
    let mut story = Story::new();
    story.after(0);
    story.etcd_sends(2, 1 << 20);
    story.after(0);
    story.store_answers(false);
    assert!(story.log.queued_bytes() > 1 << 20);

    story.pressure = Pressure::OverHalf;
    assert_eq!(read_in(&story.after(1)), None);
    assert_eq!(story.log.queued_bytes(), 0);
    story.store_answers(true);
    assert_eq!(read_in(&story.after(1)).unwrap().after, 1);
}

#[test]
fn only_a_change_that_may_be_over_ten_seconds_old_is_marked_late() {
    let mut story = Story::new();
    story.after(5);
    story.etcd_sends(2, 1);
    story.now.wall += Duration::from_secs(11);
    story.etcd_sends(3, 1);
    let queued = story.log.queue.revisions();
    let marks: Vec<_> = queued.map(|revision| revision.late_since).collect();
    assert_eq!(marks, [None, Some(5000)]);
}
