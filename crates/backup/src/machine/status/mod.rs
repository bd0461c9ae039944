//! An EtcdBackup's status. One that cannot be written stops no backup, and is tried again.

mod verdict;

use std::time::Duration;

use etcd_operator_api::{
    EtcdBackup,
    backup::{DrillResult, EtcdBackupStatus, Range, StoredBackup},
    condition::Condition,
    lineage::LineageSummary,
};
use etcd_operator_store::{Lineage, Manifest, Position};
use jiff::Timestamp;
pub use verdict::refused_status;

use super::View;
use crate::{Job, Now};

const WRITE_AGAIN_AFTER: Duration = Duration::from_secs(2);
const MOST_OTHER_LINEAGES: usize = 100;

/// The snapshots that a log continues.
struct Bases {
    log: String,
    /// The earliest that stays.
    first: Position,
    latest_revision: i64,
    /// How far the log went at the look.
    end: Position,
}

pub struct Status {
    wanted: EtcdBackupStatus,
    written: EtcdBackupStatus,
    in_flight: Option<EtcdBackupStatus>,
    write_at: Duration,
    /// `wanted` must be worded again.
    is_stale: bool,
    /// Until the first look has ended, the phase stays as the last worker left it.
    has_looked: bool,
    started_at: Option<Duration>,
    failure: Option<String>,
    log_trouble: Option<String>,
    bases: Option<Bases>,
    follow_log_at: Duration,
    next_run: Option<Timestamp>,
}

fn range(from: Position, to: Position) -> Range {
    Range {
        from_revision: from.revision,
        to_revision: to.revision,
        from_time: format!("{:.3}", from.time),
        to_time: format!("{:.3}", to.time),
    }
}

fn bases_in(view: &View, own: &Lineage, job: &Job) -> Option<Bases> {
    let checked = view.checked_log.as_ref()?;
    let mut bases = job.retention.kept(own);
    bases.retain(|snapshot| snapshot.log() == Some(&checked.name));
    let surveyed = own.logs.get(&checked.name)?.end;
    Some(Bases {
        log: checked.name.clone(),
        first: bases.first()?.bound(),
        latest_revision: bases.last()?.start.revision,
        end: if checked.is_broken && checked.end.revision < surveyed.revision {
            checked.end
        } else {
            surveyed
        },
    })
}

fn sharing(others: &[LineageSummary]) -> Option<String> {
    let more = match others.len() {
        0 => return None,
        1 => String::new(),
        count => format!(", and {} more", count - 1),
    };
    let writer = others[0].writer.as_deref().unwrap_or("an unknown writer");
    Some(format!(
        "the path is shared: it also holds the lineage {} by {writer}{more}. This backup prunes only its own, and a \
         restore may need spec.lineage. See `kubectl etcd backups`",
        others[0].id
    ))
}

impl Status {
    pub fn new(backup: &EtcdBackup) -> Self {
        let written = backup.status.clone().unwrap_or_default();
        let mut wanted = written.clone();
        if backup.spec.continuous.is_none() {
            wanted.recoverable = None;
            wanted.gap = None;
        }
        if backup.spec.drill.is_none() {
            wanted.drill = None;
        }
        // coreos/etcd-operator wrote a date of zero into the status of a backup that had failed.
        if !backup.is_recurring() && !wanted.succeeded && wanted.last_backup.is_none() {
            wanted.last_success_date = None;
        }
        let is_done = !backup.is_recurring() && wanted.last_success_date.is_some();
        Self {
            wanted,
            written,
            in_flight: None,
            write_at: Duration::ZERO,
            is_stale: true,
            has_looked: is_done,
            started_at: None,
            failure: None,
            log_trouble: None,
            bases: None,
            follow_log_at: Duration::ZERO,
            next_run: None,
        }
    }

    pub fn wanted(&self) -> &EtcdBackupStatus {
        &self.wanted
    }

    pub fn conditions(&self) -> &[Condition] {
        &self.wanted.conditions
    }

    pub fn next_run(&self) -> Option<Timestamp> {
        self.next_run
    }

    /// The revision of the last snapshot that this log continues.
    pub fn latest_base_of(&self, log: &str) -> Option<i64> {
        self.bases
            .as_ref()
            .filter(|bases| bases.log == log)
            .map(|bases| bases.latest_revision)
    }

    pub fn is_written(&self) -> bool {
        !self.is_stale && self.in_flight.is_none() && self.wanted == self.written
    }

    pub fn invalidate(&mut self) {
        self.is_stale = true;
    }

    pub fn set_failure(&mut self, failure: Option<String>) {
        self.has_looked = true;
        self.failure = failure;
    }

    pub fn note_source(&mut self, member: String) {
        self.wanted.source_member = Some(member);
    }

    /// Returns the message of a failure that is news.
    pub fn note_drill(&mut self, drill: DrillResult) -> Option<String> {
        let is_new_failure = drill.result != "Passed" && self.wanted.drill.as_ref() != Some(&drill);
        let message = is_new_failure.then(|| drill.message.clone());
        self.wanted.drill = Some(drill);
        message
    }

    pub fn note_write(&mut self, is_written: bool, now: Now) {
        match self.in_flight.take() {
            Some(status) if is_written => self.written = status,
            _ => {
                // It may have landed all the same.
                self.written = EtcdBackupStatus::default();
                self.write_at = now.uptime + WRITE_AGAIN_AFTER;
                self.is_stale = true;
            }
        }
        self.is_stale |= self.wanted != self.written;
    }

    /// A snapshot that this worker has just stored.
    pub fn note_own_snapshot(&mut self, path: String, manifest: &Manifest, job: &Job) {
        self.describe(path, manifest);
        self.wanted.last_request = manifest.request.clone().or(self.wanted.last_request.take());
        self.next_run = job.next_run(Some(manifest.taken_at), manifest.taken_at);
    }

    /// Brings status up to the store. Returns a warning, if the path has other lineages that it had not.
    pub fn note_view(
        &mut self,
        view: &View,
        backup: &EtcdBackup,
        job: &Job,
        request: Option<&String>,
        now: Now,
    ) -> Option<String> {
        let is_blind = view.catalog.refusal.is_some();
        let is_own_single = |manifest: &Manifest| {
            Some(&manifest.backup_uid) == backup.metadata.uid.as_ref() && !manifest.is_pending()
        };
        // Until a manifest names its lineage, a restore finds a backup's objects by their writer.
        let own = view.own.as_ref().filter(|own| {
            own.is_named() || own.is_written_by(backup.metadata.uid.as_deref().unwrap_or_default())
        });
        let mut entries = own.into_iter().flat_map(|own| own.snapshots.iter().rev());
        let newest = entries.find_map(|entry| {
            let manifest = entry.manifest.as_deref()?;
            let is_of_this_backup = if job.is_recurring {
                !entry.is_single
            } else {
                entry.is_single && is_own_single(manifest)
            };
            is_of_this_backup.then_some((entry, manifest))
        });
        match newest {
            Some((entry, manifest)) => {
                self.describe(job.path_of(&entry.key), manifest);
                if manifest.request.is_some() && manifest.request.as_ref() == request {
                    self.wanted.last_request.clone_from(&manifest.request);
                }
            }
            None if job.is_recurring && !is_blind => {
                self.forget_snapshot();
                self.wanted.lineage = view
                    .placed()
                    .map(|placed| placed.placement.lineage.clone())
                    .or(self.wanted.lineage.take());
            }
            None => {}
        }
        let in_status = self
            .wanted
            .last_success_date
            .as_ref()
            .and_then(|date| date.parse().ok());
        // Without a snapshot of its own to show, one is due whatever else is there.
        let last = if is_blind {
            in_status
        } else {
            in_status.and(view.last_taken(now.wall))
        };
        self.next_run = job.next_run(last, now.wall);
        if is_blind {
            return None;
        }
        self.follow_log_at = now.uptime;
        self.bases = own.and_then(|own| bases_in(view, own, job));
        self.wanted.own_lineage = view.own.as_ref().map(Lineage::summary);
        let others = view
            .others()
            .take(MOST_OTHER_LINEAGES)
            .map(Lineage::summary)
            .collect();
        let before = std::mem::replace(&mut self.wanted.other_lineages, others);
        let is_news = |other: &LineageSummary| before.iter().all(|known| known.id != other.id);
        let others = &self.wanted.other_lineages;
        if job.has_source && others.iter().any(is_news) {
            sharing(others)
        } else {
            None
        }
    }

    fn describe(&mut self, path: String, manifest: &Manifest) {
        let status = &mut self.wanted;
        status.etcd_version = Some(manifest.etcd_version.clone());
        status.etcd_revision = Some(manifest.revision);
        status.last_success_date = Some(format!("{:.0}", manifest.taken_at));
        status.source_member = Some(manifest.source_member.clone());
        status.gap = manifest.gap.as_ref().map(|gap| range(gap.from, gap.to));
        status.cluster_id = Some(manifest.cluster_id.clone());
        status.history = manifest.history;
        if status.lineage != manifest.lineage {
            status.lineage.clone_from(&manifest.lineage);
            status.recoverable = None;
        }
        let sha256 = manifest.sha256.clone();
        status.last_backup = Some(StoredBackup {
            path,
            size: manifest.size as i64,
            sha256,
            revision: manifest.revision,
        });
    }

    fn forget_snapshot(&mut self) {
        let status = std::mem::take(&mut self.wanted);
        self.wanted = EtcdBackupStatus {
            etcd_version: None,
            etcd_revision: None,
            last_success_date: None,
            last_backup: None,
            recoverable: None,
            gap: None,
            cluster_id: None,
            history: None,
            ..status
        };
    }

    /// A log that has not reached its first snapshot's bound can restore no revision for certain.
    fn set_recoverable(&mut self, open_end: Option<Position>) {
        let next = self.bases.as_ref().and_then(|bases| {
            let end = open_end
                .filter(|end| end.revision > bases.end.revision)
                .unwrap_or(bases.end);
            (end.revision >= bases.first.revision).then(|| range(bases.first, end.max(bases.first)))
        });
        // The time moves on while nothing is written, and status must not.
        let revisions = |range: &Range| {
            (
                range.from_revision,
                range.to_revision,
                range.from_time.clone(),
            )
        };
        if self.wanted.recoverable.as_ref().map(revisions) != next.as_ref().map(revisions) {
            self.wanted.recoverable = next;
            self.is_stale = true;
        }
    }
}
