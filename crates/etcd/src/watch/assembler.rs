//! Puts the events of a watch together into whole revisions. No I/O.

use etcd_client::{
    EventType,
    proto::{PbKeyValue, PbWatchResponse},
};

use crate::revision::{Change, LARGEST_REVISION, Revision};

/// What a change takes beyond its key and value, at most, once encoded.
const CHANGE_OVERHEAD: usize = 24;

/// Why the next revision cannot be put together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Missed {
    TooLarge,
    Skipped,
}

impl Missed {
    /// Completes "the changes are not in the log, since".
    pub fn why(self) -> &'static str {
        match self {
            Self::TooLarge => "one revision is too large to log",
            Self::Skipped => "etcd has skipped them",
        }
    }
}

/// What is carried from one message of a watch to the next.
#[derive(Default)]
pub struct Assembler {
    /// etcd cuts a large response anywhere, even within a revision.
    unfinished: Option<Unfinished>,
    keys_added: i64,
}

struct Unfinished {
    revision: Revision,
    /// An upper bound on the size of its changes, once encoded.
    bytes: usize,
}

impl Unfinished {
    fn new(number: i64, received_at: i64) -> Self {
        let revision = Revision {
            number,
            received_at,
            ..Revision::default()
        };
        Self { revision, bytes: 0 }
    }
}

impl Assembler {
    /// The keys created, less those deleted, by the events so far.
    pub fn keys_added(&self) -> i64 {
        self.keys_added
    }

    /// Takes in one message, and returns the revisions after `last` that are now whole.
    pub fn add(
        &mut self,
        response: PbWatchResponse,
        last: i64,
        received_at: i64,
    ) -> Result<Vec<Revision>, Missed> {
        let mut whole = Vec::new();
        for event in response.events {
            let Some(entry) = event.kv else {
                continue;
            };
            if entry.mod_revision <= last {
                continue;
            }
            let previous = self
                .unfinished
                .take_if(|open| open.revision.number != entry.mod_revision);
            if let Some(finished) = previous {
                whole.push(finished.revision);
            }
            let is_deletion = event.r#type == EventType::Delete as i32;
            self.add_change(entry, is_deletion, received_at)?;
        }
        if !response.fragment
            && let Some(finished) = self.unfinished.take()
        {
            whole.push(finished.revision);
        }
        if !follow_on(&whole, last) {
            return Err(Missed::Skipped);
        }
        Ok(whole)
    }

    fn add_change(
        &mut self,
        entry: PbKeyValue,
        is_deletion: bool,
        received_at: i64,
    ) -> Result<(), Missed> {
        let open = self
            .unfinished
            .get_or_insert_with(|| Unfinished::new(entry.mod_revision, received_at));
        open.bytes += entry.key.len() + entry.value.len() + CHANGE_OVERHEAD;
        if open.bytes > LARGEST_REVISION {
            return Err(Missed::TooLarge);
        }
        let is_creation = entry.version == 1;
        if is_deletion {
            self.keys_added -= 1;
        } else if is_creation {
            self.keys_added += 1;
        }
        let value = if is_deletion {
            None
        } else {
            Some(entry.value.into())
        };
        open.revision.changes.push(Change {
            key: entry.key.into(),
            value,
            lease: entry.lease,
        });
        Ok(())
    }
}

/// Whether the revisions count up from the one after `last`, with none left out.
fn follow_on(revisions: &[Revision], last: i64) -> bool {
    let numbers = revisions.iter().map(|revision| revision.number);
    let expected = (last + 1..).take(revisions.len());
    numbers.eq(expected)
}

#[cfg(test)]
mod tests {
    use etcd_client::proto::PbEvent;

    use super::*;
    use crate::revision::examples::{delete, put, put_with_lease, revision};

    /// The event that etcd sends for this change. A put is of a key that existed before.
    fn event(number: i64, change: Change) -> PbEvent {
        let kind = match change.value {
            Some(_) => EventType::Put,
            None => EventType::Delete,
        };
        let entry = PbKeyValue {
            key: change.key.into(),
            value: change.value.unwrap_or_default().into(),
            mod_revision: number,
            version: 2,
            lease: change.lease,
            ..Default::default()
        };
        PbEvent {
            r#type: kind as i32,
            kv: Some(entry),
            prev_kv: None,
        }
    }

    fn creation(number: i64, key: &'static str) -> PbEvent {
        let mut event = event(number, put(key));
        event.kv.as_mut().unwrap().version = 1;
        event
    }

    fn message(events: impl Into<Vec<PbEvent>>) -> PbWatchResponse {
        PbWatchResponse {
            events: events.into(),
            ..Default::default()
        }
    }

    /// A message that more of the same response follows.
    fn fragment(events: impl Into<Vec<PbEvent>>) -> PbWatchResponse {
        PbWatchResponse {
            fragment: true,
            ..message(events)
        }
    }

    #[test]
    fn events_are_grouped_by_revision_and_keep_their_order() {
        let events = [
            event(5, put_with_lease("b", 9)),
            event(5, delete("a")),
            event(6, put("a")),
        ];
        let expected = vec![
            revision(5, [put_with_lease("b", 9), delete("a")]),
            revision(6, [put("a")]),
        ];
        assert_eq!(
            Assembler::default().add(message(events), 4, 0),
            Ok(expected)
        );
    }

    #[test]
    fn a_revision_that_is_cut_waits_for_its_rest_and_is_dated_by_its_start() {
        let mut assembler = Assembler::default();
        let start = fragment([event(5, put("a")), event(6, put("b"))]);
        let whole = assembler.add(start, 4, 100).unwrap();
        assert_eq!(whole.len(), 1);
        assert_eq!(whole[0].number, 5);

        let middle = fragment([event(6, put("c"))]);
        assert_eq!(assembler.add(middle, 5, 200), Ok(vec![]));

        let expected = Revision {
            received_at: 100,
            ..revision(6, [put("b"), put("c"), put("d")])
        };
        let end = message([event(6, put("d"))]);
        assert_eq!(assembler.add(end, 5, 300), Ok(vec![expected]));
    }

    #[test]
    fn events_that_were_handed_out_before_are_dropped() {
        let mut assembler = Assembler::default();
        let events = [creation(4, "a"), event(5, put("b"))];
        let whole = assembler.add(message(events), 4, 0);
        assert_eq!(whole, Ok(vec![revision(5, [put("b")])]));
        assert_eq!(assembler.keys_added(), 0);
    }

    #[test]
    fn a_revision_that_etcd_leaves_out_is_missed() {
        for numbers in [[6, 7], [5, 7]] {
            let events = numbers.map(|number| event(number, put("a")));
            let outcome = Assembler::default().add(message(events), 4, 0);
            assert_eq!(outcome, Err(Missed::Skipped), "{numbers:?}");
        }
    }

    #[test]
    fn the_limit_on_a_revisions_size_counts_all_its_fragments() {
        let half = || {
            let mut event = event(5, put("a"));
            event.kv.as_mut().unwrap().value = vec![0; LARGEST_REVISION / 2];
            fragment([event])
        };
        let mut assembler = Assembler::default();
        assert_eq!(assembler.add(half(), 4, 0).err(), None);
        assert_eq!(assembler.add(half(), 4, 0).err(), Some(Missed::TooLarge));
    }

    #[test]
    fn only_creations_and_deletions_change_the_count_of_keys() {
        let mut assembler = Assembler::default();
        let events = [
            creation(5, "a"),
            creation(5, "b"),
            event(6, put("a")),
            event(7, delete("b")),
        ];
        assembler.add(message(events), 4, 0).unwrap();
        assert_eq!(assembler.keys_added(), 1);
    }
}
