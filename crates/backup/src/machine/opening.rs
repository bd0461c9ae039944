//! Which log to go on with after a look, and when to begin another.

use etcd_operator_api::condition::{self, Condition, READY};
use etcd_operator_store::{Entry, Gap, lineage_log_name};

use super::{
    CheckedLog, Machine, Placed, View,
    log::{Ending, GapStart, Log, Start},
};
use crate::world::Now;

/// A log in the store that is the lineage's own, and of the cluster's present history.
struct StoredLog<'a> {
    checked: &'a CheckedLog,
    last_base: &'a Entry,
}

impl Machine {
    /// Opens the log, or ends one that the look has shown to be of no more use.
    pub(super) fn review_log(&mut self, view: &View, now: Now) {
        if self.log.is_some() {
            self.end_useless_log(view);
        } else {
            self.open_log(view, now);
        }
    }

    fn end_useless_log(&mut self, view: &View) {
        let Some(log) = &mut self.log else {
            return;
        };
        let has_new_history = view.cluster.placed().is_some_and(|placed| {
            placed.cluster_id != log.cluster_id || placed.placement.lineage != log.lineage
        });
        // Another lineage has inherited it first, and will prune it.
        let is_anothers = view.catalog.lineages.iter().any(|lineage| {
            lineage.is_named() && lineage.id != log.lineage && lineage.logs.contains_key(&log.name)
        });
        if view.yields_to().is_some() {
            log.abandon(Ending::Stopped, &mut self.orders);
        } else if has_new_history || is_anothers {
            log.end(Ending::NewHistory, &mut self.orders);
        } else if let Some(checked) = &view.checked_log
            && checked.is_broken
            && checked.name == log.name
        {
            log.abandon(missing_segment(checked), &mut self.orders);
        }
    }

    fn open_log(&mut self, view: &View, now: Now) {
        // A log that closed during the look has written what the look may have missed.
        if self.must_look {
            return;
        }
        let Some(policy) = self.job.log else {
            return;
        };
        let Some(placed) = view.writable() else {
            return;
        };
        let last_ending = self.last_ending.take();
        let ending = match &view.checked_log {
            Some(checked) if checked.is_broken => Some(missing_segment(checked)),
            _ => last_ending,
        };
        let start = self.log_start(view, placed, ending);
        self.log = Some(Log::open(start, placed, policy, now));
    }

    /// Goes on with the stored log, unless that is of another history or cannot be continued.
    fn log_start(&self, view: &View, placed: &Placed, ending: Option<Ending>) -> Start {
        let new_log = self.start_of_new_log(placed);
        let Some(StoredLog { checked, last_base }) = stored_log(view, placed) else {
            return new_log;
        };
        if let Some(Ending::Gap(gap)) = ending {
            let from = if gap.from.revision > checked.end.revision {
                checked.end
            } else {
                gap.from
            };
            return Start {
                gap: Some(Gap {
                    from,
                    to: placed.position(),
                    cause: gap.cause,
                }),
                is_tentative: !gap.is_final,
                ..new_log
            };
        }
        let own = view.own.as_ref();
        let head = own.and_then(|own| own.logs.get(&checked.name));
        let manifest = last_base.manifest.as_ref();
        Start {
            name: checked.name.clone(),
            end: head.map_or(checked.end, |head| head.end),
            gap: manifest.and_then(|manifest| manifest.gap.clone()),
            segments: checked.segments,
            ..new_log
        }
    }

    /// A log that begins where the cluster is now.
    fn start_of_new_log(&self, placed: &Placed) -> Start {
        let lineage = &placed.placement.lineage;
        let ready = condition::find(self.status.conditions(), READY);
        Start {
            name: lineage_log_name(placed.seen_at, placed.cluster_id, lineage, placed.nonce),
            end: placed.position(),
            gap: None,
            is_tentative: false,
            segments: 0,
            barren_predecessors: self.barren_logs,
            was_ready: ready.is_some_and(Condition::holds),
        }
    }
}

fn missing_segment(broken: &CheckedLog) -> Ending {
    Ending::Gap(GapStart {
        from: broken.end,
        cause: "a segment is gone from the store".into(),
        is_final: true,
    })
}

fn stored_log<'a>(view: &'a View, placed: &Placed) -> Option<StoredLog<'a>> {
    let checked = view.checked_log.as_ref()?;
    let placement = &placed.placement;
    let own = view.own.as_ref()?;
    if !own.logs.contains_key(&checked.name) {
        return None;
    }
    let last_base = own.dated().rfind(|snapshot| {
        snapshot.log() == Some(&checked.name)
            && snapshot.history == placement.history
            && snapshot.cluster_id() == Some(&placement.cluster_id)
    })?;
    Some(StoredLog { checked, last_base })
}
