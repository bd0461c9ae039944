//! What follows from the way that a chore has ended, and when one that failed is tried again.

use std::{collections::BTreeSet, time::Duration};

use etcd_operator_api::reason::BackupEvent;
use etcd_operator_store::{Merging, Writer};

use super::{Activity, ChoreOutcome, GLANCE_EVERY, Machine, Progress, Timers, View, log::Ending};
use crate::{
    job::backoff,
    world::{Notice, Now},
};

const PRUNE_AGAIN_AFTER: Duration = Duration::from_secs(15);
const MERGE_AGAIN_AFTER: Duration = Duration::from_secs(60);
/// While a log waits to open, the first retries come quickly.
const QUICK_RETRY: Duration = Duration::from_secs(3);
const QUICK_RETRIES: u32 = 40;

impl Machine {
    /// Frees the path for the next chore, and takes in what this one has found or done.
    pub(super) fn end_chore(&mut self, outcome: ChoreOutcome, now: Now) {
        let activity = std::mem::replace(&mut self.activity, Activity::Idle);
        self.status.invalidate();
        match outcome {
            ChoreOutcome::Looked(Ok(view)) => self.end_look(*view, now),
            ChoreOutcome::Glanced(Ok(writers)) => self.end_glance(&writers),
            // The log, or the next snapshot, says what is wrong with the store.
            ChoreOutcome::Glanced(Err(_)) => {}
            ChoreOutcome::Prepared(Ok(facts)) => {
                if let Activity::Preparing { request } = activity {
                    self.announce(facts, request, now);
                }
            }
            ChoreOutcome::Uploaded(Ok(uploaded)) => self.note_snapshot(uploaded, now),
            ChoreOutcome::Uploaded(Err(_)) if activity == Activity::Aborting => {}
            ChoreOutcome::Looked(Err(error))
            | ChoreOutcome::Prepared(Err(error))
            | ChoreOutcome::Uploaded(Err(error)) => self.fail(format!("{error:#}"), now),
            ChoreOutcome::Pruned(result) => self.end_pruning(result, now),
            ChoreOutcome::Merged { log, result } => self.end_merge(&log, result, now),
            ChoreOutcome::Removed { lineage, result } => self.end_removal(lineage, result, now),
        }
    }

    fn end_look(&mut self, view: View, now: Now) {
        self.glance_at = now.uptime + GLANCE_EVERY;
        self.review_log(&view, now);
        let request = self.signals.request.as_ref();
        let newly_shared = self
            .status
            .note_view(&view, &self.backup, &self.job, request, now);
        if let Some(message) = newly_shared {
            self.warn(BackupEvent::PathShared, message);
        }

        let obstacle = view.obstacle().or_else(|| self.why_key_is_taken(&view));
        let gives_way = view.yields_to().is_some();
        self.view = Some(view);
        let is_snapshot_due = self.is_snapshot_due(&mut Timers::at(now));
        if let Some(why) = obstacle
            && (is_snapshot_due || self.awaits_log() || gives_way)
        {
            self.fail(why, now);
        } else if !is_snapshot_due {
            // While a snapshot is due, only storing it shows that a failure is over.
            self.clear_failure();
        }
    }

    fn end_glance(&mut self, writers: &BTreeSet<Writer>) {
        let is_view_current = self.view.as_ref().is_some_and(|view| {
            view.catalog.writers == *writers && view.knows_every_writer() && !view.awaits_cluster()
        });
        if !is_view_current {
            self.must_look = true;
        }
    }

    fn end_pruning(&mut self, result: anyhow::Result<Progress>, now: Now) {
        match result {
            Ok(Progress::Done | Progress::StillWritten(_)) => self.must_look = true,
            Ok(Progress::MoreToDo) => {
                self.prune_at = Some(now.uptime);
                self.must_look = true;
            }
            Ok(Progress::Pinned) => self.prune_at = Some(now.uptime + PRUNE_AGAIN_AFTER),
            // That is no failure of the backup, and the next snapshot tries again.
            Err(error) => self.warn(BackupEvent::PruningFailed, format!("{error:#}")),
        }
    }

    fn end_merge(&mut self, log_name: &str, result: anyhow::Result<Merging>, now: Now) {
        match result {
            Ok(merging) => {
                if let Some(log) = &mut self.log
                    && log.name == log_name
                {
                    log.note_merge(merging);
                }
            }
            Err(error) => {
                self.merge_at = now.uptime + MERGE_AGAIN_AFTER;
                self.warn(BackupEvent::MergingFailed, format!("{error:#}"));
            }
        }
    }

    /// A look or a snapshot has failed. The next try begins with a look, after a pause.
    pub(super) fn fail(&mut self, why: String, now: Now) {
        self.failures += 1;
        self.retry_at = now.uptime + self.pause_before_retry();
        self.must_look = true;
        self.status.set_failure(Some(why));
        self.notify(Notice::AttemptFailed);

        // If a new log was to get past a stall, that stall was a wider fault. The old log may go on
        // once that is mended.
        if let Some(Ending::Gap(gap)) = &self.last_ending
            && !gap.is_final
        {
            self.last_ending = None;
        }
        if let Some(log) = &mut self.log
            && log.is_tentative
        {
            log.abandon(Ending::Stopped, &mut self.orders);
        }
    }

    /// Ends the backoff, and has status stop showing the last failure.
    pub(super) fn clear_failure(&mut self) {
        self.failures = 0;
        self.status.set_failure(None);
    }

    fn pause_before_retry(&self) -> Duration {
        let pause = backoff(self.failures);
        if self.awaits_log() && self.failures <= QUICK_RETRIES {
            pause.min(QUICK_RETRY)
        } else {
            pause
        }
    }
}
