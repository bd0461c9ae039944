//! What is no longer wanted, and its deletion. The decisions are pure, and each concerns one lineage only.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, future::ready, stream};

use crate::{Entry, Error, Lineage, Store, layout};

const DELETES_AT_ONCE: usize = 16;
/// A snapshot that falls due waits for a deletion, so a long one goes in rounds.
const SEGMENTS_PER_ROUND: usize = 2000;

/// How many snapshots a recurring backup keeps, and for how long.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Retention {
    pub most: Option<usize>,
    pub longest: Option<Duration>,
    pub is_continuous: bool,
}

/// Objects to delete. Snapshots go before logs, so that none is ever left without its log.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Deletion {
    /// One after the other. Each snapshot goes before its manifest, so that it never loses its lineage.
    objects: Vec<String>,
    logs: Vec<LogCut>,
}

#[derive(Clone, Debug, PartialEq)]
struct LogCut {
    log: String,
    /// The segments that end at or before this revision go. `None` takes the whole log.
    through: Option<i64>,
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

    /// How many of the snapshots, oldest first, are surplus. The newest never is.
    ///
    /// Age counts back from the newest, so replicas whose clocks differ agree on it.
    fn surplus(&self, snapshots: &[&Entry]) -> usize {
        let Some(newest) = snapshots.last() else {
            return 0;
        };
        let limit = self
            .longest
            .and_then(|age| newest.start.time.checked_sub(age).ok());
        let old = limit.map_or(0, |limit| {
            // One that is dated in the future is as old as the next.
            let is_young =
                |snapshot: &&Entry| (limit..=newest.start.time).contains(&snapshot.start.time);
            let first_young = snapshots.iter().position(is_young).unwrap_or(0);
            let last_old = snapshots[..first_young]
                .iter()
                .rposition(|snapshot| snapshot.start.time < limit);
            last_old.map_or(0, |index| index + 1)
        });
        // The segments that are young enough need the last snapshot that is not.
        let too_old = old.saturating_sub(self.is_continuous.into());
        let too_many = self
            .most
            .map_or(0, |most| snapshots.len().saturating_sub(most));
        too_old.max(too_many).min(snapshots.len() - 1)
    }

    /// What goes now that the snapshot `proven` is stored. Nothing does unless the listing has shown that one.
    pub fn prune(&self, lineage: &Lineage, proven: &str) -> Deletion {
        let dated: Vec<_> = lineage.dated().collect();
        let Some(proven_at) = dated.iter().position(|snapshot| snapshot.key == proven) else {
            return Deletion::default();
        };
        let (surplus, kept) = dated.split_at(self.surplus(&dated).min(proven_at));
        let mut objects: Vec<_> = surplus.iter().copied().flat_map(keys_of).collect();
        objects.extend(
            lineage
                .leftovers
                .iter()
                .map(|leftover| layout::manifest_key(&leftover.key)),
        );
        let cut = |log: &String| {
            let bases = kept.iter().filter(|snapshot| snapshot.log() == Some(log));
            let through = bases.map(|snapshot| snapshot.start.revision).min();
            LogCut {
                log: log.clone(),
                through,
            }
        };
        Deletion {
            objects,
            logs: lineage.logs.keys().map(cut).collect(),
        }
    }
}

impl Deletion {
    /// All of a lineage. The oldest snapshot goes last, since an ID that is made up for older objects depends on it.
    pub fn of_lineage(lineage: &Lineage) -> [Self; 2] {
        let leftovers = lineage
            .leftovers
            .iter()
            .map(|leftover| layout::manifest_key(&leftover.key));
        let later = lineage.snapshots[1..].iter().rev().flat_map(keys_of);
        let logs = lineage
            .logs
            .keys()
            .map(|log| LogCut {
                log: log.clone(),
                through: None,
            })
            .collect();
        // While one snapshot is left, the lineage still shows, and a deletion that was cut short can go on.
        [
            Self {
                objects: leftovers.chain(later).collect(),
                logs,
            },
            Self {
                objects: keys_of(&lineage.snapshots[0]),
                logs: vec![],
            },
        ]
    }
}

fn keys_of(snapshot: &Entry) -> Vec<String> {
    vec![snapshot.key.clone(), layout::manifest_key(&snapshot.key)]
}

impl Store {
    /// Returns false if there is more to delete. `may_delete` is asked before each request.
    pub async fn carry_out(
        &self,
        deletion: &Deletion,
        may_delete: impl Fn() -> bool,
    ) -> Result<bool, Error> {
        for key in &deletion.objects {
            self.delete_all(vec![key.clone()], &may_delete).await?;
        }
        for LogCut { log, through } in &deletion.logs {
            let is_surplus =
                |piece: &layout::Piece| through.is_none_or(|last| piece.name.last.revision <= last);
            let surplus = self
                .pieces(log, 0)
                .try_take_while(|piece| ready(Ok(is_surplus(piece))));
            let keys: Vec<_> = surplus
                .take(SEGMENTS_PER_ROUND)
                .map_ok(|piece| piece.key(&self.key, log))
                .try_collect()
                .await?;
            let has_more = keys.len() == SEGMENTS_PER_ROUND;
            self.delete_all(keys, &may_delete).await?;
            if has_more {
                return Ok(false);
            }
            if through.is_none() {
                self.delete_all(vec![layout::head_key(&self.key, log)], &may_delete)
                    .await?;
            }
        }
        Ok(true)
    }

    pub(crate) async fn delete_all(
        &self,
        keys: Vec<String>,
        may_delete: impl Fn() -> bool,
    ) -> Result<(), Error> {
        let delete = |key: String| {
            let is_allowed = may_delete();
            async move {
                if is_allowed {
                    self.delete(&key).await
                } else {
                    Err(Error::LeaseLost)
                }
            }
        };
        stream::iter(keys)
            .map(Ok)
            .try_for_each_concurrent(DELETES_AT_ONCE, delete)
            .await
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lineage::tests::unlabelled;

    const HOUR: i64 = 3600;

    fn surplus(
        hours: &[i64],
        most: Option<usize>,
        longest_hours: Option<u64>,
        is_continuous: bool,
    ) -> usize {
        let snapshots: Vec<_> = hours
            .iter()
            .map(|hour| unlabelled(1, hour * HOUR))
            .collect();
        let longest = longest_hours.map(|hours| Duration::from_secs(hours * HOUR as u64));
        Retention {
            most,
            longest,
            is_continuous,
        }
        .surplus(&snapshots.iter().collect::<Vec<_>>())
    }

    #[test]
    fn each_limit_holds_and_the_newest_always_stays() {
        let hours = [1, 2, 3, 4, 5];
        assert_eq!(surplus(&hours, None, None, false), 0);
        assert_eq!(surplus(&hours, Some(2), None, false), 3);
        assert_eq!(surplus(&hours, Some(9), None, false), 0);
        assert_eq!(surplus(&hours, None, Some(2), false), 2);
        assert_eq!(surplus(&hours, None, Some(2), true), 1);
        assert_eq!(surplus(&hours, Some(1), Some(2), true), 4);
        assert_eq!(surplus(&hours, None, Some(0), false), 4);
        assert_eq!(surplus(&hours, None, Some(u32::MAX.into()), false), 0);
    }

    #[test]
    fn one_wrong_date_neither_stops_pruning_nor_takes_the_young() {
        assert_eq!(surplus(&[9000, 2, 3, 10, 11], None, Some(2), false), 3);
        assert_eq!(surplus(&[10, 11, 1, 12], None, Some(5), false), 0);
    }
}
