//! When to take a snapshot. The store is asked each time, so no restart or handover skips or doubles a slot.

use std::time::Duration;

use anyhow::{Context, ensure};
use etcd_operator_runtime::report::explain;
use etcd_operator_store::{Error, Manifest, Snapshot, Store};
use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;

use crate::{
    plan::backoff,
    report::Activity,
    worker::{Log, Worker},
};

/// A snapshot that is dated further ahead than this had a wrong clock, and must not put off the next.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_secs(300);
/// The wall clock may jump while a timer runs.
const LONGEST_SLEEP: Duration = Duration::from_secs(3600);
const PRUNE_AGAIN_AFTER: Duration = Duration::from_secs(15);
const LOG_PATIENCE: Duration = Duration::from_secs(15);

impl Worker {
    /// Until the worker must stop, or a backup that runs once has done so.
    pub async fn take_snapshots(&self) {
        let mut failures = 0;
        while !*self.stop.borrow() {
            match if self.job.is_recurring { self.round().await } else { self.once().await } {
                Ok(())
                    if !self.job.is_recurring
                        && self.report.status().await.succeeded
                        && self.backup.spec.drill.is_none() =>
                {
                    return;
                }
                Ok(()) => failures = 0,
                Err(_) if *self.stop.borrow() => return,
                Err(error) => {
                    failures += 1;
                    self.replica.metrics.failed_attempts.inc();
                    self.report.set(Activity::Retrying(explain(&error))).await;
                    self.unless_stopped(tokio::time::sleep(backoff(failures))).await;
                }
            }
        }
    }

    async fn open_request(&self) -> Option<String> {
        let last = self.report.status().await.last_request;
        self.signals.borrow().request.clone().filter(|request| Some(request) != last.as_ref())
    }

    async fn next_request(&self) {
        let (last, mut signals) = (self.report.status().await.last_request, self.signals.clone());
        drop(signals.wait_for(|it| it.request.is_some() && it.request != last).await.map(drop));
    }

    async fn once(&self) -> anyhow::Result<()> {
        let request = self.open_request().await;
        if request.is_none() && (self.job.is_suspended || self.report.status().await.succeeded) {
            self.report.rest(None).await;
            self.unless_stopped(self.next_request()).await;
            return Ok(());
        }
        let destination = self.destination().await?;
        let store = &destination.store;
        let earlier = match store.manifest(&store.key).await {
            Err(Error::Unreadable { .. }) => None,
            found => found?,
        };
        let is_ours = |it: &&Manifest| {
            Some(&it.backup_uid) == self.backup.metadata.uid.as_ref() && (request.is_none() || it.request == request)
        };
        match earlier.as_ref().filter(is_ours) {
            Some(manifest) => self.report.note_snapshot(store.path(&store.key), manifest).await,
            None => Box::pin(self.take(&destination, earlier.as_ref())).await?,
        }
        self.report.rest(None).await;
        Ok(())
    }

    /// Takes a snapshot if one is due, and otherwise waits until one may be.
    async fn round(&self) -> anyhow::Result<()> {
        let mut logs = self.log.subscribe();
        // A snapshot that is taken before its log is known would have to be taken again.
        self.unless_stopped(tokio::time::timeout(LOG_PATIENCE, async {
            logs.wait_for(Option::is_some).await.map(drop)
        }))
        .await;
        let log = logs.borrow_and_update().clone().flatten();
        let destination = self.destination().await?;
        let (last, newest) = self.catch_up(&destination.store, log.as_ref()).await?;
        let (now, own) = (Timestamp::now(), self.progress.borrow().stored.clone());
        // Another replica's clock may have dated its snapshot after this worker's.
        let is_served = |log: &Log| {
            newest
                .iter()
                .chain(&own)
                .any(|it| it.log.as_ref() == Some(&log.name) && it.revision >= log.wants_snapshot_at)
        };
        let next_run = self.job.next_run(last, now);
        if next_run.is_some_and(|next| next <= now)
            || self.open_request().await.is_some()
            || log.is_some_and(|log| !is_served(&log))
        {
            // Names have whole seconds.
            if last.is_some_and(|last| last.as_second() == now.as_second()) {
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
            Box::pin(self.take(&destination, None)).await?;
            return self.prune(&destination.store).await.map(drop);
        }
        self.report.rest(next_run).await;
        let longest = if self.prune(&destination.store).await? { LONGEST_SLEEP } else { PRUNE_AGAIN_AFTER };
        let pause = next_run
            .map_or(longest, |next| Timestamp::now().duration_until(next).try_into().unwrap_or_default())
            .min(longest);
        let wake = async {
            tokio::select! { () = tokio::time::sleep(pause) => {}, () = self.next_request() => {}, _ = logs.changed() => {} }
        };
        self.unless_stopped(wake).await;
        Ok(())
    }

    /// Brings status up to the store. Returns the time of the last snapshot, and its manifest.
    async fn catch_up(
        &self,
        store: &Store,
        log: Option<&Log>,
    ) -> anyhow::Result<(Option<Timestamp>, Option<Manifest>)> {
        let in_status = self.report.status().await.last_success_date.and_then(|date| date.parse().ok());
        let mut snapshots = match store.snapshots().await {
            // Credentials that may only write are enough for a schedule.
            Err(Error::Refused { .. }) if log.is_none() && !self.job.retention.deletes() => {
                return Ok((in_status, None));
            }
            snapshots => snapshots?,
        };
        snapshots.retain(|it| it.taken_at < Timestamp::now() + CLOCK_SLACK);
        let Some(newest @ Snapshot { key, taken_at, .. }) = snapshots.last() else { return Ok((None, None)) };
        let manifest = match store.manifest_of(newest).await {
            Err(Error::Unreadable { .. }) => None,
            Err(Error::Refused { .. }) if log.is_none() && !self.job.retention.deletes() => None,
            found => found?,
        };
        if let Some(manifest) = &manifest {
            let created = self.backup.creation_timestamp().map_or(Timestamp::MAX, |time| time.0 + CLOCK_SLACK);
            ensure!(
                Some(&manifest.backup_uid) == self.backup.metadata.uid.as_ref() || manifest.taken_at < created,
                "another EtcdBackup has written {} since this one was created. Give each its own path, or if that one \
                 is gone, create this one again",
                store.path(key)
            );
            self.report.note_snapshot(store.path(key), manifest).await;
        }
        if let Some((log, newest)) = log.zip(manifest.as_ref())
            && let Some(start) = store.start_of(&log.name, &snapshots).await?
        {
            self.progress.send_modify(|progress| progress.based = Some((log.name.clone(), start, newest.revision)));
            self.report_progress().await;
        }
        // Without a snapshot of our own to show, one is due whatever else is there.
        Ok((Some(*taken_at).filter(|_| manifest.is_some() || in_status.is_some()), manifest))
    }

    /// Returns false if a restore has put it off. A failure is no failure of the backup, and the next one tries again.
    async fn prune(&self, store: &Store) -> anyhow::Result<bool> {
        let Some(stored) = self.progress.borrow().unpruned.clone().filter(|_| self.job.retention.deletes()) else {
            return Ok(true);
        };
        if self.signals.borrow().is_being_restored || !self.replica.roster.is_valid() {
            return Ok(false);
        }
        match self
            .unless_stopped(store.prune(&self.job.retention, &stored, Timestamp::now()))
            .await
            .context("it was stopped")?
        {
            Ok(false) => return Ok(false),
            Ok(true) => {}
            Err(error) => self.report.warn("PruningFailed", &error.to_string()).await,
        }
        self.progress.send_modify(|progress| progress.unpruned = None);
        Ok(true)
    }
}
