//! Which chore to do next on the path. In the order of their urgency they are: look, take a
//! snapshot, prune, remove, glance and merge.
//!
//! Only one runs at a time, so none changes the path under another.

use std::time::Duration;

use etcd_operator_store::{Manifest, Writer};
use kube::ResourceExt;

use super::{Activity, Chore, GLANCE_EVERY, LookOrder, Machine, Task, Timers};
use crate::world::{Now, Stop};

/// A snapshot is decided on by a look that is no older than this.
const FRESH_FOR: Duration = Duration::from_secs(5);

impl Machine {
    /// Orders the most urgent chore, if one is due and the path is free.
    pub(super) fn next_chore(&mut self, timers: &mut Timers) {
        if let Activity::Announcing { manifest, until } = &self.activity
            && (self.status.is_written() || timers.has_reached(*until))
        {
            self.upload(Manifest::clone(manifest));
            return;
        }
        let is_log_closing = self.log.as_ref().is_some_and(|log| !log.is_open());
        if self.activity != Activity::Idle || self.signals.stop != Stop::No || is_log_closing {
            return;
        }
        let urgent = self.next_look_or_snapshot(timers);
        let Some(chore) = urgent.or_else(|| self.next_upkeep(timers)) else {
            return;
        };
        self.activity = match chore {
            Chore::Prepare => Activity::Preparing {
                request: self.signals.request.clone(),
            },
            _ => Activity::Busy,
        };
        self.orders.push(Task::Chore(chore));
    }

    fn next_look_or_snapshot(&mut self, timers: &mut Timers) -> Option<Chore> {
        if !self.job.is_recurring && self.has_its_single_snapshot() {
            return None;
        }
        let is_snapshot_due = self.is_snapshot_due(timers);
        if !self.must_look && !is_snapshot_due {
            return None;
        }
        if !timers.has_reached(self.retry_at) {
            return None;
        }
        let may_write = self
            .view
            .as_ref()
            .is_some_and(|view| view.writable().is_some());
        if !self.must_look && may_write && self.has_just_looked(timers.now) {
            return Some(Chore::Prepare);
        }
        self.must_look = false;
        Some(Chore::Look(Box::new(self.look_order(is_snapshot_due))))
    }

    fn has_just_looked(&self, now: Now) -> bool {
        let view = self.view.as_ref();
        view.is_some_and(|view| now.uptime < view.at + FRESH_FOR)
    }

    fn look_order(&self, is_snapshot_due: bool) -> LookOrder {
        let view = self.view.as_ref();
        LookOrder {
            earlier: view.map(|view| view.catalog.clone()),
            wants_cluster: self.job.has_source && (!self.job.is_suspended || is_snapshot_due),
            lineage: self.status.wanted().lineage.clone(),
            last: self.status.last_snapshot(),
            placed: view.and_then(|view| view.cluster.placed()).cloned(),
            open_log: self.log.as_ref().map(|log| log.name.clone()),
        }
    }

    /// These act on the last look, so none runs while that is known to be out of date.
    fn next_upkeep(&mut self, timers: &mut Timers) -> Option<Chore> {
        if self.must_look {
            // A snapshot that keeps failing may be waiting for this very deletion.
            if self.failures > 0 && self.has_just_looked(timers.now) {
                return self.next_removal(timers);
            }
            return None;
        }
        self.next_pruning(timers)
            .or_else(|| self.next_removal(timers))
            .or_else(|| self.next_glance(timers))
            .or_else(|| self.next_merge(timers))
    }

    /// Only after a new snapshot is verified, and once status no longer offers what is to go.
    fn next_pruning(&mut self, timers: &mut Timers) -> Option<Chore> {
        if !timers.has_reached(self.prune_at?) {
            return None;
        }
        if self.signals.is_being_restored || self.has_rival() {
            return None;
        }
        if !self.status.is_written() {
            return None;
        }
        self.prune_at = None;
        let stored = self.stored.as_ref()?;
        let own = self.view.as_ref()?.own.as_ref()?;
        // If the cluster has been made again meanwhile, what was stored is another lineage's now.
        if stored.manifest.lineage.as_ref() != Some(&own.id) {
            return None;
        }
        let deletion = self.job.retention.prune(own, &stored.key);
        Some(Chore::Prune(deletion))
    }

    fn next_glance(&mut self, timers: &mut Timers) -> Option<Chore> {
        if !self.job.is_recurring || !timers.has_reached(self.glance_at) {
            return None;
        }
        self.glance_at = timers.now.uptime + GLANCE_EVERY;
        Some(Chore::Glance)
    }

    fn next_merge(&self, timers: &mut Timers) -> Option<Chore> {
        let policy = self.job.log?;
        let log = self.log.as_ref()?;
        let merging = log.merge_due()?;
        // The first release cannot read a merged object, and a snapshot of this format tells it so.
        let has_own_snapshot = self.view.as_ref()?.own.as_ref()?.is_named();
        if !has_own_snapshot || self.has_rival() || !timers.has_reached(self.merge_at) {
            return None;
        }
        Some(Chore::Merge {
            log: log.name.clone(),
            done_through: merging.done_through,
            size: policy.segments_per_merge,
        })
    }

    /// Whether another EtcdBackup has left a marker for this one's lineage.
    fn has_rival(&self) -> bool {
        let Some(view) = &self.view else {
            return false;
        };
        let uid = self.backup.uid().unwrap_or_default();
        let is_rival = |writer: &Writer| view.is_own(&writer.lineage) && writer.uid != uid;
        view.catalog.writers.iter().any(is_rival)
    }
}
