//! Which of a lineage's snapshots a restore starts from. Pure.

use std::cmp::Reverse;

use jiff::Timestamp;

use crate::{
    lineage::{Entry, Lineage},
    position::{Position, Target},
};

/// How many restorable points or stretches a message offers.
pub const MOST_OFFERED: usize = 4;

impl Lineage {
    /// The snapshot to start from. Where a revision was given out twice, the later history has it.
    pub fn base_for(&self, target: Target) -> Option<&Entry> {
        match target {
            Target::Latest => Some(self.furthest()),
            Target::Revision(revision) => self.base_for_revision(revision),
            Target::Time(time) => self.base_for_time(time),
        }
    }

    /// The snapshots that certainly hold nothing beyond the target, newest first.
    fn early_enough(&self, target: Target) -> impl Iterator<Item = &Entry> {
        self.snapshots
            .iter()
            .rev()
            .filter(move |snapshot| !snapshot.is_pending() && target.includes(snapshot.bound()))
    }

    fn base_for_revision(&self, revision: i64) -> Option<&Entry> {
        let holders =
            self.early_enough(Target::Revision(revision))
                .filter(|snapshot| match snapshot.log() {
                    Some(_) => self.reach(snapshot).revision >= revision,
                    None => snapshot.bound().revision == revision,
                });
        // A snapshot alone may fall short of its bound, and a log cannot.
        holders.min_by_key(|snapshot| (Reverse(snapshot.history), snapshot.log().is_none()))
    }

    fn base_for_time(&self, time: Timestamp) -> Option<&Entry> {
        let target = Target::Time(time);
        let newest = self.early_enough(target).next()?;
        let covering = self.early_enough(target).find(|snapshot| {
            let covered_until = self.reach(snapshot).max(snapshot.bound()).time;
            snapshot.history == newest.history && snapshot.log().is_some() && covered_until >= time
        });
        match covering {
            Some(covering) => Some(covering),
            // A log promises the very moment, so one that ends too soon is not passed off as
            // reaching it.
            None if newest.log().is_some() => None,
            None => Some(newest),
        }
    }

    /// The first point that can be restored, if the target is before even that.
    pub fn start_after(&self, target: Target) -> Option<Position> {
        if self.early_enough(target).next().is_some() {
            return None;
        }
        let first = self.snapshots.iter().find(|entry| !entry.is_pending())?;
        Some(first.bound())
    }

    /// What can be restored, and on which side of that a target has fallen.
    pub(super) fn describe_miss(&self, target: Target) -> String {
        let ranges = self.describe_ranges();
        let side = match self.start_after(target) {
            Some(start) => format!("too early, since the backup starts with {start}"),
            None if target.includes(self.end()) => "too late".to_owned(),
            None => "in a gap that no log covers".to_owned(),
        };
        format!("{ranges}. It is {side}")
    }

    /// The latest few stretches that can be restored, for a person.
    pub fn describe_ranges(&self) -> String {
        let share_a_log =
            |one: &Entry, next: &Entry| one.log().is_some() && one.log() == next.log();
        let ranges: Vec<_> = self
            .snapshots
            .chunk_by(share_a_log)
            .rev()
            .take(MOST_OFFERED)
            .map(|stretch| self.describe_range_from(&stretch[0]))
            .collect();
        ranges.join("; ")
    }

    fn describe_range_from(&self, snapshot: &Entry) -> String {
        let from = snapshot.bound();
        let to = self.reach(snapshot).max(from);
        if from == to {
            from.to_string()
        } else {
            format!("{from} to {to}")
        }
    }
}
