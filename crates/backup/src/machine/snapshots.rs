//! When a snapshot is due, whether it may be written, and what its manifest says.

use std::time::Duration;

use etcd_operator_store::{Gap, Manifest};

use super::{Activity, Chore, Machine, Placed, Task, Timers, UploadOrder, View, log::Log};
use crate::{Notice, Now, SourceFacts};

/// The cluster operator holds back a defragmentation of the member that status names, so that is written first.
const ANNOUNCE_LIMIT: Duration = Duration::from_secs(3);
/// A store whose listings lag may not show a new snapshot for this long.
const LISTING_LAG: Duration = Duration::from_secs(60);

pub struct Stored {
    pub key: String,
    pub manifest: Box<Manifest>,
    at: Duration,
}

impl Machine {
    pub(super) fn has_its_single_snapshot(&self) -> bool {
        self.status.wanted().last_success_date.is_some() && !self.has_open_request()
    }

    fn has_open_request(&self) -> bool {
        self.job.has_source
            && self.signals.request.is_some()
            && self.signals.request != self.status.wanted().last_request
    }

    pub(super) fn is_snapshot_due(&self, timers: &mut Timers) -> bool {
        if self.has_open_request() {
            return true;
        }
        if self.job.is_suspended {
            return false;
        }
        if !self.job.is_recurring {
            return !self.has_its_single_snapshot();
        }
        let Some(view) = &self.view else { return false };
        let just_stored = self
            .stored
            .as_ref()
            .filter(|stored| !timers.has_reached(stored.at + LISTING_LAG));
        let just_stored = just_stored.map(|stored| &*stored.manifest);
        self.status
            .next_run()
            .is_some_and(|next| timers.has_reached_time(next))
            || view
                .placed()
                .is_some_and(|placed| !self.has_recorded(view, placed, just_stored))
            || self
                .log
                .as_ref()
                .is_some_and(|log| self.wants_base(log, just_stored))
    }

    /// A lineage, what it inherits and its parent count only once a manifest says so.
    fn has_recorded(&self, view: &View, placed: &Placed, just_stored: Option<&Manifest>) -> bool {
        let placement = &placed.placement;
        if view.catalog.refusal.is_some() {
            let status = self.status.wanted();
            return status.lineage.as_ref() == Some(&placement.lineage) && status.history.is_some();
        }
        let newest = view
            .own
            .iter()
            .flat_map(|own| own.dated().rev())
            .find_map(|entry| entry.manifest.as_deref());
        let says_so = |manifest: &Manifest| {
            let has_parent = placement.parent.is_none() || manifest.parent == placement.parent;
            manifest.lineage.as_ref() == Some(&placement.lineage) && has_parent
        };
        newest.into_iter().chain(just_stored).any(says_so)
    }

    fn wants_base(&self, log: &Log, just_stored: Option<&Manifest>) -> bool {
        let own = just_stored.filter(|manifest| manifest.log.as_ref() == Some(&log.name));
        let latest = self
            .status
            .latest_base_of(&log.name)
            .max(own.map(|manifest| manifest.revision));
        latest.is_none_or(|revision| log.has_outgrown(revision))
    }

    /// Why a single snapshot may not be written over what its key holds.
    pub(super) fn occupant(&self, view: &View) -> Option<String> {
        let placed = view.placed().filter(|_| !self.job.is_recurring)?;
        let holder = view.catalog.holder_of_key()?;
        let single = holder.snapshots.iter().find(|entry| entry.is_single)?;
        let status = self.status.wanted();
        // A policy that allows the one key only leaves no manifest to tell by.
        let was_stored_bare = single.manifest.is_none()
            && status.last_backup.is_some()
            && status
                .lineage
                .as_ref()
                .is_none_or(|lineage| *lineage == placed.placement.lineage)
            && view.catalog.refusal.is_some();
        let is_own =
            view.own.as_ref().is_some_and(|own| own.id == holder.id) && single.manifest.is_some();
        if is_own || was_stored_bare {
            return None;
        }
        let what = match single.manifest {
            Some(_) => format!("revision {} of another etcd cluster", single.start.revision),
            None => "a snapshot with no manifest, which may be another etcd cluster's".to_owned(),
        };
        Some(format!(
            "{} holds {what}: the lineage {}. Choose another path, or delete that with `kubectl etcd delete-lineage`",
            self.job.location.path(),
            holder.summary()
        ))
    }

    /// Drafts the manifest, and has status name the member before it is read.
    pub(super) fn announce(&mut self, facts: SourceFacts, request: Option<String>, now: Now) {
        let Some(placed) = self.view.as_ref().and_then(View::placed) else {
            return;
        };
        let log = self.log.as_ref().filter(|log| log.is_open());
        if self.job.log.is_some() && log.is_none() {
            // It has ended during the wait for a turn, and the snapshot must belong to the next.
            return;
        }
        let cluster = &facts.cluster;
        let is_same_cluster =
            cluster.cluster_id == placed.cluster_id && cluster.lineage == placed.subject.lineage;
        if !is_same_cluster || cluster.revision < placed.subject.revision {
            return self.fail("the cluster has just been replaced".into(), now);
        }
        let manifest = placed.placement.manifest(Manifest {
            revision: cluster.revision,
            etcd_version: facts.version,
            source_member: facts.member.clone(),
            taken_at: now.wall,
            backup_uid: placed.writer.uid.clone(),
            log: log.map(|log| log.name.clone()),
            gap: log.and_then(|log| log.gap.clone()),
            request,
            writer: Some(format!(
                "{}/{}",
                placed.writer.namespace, placed.writer.name
            )),
            keys: facts.keys,
            ..Manifest::default()
        });
        self.status.note_source(facts.member);
        self.activity = Activity::Announcing {
            manifest: Box::new(manifest),
            until: now.uptime + ANNOUNCE_LIMIT,
        };
    }

    pub(super) fn upload(&mut self, manifest: Manifest) {
        let Some((view, placed)) = self
            .view
            .as_ref()
            .and_then(|view| Some((view, view.placed()?)))
        else {
            return;
        };
        let writer = self.job.is_recurring.then(|| placed.writer.clone());
        let order = UploadOrder {
            manifest,
            writer,
            is_alone: placed.is_alone,
            catalog: view.catalog.clone(),
        };
        self.activity = Activity::Uploading;
        self.orders
            .push(Task::Chore(Chore::Upload(Box::new(order))));
    }

    pub(super) fn note_snapshot(&mut self, key: String, manifest: Box<Manifest>, now: Now) {
        let path = self.job.path_of(&key);
        let is_logs_first = manifest
            .log
            .as_ref()
            .is_some_and(|log| self.status.latest_base_of(log).is_none());
        if let Some(Gap { from, to, cause }) = manifest.gap.as_ref().filter(|_| is_logs_first) {
            let message = format!(
                "the changes after {from} and up to {to} are not in the log, since {cause}. A new snapshot follows them"
            );
            self.warn("LogGap", message);
        }
        self.log
            .iter_mut()
            .filter(|log| manifest.log.as_ref() == Some(&log.name))
            .for_each(Log::note_snapshot);
        self.status
            .note_own_snapshot(path.clone(), &manifest, &self.job);
        self.status.set_failure(None);
        self.orders.push(Task::Notify(Notice::SnapshotStored {
            path,
            revision: manifest.revision,
            bytes: manifest.size,
        }));
        self.stored = Some(Stored {
            key,
            manifest,
            at: now.uptime,
        });
        self.failures = 0;
        self.must_look = true;
        self.prune_at =
            (self.job.is_recurring && self.job.retention.deletes()).then_some(now.uptime);
    }
}
