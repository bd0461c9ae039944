//! What is no longer wanted. The decisions are pure, and each concerns one lineage only.

use std::time::Duration;

use crate::{
    deletion::{self, Deletion, LogCut},
    layout,
    lineage::{Entry, Lineage},
};

/// How many manifests follow one that lacks its snapshot, before nobody waits for that any more.
const LEFTOVER_PATIENCE: i64 = 100;

/// How many snapshots a recurring backup keeps, and for how long.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Retention {
    /// The number of snapshots to keep. `None` sets no limit.
    pub most: Option<usize>,
    /// How much older than the newest a snapshot may be. `None` sets no limit.
    pub longest: Option<Duration>,
    /// Whether logs continue the snapshots, so that every moment within `longest` must stay
    /// restorable.
    pub is_continuous: bool,
}

impl Retention {
    /// Whether it ever deletes anything.
    pub fn deletes(&self) -> bool {
        self.most.is_some() || self.longest.is_some()
    }

    /// The dated snapshots that stay, oldest first.
    pub fn kept<'a>(&self, lineage: &'a Lineage) -> Vec<&'a Entry> {
        let mut dated: Vec<_> = lineage.dated().collect();
        dated.split_off(self.surplus(&dated))
    }

    /// What goes now that the snapshot `proven` is stored. Nothing does unless the listing has
    /// shown that one.
    pub fn prune(&self, lineage: &Lineage, proven: &str) -> Deletion {
        let dated: Vec<_> = lineage.dated().collect();
        let Some(proven_at) = dated.iter().position(|snapshot| snapshot.key == proven) else {
            return Deletion::default();
        };
        let first_kept = self.surplus(&dated).min(proven_at);
        let (surplus, kept) = dated.split_at(first_kept);

        let mut objects: Vec<_> = surplus
            .iter()
            .copied()
            .flat_map(deletion::keys_of)
            .collect();
        let abandoned = lineage
            .leftovers
            .iter()
            .filter(|leftover| is_abandoned(leftover, dated[proven_at]));
        objects.extend(abandoned.map(|leftover| layout::manifest_key(&leftover.key)));
        let logs = lineage
            .logs
            .keys()
            .map(|log| cut_before_kept(log, kept))
            .collect();
        Deletion { objects, logs }
    }

    /// How many of the snapshots, oldest first, are surplus. The newest never is.
    fn surplus(&self, snapshots: &[&Entry]) -> usize {
        if snapshots.is_empty() {
            return 0;
        }
        let mut too_old = self.count_too_old(snapshots);
        if self.is_continuous {
            // The segments that are young enough need the last snapshot that is not.
            too_old = too_old.saturating_sub(1);
        }
        let too_many = match self.most {
            Some(most) => snapshots.len().saturating_sub(most),
            None => 0,
        };
        too_old.max(too_many).min(snapshots.len() - 1)
    }

    /// Age counts back from the newest, so replicas whose clocks differ agree on it.
    fn count_too_old(&self, snapshots: &[&Entry]) -> usize {
        let Some(longest) = self.longest else {
            return 0;
        };
        let Some(newest) = snapshots.last() else {
            return 0;
        };
        let Ok(limit) = newest.start.time.checked_sub(longest) else {
            return 0;
        };
        // One that is dated in the future is as old as the next.
        let young = limit..=newest.start.time;
        let first_young = snapshots
            .iter()
            .position(|snapshot| young.contains(&snapshot.start.time))
            .unwrap_or(0);
        let last_old = snapshots[..first_young]
            .iter()
            .rposition(|snapshot| snapshot.start.time < limit);
        last_old.map_or(0, |index| index + 1)
    }
}

/// Whether a manifest will never get its snapshot. A replica that was frozen or replaced may still
/// complete its upload, which would then have no lineage. Not every store can abort one, and no
/// clock is trusted, so this counts manifests.
fn is_abandoned(leftover: &Entry, proven: &Entry) -> bool {
    // Format 1 wrote the snapshot first.
    let is_half_pruned = leftover.lineage().is_none();
    is_half_pruned || leftover.sequence() + LEFTOVER_PATIENCE <= proven.sequence()
}

/// A log stays from the first of the kept snapshots that it continues. With none of them it goes
/// whole.
fn cut_before_kept(log: &str, kept: &[&Entry]) -> LogCut {
    let bases = kept.iter().filter(|snapshot| snapshot.log() == Some(log));
    let through = bases.map(|snapshot| snapshot.start.revision).min();
    LogCut {
        log: log.to_owned(),
        through,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::unlabelled;

    const HOUR: i64 = 3600;

    /// How many are surplus, of snapshots that were taken at these hours.
    fn surplus(hours: &[i64], retention: Retention) -> usize {
        let snapshots: Vec<_> = hours
            .iter()
            .map(|hour| unlabelled(1, hour * HOUR))
            .collect();
        retention.surplus(&snapshots.iter().collect::<Vec<_>>())
    }

    fn by_count(most: usize) -> Retention {
        Retention {
            most: Some(most),
            ..Retention::default()
        }
    }

    fn by_age(hours: u64) -> Retention {
        Retention {
            longest: Some(Duration::from_secs(hours * HOUR as u64)),
            ..Retention::default()
        }
    }

    #[test]
    fn each_limit_holds_and_the_newest_always_stays() {
        let hours = [1, 2, 3, 4, 5];
        let continuous = Retention {
            is_continuous: true,
            ..by_age(2)
        };
        let continuous_keeping_one = Retention {
            most: Some(1),
            ..continuous
        };
        assert_eq!(surplus(&hours, Retention::default()), 0);
        assert_eq!(surplus(&hours, by_count(2)), 3);
        assert_eq!(surplus(&hours, by_count(9)), 0);
        assert_eq!(surplus(&hours, by_age(2)), 2);
        assert_eq!(surplus(&hours, continuous), 1);
        assert_eq!(surplus(&hours, continuous_keeping_one), 4);
        assert_eq!(surplus(&hours, by_age(0)), 4);
        assert_eq!(surplus(&hours, by_age(u32::MAX.into())), 0);
    }

    #[test]
    fn one_wrong_date_neither_stops_pruning_nor_takes_the_young() {
        assert_eq!(surplus(&[9000, 2, 3, 10, 11], by_age(2)), 3);
        assert_eq!(surplus(&[10, 11, 1, 12], by_age(5)), 0);
    }
}
