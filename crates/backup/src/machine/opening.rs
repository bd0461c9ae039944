//! Which log to go on with after a look, and when to begin another.

use etcd_operator_api::condition::{self, Condition, READY};
use etcd_operator_store::{Entry, Gap, Position, lineage_log_name};

use super::{
    Machine, Placed, View,
    log::{Ending, Log, Start},
};
use crate::Now;

impl Machine {
    /// Opens the log, or ends one that the look has shown to be of no more use.
    pub(super) fn review_log(&mut self, view: &View, now: Now) {
        let broken = view
            .checked_log
            .as_ref()
            .filter(|checked| checked.is_broken);
        let missing_segment = broken.map(|checked| Ending::Gap {
            from: checked.end,
            cause: "a segment is gone from the store".into(),
            is_final: true,
        });
        if let Some(log) = &mut self.log {
            match &view.placed {
                Some(Ok(placed)) if placed.yields_to.is_some() => {
                    log.abandon(Ending::Stopped, &mut self.orders)
                }
                Some(Ok(placed))
                    if placed.cluster_id != log.cluster_id
                        || placed.placement.lineage != log.lineage =>
                {
                    log.end(Ending::NewHistory, &mut self.orders);
                }
                _ => {
                    if let Some(gap) = missing_segment
                        .filter(|_| broken.is_some_and(|checked| checked.name == log.name))
                    {
                        log.abandon(gap, &mut self.orders);
                    }
                }
            }
            return;
        }
        // A log that closed during the look has written what the look may have missed.
        if let Some((policy, placed)) = self.job.log.zip(view.placed()).filter(|_| !self.must_look)
        {
            let ending = missing_segment.or(self.last_ending.take());
            let start = self.log_start(view, placed, ending);
            self.log = Some(Log::open(start, placed, policy, now));
        }
    }

    /// Goes on with the stored log, unless that is of another history or cannot be continued.
    fn log_start(&self, view: &View, placed: &Placed, ending: Option<Ending>) -> Start {
        let here = Position {
            revision: placed.subject.revision,
            time: placed.seen_at,
        };
        let mut start = Start {
            name: lineage_log_name(
                here.time,
                placed.cluster_id,
                &placed.placement.lineage,
                placed.nonce,
            ),
            end: here,
            gap: None,
            is_tentative: false,
            segments: 0,
            barren_predecessors: self.barren_logs,
            was_ready: condition::find(self.status.conditions(), READY)
                .is_some_and(Condition::holds),
        };
        let is_of_this_history = |base: &&Entry| {
            base.history == placed.placement.history
                && base.cluster_id() == Some(&placed.placement.cluster_id)
        };
        let stored = view.checked_log.as_ref().and_then(|checked| {
            let mut bases = view
                .own
                .as_ref()?
                .dated()
                .filter(|base| base.log() == Some(&checked.name));
            Some((checked, bases.rfind(is_of_this_history)?))
        });
        match (stored, ending) {
            (
                Some((checked, _)),
                Some(Ending::Gap {
                    from,
                    cause,
                    is_final,
                }),
            ) => {
                let from = if from.revision > checked.end.revision {
                    checked.end
                } else {
                    from
                };
                start.gap = Some(Gap {
                    from,
                    to: here,
                    cause,
                });
                start.is_tentative = !is_final;
            }
            (Some((checked, base)), _) => {
                start.name.clone_from(&checked.name);
                start.end = view
                    .own
                    .as_ref()
                    .and_then(|own| own.logs.get(&checked.name))
                    .map_or(checked.end, |head| head.end);
                start.gap = base
                    .manifest
                    .as_ref()
                    .and_then(|manifest| manifest.gap.clone());
                start.segments = checked.segments;
            }
            (None, _) => {}
        }
        start
    }
}
