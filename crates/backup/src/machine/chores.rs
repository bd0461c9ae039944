//! The chores on the path, in the order of their urgency: look, take a snapshot, prune, remove, glance and merge.
//!
//! Only one runs at a time, so none changes the path under another.

use std::time::Duration;

use etcd_operator_store::{LastSnapshot, Manifest};
use kube::ResourceExt;

use super::{Chore, ChoreOutcome, LookOrder, Machine, Progress, Task, Timers, View, log::Ending};
use crate::{Notice, Now, Stop, job::backoff};

/// A snapshot is decided on by a look that is no older than this.
const FRESH_FOR: Duration = Duration::from_secs(5);
const GLANCE_EVERY: Duration = Duration::from_secs(60);
const PRUNE_AGAIN_AFTER: Duration = Duration::from_secs(15);
const MERGE_AGAIN_AFTER: Duration = Duration::from_secs(60);
/// While a log waits to open, the first retries come quickly.
const QUICK_RETRY: Duration = Duration::from_secs(3);
const QUICK_RETRIES: u32 = 40;

#[derive(Clone, Debug, PartialEq)]
pub enum Activity {
    Idle,
    /// With any chore that is not a snapshot.
    Busy,
    /// With the request that the snapshot answers.
    Preparing(Option<String>),
    Announcing {
        manifest: Box<Manifest>,
        until: Duration,
    },
    Uploading,
    Aborting,
}

impl Machine {
    pub(super) fn next_chore(&mut self, timers: &mut Timers) {
        if let Activity::Announcing { manifest, until } = &self.activity
            && (self.status.is_written() || timers.has_reached(*until))
        {
            return self.upload(Manifest::clone(manifest));
        }
        let is_log_closing = self.log.as_ref().is_some_and(|log| !log.is_open());
        if self.activity != Activity::Idle || self.signals.stop != Stop::No || is_log_closing {
            return;
        }
        let chore = self
            .next_urgent_chore(timers)
            .or_else(|| self.next_upkeep(timers));
        if let Some(chore) = chore {
            let is_snapshot = matches!(chore, Chore::Prepare);
            self.activity = if is_snapshot {
                Activity::Preparing(self.signals.request.clone())
            } else {
                Activity::Busy
            };
            self.orders.push(Task::Chore(chore));
        }
    }

    fn next_urgent_chore(&mut self, timers: &mut Timers) -> Option<Chore> {
        if !self.job.is_recurring && self.has_its_single_snapshot() {
            return None;
        }
        let is_due = self.is_snapshot_due(timers);
        if !(self.must_look || is_due) || !timers.has_reached(self.retry_at) {
            return None;
        }
        let is_fresh =
            |view: &View| view.placed().is_some() && timers.now.uptime < view.at + FRESH_FOR;
        if !self.must_look && self.view.as_ref().is_some_and(is_fresh) {
            return Some(Chore::Prepare);
        }
        self.must_look = false;
        let status = self.status.wanted();
        let last = || {
            Some(LastSnapshot {
                lineage: status.lineage.clone()?,
                cluster_id: status.cluster_id.clone()?,
                history: status.history?,
                revision: status.etcd_revision?,
            })
        };
        Some(Chore::Look(Box::new(LookOrder {
            earlier: self.view.as_ref().map(|view| view.catalog.clone()),
            wants_cluster: self.job.has_source && (!self.job.is_suspended || is_due),
            lineage: status.lineage.clone(),
            last: last(),
            placed: self
                .view
                .as_ref()
                .and_then(|view| view.placed.clone()?.ok()),
            open_log: self.log.as_ref().map(|log| log.name.clone()),
        })))
    }

    /// These act on the last look, so none runs while that is known to be out of date.
    fn next_upkeep(&mut self, timers: &mut Timers) -> Option<Chore> {
        if self.must_look {
            // A snapshot that keeps failing may be waiting for this very deletion.
            let has_just_failed =
                self.failures > 0 && timers.now.uptime < self.view.as_ref()?.at + FRESH_FOR;
            return if has_just_failed {
                self.next_removal(timers)
            } else {
                None
            };
        }
        if let Some(chore) = self
            .next_pruning(timers)
            .or_else(|| self.next_removal(timers))
        {
            return Some(chore);
        }
        if self.job.is_recurring && timers.has_reached(self.glance_at) {
            self.glance_at = timers.now.uptime + GLANCE_EVERY;
            return Some(Chore::Glance);
        }
        let (log, merging) = self.merging()?;
        // The first release cannot read a merged object, and a snapshot of this format tells it so.
        let has_own_snapshot = self.view.as_ref()?.own.as_ref()?.is_named();
        let size = self.job.log?.segments_per_merge;
        let merge = || Chore::Merge {
            log: log.to_owned(),
            done_through: merging.done_through,
            size,
        };
        (has_own_snapshot && !self.has_rival() && timers.has_reached(self.merge_at)).then(merge)
    }

    /// Only after a new snapshot is verified, and once status no longer offers what is to go.
    fn next_pruning(&mut self, timers: &mut Timers) -> Option<Chore> {
        let is_held_up = self.signals.is_being_restored || self.has_rival();
        if !timers.has_reached(self.prune_at?) || is_held_up || !self.status.is_written() {
            return None;
        }
        self.prune_at = None;
        let stored = self.stored.as_ref()?;
        // If the cluster has been made again meanwhile, what was stored is another lineage's now.
        let lineage = self
            .view
            .as_ref()?
            .own
            .as_ref()
            .filter(|own| Some(&own.id) == stored.manifest.lineage.as_ref())?;
        Some(Chore::Prune(self.job.retention.prune(lineage, &stored.key)))
    }

    fn has_rival(&self) -> bool {
        let Some((view, own)) = self
            .view
            .as_ref()
            .and_then(|view| Some((view, view.own.as_ref()?)))
        else {
            return false;
        };
        let uid = self.backup.uid().unwrap_or_default();
        view.catalog
            .writers
            .iter()
            .any(|writer| writer.lineage == own.id && writer.uid != uid)
    }

    pub(super) fn end_chore(&mut self, outcome: ChoreOutcome, now: Now) {
        let activity = std::mem::replace(&mut self.activity, Activity::Idle);
        self.status.invalidate();
        match outcome {
            ChoreOutcome::Looked(Ok(view)) => self.note_view(*view, now),
            ChoreOutcome::Looked(Err(error)) => self.fail(format!("{error:#}"), now),
            ChoreOutcome::Glanced(Ok(writers)) => {
                let is_known = |view: &View| {
                    view.catalog.writers == writers
                        && view.knows_every_writer()
                        && !view.awaits_cluster()
                };
                self.must_look |= !self.view.as_ref().is_some_and(is_known);
            }
            // The log, or the next snapshot, says what is wrong with the store.
            ChoreOutcome::Glanced(Err(_)) => {}
            ChoreOutcome::Prepared(Ok(facts)) => {
                let Activity::Preparing(request) = activity else {
                    return;
                };
                self.announce(facts, request, now);
            }
            ChoreOutcome::Uploaded(Ok((key, manifest))) => self.note_snapshot(key, manifest, now),
            ChoreOutcome::Uploaded(Err(_)) if activity == Activity::Aborting => {}
            ChoreOutcome::Prepared(Err(error)) | ChoreOutcome::Uploaded(Err(error)) => {
                self.fail(format!("{error:#}"), now)
            }
            ChoreOutcome::Pruned(Ok(Progress::MoreToDo)) => self.prune_again(now.uptime),
            ChoreOutcome::Pruned(Ok(Progress::Pinned)) => {
                self.prune_at = Some(now.uptime + PRUNE_AGAIN_AFTER)
            }
            ChoreOutcome::Pruned(Ok(_)) => self.must_look = true,
            // That is no failure of the backup, and the next snapshot tries again.
            ChoreOutcome::Pruned(Err(error)) => self.warn("PruningFailed", format!("{error:#}")),
            ChoreOutcome::Merged {
                log,
                result: Ok(merging),
            } => {
                self.log
                    .iter_mut()
                    .filter(|open| open.name == log)
                    .for_each(|open| open.note_merge(merging));
            }
            ChoreOutcome::Merged {
                result: Err(error), ..
            } => {
                self.merge_at = now.uptime + MERGE_AGAIN_AFTER;
                self.warn("MergingFailed", format!("{error:#}"));
            }
            ChoreOutcome::Removed { lineage, result } => self.end_removal(lineage, result, now),
        }
    }

    fn prune_again(&mut self, at: Duration) {
        self.prune_at = Some(at);
        self.must_look = true;
    }

    pub(super) fn fail(&mut self, why: String, now: Now) {
        self.failures += 1;
        let log_waits =
            self.job.log.is_some() && self.log.is_none() && self.failures <= QUICK_RETRIES;
        let pause = backoff(self.failures);
        self.retry_at = now.uptime
            + if log_waits {
                pause.min(QUICK_RETRY)
            } else {
                pause
            };
        self.must_look = true;
        self.status.set_failure(Some(why));
        self.orders.push(Task::Notify(Notice::AttemptFailed));
        // The stall that these were to get past was a wider fault, and the old log may go on once that is mended.
        self.last_ending.take_if(|ending| {
            matches!(
                ending,
                Ending::Gap {
                    is_final: false,
                    ..
                }
            )
        });
        if let Some(log) = self.log.as_mut().filter(|log| log.is_tentative) {
            log.abandon(Ending::Stopped, &mut self.orders);
        }
    }

    fn note_view(&mut self, view: View, now: Now) {
        self.glance_at = now.uptime + GLANCE_EVERY;
        self.review_log(&view, now);
        let newly_shared = self.status.note_view(
            &view,
            &self.backup,
            &self.job,
            self.signals.request.as_ref(),
            now,
        );
        if let Some(message) = newly_shared {
            self.warn("PathShared", message);
        }
        let obstacle = view.obstacle().or_else(|| self.occupant(&view));
        let has_rival = matches!(&view.placed, Some(Ok(placed)) if placed.yields_to.is_some());
        self.view = Some(view);
        let is_due = self.is_snapshot_due(&mut Timers::at(now));
        let log_waits = self.job.log.is_some() && self.log.is_none();
        match obstacle {
            Some(why) if is_due || log_waits || has_rival => self.fail(why, now),
            _ if is_due => {}
            _ => {
                self.failures = 0;
                self.status.set_failure(None);
            }
        }
    }
}
